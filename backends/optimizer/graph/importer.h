/* What import.c and transfers.c share while one function's IR is copied into the graph. */
#ifndef OPTIMIZER_IMPORTER_H
#define OPTIMIZER_IMPORTER_H

#include "optimizer/graph/import.h"

typedef struct importer {
    graph *graph;
    import_job *job;
    const wj_ir *ir;
    const uint8_t *fates;
    float scale;
    node **values;
    block **blocks;        /* NULL for those that are dropped */
    block **ways_in;       /* likewise, where the edges lead that do not repeat a loop: the same, but at loop entries */
    bool *is_surprise;     /* by block, or NULL */
    uint32_t *latest_edge; /* by target: the position in its source's `out` of the last edge made to it */
} importer;

/* import.c: ends a block with a call that takes the place of the inlined one, as a backtrace shows it. */
void end_in_place_of_inlined(importer *im, block *b, node *call);

/* type_sites.c */

/* The one that profiles an instruction's reference, or NULL. */
const wj_type_site *type_site_before(const importer *im, const wj_inst *inst);
void note_likely_type(const importer *im, const wj_inst *inst, node *cast);
/* Once all blocks are imported: gives each load from an object the uses that it has in the IR, for classes.c. */
void count_load_uses(const importer *im);

/* transfers.c */

/* Fills a block with the exit that stands for the IR's block `index`. */
void import_exit(importer *im, block *b, uint32_t index, bool is_counted);
/* Counts, if that is due at the start of the IR's block `index`. Returns the block in which its code goes on. */
block *import_count(importer *im, uint32_t index);
/* Finds the blocks of thorough code that count as surprises. */
void find_surprises(importer *im);
/* Before and after the blocks are imported, for the requested function. */
void open_entries(importer *im);
void close_entries(importer *im, block *root);

#endif

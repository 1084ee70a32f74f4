/* One module's entry in the cache. A failure here is never the run's: it only means that less is cached. */
#ifndef WJIT_CORE_CACHE_ENTRY_H
#define WJIT_CORE_CACHE_ENTRY_H

#include <sys/uio.h>

#include "core/cache/folder.h"

typedef struct wj_bytes {
    const void *start; /* NULL if there are none */
    size_t size;
} wj_bytes;

/* It stands for the module whether or not the folder has an entry yet. */
typedef struct wj_entry {
    wj_cache *cache;
    uint64_t contents; /* a hash of the module's bytes, which names the file */
    wj_stamp stamp;
    wj_bytes module;        /* the end of its file, which may start with a line for the shell */
    uint64_t made_ns;       /* this struct */
    const char *objection;  /* why an entry in the folder is not used, or why none can be made; or NULL */
    bool is_barred;         /* none can be made */
    wj_entry_header header; /* its serial is 0 until there is a file */

    /* What the file held when it was found. */
    uint8_t *map; /* or NULL */
    size_t map_size;
    int file; /* until wj_entry_take_image; or -1 */
    wj_bytes summary;
    wj_record *records; /* the latest for each function that has one */
    uint32_t record_count;
    uint32_t *positions; /* by function: one more than that of its record, or 0 */

    /* Where `module` is the entry's copy. */
    uint8_t *is_checked; /* atomic, by block; otherwise NULL */
    int original;        /* the module's own file, to mend a block from; or -1 */
    pthread_mutex_t lock;

    /* For making the file. */
    uint64_t *sums; /* by block */
    void *own_summary;
    bool waits_for_lock; /* where a run would give up */
} wj_entry;

/* ---- Finding one. Each gives NULL if the cache is off, and without memory. */

/* All zero, unless the file is large, and was last changed so long ago that a further change must show. */
wj_stamp wj_stamp_of(int file);

/* The entry for a module's file, without reading that; or NULL. The entry's `module` is then its copy, none of which
 * may be read before wj_entry_check. */
wj_entry *wj_entry_by_stamp(wj_cache *cache, int file, wj_stamp stamp);

/* For bytes that will outlive the entry. `stamp` is that of their file, from both before and after it was read. */
wj_entry *wj_entry_by_bytes(wj_cache *cache, wj_bytes module, wj_stamp stamp);

void wj_entry_free(wj_entry *entry);

/* ---- Reading. Any thread may call wj_entry_check, wj_entry_record and wj_entry_piece. */

/* Makes sure of a part of the module. False only if the copy is damaged there, and the original has changed as well. */
bool wj_entry_check(wj_entry *entry, size_t offset, size_t size);

/* Reads the records, for a module that has so many functions. */
void wj_entry_read_records(wj_entry *entry, uint32_t function_count);

/* NULL if there is none. */
static inline const wj_record *wj_entry_record(const wj_entry *entry, uint32_t function) {
    return entry->positions && entry->positions[function] ? &entry->records[entry->positions[function] - 1] : NULL;
}

/* The bytes at one of a record's places, or none if they are damaged. They last as long as the entry. */
wj_bytes wj_entry_piece(wj_entry *entry, uint32_t function, uint32_t place);

/* A descriptor for the caller to close, if the entry has a sound image of this size; otherwise -1. */
int wj_entry_take_image(wj_entry *entry, uint64_t size, uint64_t *offset);

/* Notes why the file is of no use, and removes it, so that a new one can be made. */
void wj_entry_discard(wj_entry *entry, const char *objection);

/* Lets later runs find the entry by its module's stamp, if that has one. */
void wj_entry_link(const wj_entry *entry);

/* ---- Writing, by one thread at a time. */

/* What a new file holds besides the module. */
typedef struct wj_entry_plan {
    const char *title;
    uint64_t image_size; /* or 0 */
    void (*fill_image)(void *data, uint64_t from, uint64_t size, uint8_t *zeros);
    void *data;
    const uint64_t *deadline_ns; /* atomic */
} wj_entry_plan;

/* Takes what the frontend wants to know next time, which came from malloc; NULL if that failed. */
void wj_entry_set_summary(wj_entry *entry, void *summary, size_t size);

/* Makes the file. Returns 0 or an errno. At the deadline that is ETIMEDOUT, and a draft is left for the next try. */
int wj_entry_create(wj_entry *entry, const wj_entry_plan *plan);

typedef struct wj_batch wj_batch;

/* Has `fill` add a batch to the file, through the next two functions. Returns 0 or an errno. */
int wj_entry_add_batch(wj_entry *entry, void (*fill)(void *data, wj_batch *batch), void *data);

/* Joins the parts into a piece, and returns its place. */
uint32_t wj_batch_add_piece(wj_batch *batch, uint32_t function, const wj_bytes *parts, size_t part_count);
void wj_batch_add_record(wj_batch *batch, wj_record record);

#endif

/* The file of one entry. No other build reads it, so it has no version, and these structs are its bytes.
 *
 *   header | the module | its data image | a checksum for each block of the module | summary | batch | batch ...
 *
 * All up to the first batch is written once. Each run that has learnt something adds a batch, and then moves `end` past
 * it. So nothing that a reader has mapped ever changes, and a writer that dies leaves only bytes that nobody reads.
 *
 *   batch:  piece | piece ... | record | record ... | trailer
 *
 * A record says what is known of one function, and stands in for any earlier one. Its pieces may be in any batch. */
#ifndef WJIT_CORE_CACHE_FORMAT_H
#define WJIT_CORE_CACHE_FORMAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WJ_ENTRY_MAGIC "wjit-entry"

enum {
    WJ_ENTRY_PAGE = 4096,      /* the module and the image each start at a multiple, so that they can be mapped */
    WJ_ENTRY_BLOCK = 16 << 10, /* of the module, checked when it is first read */
    WJ_ENTRY_STEP = 512 << 10, /* of the module or the image, that is written at once */
    WJ_ENTRY_UNIT = 8,         /* all else starts at a multiple. A *place* is an offset in these */
    WJ_ENTRY_TITLE = 128,
};

/* All that machine code depends on besides its module, each as a hash. */
typedef struct wj_maker {
    uint64_t core, processor, settings;
    uint64_t backend; /* this alone is not in the entry's name, since it is known only once the backend is loaded */
} wj_maker;

/* A file that has not been written to since. All zero if the module has no such file. */
typedef struct wj_stamp {
    uint64_t device, inode, size, changed_ns;
} wj_stamp;

typedef struct wj_entry_header {
    char magic[16];
    char title[WJ_ENTRY_TITLE]; /* the module's name, for a listing. These two lie here in every build */
    uint64_t end;               /* of the last whole batch; 0 in a draft */
    uint64_t checksum;          /* of the rest of the header */
    wj_maker maker;
    wj_stamp stamp;  /* of the file that it is a copy of, so that a later run can finish a draft */
    uint64_t serial; /* tells it from any other entry that has had its name */
    uint64_t module_size, image_size, summary_size;
    uint64_t image_checksum, summary_checksum;
} wj_entry_header;

/* Where each part starts. */
typedef struct wj_entry_layout {
    uint64_t module, image, sums, summary, batches;
} wj_entry_layout;

/* Before each piece's bytes. */
typedef struct wj_piece_header {
    uint64_t checksum; /* of the rest, with the bytes */
    uint32_t size, function;
} wj_piece_header;

/* The controller gives the last four their meanings. */
typedef struct wj_record {
    uint32_t function;
    uint32_t code, counts; /* the places of two pieces, or 0 */
    uint8_t flags, generation, saves, tries;
} wj_record;

typedef struct wj_batch_trailer {
    uint64_t start; /* of the batch */
    uint64_t record_count;
    uint64_t checksum; /* of the records and those two */
} wj_batch_trailer;

static inline uint64_t wj_round_up(uint64_t size, uint64_t unit) { return (size + unit - 1) / unit * unit; }

static inline uint64_t wj_block_count(uint64_t module_size) {
    return (module_size + WJ_ENTRY_BLOCK - 1) / WJ_ENTRY_BLOCK;
}

/* The last may be short. */
static inline size_t wj_block_size(uint64_t module_size, size_t offset) {
    return module_size - offset < WJ_ENTRY_BLOCK ? module_size - offset : WJ_ENTRY_BLOCK;
}

static inline wj_entry_layout wj_lay_out_entry(const wj_entry_header *header) {
    wj_entry_layout at = {.module = WJ_ENTRY_PAGE};
    at.image = at.module + wj_round_up(header->module_size, header->image_size ? WJ_ENTRY_PAGE : WJ_ENTRY_UNIT);
    at.sums = at.image + wj_round_up(header->image_size, WJ_ENTRY_UNIT);
    at.summary = at.sums + wj_block_count(header->module_size) * sizeof(uint64_t);
    at.batches = at.summary + wj_round_up(header->summary_size, WJ_ENTRY_UNIT);
    return at;
}

/* It finds damage and finds entries. It proves nothing against a module that was made to collide. */
uint64_t wj_checksum(const void *bytes, size_t size);

/* For what is not all at hand at once, such as an image, which goes by steps. */
static inline uint64_t wj_extend_checksum(uint64_t so_far, const void *bytes, size_t size) {
    uint64_t pair[] = {so_far, wj_checksum(bytes, size)};
    return wj_checksum(pair, sizeof pair);
}

static inline size_t wj_step_size(uint64_t from, uint64_t end) {
    return end - from < WJ_ENTRY_STEP ? end - from : WJ_ENTRY_STEP;
}

static inline uint64_t wj_header_checksum(const wj_entry_header *header) {
    return wj_checksum(&header->maker, sizeof *header - offsetof(wj_entry_header, maker));
}

static inline uint64_t wj_piece_checksum(const wj_piece_header *piece) {
    return wj_checksum(&piece->size, sizeof *piece - offsetof(wj_piece_header, size) + piece->size);
}

static inline uint64_t wj_batch_checksum(const wj_batch_trailer *trailer) {
    size_t records = trailer->record_count * sizeof(wj_record);
    return wj_checksum((const char *)trailer - records, records + offsetof(wj_batch_trailer, checksum));
}

#endif

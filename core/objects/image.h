/* A module's data, laid out in a file as it lies in a new memory. Instances map that file copy-on-write, so a page that
 * is never written is never copied, and one that is never read costs nothing. */
#ifndef WJIT_CORE_IMAGE_H
#define WJIT_CORE_IMAGE_H

#include <pthread.h>

#include <wjit/wjit.h>

enum { WJ_IMAGE_ALIGNMENT = 4096 };

/* Has no file yet when zeroed. */
typedef struct wj_image {
    pthread_mutex_t lock;
    bool is_planned, is_wanted;
    bool is_ordered; /* all segments are active, and each lies after the one before, as linkers write them */
    bool has_file;   /* atomic. Once it is set, nothing here changes */
    int file;
    uint64_t file_offset;
    uint64_t start, size; /* in memory 0; whole pages */
    uint64_t data_bytes;
    bool *is_active; /* by data segment */
} wj_image;

/* The image to map for a new instance, or NULL if its data is to be copied. A module makes a file of its own only for
 * its second instance, since that costs more than one copy. */
const wj_image *wj_image_for_instance(wj_module *module);

/* These three let a file that outlives the process hold the image. */

/* Its bytes, or 0 if the module can have none. */
uint64_t wj_image_size(wj_module *module);
/* Writes some of them over zeros. */
void wj_image_fill(const wj_module *module, uint64_t from, uint64_t size, uint8_t *bytes);
/* Takes a descriptor of a file that has them at a multiple of WJ_IMAGE_ALIGNMENT. They must never change or be cut off.
 */
void wj_image_adopt(wj_module *module, int file, uint64_t offset);

void wj_image_dispose(wj_image *image);

#endif

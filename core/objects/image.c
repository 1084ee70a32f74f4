/* Decides whether a module's data can be an image, and makes its file. A failure here only means that data is copied.
 */
#include "core/objects/image.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <wjit/order.h>

#include "core/objects/constant.h"
#include "core/objects/instance.h"

enum {
    LEAST_DATA = 4 * WJ_IMAGE_ALIGNMENT, /* less is copied as fast as it is mapped */
    MOST_SPREAD = 4, /* bytes of image for each of data: a hole that is read takes memory for good */
};

/* Through an imported table, functions can escape an instantiation that fails, and see how far its data got. */
static bool may_escape(const wj_definition *definition) {
    for (uint32_t i = 0; i < definition->element_count; i++) {
        const wj_element_def *segment = &definition->elements[i];
        if (segment->mode == WJ_SEGMENT_ACTIVE && segment->table < definition->imported_table_count) return true;
    }
    return false;
}

/* False unless the segment is sure to fit memory 0, at the same place in every instance. */
static bool find_place(const wj_module *module, const wj_data_def *segment, uint64_t *offset) {
    return segment->memory == 0 && wj_constant_number(module, NULL, segment->offset, offset) &&
           wj_range_fits(*offset, segment->size, module->definition->memories[0].min * WJ_PAGE_SIZE);
}

/* A memory that can move must stay one mapping, so only a guarded one has an image. A shared one may outlive the
 * module. */
static bool owns_fixed_memory(const wj_module *module) {
    const wj_definition *definition = module->definition;
    return module->info.guarded && definition->memory_count > 0 && definition->imported_memory_count == 0 &&
           !definition->memories[0].is_64 && !definition->memories[0].is_shared;
}

static void plan(const wj_module *module, wj_image *image) {
    const wj_definition *definition = module->definition;
    if (image->is_planned) return;
    image->is_planned = true;
    if (!owns_fixed_memory(module) || may_escape(definition) || definition->data_count == 0) return;
    uint64_t start = UINT64_MAX, end = 0, offset = 0, earlier_end = 0;
    image->is_ordered = true;
    for (uint32_t i = 0; i < definition->data_count; i++) {
        const wj_data_def *segment = &definition->datas[i];
        image->is_ordered &= segment->mode == WJ_SEGMENT_ACTIVE;
        if (segment->mode != WJ_SEGMENT_ACTIVE) continue;
        if (!find_place(module, segment, &offset)) return;
        image->is_ordered &= offset >= earlier_end;
        earlier_end = offset + segment->size;
        if (segment->size == 0) continue;
        if (offset < start) start = offset;
        if (offset + segment->size > end) end = offset + segment->size;
        image->data_bytes += segment->size;
    }
    if (image->data_bytes < LEAST_DATA || end - start > MOST_SPREAD * image->data_bytes) return;
    image->is_active = calloc(definition->data_count, sizeof *image->is_active);
    if (!image->is_active) return;
    for (uint32_t i = 0; i < definition->data_count; i++)
        image->is_active[i] = definition->datas[i].mode == WJ_SEGMENT_ACTIVE;
    image->start = start / WJ_IMAGE_ALIGNMENT * WJ_IMAGE_ALIGNMENT;
    image->size = (end + WJ_IMAGE_ALIGNMENT - 1) / WJ_IMAGE_ALIGNMENT * WJ_IMAGE_ALIGNMENT - image->start;
}

uint64_t wj_image_size(wj_module *module) {
    pthread_mutex_lock(&module->image.lock);
    plan(module, &module->image);
    pthread_mutex_unlock(&module->image.lock);
    return module->image.size;
}

static bool ends_past(const wj_module *module, uint32_t index, uint64_t address) {
    const wj_data_def *segment = &module->definition->datas[index];
    uint64_t offset = 0;
    return find_place(module, segment, &offset) && offset + segment->size > address;
}

void wj_image_fill(const wj_module *module, uint64_t from, uint64_t size, uint8_t *bytes) {
    uint64_t first = module->image.start + from, last = first + size;
    uint32_t count = module->definition->data_count;
    bool is_ordered = module->image.is_ordered;
    for (uint32_t i = is_ordered ? WJ_FIRST_WHERE(at, count, ends_past(module, at, first)) : 0; i < count; i++) {
        const wj_data_def *segment = &module->definition->datas[i];
        uint64_t offset = 0;
        if (segment->mode != WJ_SEGMENT_ACTIVE || !find_place(module, segment, &offset)) continue;
        if (is_ordered && offset >= last) break;
        uint64_t start = offset > first ? offset : first,
                 end = offset + segment->size < last ? offset + segment->size : last;
        if (start < end) memcpy(bytes + (start - first), segment->bytes + (start - offset), end - start);
    }
}

static void set_file(wj_image *image, int file, uint64_t offset) {
    image->file = file;
    image->file_offset = offset;
    __atomic_store_n(&image->has_file, true, __ATOMIC_RELEASE);
}

void wj_image_adopt(wj_module *module, int file, uint64_t offset) {
    wj_image *image = &module->image;
    pthread_mutex_lock(&image->lock);
    plan(module, image);
    if (image->size > 0 && !image->has_file)
        set_file(image, file, offset);
    else
        close(file);
    pthread_mutex_unlock(&image->lock);
}

static bool is_within_limit(int resource, uint64_t amount) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && amount <= limit.rlim_cur;
}

/* Passing the limit on a file's size would raise SIGXFSZ. */
static bool write_file(const wj_module *module, int file) {
    uint64_t size = module->image.size;
    if (!is_within_limit(RLIMIT_FSIZE, size) || fallocate(file, 0, 0, (off_t)size) != 0) return false;
    uint8_t *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (bytes == MAP_FAILED) return false;
    wj_image_fill(module, 0, size, bytes);
    munmap(bytes, size);
    return fcntl(file, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW) == 0;
}

/* However many modules there are, they leave the host the upper half of its descriptors. Nor does one take the number
 * of a standard stream that is closed, which WASI would give to a guest. */
static void make_file(wj_module *module) {
    int file = memfd_create("wjit-data", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0) return;
    if (file > STDERR_FILENO && is_within_limit(RLIMIT_NOFILE, 2 * (uint64_t)file) && write_file(module, file))
        set_file(&module->image, file, 0);
    else
        close(file);
}

const wj_image *wj_image_for_instance(wj_module *module) {
    wj_image *image = &module->image;
    if (__atomic_load_n(&image->has_file, __ATOMIC_ACQUIRE)) return image;
    pthread_mutex_lock(&image->lock);
    if (image->is_wanted) plan(module, image);
    if (image->is_wanted && image->size > 0 && !image->has_file) make_file(module);
    image->is_wanted = true;
    bool has_file = image->has_file;
    pthread_mutex_unlock(&image->lock);
    return has_file ? image : NULL;
}

void wj_image_dispose(wj_image *image) {
    if (image->has_file) close(image->file);
    free(image->is_active);
}

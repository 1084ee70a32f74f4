/* Traps and their frames, to and from wjit's errors. */
#include "internal.h"

struct wasm_frame_t {
    wasm_ref_t *instance; /* or NULL */
    uint32_t function, body_offset, offset;
};

static const wasm_ref_t spare_trap = {.kind = KIND_TRAP, .trap.message = {sizeof "out of memory", "out of memory"}};

bool is_spare_trap(const wasm_ref_t *object) { return object == &spare_trap; }

/* ---- Frames. */

wasm_frame_t *wasm_frame_copy(const wasm_frame_t *type) {
    wasm_frame_t *copy = type ? malloc(sizeof *copy) : NULL;
    if (!copy) return NULL;
    *copy = *type;
    wasm_ref_copy(copy->instance);
    return copy;
}

void wasm_frame_delete(wasm_frame_t *owned) {
    if (owned) wasm_ref_delete(owned->instance);
    free(owned);
}

wasm_instance_t *wasm_frame_instance(const wasm_frame_t *frame) { return wasm_ref_as_instance(frame->instance); }

uint32_t wasm_frame_func_index(const wasm_frame_t *frame) { return frame->function; }

size_t wasm_frame_func_offset(const wasm_frame_t *frame) { return frame->offset - frame->body_offset; }

size_t wasm_frame_module_offset(const wasm_frame_t *frame) { return frame->offset; }

/* Instances share their module's code, so a backtrace knows only the module. */
static void add_frames(wasm_frame_vec_t *frames, const wasm_store_t *store, const wj_trace *trace,
                       const wj_instance *called) {
    wasm_frame_vec_new_uninitialized(frames, trace->count);
    for (size_t i = 0; i < frames->size; i++) {
        wasm_frame_t frame = {find_instance(store, trace->bodies[i].module, called), trace->frames[i].function_index,
                              trace->bodies[i].offset, trace->frames[i].offset};
        frames->data[i] = wasm_frame_copy(&frame);
        if (!frames->data[i]) frames->size = i;
    }
}

/* ---- Traps. */

static wasm_trap_t *new_trap(const char *text, size_t size) {
    wasm_ref_t *made = new_object(KIND_TRAP, NULL);
    if (made) wasm_name_new_uninitialized(&made->trap.message, size + 1);
    if (!made || !made->trap.message.data) {
        wasm_ref_delete(made);
        return (wasm_trap_t *)&spare_trap;
    }
    if (size) memcpy(made->trap.message.data, text, size);
    return (wasm_trap_t *)made;
}

/* Programs differ on whether the size counts a NUL. */
wasm_trap_t *wasm_trap_new(wasm_store_t *store, const wasm_message_t *message) {
    (void)store;
    bool has_nul = message->size > 0 && message->data[message->size - 1] == '\0';
    return new_trap(message->data, message->size - has_nul);
}

wasm_trap_t *trap_saying(const char *message) { return new_trap(message, strlen(message)); }

void wasm_trap_message(const wasm_trap_t *trap, wasm_message_t *out) {
    wasm_name_copy(out, &object_of(trap)->trap.message);
}

wasm_frame_t *wasm_trap_origin(const wasm_trap_t *trap) {
    const wasm_frame_vec_t *frames = &object_of(trap)->trap.frames;
    return frames->size ? wasm_frame_copy(frames->data[0]) : NULL;
}

void wasm_trap_trace(const wasm_trap_t *trap, wasm_frame_vec_t *out) {
    wasm_frame_vec_copy(out, &object_of(trap)->trap.frames);
}

wj_error *error_of_trap(wasm_store_t *store, wasm_trap_t *trap) {
    wasm_trap_delete(store->passing_trap);
    wj_error *error = wj_error_host(object_of(trap)->trap.message.data);
    store->passing_trap = trap;
    store->passing_error = error;
    return error;
}

/* The message is compared too, since a call made by wjit.h may have freed that error, and left its address to this. */
static wasm_trap_t *take_passing_trap(wasm_store_t *store, const wj_error *error) {
    wasm_trap_t *trap = store->passing_trap;
    if (!trap || error != store->passing_error) return NULL;
    if (strcmp(wj_error_message(error), object_of(trap)->trap.message.data) != 0) return NULL;
    store->passing_trap = NULL;
    return trap;
}

wasm_trap_t *trap_of_error(wasm_store_t *store, wj_error *error, const wj_instance *called) {
    wasm_trap_t *trap = take_passing_trap(store, error);
    if (!trap) trap = trap_saying(wj_error_message(error));
    wasm_ref_t *object = object_of(trap);
    if (!is_spare_trap(object) && !object->trap.frames.data)
        add_frames(&object->trap.frames, store, wj_error_trace(error), called);
    wj_error_free(error);
    return trap;
}

/* The chores that every backend written in C has. Nothing here is part of the ABI: it is all built on backend.h. */
#ifndef WJIT_HELPERS_H
#define WJIT_HELPERS_H

#include <string.h>

#include "backend.h"

/* The value that the last NAME=VALUE of this name has, or NULL. The list ends in NULL, or is NULL. */
static inline const char *wj_find_option(const char *const *options, const char *name) {
    size_t length = strlen(name);
    const char *value = NULL;
    for (; options && *options; options++)
        if (strncmp(*options, name, length) == 0 && (*options)[length] == '=') value = *options + length + 1;
    return value;
}

/* Whether to raise WJ_TRAP_INTERRUPTED. Ask at each call and back edge. */
static inline bool wj_is_interrupted(const wj_thread *thread) {
    return __atomic_load_n(&thread->interrupt, __ATOMIC_RELAXED) != 0;
}

/* Takes `count` slots from the thread's stack, or returns NULL for WJ_TRAP_STACK_OVERFLOW. To give them back, set
 * thread->slots_top to what this returned. */
static inline wj_slot *wj_push_slots(wj_thread *thread, size_t count) {
    wj_slot *slots = thread->slots_top;
    if (count > (size_t)(thread->slots_end - slots)) return NULL;
    thread->slots_top += count;
    return slots;
}

/* Where `bytes` bytes at `address` plus `offset` are, until the next call; or NULL for WJ_TRAP_MEMORY_BOUNDS. */
static inline uint8_t *wj_locate_bytes(const wj_memory *memory, uint64_t address, uint64_t offset, uint32_t bytes) {
    uint64_t start = 0;
    if (__builtin_add_overflow(address, offset, &start)) return NULL;
    uint64_t size = wj_memory_size(memory);
    if (start > size || bytes > size - start) return NULL;
    return memory->base + start;
}

/* Finds the callee of a call_indirect whose type has the id `type_id`. Returns its trap, or WJ_TRAP_NONE. */
static inline wj_trap wj_resolve_indirect(const wj_table *table, uint64_t position, uint32_t type_id,
                                          const wj_func **callee) {
    if (__builtin_expect(position >= table->size, 0)) return WJ_TRAP_UNDEFINED_ELEMENT;
    *callee = (const wj_func *)table->elements[position];
    if (__builtin_expect(!*callee, 0)) return WJ_TRAP_UNINITIALIZED_ELEMENT;
    if (__builtin_expect((*callee)->type_id != type_id, 0)) return WJ_TRAP_CALL_TYPE_MISMATCH;
    return WJ_TRAP_NONE;
}

/* The same under WJ_CAN_COLLECT, where the callee may be of a subtype. */
static inline wj_trap wj_resolve_subtyped(const wj_table *table, uint64_t position, uint32_t type_id,
                                          const wj_func **callee) {
    wj_trap cause = wj_resolve_indirect(table, position, type_id, callee);
    if (__builtin_expect(cause != WJ_TRAP_CALL_TYPE_MISMATCH, 1)) return cause;
    const wj_functype *type = (*callee)->function->type;
    for (uint32_t i = 0; i < type->depth; i++)
        if (type->supertypes[i]->id == type_id) return WJ_TRAP_NONE;
    return cause;
}

/* Comes before a store to a field whose type is traced. */
static inline void wj_write_barrier(const wj_host *host, const wj_instance *instance, wj_object *object) {
    if (object->header & WJ_WATCHED) host->remember(instance->space, object);
}

/* Gives a free entry of a type site to an object's class. The searches are bounded, and each site makes only a few. */
static inline void wj_profile_add_class(wj_type_site *site, int entry, const wj_instance *instance,
                                        const wj_deftype *type, const wj_object *table) {
    enum { MOST_SEARCHED = 1 << 15 };
    const wj_module_info *module = instance->module;
    uint32_t index = 0, constant = WJ_NONE;
    while (index < module->type_count && index < MOST_SEARCHED && module->types[index] != type) index++;
    if (index == module->type_count || index == MOST_SEARCHED) {
        wj_profile_count(&site->others);
        return;
    }
    for (uint32_t i = 0; table && constant == WJ_NONE && i < module->constant_count && i < MOST_SEARCHED; i++)
        if (wj_instance_constants(instance)[i] == table) constant = i;
    __atomic_store_n(&site->types[entry], index, __ATOMIC_RELAXED);
    __atomic_store_n(&site->tables[entry], constant, __ATOMIC_RELAXED);
    wj_profile_count(&site->counts[entry]);
}

static inline bool wj_profile_has_class(const wj_type_site *site, int entry, const wj_instance *instance,
                                        const wj_deftype *type, const wj_object *table) {
    const wj_module_info *module = instance->module;
    uint32_t index = __atomic_load_n(&site->types[entry], __ATOMIC_RELAXED);
    uint32_t constant = __atomic_load_n(&site->tables[entry], __ATOMIC_RELAXED);
    if (index >= module->type_count || module->types[index] != type) return false;
    return constant >= module->constant_count || wj_instance_constants(instance)[constant] == table;
}

/* Does the work of a type.probe with these immediates. */
static inline void wj_profile_count_type(wj_profile *profile, const wj_instance *instance, const void *reference,
                                         uint32_t index, uint32_t field) {
    enum { MOST_MISSES = 64 }; /* after which a site takes no new class */
    if (index >= profile->type_site_count) return;
    wj_type_site *site = &profile->type_sites[index];
    const wj_object *object = (const wj_object *)reference, *table = NULL;
    const wj_deftype *type = wj_is_object(object) ? wj_space_type_of(instance->space, object) : NULL;
    if (type && field) memcpy(&table, wj_field_place(object, &type->fields[field - 1], 0), sizeof(wj_slot));
    for (int i = 0; type && i < WJ_TYPE_SITE_CLASSES; i++) {
        if (__atomic_load_n(&site->counts[i], __ATOMIC_RELAXED) == 0) {
            if (__atomic_load_n(&site->others, __ATOMIC_RELAXED) >= MOST_MISSES) break;
            wj_profile_add_class(site, i, instance, type, table);
            return;
        }
        if (!wj_profile_has_class(site, i, instance, type, table)) continue;
        wj_profile_count(&site->counts[i]);
        return;
    }
    wj_profile_count(&site->others);
}

/* Records in a profile that an indirect call made by `caller` reached `callee`. */
static inline void wj_profile_count_callee(wj_call_site *site, const wj_instance *caller, const wj_func *callee) {
    bool is_own = callee->instance == caller && callee->function->module == caller->module;
    wj_profile_count_target(site, is_own ? callee->function->index : WJ_NONE);
}

/* Lets the `code` that wj_host.calls_ran_out gave take the call. Return the status from the entry. */
static inline wj_status wj_leave_to_code(const wj_host *host, wj_thread *thread, const wj_code *code,
                                         const wj_slot *arguments) {
    wj_slot *room = host->hand_over(thread, code);
    if (!room) return WJ_TRAPPED;
    memcpy(room, arguments, code->type->param_slots * sizeof *room);
    return WJ_HANDED_OVER;
}

/* Does what a generic entry owes before it runs anything, given the `flags` of the request that compiled it: tests for
 * an interrupt, counts the call, passes it on if the core has better code, and else counts it in the profile. Returns
 * true to go on, or false to return `*status` at once. Call it before linking a frame. */
static inline bool wj_begin_call(const wj_host *host, wj_thread *thread, const wj_code *code, uint32_t flags,
                                 const wj_slot *arguments, wj_status *status) {
    if (wj_is_interrupted(thread)) {
        *status = host->trap(thread, WJ_TRAP_INTERRUPTED);
        return false;
    }
    if (flags & WJ_REQUEST_LOOP_VARIANT) return true;
    if ((flags & WJ_REQUEST_COUNT_CALLS) && wj_count_down(&code->counters->calls)) {
        const wj_code *better = host->calls_ran_out(thread, code);
        if (better) {
            *status = wj_leave_to_code(host, thread, better, arguments);
            return false;
        }
    }
    if (flags & WJ_REQUEST_PROBES) wj_profile_count(&code->profile->calls);
    return true;
}

/* Ends the running call by a tail call to `callee`. Unlink the frame, and return the status from the entry. */
static inline wj_status wj_leave_by_tail_call(const wj_host *host, wj_thread *thread, const wj_func *callee,
                                              const wj_slot *arguments) {
    wj_slot *room = host->tail_call(thread, callee);
    if (!room) return WJ_TRAPPED;
    for (uint32_t i = 0; i < callee->function->type->param_slots; i++) room[i] = arguments[i];
    return WJ_TAIL_CALLED;
}

/* Tells where a running frame keeps one of its live values. */
typedef const void *(*wj_live_finder)(const void *frame, const wj_live *live);

/* Copies a frame's live values to `arguments`, which has room for exit->code->type->param_slots. */
static inline void wj_gather_live(const wj_loop_exit *exit, wj_live_finder find, const void *frame,
                                  wj_slot *arguments) {
    for (uint32_t i = 0; i < exit->code->type->param_count; i++) {
        uint32_t slots = wj_type_slots(exit->live[i].type);
        memcpy(arguments, find(frame, &exit->live[i]), slots * sizeof *arguments);
        arguments += slots;
    }
}

/* Leaves by the `exit` that wj_host.loops_ran_out gave. Unlink the frame, and return the status from the entry. */
static inline wj_status wj_leave_at_loop(const wj_host *host, wj_thread *thread, const wj_loop_exit *exit,
                                         wj_live_finder find, const void *frame) {
    wj_slot *arguments = host->hand_over(thread, exit->code);
    if (!arguments) return WJ_TRAPPED;
    wj_gather_live(exit, find, frame, arguments);
    return WJ_HANDED_OVER;
}

#endif

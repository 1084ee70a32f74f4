/* The operations that the core performs for every backend: growing, bulk work on memories and tables, and exceptions.
 */
#include <string.h>

#include "core/base/error.h"
#include "core/execute/call.h"
#include "core/execute/perform_atomic.h"
#include "core/execute/perform_objects.h"
#include "core/execute/raise.h"
#include "core/execute/x64/bridge.h"
#include "core/heap/heap.h"

static uint64_t operand(wj_slot slot, bool is_64) { return is_64 ? slot.i64 : slot.i32; }

static bool memory_is_64(const wj_memory *memory) { return wj_core_memory_of(memory)->limits.is_64; }

static bool table_is_64(const wj_table *table) { return wj_core_table_of(table)->limits.is_64; }

static uint64_t next_chunk(uint64_t left) { return left < WJ_BULK_CHUNK ? left : WJ_BULK_CHUNK; }

/* Dead objects and exceptions count against the store's limit until they are collected, and must not be why growth
 * fails. */
static void make_room(wj_store *store, uint64_t count, uint64_t bytes_each) {
    uint64_t limit = wj_account_limit(store->account);
    bool may_have_garbage = store->collector.info.bytes > 0 || store->heap->charged > 0;
    if (!may_have_garbage || count == 0 || count > limit / bytes_each) return;
    if (!wj_range_fits(wj_store_memory_used(store), count * bytes_each, limit)) wj_collect_and_trim(&store->collector);
}

static wj_trap grow_memory(wj_store *store, wj_memory *memory, wj_slot *slots) {
    bool is_64 = memory_is_64(memory);
    uint64_t before = 0;
    make_room(store, operand(slots[0], is_64), WJ_PAGE_SIZE);
    bool grew = wj_memory_try_grow(memory, store, operand(slots[0], is_64), &before);
    slots[0].i64 = grew ? before : is_64 ? UINT64_MAX : UINT32_MAX;
    return WJ_TRAP_NONE;
}

static wj_status copy_memory(wj_thread *thread, wj_memory *target, const wj_memory *source, const wj_slot *slots) {
    uint64_t to = operand(slots[0], memory_is_64(target));
    uint64_t from = operand(slots[1], memory_is_64(source));
    uint64_t count = operand(slots[2], memory_is_64(target) && memory_is_64(source));
    if (!wj_range_fits(from, count, wj_memory_size(source))) return wj_raise_outside(thread, source, from);
    if (!wj_range_fits(to, count, wj_memory_size(target))) return wj_raise_outside(thread, target, to);
    for (uint64_t done = 0, size = 0; done < count; done += size) {
        if (wj_is_interrupted(thread)) return wj_raise_trap(thread, WJ_TRAP_INTERRUPTED);
        size = next_chunk(count - done);
        /* A copy upward takes its chunks from the end, so that none overwrites the source of a later one. */
        uint64_t at = to > from ? count - done - size : done;
        memmove(target->base + to + at, source->base + from + at, size);
    }
    return WJ_RETURNED;
}

static wj_status fill_memory(wj_thread *thread, wj_memory *memory, const wj_slot *slots) {
    uint64_t to = operand(slots[0], memory_is_64(memory));
    uint64_t count = operand(slots[2], memory_is_64(memory));
    if (!wj_range_fits(to, count, wj_memory_size(memory))) return wj_raise_outside(thread, memory, to);
    for (uint64_t done = 0; done < count; done += WJ_BULK_CHUNK) {
        if (wj_is_interrupted(thread)) return wj_raise_trap(thread, WJ_TRAP_INTERRUPTED);
        memset(memory->base + to + done, (uint8_t)slots[1].i32, next_chunk(count - done));
    }
    return WJ_RETURNED;
}

static wj_status init_memory(wj_thread *thread, wj_instance *instance, uint32_t segment, uint32_t memory,
                             const wj_slot *slots) {
    uint64_t to = operand(slots[0], memory_is_64(instance->memories[memory]));
    if (!wj_range_fits(to, slots[2].i32, wj_memory_size(instance->memories[memory])))
        return wj_raise_outside(thread, instance->memories[memory], to);
    bool fits = wj_instance_init_memory(instance, segment, memory, to, slots[1].i32, slots[2].i32);
    return fits ? WJ_RETURNED : wj_raise_trap(thread, WJ_TRAP_MEMORY_BOUNDS);
}

static wj_trap grow_table(wj_table *table, wj_slot *slots) {
    bool is_64 = table_is_64(table);
    uint64_t before = table->size;
    make_room(wj_core_table_of(table)->store, operand(slots[1], is_64), sizeof *table->elements);
    bool grew = wj_table_try_grow(table, operand(slots[1], is_64), slots[0].ref);
    slots[0].i64 = grew ? before : is_64 ? UINT64_MAX : UINT32_MAX;
    return WJ_TRAP_NONE;
}

static wj_trap copy_table(wj_table *target, const wj_table *source, const wj_slot *slots) {
    uint64_t to = operand(slots[0], table_is_64(target));
    uint64_t from = operand(slots[1], table_is_64(source));
    uint64_t count = operand(slots[2], table_is_64(target) && table_is_64(source));
    if (!wj_range_fits(to, count, target->size) || !wj_range_fits(from, count, source->size))
        return WJ_TRAP_TABLE_BOUNDS;
    memmove(target->elements + to, source->elements + from, count * sizeof *target->elements);
    return WJ_TRAP_NONE;
}

static wj_trap fill_table(wj_table *table, const wj_slot *slots) {
    uint64_t to = operand(slots[0], table_is_64(table));
    uint64_t count = operand(slots[2], table_is_64(table));
    if (!wj_range_fits(to, count, table->size)) return WJ_TRAP_TABLE_BOUNDS;
    void *element = slots[1].ref;
    for (uint64_t i = 0; i < count; i++) table->elements[to + i] = element;
    return WJ_TRAP_NONE;
}

static wj_trap init_table(wj_instance *instance, uint32_t segment, uint32_t table, const wj_slot *slots) {
    uint64_t to = operand(slots[0], table_is_64(instance->tables[table]));
    bool fits = wj_instance_init_table(instance, segment, table, to, slots[1].i32, slots[2].i32);
    return fits ? WJ_TRAP_NONE : WJ_TRAP_TABLE_BOUNDS;
}

static wj_status new_exception(wj_thread *thread, const wj_tag *tag, wj_slot *slots) {
    wj_exception *exception = NULL;
    wj_error *error = wj_exception_allocate(tag, &exception);
    slots[0].ref = exception;
    return error ? wj_raise(thread, error) : WJ_RETURNED;
}

wj_status wj_perform(wj_thread *thread, wj_instance *instance, uint32_t op, uint32_t index, uint64_t imm,
                     wj_slot *slots) {
    if (wj_is_interrupted(thread)) return wj_raise_trap(thread, WJ_TRAP_INTERRUPTED);
    if (wj_op_family(op) == WJ_FAMILY_ATOMIC) return wj_perform_atomic(thread, instance, op, index, imm, slots);
    wj_trap trap = WJ_TRAP_NONE;
    if (wj_performs_on_objects(op)) {
        trap = wj_perform_on_objects(thread, instance, op, index, (uint32_t)imm, slots);
        return trap == WJ_TRAP_NONE ? WJ_RETURNED : wj_raise_trap(thread, trap);
    }
    switch (op) {
    case WJ_OP_MEMORY_GROW: trap = grow_memory(wj_store_of_instance(instance), instance->memories[index], slots); break;
    case WJ_OP_MEMORY_COPY: return copy_memory(thread, instance->memories[index], instance->memories[imm], slots);
    case WJ_OP_MEMORY_FILL: return fill_memory(thread, instance->memories[index], slots);
    case WJ_OP_MEMORY_INIT: return init_memory(thread, instance, index, (uint32_t)imm, slots);
    case WJ_OP_DATA_DROP: wj_core_instance_of(instance)->dropped_datas[index] = true; break;
    case WJ_OP_TABLE_GROW: trap = grow_table(instance->tables[index], slots); break;
    case WJ_OP_TABLE_COPY: trap = copy_table(instance->tables[index], instance->tables[imm], slots); break;
    case WJ_OP_TABLE_FILL: trap = fill_table(instance->tables[index], slots); break;
    case WJ_OP_TABLE_INIT: trap = init_table(instance, index, (uint32_t)imm, slots); break;
    case WJ_OP_ELEM_DROP: wj_instance_drop_elements(instance, index); break;
    case WJ_OP_EXCEPTION_NEW: return new_exception(thread, instance->tags[index], slots);
    case WJ_OP_EXCEPTION_CAUGHT: slots[0].ref = wj_catch(thread); break;
    case WJ_OP_THROW: return wj_throw(thread, slots[0].ref);
    case WJ_OP_HOOK: return ((wj_hook *)imm)->run((wj_hook *)imm, thread, instance, slots[0].i64);
    default: return wj_raise(thread, wj_error_new(WJ_ERROR_PLUGIN, "the core does not perform operation %#x", op));
    }
    return trap == WJ_TRAP_NONE ? WJ_RETURNED : wj_raise_trap(thread, trap);
}

/* Checks and copies a backend's tables, and reads them: from an address to its place in the module and its frame. */
#include "core/execute/routine.h"

#include <stdlib.h>
#include <string.h>

#include <wjit/order.h>

#include "core/execute/x64/native.h"
#include "core/objects/module.h"

static bool is_defined(const wj_module_info *module, uint32_t function) {
    return function >= module->imported_function_count && function < module->function_count;
}

static const char *check_reloc(const wj_module_info *module, const wj_reloc *reloc, uint32_t byte_count) {
    if ((uint64_t)reloc->code_offset + 4 > byte_count) return "a relocation lies outside the code";
    if (reloc->kind == WJ_RELOC_TYPE_ID || reloc->kind == WJ_RELOC_LINK_KEY)
        return reloc->index < module->type_count ? NULL : "a relocation names no type";
    if (reloc->kind == WJ_RELOC_LINKS)
        return reloc->index < module->table_count && module->tables[reloc->index].has_links
                   ? NULL
                   : "a relocation names no table with links";
    if (reloc->kind == WJ_RELOC_COUNTER || reloc->kind == WJ_RELOC_LINK_BASE) return NULL;
    if (reloc->kind != WJ_RELOC_CALL) return "a relocation has an unknown kind";
    if (!is_defined(module, reloc->index)) return "a direct call names no function that the module defines";
    return wj_native_can_patch(reloc->code_offset) ? NULL : "the rel32 of a direct call crosses a multiple of 8";
}

static const char *check_frames(const wj_machine_code *code) {
    for (uint32_t i = 0; i < code->step_count; i++) {
        const wj_frame_step *step = &code->steps[i];
        if (i && step->code_offset < step[-1].code_offset) return "the frame steps are not sorted";
        if (step->size % 8 != 0 && step->size != WJ_NONE) return "a frame's size is no multiple of 8";
    }
    for (uint32_t i = 0; i < code->landing_count; i++) {
        const wj_landing *landing = &code->landings[i];
        if (i && landing->return_offset <= landing[-1].return_offset) return "the landings are not sorted";
        if (landing->pad_offset >= code->byte_count) return "a landing pad lies outside the code";
    }
    return code->saved_registers & ~WJ_PRESERVED_REGISTERS ? "a saved register is not one that calls preserve" : NULL;
}

static const char *check_transfers(const wj_module_info *module, const wj_machine_code *code) {
    for (uint32_t i = 0; i < code->exit_count; i++) {
        const wj_exit *exit = &code->exits[i];
        if (i && exit->return_offset <= exit[-1].return_offset) return "the exits are not sorted";
        if (!is_defined(module, exit->function)) return "an exit names no function that the module defines";
        if ((uint64_t)exit->first_value + exit->value_count > code->exit_value_count)
            return "an exit has too many values";
    }
    for (uint32_t i = 0; i < code->exit_value_count; i++) {
        const wj_exit_value *value = &code->exit_values[i];
        if (value->home >= WJ_MOST_RESUMED_HOMES || value->source > WJ_FROM_HIGH_CONSTANT ||
            (value->source <= WJ_FROM_UPPER_HALF && value->where >= 2 * WJ_REGISTER_COUNT))
            return "an exit's value has no such home or source";
    }
    if (code->resume_offset >= code->byte_count) return "the loop entry lies outside the code";
    uint32_t alignment = code->alignment;
    bool is_fit =
        alignment >= WJ_ENTRY_STUB_SIZE && alignment <= WJ_CODE_ALIGNMENT && (alignment & (alignment - 1)) == 0;
    return alignment == 0 || is_fit ? NULL : "the alignment is not 16, 32 or 64";
}

wj_machine_code wj_routine_complete(const wj_machine_code *code) {
    wj_machine_code whole = {0};
    if (code->size >= offsetof(wj_machine_code, exits))
        memcpy(&whole, code, code->size < sizeof whole ? code->size : sizeof whole);
    return whole;
}

const char *wj_routine_check(const wj_module_info *module, const wj_machine_code *code) {
    if (code->size == 0) return "wj_machine_code.size is not set";
    if (code->byte_count == 0) return "the machine code is empty";
    for (uint32_t i = 0; i < code->reloc_count; i++) {
        const char *problem = check_reloc(module, &code->relocs[i], code->byte_count);
        if (problem) return problem;
    }
    for (uint32_t i = 0; i < code->site_count; i++) {
        const wj_site *site = &code->sites[i];
        if (i && site->code_offset < site[-1].code_offset) return "the sites are not sorted";
        if (site->code_offset > code->byte_count) return "a site lies outside the code";
        if (site->inlined != WJ_NONE && site->inlined >= code->inlined_count) return "a site names no inlined call";
    }
    for (uint32_t i = 0; i < code->inlined_count; i++) {
        const wj_inlined *call = &code->inlined[i];
        if (!is_defined(module, call->function)) return "an inlined call names no function that the module defines";
        if (call->parent != WJ_NONE && call->parent >= i) return "an inlined call comes before its parent";
    }
    const char *problem = check_frames(code);
    return problem ? problem : check_transfers(module, code);
}

static const void *append(char **next, const void *records, size_t size) {
    void *copy = *next;
    if (!copy) return records;
    if (size) memcpy(copy, records, size);
    *next += size;
    return copy;
}

wj_routine *wj_routine_new(const wj_code *owner, const wj_machine_code *code, bool tables_last) {
    size_t sites = code->site_count * sizeof(wj_site);
    size_t steps = code->step_count * sizeof(wj_frame_step);
    size_t inlined = code->inlined_count * sizeof(wj_inlined);
    size_t landings = code->landing_count * sizeof(wj_landing);
    size_t exits = code->exit_count * sizeof(wj_exit);
    size_t exit_values = code->exit_value_count * sizeof(wj_exit_value);
    size_t tables = sites + steps + inlined + landings + exits + exit_values;
    wj_routine *routine = malloc(sizeof *routine + (tables_last ? 0 : tables));
    if (!routine) return NULL;
    *routine = (wj_routine){.size = code->byte_count,
                            .site_count = code->site_count,
                            .step_count = code->step_count,
                            .landing_count = code->landing_count,
                            .argument_bytes = wj_argument_bytes(owner->type),
                            .saved_registers = code->saved_registers,
                            .exit_count = code->exit_count,
                            .function = owner->function,
                            .owner = owner};
    char *next = tables_last ? NULL : (char *)(routine + 1);
    routine->sites = append(&next, code->sites, sites);
    routine->steps = append(&next, code->steps, steps);
    routine->inlined = append(&next, code->inlined, inlined);
    routine->landings = append(&next, code->landings, landings);
    routine->exits = append(&next, code->exits, exits);
    routine->exit_values = append(&next, code->exit_values, exit_values);
    return routine;
}

/* The last record at or before `offset`, or NULL. Sites, steps and landings all start with a code offset. */
static const void *find_record(const void *records, size_t record_size, uint32_t count, uintptr_t offset) {
    const char *bytes = records;
    uint32_t found = WJ_FIRST_WHERE(i, count, *(const uint32_t *)(bytes + i * record_size) > offset);
    return found ? bytes + (found - 1) * record_size : NULL;
}

const wj_site *wj_routine_site(const wj_routine *routine, uintptr_t address) {
    return find_record(routine->sites, sizeof(wj_site), routine->site_count, address - routine->start);
}

uint32_t wj_routine_frame_size(const wj_routine *routine, uintptr_t address) {
    const wj_frame_step *step =
        find_record(routine->steps, sizeof *step, routine->step_count, address - routine->start);
    return step ? step->size : 0;
}

uintptr_t wj_routine_landing_pad(const wj_routine *routine, uintptr_t address) {
    uintptr_t offset = address - routine->start;
    const wj_landing *landing = find_record(routine->landings, sizeof *landing, routine->landing_count, offset);
    return landing && landing->return_offset == offset ? routine->start + landing->pad_offset : 0;
}

const wj_exit *wj_routine_exit(const wj_routine *routine, uintptr_t address) {
    uintptr_t offset = address - routine->start;
    uint32_t at = WJ_FIRST_WHERE(i, routine->exit_count, routine->exits[i].return_offset >= offset);
    return at < routine->exit_count && routine->exits[at].return_offset == offset ? &routine->exits[at] : NULL;
}

void wj_routine_visit(const wj_routine *routine, uintptr_t address, wj_frame_visitor visit, void *data) {
    const wj_site *site = wj_routine_site(routine, address);
    const wj_function *function = routine->function;
    const wj_module *module = wj_module_of(function->module);
    uint32_t offset = site ? site->offset : module->definition->functions[function->index].body_offset;
    for (uint32_t i = site ? site->inlined : WJ_NONE; i != WJ_NONE; i = routine->inlined[i].parent) {
        visit(data, module->info.functions[routine->inlined[i].function], offset);
        offset = routine->inlined[i].offset;
        if (offset == WJ_NONE) return;
    }
    visit(data, function, offset);
}

/* Pins the ABI. If this fails, a backend or a program that was built against older headers would break: add fields at
 * the end and give new things new numbers, or else raise WJ_ABI_VERSION. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <wjit/backend.h>
#include <wjit/wjit.h>

typedef struct pin {
    const char *what;
    size_t actual, pinned;
} pin;

// clang-format off
#define SIZE(type, bytes) {"the size of " #type, sizeof(type), bytes}
#define AT(type, field, offset) {"the offset of " #type "." #field, offsetof(type, field), offset}
#define IS(name, number) {#name, name, number}
#define OP(name, number) IS(WJ_OP_##name, number)

static const pin layouts[] = {
    SIZE(wj_slot, 8),
    SIZE(wj_v128, 16),
    SIZE(wj_val, 24), AT(wj_val, type, 0), AT(wj_val, i32, 8), AT(wj_val, i64, 8), AT(wj_val, f32, 8),
    AT(wj_val, f64, 8), AT(wj_val, v128, 8), AT(wj_val, ref, 8),
    SIZE(wj_functype, 48), AT(wj_functype, params, 0), AT(wj_functype, results, 8), AT(wj_functype, param_count, 16),
    AT(wj_functype, result_count, 20), AT(wj_functype, param_slots, 24), AT(wj_functype, result_slots, 28),
    AT(wj_functype, id, 32), AT(wj_functype, refinements, 40),
    SIZE(wj_refinement, 16), AT(wj_refinement, signature, 0), AT(wj_refinement, non_null, 8),
    AT(wj_refinement, only_null, 9),
    SIZE(wj_limits, 24), AT(wj_limits, min, 0), AT(wj_limits, max, 8), AT(wj_limits, has_max, 16),
    AT(wj_limits, is_64, 17),
    SIZE(wj_inst, 32), AT(wj_inst, op, 0), AT(wj_inst, type, 2), AT(wj_inst, lane, 3), AT(wj_inst, offset, 4),
    AT(wj_inst, args, 8), AT(wj_inst, list, 8), AT(wj_inst, index, 20), AT(wj_inst, imm, 24),
    AT(wj_inst, list.count, 12), AT(wj_inst, list.site, 16),
    SIZE(wj_block, 24), AT(wj_block, first_inst, 0), AT(wj_block, inst_count, 4), AT(wj_block, param_count, 8),
    AT(wj_block, first_edge, 12), AT(wj_block, edge_count, 16), AT(wj_block, flags, 20),
    SIZE(wj_edge, 16), AT(wj_edge, target, 0), AT(wj_edge, first_arg, 4), AT(wj_edge, site, 8), AT(wj_edge, flags, 12),
    SIZE(wj_frame_slot, 8), AT(wj_frame_slot, home, 0), AT(wj_frame_slot, type, 4),
    SIZE(wj_ir, 104), AT(wj_ir, type, 0), AT(wj_ir, function, 8), AT(wj_ir, inst_count, 12), AT(wj_ir, block_count, 16),
    AT(wj_ir, edge_count, 20), AT(wj_ir, operand_count, 24), AT(wj_ir, vector_count, 28), AT(wj_ir, slot_count, 32),
    AT(wj_ir, home_count, 36), AT(wj_ir, edge_site_count, 40), AT(wj_ir, call_site_count, 44), AT(wj_ir, insts, 48),
    AT(wj_ir, blocks, 56), AT(wj_ir, edges, 64), AT(wj_ir, operands, 72), AT(wj_ir, vectors, 80), AT(wj_ir, slots, 88),
    AT(wj_ir, homes, 96),
    SIZE(wj_call_site, 56), AT(wj_call_site, targets, 0), AT(wj_call_site, counts, 16), AT(wj_call_site, others, 48),
    SIZE(wj_profile, 48), AT(wj_profile, calls, 0), AT(wj_profile, edge_count, 8), AT(wj_profile, call_site_count, 12),
    AT(wj_profile, block_count, 16), AT(wj_profile, edges, 24), AT(wj_profile, call_sites, 32),
    AT(wj_profile, blocks, 40),
    SIZE(wj_global_info, 24), AT(wj_global_info, type, 0), AT(wj_global_info, is_mutable, 1),
    AT(wj_global_info, is_constant, 2), AT(wj_global_info, offset, 4), AT(wj_global_info, bits, 8),
    AT(wj_global_info, reserved, 16),
    SIZE(wj_table_info, 48), AT(wj_table_info, limits, 0), AT(wj_table_info, type, 24),
    AT(wj_table_info, constant_elements, 32), AT(wj_table_info, reserved, 40),
    SIZE(wj_module_info, 72), AT(wj_module_info, type_count, 0), AT(wj_module_info, function_count, 4),
    AT(wj_module_info, global_count, 8), AT(wj_module_info, table_count, 12), AT(wj_module_info, memory_count, 16),
    AT(wj_module_info, imported_function_count, 20), AT(wj_module_info, types, 24), AT(wj_module_info, functions, 32),
    AT(wj_module_info, globals, 40), AT(wj_module_info, tables, 48), AT(wj_module_info, memories, 56),
    AT(wj_module_info, funcs_offset, 64), AT(wj_module_info, guarded, 68),
    SIZE(wj_function, 40), AT(wj_function, entry, 0), AT(wj_function, code, 8), AT(wj_function, type, 16),
    AT(wj_function, module, 24), AT(wj_function, index, 32), AT(wj_function, body_size, 36),
    SIZE(wj_func, 24), AT(wj_func, function, 0), AT(wj_func, instance, 8), AT(wj_func, type_id, 16),
    SIZE(wj_memory, 16), AT(wj_memory, base, 0), AT(wj_memory, size, 8),
    SIZE(wj_table, 16), AT(wj_table, elements, 0), AT(wj_table, size, 8),
    SIZE(wj_instance, 96), AT(wj_instance, memory, 0), AT(wj_instance, table, 8), AT(wj_instance, memories, 16),
    AT(wj_instance, tables, 24), AT(wj_instance, globals, 32), AT(wj_instance, funcs, 40), AT(wj_instance, module, 48),
    AT(wj_instance, perform_stub, 56), AT(wj_instance, copy_stub, 64), AT(wj_instance, fill_stub, 72),
    AT(wj_instance, tail_stub, 80), AT(wj_instance, tags, 88),
    SIZE(wj_exception, 8), AT(wj_exception, tag, 0), AT(wj_exception, payload, 8),
    SIZE(wj_counters, 8), AT(wj_counters, calls, 0), AT(wj_counters, loops, 4),
    SIZE(wj_code, 56), AT(wj_code, generic, 0), AT(wj_code, data, 8), AT(wj_code, counters, 16),
    AT(wj_code, profile, 24), AT(wj_code, function, 32), AT(wj_code, type, 40), AT(wj_code, tier, 48),
    SIZE(wj_frame, 32), AT(wj_frame, caller, 0), AT(wj_frame, code, 8), AT(wj_frame, offset, 16),
    AT(wj_frame, walk, 24),
    SIZE(wj_thread, 32), AT(wj_thread, frame, 0), AT(wj_thread, slots_top, 8), AT(wj_thread, slots_end, 16),
    AT(wj_thread, interrupt, 24),
    SIZE(wj_reloc, 12), AT(wj_reloc, code_offset, 0), AT(wj_reloc, kind, 4), AT(wj_reloc, index, 8),
    SIZE(wj_site, 16), AT(wj_site, code_offset, 0), AT(wj_site, offset, 4), AT(wj_site, inlined, 8),
    AT(wj_site, trap, 12),
    SIZE(wj_inlined, 12), AT(wj_inlined, function, 0), AT(wj_inlined, offset, 4), AT(wj_inlined, parent, 8),
    SIZE(wj_frame_step, 8), AT(wj_frame_step, code_offset, 0), AT(wj_frame_step, size, 4),
    SIZE(wj_landing, 8), AT(wj_landing, return_offset, 0), AT(wj_landing, pad_offset, 4),
    SIZE(wj_machine_code, 80), AT(wj_machine_code, size, 0), AT(wj_machine_code, byte_count, 4),
    AT(wj_machine_code, reloc_count, 8), AT(wj_machine_code, site_count, 12), AT(wj_machine_code, inlined_count, 16),
    AT(wj_machine_code, step_count, 20), AT(wj_machine_code, bytes, 24), AT(wj_machine_code, relocs, 32),
    AT(wj_machine_code, sites, 40), AT(wj_machine_code, inlined, 48), AT(wj_machine_code, steps, 56),
    AT(wj_machine_code, landings, 64), AT(wj_machine_code, landing_count, 72), AT(wj_machine_code, saved_registers, 76),
    SIZE(wj_request, 48), AT(wj_request, size, 0), AT(wj_request, flags, 4), AT(wj_request, host, 8),
    AT(wj_request, module, 16), AT(wj_request, ir, 24), AT(wj_request, code, 32), AT(wj_request, cancelled, 40),
    SIZE(wj_live, 16), AT(wj_live, value, 0), AT(wj_live, slot, 4), AT(wj_live, home, 8), AT(wj_live, type, 12),
    SIZE(wj_loop_exit, 16), AT(wj_loop_exit, code, 0), AT(wj_loop_exit, live, 8),
    SIZE(wj_host, 160), AT(wj_host, size, 0), AT(wj_host, abi_version, 4), AT(wj_host, function_ir, 8),
    AT(wj_host, function_profile, 16), AT(wj_host, publish, 24), AT(wj_host, decline, 32), AT(wj_host, note, 40),
    AT(wj_host, option, 48), AT(wj_host, dump_text, 56), AT(wj_host, dump_ir, 64), AT(wj_host, verify_ir, 72),
    AT(wj_host, call, 80), AT(wj_host, call_code, 88), AT(wj_host, perform, 96), AT(wj_host, trap, 104),
    AT(wj_host, calls_ran_out, 112), AT(wj_host, loops_ran_out, 120), AT(wj_host, hand_over, 128),
    AT(wj_host, function_name, 136), AT(wj_host, explain, 144), AT(wj_host, tail_call, 152),
    SIZE(wj_backend, 56), AT(wj_backend, size, 0), AT(wj_backend, abi_version, 4), AT(wj_backend, name, 8),
    AT(wj_backend, version, 16), AT(wj_backend, tiers, 24), AT(wj_backend, abilities, 28), AT(wj_backend, compile, 32),
    AT(wj_backend, release, 40), AT(wj_backend, options, 48),
    SIZE(wj_directory, 24), AT(wj_directory, host_path, 0), AT(wj_directory, guest_path, 8),
    AT(wj_directory, read_only, 16),
    SIZE(wj_environment, 40), AT(wj_environment, size, 0), AT(wj_environment, argument_count, 4),
    AT(wj_environment, variable_count, 8), AT(wj_environment, directory_count, 12), AT(wj_environment, arguments, 16),
    AT(wj_environment, variables, 24), AT(wj_environment, directories, 32),
    SIZE(wj_plugin_host, 72), AT(wj_plugin_host, size, 0), AT(wj_plugin_host, abi_version, 4),
    AT(wj_plugin_host, define_function, 8), AT(wj_plugin_host, define_global, 16), AT(wj_plugin_host, define_table, 24),
    AT(wj_plugin_host, define_memory, 32), AT(wj_plugin_host, instance_memory, 40), AT(wj_plugin_host, error_host, 48),
    AT(wj_plugin_host, error_exit, 56), AT(wj_plugin_host, check_interrupt, 64),
    SIZE(wj_plugin, 40), AT(wj_plugin, size, 0), AT(wj_plugin, abi_version, 4), AT(wj_plugin, name, 8),
    AT(wj_plugin, version, 16), AT(wj_plugin, attach, 24), AT(wj_plugin, detach, 32),
    SIZE(wj_name, 16), AT(wj_name, bytes, 0), AT(wj_name, size, 8),
    SIZE(wj_trace_frame, 24), AT(wj_trace_frame, module, 0), AT(wj_trace_frame, function, 8),
    AT(wj_trace_frame, function_index, 16), AT(wj_trace_frame, offset, 20),
    SIZE(wj_trace, 32), AT(wj_trace, frames, 0), AT(wj_trace, count, 8), AT(wj_trace, gap, 16),
    AT(wj_trace, omitted, 24),
    SIZE(wj_compile_event, 128), AT(wj_compile_event, module, 0), AT(wj_compile_event, function, 8),
    AT(wj_compile_event, function_index, 16), AT(wj_compile_event, type, 24), AT(wj_compile_event, tier, 32),
    AT(wj_compile_event, at_loop, 36), AT(wj_compile_event, backend, 40), AT(wj_compile_event, cause, 48),
    AT(wj_compile_event, declined, 56), AT(wj_compile_event, notes, 64), AT(wj_compile_event, start_ns, 72),
    AT(wj_compile_event, duration_ns, 80), AT(wj_compile_event, wasm_bytes, 88),
    AT(wj_compile_event, ir_instructions, 92), AT(wj_compile_event, code_bytes, 96),
    AT(wj_compile_event, decisions, 104), AT(wj_compile_event, owner, 112), AT(wj_compile_event, machine_code, 120),
    SIZE(wj_config, 136), AT(wj_config, size, 0), AT(wj_config, call_threshold, 4), AT(wj_config, osr_threshold, 8),
    AT(wj_config, no_pgo, 12), AT(wj_config, sync_compile, 13), AT(wj_config, only, 14),
    AT(wj_config, lazy_validation, 15), AT(wj_config, verify, 16), AT(wj_config, dump_ir, 17),
    AT(wj_config, dump_asm, 18), AT(wj_config, only_tier, 20), AT(wj_config, features, 24), AT(wj_config, bounds, 28),
    AT(wj_config, backends, 32), AT(wj_config, backend_path, 56), AT(wj_config, backend_options, 64),
    AT(wj_config, dump_function, 72), AT(wj_config, perf_map, 80), AT(wj_config, max_memory, 88),
    AT(wj_config, max_stack, 96), AT(wj_config, on_compile, 104), AT(wj_config, on_dump, 112),
    AT(wj_config, callback_data, 120), AT(wj_config, explain, 128),
    SIZE(wj_backend_info, 40), AT(wj_backend_info, name, 0), AT(wj_backend_info, version, 8),
    AT(wj_backend_info, path, 16), AT(wj_backend_info, tiers, 24), AT(wj_backend_info, error, 32),
    SIZE(wj_extern_info, 96), AT(wj_extern_info, module, 0), AT(wj_extern_info, name, 16), AT(wj_extern_info, kind, 32),
    AT(wj_extern_info, index, 36), AT(wj_extern_info, functype, 40), AT(wj_extern_info, limits, 48),
    AT(wj_extern_info, refinement, 72), AT(wj_extern_info, type, 88), AT(wj_extern_info, is_mutable, 89),
    SIZE(wj_extern, 16), AT(wj_extern, kind, 0), AT(wj_extern, func, 8), AT(wj_extern, table, 8),
    AT(wj_extern, memory, 8), AT(wj_extern, global, 8), AT(wj_extern, tag, 8),
};

static const pin constants[] = {
    IS(WJ_VOID, 0), IS(WJ_I32, 1), IS(WJ_I64, 2), IS(WJ_F32, 3), IS(WJ_F64, 4), IS(WJ_V128, 5), IS(WJ_FUNCREF, 6),
    IS(WJ_EXTERNREF, 7), IS(WJ_TRAP_NONE, 0), IS(WJ_TRAP_UNREACHABLE, 1), IS(WJ_TRAP_MEMORY_BOUNDS, 2),
    IS(WJ_TRAP_TABLE_BOUNDS, 3), IS(WJ_TRAP_UNDEFINED_ELEMENT, 4), IS(WJ_TRAP_UNINITIALIZED_ELEMENT, 5),
    IS(WJ_TRAP_CALL_TYPE_MISMATCH, 6), IS(WJ_TRAP_DIVIDE_BY_ZERO, 7), IS(WJ_TRAP_INTEGER_OVERFLOW, 8),
    IS(WJ_TRAP_INVALID_CONVERSION, 9), IS(WJ_TRAP_STACK_OVERFLOW, 10), IS(WJ_TRAP_INTERRUPTED, 11),
    IS(WJ_TRAP_TIMEOUT, 12), IS(WJ_TRAP_HOST, 13), IS(WJ_TIER0, 0), IS(WJ_TIER_INSTRUMENTED, 1), IS(WJ_TIER1, 2),
    IS(WJ_TIER_COUNT, 3), IS(WJ_BLOCK_LOOP, 1), IS(WJ_EDGE_BACK, 1), IS(WJ_CALL_SITE_TARGETS, 4), IS(WJ_RETURNED, 0),
    IS(WJ_TRAPPED, 1), IS(WJ_HANDED_OVER, 2), IS(WJ_INTEGER_ARGUMENTS, 6), IS(WJ_VECTOR_ARGUMENTS, 8),
    IS(WJ_INTEGER_RESULTS, 2), IS(WJ_VECTOR_RESULTS, 2), IS(WJ_STACK_GUARD, 65536), IS(WJ_CODE_ALIGNMENT, 64),
    IS(WJ_RELOC_CALL, 0), IS(WJ_RELOC_TYPE_ID, 1), IS(WJ_CAN_COUNT_CALLS, 1), IS(WJ_CAN_COUNT_LOOPS, 2),
    IS(WJ_CAN_PROFILE, 4), IS(WJ_CAN_ENTER_LOOPS, 8), IS(WJ_CAN_DROP_IR, 16), IS(WJ_REQUEST_COUNT_CALLS, 1),
    IS(WJ_REQUEST_COUNT_LOOPS, 2), IS(WJ_REQUEST_PROBES, 4), IS(WJ_REQUEST_LOOP_VARIANT, 8), IS(WJ_REQUEST_VERIFY, 16),
    IS(WJ_REQUEST_NOTES, 32), IS(WJ_REQUEST_DUMP_IR, 64), IS(WJ_REQUEST_DUMP_ASM, 128), IS(WJ_ERROR_USAGE, 0),
    IS(WJ_REQUEST_EXPLAIN, 256),
    IS(WJ_ERROR_MALFORMED, 1), IS(WJ_ERROR_INVALID, 2), IS(WJ_ERROR_UNSUPPORTED, 3), IS(WJ_ERROR_UNLINKABLE, 4),
    IS(WJ_ERROR_TRAP, 5), IS(WJ_ERROR_EXIT, 6), IS(WJ_ERROR_RESOURCE, 7), IS(WJ_ERROR_PLUGIN, 8), IS(WJ_ERROR_FILE, 9),
    IS(WJ_FEATURES_ALL, 0), IS(WJ_FEATURES_2_0, 1), IS(WJ_BOUNDS_AUTO, 0), IS(WJ_BOUNDS_GUARDED, 1),
    IS(WJ_BOUNDS_EXPLICIT, 2), IS(WJ_EXTERN_FUNC, 0), IS(WJ_EXTERN_TABLE, 1), IS(WJ_EXTERN_MEMORY, 2),
    IS(WJ_EXTERN_GLOBAL, 3), IS(WJ_ABI_VERSION, 1), IS(WJ_PAGE_SIZE, 65536), IS(WJ_EXTERN_TAG, 4), IS(WJ_EXNREF, 8),
    IS(WJ_TRAP_NULL_REFERENCE, 14), IS(WJ_TRAP_NULL_FUNCTION, 15), IS(WJ_TRAP_NULL_EXCEPTION, 16), IS(WJ_THREW, 3),
    IS(WJ_TAIL_CALLED, 4), IS(WJ_EDGE_UNLIKELY, 2), IS(WJ_ERROR_EXCEPTION, 10),
};

static const pin operations[] = {
    OP(PARAM, 0x001), OP(RESULT, 0x002), OP(COPY, 0x003), OP(SELECT, 0x004), OP(SLOT_GET, 0x005), OP(SLOT_SET, 0x006),
    OP(GLOBAL_GET, 0x007), OP(GLOBAL_SET, 0x008), OP(CALL, 0x009), OP(CALL_INDIRECT, 0x00a), OP(TABLE_HOLDS, 0x00b),
    OP(FUNC_IS, 0x00c), OP(RETURN_CALL, 0x012), OP(RETURN_CALL_INDIRECT, 0x013), OP(CALL_REF, 0x014),
    OP(RETURN_CALL_REF, 0x015), OP(CATCH, 0x01d), OP(EXCEPTION_NEW, 0x01e), OP(EXCEPTION_CAUGHT, 0x01f),
    OP(EXCEPTION_IS, 0x020), OP(EXCEPTION_GET, 0x021), OP(EXCEPTION_SET, 0x022), OP(THROW, 0x023),
    OP(REF_AS_NON_NULL, 0x0d4),
    OP(JUMP, 0x018), OP(BRANCH, 0x019), OP(SWITCH, 0x01a), OP(RETURN, 0x01b), OP(TRAP, 0x01c), OP(TABLE_GET, 0x025),
    OP(TABLE_SET, 0x026), OP(I32_LOAD, 0x028), OP(I64_LOAD, 0x029), OP(F32_LOAD, 0x02a), OP(F64_LOAD, 0x02b),
    OP(I32_LOAD8_S, 0x02c), OP(I32_LOAD8_U, 0x02d), OP(I32_LOAD16_S, 0x02e), OP(I32_LOAD16_U, 0x02f),
    OP(I64_LOAD8_S, 0x030), OP(I64_LOAD8_U, 0x031), OP(I64_LOAD16_S, 0x032), OP(I64_LOAD16_U, 0x033),
    OP(I64_LOAD32_S, 0x034), OP(I64_LOAD32_U, 0x035), OP(I32_STORE, 0x036), OP(I64_STORE, 0x037), OP(F32_STORE, 0x038),
    OP(F64_STORE, 0x039), OP(I32_STORE8, 0x03a), OP(I32_STORE16, 0x03b), OP(I64_STORE8, 0x03c), OP(I64_STORE16, 0x03d),
    OP(I64_STORE32, 0x03e), OP(MEMORY_SIZE, 0x03f), OP(MEMORY_GROW, 0x040), OP(I32_CONST, 0x041), OP(I64_CONST, 0x042),
    OP(F32_CONST, 0x043), OP(F64_CONST, 0x044), OP(I32_EQZ, 0x045), OP(I32_EQ, 0x046), OP(I32_NE, 0x047),
    OP(I32_LT_S, 0x048), OP(I32_LT_U, 0x049), OP(I32_GT_S, 0x04a), OP(I32_GT_U, 0x04b), OP(I32_LE_S, 0x04c),
    OP(I32_LE_U, 0x04d), OP(I32_GE_S, 0x04e), OP(I32_GE_U, 0x04f), OP(I64_EQZ, 0x050), OP(I64_EQ, 0x051),
    OP(I64_NE, 0x052), OP(I64_LT_S, 0x053), OP(I64_LT_U, 0x054), OP(I64_GT_S, 0x055), OP(I64_GT_U, 0x056),
    OP(I64_LE_S, 0x057), OP(I64_LE_U, 0x058), OP(I64_GE_S, 0x059), OP(I64_GE_U, 0x05a), OP(F32_EQ, 0x05b),
    OP(F32_NE, 0x05c), OP(F32_LT, 0x05d), OP(F32_GT, 0x05e), OP(F32_LE, 0x05f), OP(F32_GE, 0x060), OP(F64_EQ, 0x061),
    OP(F64_NE, 0x062), OP(F64_LT, 0x063), OP(F64_GT, 0x064), OP(F64_LE, 0x065), OP(F64_GE, 0x066), OP(I32_CLZ, 0x067),
    OP(I32_CTZ, 0x068), OP(I32_POPCNT, 0x069), OP(I32_ADD, 0x06a), OP(I32_SUB, 0x06b), OP(I32_MUL, 0x06c),
    OP(I32_DIV_S, 0x06d), OP(I32_DIV_U, 0x06e), OP(I32_REM_S, 0x06f), OP(I32_REM_U, 0x070), OP(I32_AND, 0x071),
    OP(I32_OR, 0x072), OP(I32_XOR, 0x073), OP(I32_SHL, 0x074), OP(I32_SHR_S, 0x075), OP(I32_SHR_U, 0x076),
    OP(I32_ROTL, 0x077), OP(I32_ROTR, 0x078), OP(I64_CLZ, 0x079), OP(I64_CTZ, 0x07a), OP(I64_POPCNT, 0x07b),
    OP(I64_ADD, 0x07c), OP(I64_SUB, 0x07d), OP(I64_MUL, 0x07e), OP(I64_DIV_S, 0x07f), OP(I64_DIV_U, 0x080),
    OP(I64_REM_S, 0x081), OP(I64_REM_U, 0x082), OP(I64_AND, 0x083), OP(I64_OR, 0x084), OP(I64_XOR, 0x085),
    OP(I64_SHL, 0x086), OP(I64_SHR_S, 0x087), OP(I64_SHR_U, 0x088), OP(I64_ROTL, 0x089), OP(I64_ROTR, 0x08a),
    OP(F32_ABS, 0x08b), OP(F32_NEG, 0x08c), OP(F32_CEIL, 0x08d), OP(F32_FLOOR, 0x08e), OP(F32_TRUNC, 0x08f),
    OP(F32_NEAREST, 0x090), OP(F32_SQRT, 0x091), OP(F32_ADD, 0x092), OP(F32_SUB, 0x093), OP(F32_MUL, 0x094),
    OP(F32_DIV, 0x095), OP(F32_MIN, 0x096), OP(F32_MAX, 0x097), OP(F32_COPYSIGN, 0x098), OP(F64_ABS, 0x099),
    OP(F64_NEG, 0x09a), OP(F64_CEIL, 0x09b), OP(F64_FLOOR, 0x09c), OP(F64_TRUNC, 0x09d), OP(F64_NEAREST, 0x09e),
    OP(F64_SQRT, 0x09f), OP(F64_ADD, 0x0a0), OP(F64_SUB, 0x0a1), OP(F64_MUL, 0x0a2), OP(F64_DIV, 0x0a3),
    OP(F64_MIN, 0x0a4), OP(F64_MAX, 0x0a5), OP(F64_COPYSIGN, 0x0a6), OP(I32_WRAP_I64, 0x0a7),
    OP(I32_TRUNC_F32_S, 0x0a8), OP(I32_TRUNC_F32_U, 0x0a9), OP(I32_TRUNC_F64_S, 0x0aa), OP(I32_TRUNC_F64_U, 0x0ab),
    OP(I64_EXTEND_I32_S, 0x0ac), OP(I64_EXTEND_I32_U, 0x0ad), OP(I64_TRUNC_F32_S, 0x0ae), OP(I64_TRUNC_F32_U, 0x0af),
    OP(I64_TRUNC_F64_S, 0x0b0), OP(I64_TRUNC_F64_U, 0x0b1), OP(F32_CONVERT_I32_S, 0x0b2), OP(F32_CONVERT_I32_U, 0x0b3),
    OP(F32_CONVERT_I64_S, 0x0b4), OP(F32_CONVERT_I64_U, 0x0b5), OP(F32_DEMOTE_F64, 0x0b6), OP(F64_CONVERT_I32_S, 0x0b7),
    OP(F64_CONVERT_I32_U, 0x0b8), OP(F64_CONVERT_I64_S, 0x0b9), OP(F64_CONVERT_I64_U, 0x0ba),
    OP(F64_PROMOTE_F32, 0x0bb), OP(I32_REINTERPRET_F32, 0x0bc), OP(I64_REINTERPRET_F64, 0x0bd),
    OP(F32_REINTERPRET_I32, 0x0be), OP(F64_REINTERPRET_I64, 0x0bf), OP(I32_EXTEND8_S, 0x0c0), OP(I32_EXTEND16_S, 0x0c1),
    OP(I64_EXTEND8_S, 0x0c2), OP(I64_EXTEND16_S, 0x0c3), OP(I64_EXTEND32_S, 0x0c4), OP(REF_NULL, 0x0d0),
    OP(REF_IS_NULL, 0x0d1), OP(REF_FUNC, 0x0d2), OP(I32_TRUNC_SAT_F32_S, 0x100), OP(I32_TRUNC_SAT_F32_U, 0x101),
    OP(I32_TRUNC_SAT_F64_S, 0x102), OP(I32_TRUNC_SAT_F64_U, 0x103), OP(I64_TRUNC_SAT_F32_S, 0x104),
    OP(I64_TRUNC_SAT_F32_U, 0x105), OP(I64_TRUNC_SAT_F64_S, 0x106), OP(I64_TRUNC_SAT_F64_U, 0x107),
    OP(MEMORY_INIT, 0x108), OP(DATA_DROP, 0x109), OP(MEMORY_COPY, 0x10a), OP(MEMORY_FILL, 0x10b), OP(TABLE_INIT, 0x10c),
    OP(ELEM_DROP, 0x10d), OP(TABLE_COPY, 0x10e), OP(TABLE_GROW, 0x10f), OP(TABLE_SIZE, 0x110), OP(TABLE_FILL, 0x111),
    OP(V128_LOAD, 0x200), OP(V128_LOAD8X8_S, 0x201), OP(V128_LOAD8X8_U, 0x202), OP(V128_LOAD16X4_S, 0x203),
    OP(V128_LOAD16X4_U, 0x204), OP(V128_LOAD32X2_S, 0x205), OP(V128_LOAD32X2_U, 0x206), OP(V128_LOAD8_SPLAT, 0x207),
    OP(V128_LOAD16_SPLAT, 0x208), OP(V128_LOAD32_SPLAT, 0x209), OP(V128_LOAD64_SPLAT, 0x20a), OP(V128_STORE, 0x20b),
    OP(V128_CONST, 0x20c), OP(I8X16_SHUFFLE, 0x20d), OP(I8X16_SWIZZLE, 0x20e), OP(I8X16_SPLAT, 0x20f),
    OP(I16X8_SPLAT, 0x210), OP(I32X4_SPLAT, 0x211), OP(I64X2_SPLAT, 0x212), OP(F32X4_SPLAT, 0x213),
    OP(F64X2_SPLAT, 0x214), OP(I8X16_EXTRACT_LANE_S, 0x215), OP(I8X16_EXTRACT_LANE_U, 0x216),
    OP(I8X16_REPLACE_LANE, 0x217), OP(I16X8_EXTRACT_LANE_S, 0x218), OP(I16X8_EXTRACT_LANE_U, 0x219),
    OP(I16X8_REPLACE_LANE, 0x21a), OP(I32X4_EXTRACT_LANE, 0x21b), OP(I32X4_REPLACE_LANE, 0x21c),
    OP(I64X2_EXTRACT_LANE, 0x21d), OP(I64X2_REPLACE_LANE, 0x21e), OP(F32X4_EXTRACT_LANE, 0x21f),
    OP(F32X4_REPLACE_LANE, 0x220), OP(F64X2_EXTRACT_LANE, 0x221), OP(F64X2_REPLACE_LANE, 0x222), OP(I8X16_EQ, 0x223),
    OP(I8X16_NE, 0x224), OP(I8X16_LT_S, 0x225), OP(I8X16_LT_U, 0x226), OP(I8X16_GT_S, 0x227), OP(I8X16_GT_U, 0x228),
    OP(I8X16_LE_S, 0x229), OP(I8X16_LE_U, 0x22a), OP(I8X16_GE_S, 0x22b), OP(I8X16_GE_U, 0x22c), OP(I16X8_EQ, 0x22d),
    OP(I16X8_NE, 0x22e), OP(I16X8_LT_S, 0x22f), OP(I16X8_LT_U, 0x230), OP(I16X8_GT_S, 0x231), OP(I16X8_GT_U, 0x232),
    OP(I16X8_LE_S, 0x233), OP(I16X8_LE_U, 0x234), OP(I16X8_GE_S, 0x235), OP(I16X8_GE_U, 0x236), OP(I32X4_EQ, 0x237),
    OP(I32X4_NE, 0x238), OP(I32X4_LT_S, 0x239), OP(I32X4_LT_U, 0x23a), OP(I32X4_GT_S, 0x23b), OP(I32X4_GT_U, 0x23c),
    OP(I32X4_LE_S, 0x23d), OP(I32X4_LE_U, 0x23e), OP(I32X4_GE_S, 0x23f), OP(I32X4_GE_U, 0x240), OP(F32X4_EQ, 0x241),
    OP(F32X4_NE, 0x242), OP(F32X4_LT, 0x243), OP(F32X4_GT, 0x244), OP(F32X4_LE, 0x245), OP(F32X4_GE, 0x246),
    OP(F64X2_EQ, 0x247), OP(F64X2_NE, 0x248), OP(F64X2_LT, 0x249), OP(F64X2_GT, 0x24a), OP(F64X2_LE, 0x24b),
    OP(F64X2_GE, 0x24c), OP(V128_NOT, 0x24d), OP(V128_AND, 0x24e), OP(V128_ANDNOT, 0x24f), OP(V128_OR, 0x250),
    OP(V128_XOR, 0x251), OP(V128_BITSELECT, 0x252), OP(V128_ANY_TRUE, 0x253), OP(V128_LOAD8_LANE, 0x254),
    OP(V128_LOAD16_LANE, 0x255), OP(V128_LOAD32_LANE, 0x256), OP(V128_LOAD64_LANE, 0x257), OP(V128_STORE8_LANE, 0x258),
    OP(V128_STORE16_LANE, 0x259), OP(V128_STORE32_LANE, 0x25a), OP(V128_STORE64_LANE, 0x25b),
    OP(V128_LOAD32_ZERO, 0x25c), OP(V128_LOAD64_ZERO, 0x25d), OP(F32X4_DEMOTE_F64X2_ZERO, 0x25e),
    OP(F64X2_PROMOTE_LOW_F32X4, 0x25f), OP(I8X16_ABS, 0x260), OP(I8X16_NEG, 0x261), OP(I8X16_POPCNT, 0x262),
    OP(I8X16_ALL_TRUE, 0x263), OP(I8X16_BITMASK, 0x264), OP(I8X16_NARROW_I16X8_S, 0x265),
    OP(I8X16_NARROW_I16X8_U, 0x266), OP(F32X4_CEIL, 0x267), OP(F32X4_FLOOR, 0x268), OP(F32X4_TRUNC, 0x269),
    OP(F32X4_NEAREST, 0x26a), OP(I8X16_SHL, 0x26b), OP(I8X16_SHR_S, 0x26c), OP(I8X16_SHR_U, 0x26d),
    OP(I8X16_ADD, 0x26e), OP(I8X16_ADD_SAT_S, 0x26f), OP(I8X16_ADD_SAT_U, 0x270), OP(I8X16_SUB, 0x271),
    OP(I8X16_SUB_SAT_S, 0x272), OP(I8X16_SUB_SAT_U, 0x273), OP(F64X2_CEIL, 0x274), OP(F64X2_FLOOR, 0x275),
    OP(I8X16_MIN_S, 0x276), OP(I8X16_MIN_U, 0x277), OP(I8X16_MAX_S, 0x278), OP(I8X16_MAX_U, 0x279),
    OP(F64X2_TRUNC, 0x27a), OP(I8X16_AVGR_U, 0x27b), OP(I16X8_EXTADD_PAIRWISE_I8X16_S, 0x27c),
    OP(I16X8_EXTADD_PAIRWISE_I8X16_U, 0x27d), OP(I32X4_EXTADD_PAIRWISE_I16X8_S, 0x27e),
    OP(I32X4_EXTADD_PAIRWISE_I16X8_U, 0x27f), OP(I16X8_ABS, 0x280), OP(I16X8_NEG, 0x281),
    OP(I16X8_Q15MULR_SAT_S, 0x282), OP(I16X8_ALL_TRUE, 0x283), OP(I16X8_BITMASK, 0x284),
    OP(I16X8_NARROW_I32X4_S, 0x285), OP(I16X8_NARROW_I32X4_U, 0x286), OP(I16X8_EXTEND_LOW_I8X16_S, 0x287),
    OP(I16X8_EXTEND_HIGH_I8X16_S, 0x288), OP(I16X8_EXTEND_LOW_I8X16_U, 0x289), OP(I16X8_EXTEND_HIGH_I8X16_U, 0x28a),
    OP(I16X8_SHL, 0x28b), OP(I16X8_SHR_S, 0x28c), OP(I16X8_SHR_U, 0x28d), OP(I16X8_ADD, 0x28e),
    OP(I16X8_ADD_SAT_S, 0x28f), OP(I16X8_ADD_SAT_U, 0x290), OP(I16X8_SUB, 0x291), OP(I16X8_SUB_SAT_S, 0x292),
    OP(I16X8_SUB_SAT_U, 0x293), OP(F64X2_NEAREST, 0x294), OP(I16X8_MUL, 0x295), OP(I16X8_MIN_S, 0x296),
    OP(I16X8_MIN_U, 0x297), OP(I16X8_MAX_S, 0x298), OP(I16X8_MAX_U, 0x299), OP(I16X8_AVGR_U, 0x29b),
    OP(I16X8_EXTMUL_LOW_I8X16_S, 0x29c), OP(I16X8_EXTMUL_HIGH_I8X16_S, 0x29d), OP(I16X8_EXTMUL_LOW_I8X16_U, 0x29e),
    OP(I16X8_EXTMUL_HIGH_I8X16_U, 0x29f), OP(I32X4_ABS, 0x2a0), OP(I32X4_NEG, 0x2a1), OP(I32X4_ALL_TRUE, 0x2a3),
    OP(I32X4_BITMASK, 0x2a4), OP(I32X4_EXTEND_LOW_I16X8_S, 0x2a7), OP(I32X4_EXTEND_HIGH_I16X8_S, 0x2a8),
    OP(I32X4_EXTEND_LOW_I16X8_U, 0x2a9), OP(I32X4_EXTEND_HIGH_I16X8_U, 0x2aa), OP(I32X4_SHL, 0x2ab),
    OP(I32X4_SHR_S, 0x2ac), OP(I32X4_SHR_U, 0x2ad), OP(I32X4_ADD, 0x2ae), OP(I32X4_SUB, 0x2b1), OP(I32X4_MUL, 0x2b5),
    OP(I32X4_MIN_S, 0x2b6), OP(I32X4_MIN_U, 0x2b7), OP(I32X4_MAX_S, 0x2b8), OP(I32X4_MAX_U, 0x2b9),
    OP(I32X4_DOT_I16X8_S, 0x2ba), OP(I32X4_EXTMUL_LOW_I16X8_S, 0x2bc), OP(I32X4_EXTMUL_HIGH_I16X8_S, 0x2bd),
    OP(I32X4_EXTMUL_LOW_I16X8_U, 0x2be), OP(I32X4_EXTMUL_HIGH_I16X8_U, 0x2bf), OP(I64X2_ABS, 0x2c0),
    OP(I64X2_NEG, 0x2c1), OP(I64X2_ALL_TRUE, 0x2c3), OP(I64X2_BITMASK, 0x2c4), OP(I64X2_EXTEND_LOW_I32X4_S, 0x2c7),
    OP(I64X2_EXTEND_HIGH_I32X4_S, 0x2c8), OP(I64X2_EXTEND_LOW_I32X4_U, 0x2c9), OP(I64X2_EXTEND_HIGH_I32X4_U, 0x2ca),
    OP(I64X2_SHL, 0x2cb), OP(I64X2_SHR_S, 0x2cc), OP(I64X2_SHR_U, 0x2cd), OP(I64X2_ADD, 0x2ce), OP(I64X2_SUB, 0x2d1),
    OP(I64X2_MUL, 0x2d5), OP(I64X2_EQ, 0x2d6), OP(I64X2_NE, 0x2d7), OP(I64X2_LT_S, 0x2d8), OP(I64X2_GT_S, 0x2d9),
    OP(I64X2_LE_S, 0x2da), OP(I64X2_GE_S, 0x2db), OP(I64X2_EXTMUL_LOW_I32X4_S, 0x2dc),
    OP(I64X2_EXTMUL_HIGH_I32X4_S, 0x2dd), OP(I64X2_EXTMUL_LOW_I32X4_U, 0x2de), OP(I64X2_EXTMUL_HIGH_I32X4_U, 0x2df),
    OP(F32X4_ABS, 0x2e0), OP(F32X4_NEG, 0x2e1), OP(F32X4_SQRT, 0x2e3), OP(F32X4_ADD, 0x2e4), OP(F32X4_SUB, 0x2e5),
    OP(F32X4_MUL, 0x2e6), OP(F32X4_DIV, 0x2e7), OP(F32X4_MIN, 0x2e8), OP(F32X4_MAX, 0x2e9), OP(F32X4_PMIN, 0x2ea),
    OP(F32X4_PMAX, 0x2eb), OP(F64X2_ABS, 0x2ec), OP(F64X2_NEG, 0x2ed), OP(F64X2_SQRT, 0x2ef), OP(F64X2_ADD, 0x2f0),
    OP(F64X2_SUB, 0x2f1), OP(F64X2_MUL, 0x2f2), OP(F64X2_DIV, 0x2f3), OP(F64X2_MIN, 0x2f4), OP(F64X2_MAX, 0x2f5),
    OP(F64X2_PMIN, 0x2f6), OP(F64X2_PMAX, 0x2f7), OP(I32X4_TRUNC_SAT_F32X4_S, 0x2f8),
    OP(I32X4_TRUNC_SAT_F32X4_U, 0x2f9), OP(F32X4_CONVERT_I32X4_S, 0x2fa), OP(F32X4_CONVERT_I32X4_U, 0x2fb),
    OP(I32X4_TRUNC_SAT_F64X2_S_ZERO, 0x2fc), OP(I32X4_TRUNC_SAT_F64X2_U_ZERO, 0x2fd),
    OP(F64X2_CONVERT_LOW_I32X4_S, 0x2fe), OP(F64X2_CONVERT_LOW_I32X4_U, 0x2ff),
};
// clang-format on

static void check(const pin *pins, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (pins[i].actual != pins[i].pinned)
            fail_msg("%s is %zu, but the ABI has %zu", pins[i].what, pins[i].actual, pins[i].pinned);
}

static void structs_keep_their_layout(void **state) {
    (void)state;
    check(layouts, sizeof layouts / sizeof layouts[0]);
}

static void constants_keep_their_values(void **state) {
    (void)state;
    check(constants, sizeof constants / sizeof constants[0]);
}

static void every_operation_keeps_its_number(void **state) {
    (void)state;
    size_t declared = 0;
    for (uint32_t op = 0; op < WJ_OP_LIMIT; op++) declared += wj_op_describe(op)->text[0] != '\0';
    assert_int_equal(declared, sizeof operations / sizeof operations[0]);
    check(operations, declared);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(structs_keep_their_layout),
        cmocka_unit_test(constants_keep_their_values),
        cmocka_unit_test(every_operation_keeps_its_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Fails to compile if a number in bridge.h no longer matches the C that it describes. */
#include <wjit/objects.h>

#include "core/execute/thread.h"
#include "core/execute/x64/bridge.h"
#include "core/execute/x64/native.h"
#include "core/objects/instance.h"

#define CHECK(name, value) _Static_assert((name) == (value), #name " is stale")
CHECK(WJ_THREAD_INTERRUPT, offsetof(wj_core_thread, abi.interrupt));
CHECK(WJ_THREAD_ENTRY_FRAME, offsetof(wj_core_thread, entry_frame));
CHECK(WJ_THREAD_STACK_LIMIT, offsetof(wj_core_thread, stack.limit));
CHECK(WJ_INSTANCE_MEMORY, offsetof(wj_core_instance, abi.memory));
CHECK(WJ_INSTANCE_THREAD, offsetof(wj_core_instance, thread));
CHECK(WJ_FUNC_FUNCTION, offsetof(wj_func, function));
CHECK(WJ_FUNC_INSTANCE, offsetof(wj_func, instance));
CHECK(WJ_INSTANCE_MEMORIES, offsetof(wj_core_instance, abi.memories));
CHECK(WJ_MEMORY_BASE, offsetof(wj_memory, base));
CHECK(WJ_MEMORY_SIZE, offsetof(wj_memory, size));
CHECK(WJ_REGISTERS_INTEGERS, offsetof(wj_registers, integers));
CHECK(WJ_REGISTERS_VECTORS, offsetof(wj_registers, vectors));
CHECK(WJ_REGISTERS_STACK, offsetof(wj_registers, stack));
CHECK(WJ_REGISTERS_ARGUMENT_BYTES, offsetof(wj_registers, argument_bytes));
CHECK(WJ_REGISTERS_RESULT_BYTES, offsetof(wj_registers, result_bytes));
CHECK(WJ_REGISTERS_SIZE, sizeof(wj_registers));
CHECK(WJ_ALL_REGISTERS_VECTORS, offsetof(wj_all_registers, vectors));
CHECK(WJ_ALL_REGISTERS_SIZE, sizeof(wj_all_registers));
CHECK(WJ_NUMBER_OF_THREW, WJ_THREW);
CHECK(WJ_NUMBER_OF_MEMORY_COPY, WJ_OP_MEMORY_COPY);
CHECK(WJ_NUMBER_OF_MEMORY_FILL, WJ_OP_MEMORY_FILL);
CHECK(WJ_NUMBER_OF_ARRAY_NEW_DEFAULT, WJ_OP_ARRAY_NEW_DEFAULT);
CHECK(WJ_NUMBER_OF_ARRAY_COPY, WJ_OP_ARRAY_COPY);
CHECK(WJ_INSTANCE_MODULE, offsetof(wj_core_instance, abi.module));
CHECK(WJ_INSTANCE_SPACE, offsetof(wj_core_instance, abi.space));
CHECK(WJ_MODULE_TYPES, offsetof(wj_module_info, types));
CHECK(WJ_TYPE_ID, offsetof(wj_deftype, id));
CHECK(WJ_TYPE_FIELDS, offsetof(wj_deftype, fields));
CHECK(WJ_TYPE_SIZE, offsetof(wj_deftype, size));
CHECK(WJ_FIELD_OFFSET, offsetof(wj_field, offset));
CHECK(WJ_FIELD_BYTES, offsetof(wj_field, bytes));
CHECK(WJ_OBJECT_LENGTH, offsetof(wj_object, length));
CHECK(WJ_SPACE_RUNS, offsetof(wj_space, runs));
CHECK(WJ_RUN_END, offsetof(wj_run, end));
CHECK(WJ_MOST_IN_RUN, WJ_SMALL_OBJECT);

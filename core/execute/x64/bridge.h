/* The numbers that the assembly shares with C. offsets.c checks each against the struct that it describes. */
#ifndef WJIT_CORE_BRIDGE_H
#define WJIT_CORE_BRIDGE_H

#define WJ_THREAD_INTERRUPT 24
#define WJ_THREAD_ENTRY_FRAME 32
#define WJ_THREAD_STACK_LIMIT 40

#define WJ_INSTANCE_MEMORY 0
#define WJ_INSTANCE_MEMORIES 16
#define WJ_INSTANCE_MODULE 48
#define WJ_INSTANCE_SPACE 112
#define WJ_INSTANCE_THREAD 136

#define WJ_MODULE_TYPES 24
#define WJ_TYPE_ID 32
#define WJ_TYPE_FIELDS 56
#define WJ_TYPE_SIZE 104
#define WJ_FIELD_OFFSET 16
#define WJ_FIELD_BYTES 21

#define WJ_OBJECT_LENGTH 4
#define WJ_SPACE_RUNS 8
#define WJ_RUN_END 8
#define WJ_MOST_IN_RUN 256

#define WJ_FUNC_FUNCTION 0
#define WJ_FUNC_INSTANCE 8

#define WJ_MEMORY_BASE 0
#define WJ_MEMORY_SIZE 8

#define WJ_REGISTERS_INTEGERS 0
#define WJ_REGISTERS_VECTORS 48
#define WJ_REGISTERS_STACK 176
#define WJ_REGISTERS_ARGUMENT_BYTES 184
#define WJ_REGISTERS_RESULT_BYTES 192
#define WJ_REGISTERS_SIZE 200

#define WJ_ALL_REGISTERS_VECTORS 128
#define WJ_ALL_REGISTERS_SIZE 384

#define WJ_NUMBER_OF_THREW 3
#define WJ_NUMBER_OF_MEMORY_COPY 0x10a
#define WJ_NUMBER_OF_MEMORY_FILL 0x10b
#define WJ_NUMBER_OF_ARRAY_NEW_DEFAULT 0x307
#define WJ_NUMBER_OF_ARRAY_COPY 0x311

/* The most bytes that are copied or filled with no loop. */
#define WJ_SMALL_BULK 256

/* The most bytes that are copied or filled between two looks at the interrupt word. */
#define WJ_BULK_CHUNK 0x1000000

#endif

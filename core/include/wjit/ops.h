/* The operations of the IR, and what is known about each. Everything here expands ops.def. */
#ifndef WJIT_OPS_H
#define WJIT_OPS_H

#include "types.h"

typedef enum wj_op {
    WJ_OP_INVALID = 0,
#define OP(name, number, text, signature, immediate, bytes, effects) WJ_OP_##name = (number),
#include "ops.def"
#undef OP
    WJ_OP_FIRST_VECTOR = 0x200,
    WJ_OP_LIMIT = 0x3a0,
} wj_op;

/* Which of an instruction's `index`, `imm` and `lane` mean something. */
typedef enum wj_immediate {
    WJ_IMMEDIATE_NONE = 0,
    WJ_IMMEDIATE_BITS = 1,         /* imm: a constant's bits, zero-extended */
    WJ_IMMEDIATE_INDEX = 2,        /* index: a function, global, slot, segment, result or wj_trap */
    WJ_IMMEDIATE_INDEX_PAIR = 3,   /* index and imm: in the order of the Wasm binary format */
    WJ_IMMEDIATE_MEMORY = 4,       /* index: a memory */
    WJ_IMMEDIATE_TABLE = 5,        /* index: a table */
    WJ_IMMEDIATE_ADDRESS = 6,      /* index: a memory; imm: an offset, added to the address without wrapping */
    WJ_IMMEDIATE_LANE = 7,         /* lane */
    WJ_IMMEDIATE_ADDRESS_LANE = 8, /* both of the above */
    WJ_IMMEDIATE_VECTOR = 9,       /* index: 16 bytes in wj_ir.vectors */
} wj_immediate;

typedef enum wj_effects {
    WJ_PURE = 0,
    WJ_COMMUTES = 1 << 0, /* pure, and its two operands may swap */
    WJ_MAY_TRAP = 1 << 1,
    WJ_READS = 1 << 2,  /* a memory, table, global or slot */
    WJ_WRITES = 1 << 3, /* likewise */
    WJ_ENDS_BLOCK = 1 << 4,
    WJ_RUNS_CODE = 1 << 5,
    WJ_BY_CORE = 1 << 6, /* the core will perform it for a backend: see wj_host.perform */
    WJ_LOADS = WJ_READS | WJ_MAY_TRAP,
    WJ_STORES = WJ_WRITES | WJ_MAY_TRAP,
    WJ_CALLS = WJ_RUNS_CODE | WJ_READS | WJ_WRITES | WJ_MAY_TRAP,
    WJ_TAIL_CALLS = WJ_CALLS | WJ_ENDS_BLOCK,
    WJ_RUNTIME = WJ_BY_CORE | WJ_READS | WJ_WRITES | WJ_MAY_TRAP,
} wj_effects;

/* Operations that are handled alike. Switch on a family with no default, so that the compiler finds each place that a
 * new family needs; and never tell operations apart by the order of their numbers. */
typedef enum wj_family {
    WJ_FAMILY_NONE = 0,      /* a number that is no operation, or one newer than this header */
    WJ_FAMILY_PARAMETER = 1, /* param and result: a value that arrives with no work */
    WJ_FAMILY_COPY = 2,
    WJ_FAMILY_SELECT = 3,
    WJ_FAMILY_CONSTANT = 4,           /* of any type, ref.null included */
    WJ_FAMILY_ZERO_TEST = 5,          /* eqz */
    WJ_FAMILY_INTEGER_COMPARISON = 6, /* of two operands */
    WJ_FAMILY_FLOAT_COMPARISON = 7,
    WJ_FAMILY_BIT_COUNT = 8,          /* clz, ctz and popcnt */
    WJ_FAMILY_INTEGER_ARITHMETIC = 9, /* add, sub, mul, and, or and xor */
    WJ_FAMILY_DIVISION = 10,          /* and remainder, of integers */
    WJ_FAMILY_SHIFT = 11,             /* and rotation */
    WJ_FAMILY_FLOAT_ARITHMETIC = 12,
    WJ_FAMILY_CONVERSION = 13, /* between scalars, sign extensions included */
    WJ_FAMILY_LOAD = 14,  /* a plain load of a scalar, which may be repeated or left out when its result is known */
    WJ_FAMILY_STORE = 15, /* a plain store of a scalar */
    WJ_FAMILY_VECTOR_LOAD = 16,       /* likewise */
    WJ_FAMILY_VECTOR_STORE = 17,      /* likewise */
    WJ_FAMILY_LANES = 18,             /* moves lanes: shuffle, swizzle, splat, extract and replace */
    WJ_FAMILY_VECTOR_ARITHMETIC = 19, /* every other computation on vectors */
    WJ_FAMILY_SLOT = 20,              /* slot.get and slot.set */
    WJ_FAMILY_GLOBAL = 21,            /* global.get and global.set */
    WJ_FAMILY_ELEMENT = 22,           /* table.get and table.set */
    WJ_FAMILY_PAYLOAD = 23,           /* exception.get, exception.set and home.get */
    WJ_FAMILY_SIZE = 24,              /* of a memory or a table */
    WJ_FAMILY_REFERENCE = 25,         /* ref.func and ref.as_non_null */
    WJ_FAMILY_REFERENCE_TEST = 26,    /* ref.is_null, ref.eq, ref.test, exception.is, and the guards of calls */
    WJ_FAMILY_RUNTIME = 27,           /* what the core performs: WJ_BY_CORE */
    WJ_FAMILY_CALL = 28,              /* that comes back */
    WJ_FAMILY_TAIL_CALL = 29,
    WJ_FAMILY_TERMINATOR = 30, /* any but a tail call */
    WJ_FAMILY_COUNTER = 31,
    WJ_FAMILY_FIELD = 32,      /* reads or writes a struct or an array */
    WJ_FAMILY_ALLOCATION = 33, /* makes one of those from its operands. The core performs these too */
    WJ_FAMILY_CHECK = 34,      /* traps unless a reference is of some kind, and gives no value */
    WJ_FAMILY_ANYREF = 35,     /* makes and opens an i31; and object.const */
    WJ_FAMILY_PROBE = 36,      /* only adds to a profile */
    /* None may be repeated or left out, nor any access moved across one. The core performs these too. */
    WJ_FAMILY_ATOMIC = 37,
    WJ_FAMILY_HIGH_PRODUCT = 38,
    WJ_FAMILY_NATIVE_VECTOR = 39, /* one of the results that relaxed SIMD allows, as x86-64 computes it */
} wj_family;

/* The state that an operation reads or writes, as its effects say. A write in one class changes no read in another. */
typedef enum wj_alias_class {
    WJ_ALIAS_NONE = 0,
    WJ_ALIAS_MEMORY = 1, /* the bytes and size of every memory, since two imports may be one memory */
    WJ_ALIAS_GLOBAL = 2,
    WJ_ALIAS_TABLE = 3,   /* elements and sizes */
    WJ_ALIAS_SLOT = 4,    /* the function's frame slots */
    WJ_ALIAS_PAYLOAD = 5, /* of exceptions */
    WJ_ALIAS_ANY = 6,     /* overlaps every class */
    WJ_ALIAS_OBJECT = 7,  /* the fields of structs and the elements of arrays */
} wj_alias_class;

typedef struct wj_op_class {
    uint8_t family; /* a wj_family */
    uint8_t alias;  /* a wj_alias_class */
} wj_op_class;

typedef struct wj_op_info {
    char text[32]; /* empty for a number that is no operation */
    char signature[6];
    uint8_t operand_count; /* 0 where the signature is "*" */
    uint8_t immediate;     /* a wj_immediate */
    uint8_t bytes;
    uint8_t effects; /* wj_effects */
} wj_op_info;

#define WJ_COUNT_OPERANDS(s) ((s)[0] == ':' || (s)[0] == '*' ? 0 : (s)[1] == ':' ? 1 : (s)[2] == ':' ? 2 : 3)
#define WJ_OP_INFO(text, signature, immediate, bytes, effects)                                                         \
    { text, signature, WJ_COUNT_OPERANDS(signature "  "), immediate, bytes, effects }

/* Each library that includes this header gets one copy of each table. */
#ifndef __cplusplus
__attribute__((weak, visibility("hidden"), section(".gnu.linkonce.r.wj_op_table")))
const wj_op_info wj_op_table[WJ_OP_LIMIT] = {
#define OP(name, number, text, signature, immediate, bytes, effects)                                                   \
    [number] = WJ_OP_INFO(text, signature, WJ_IMMEDIATE_##immediate, bytes, WJ_##effects),
#include "ops.def"
#undef OP
};

__attribute__((weak, visibility("hidden"), section(".gnu.linkonce.r.wj_op_classes")))
const wj_op_class wj_op_classes[WJ_OP_LIMIT] = {
#define OP(name, number, text, signature, immediate, bytes, effects) [number] =
#define WJ_CLASS(family, alias) {WJ_FAMILY_##family, WJ_ALIAS_##alias},
#include "ops.def"
#undef OP
};
#else
/* C++ cannot initialize an array by index, so a constructor fills the tables, at compile time. */
struct wj_op_tables {
    wj_op_info infos[WJ_OP_LIMIT] = {};
    wj_op_class classes[WJ_OP_LIMIT] = {};
    constexpr wj_op_tables() {
#define OP(name, number, text, signature, immediate, bytes, effects)                                                   \
    infos[number] = wj_op_info WJ_OP_INFO(text, signature, WJ_IMMEDIATE_##immediate, bytes, WJ_##effects);             \
    classes[number] =
#define WJ_CLASS(family, alias) {WJ_FAMILY_##family, WJ_ALIAS_##alias};
#include "ops.def"
#undef OP
    }
};
__attribute__((visibility("hidden"))) inline constexpr wj_op_tables wj_all_op_tables;
static constexpr const wj_op_info *wj_op_table = wj_all_op_tables.infos;
static constexpr const wj_op_class *wj_op_classes = wj_all_op_tables.classes;
#endif
#undef WJ_OP_INFO
#undef WJ_COUNT_OPERANDS

/* An operation newer than this header is described like a number that is no operation. */
static inline const wj_op_info *wj_op_describe(uint32_t op) { return &wj_op_table[op < WJ_OP_LIMIT ? op : 0]; }

static inline wj_family wj_op_family(uint32_t op) {
    return op < WJ_OP_LIMIT ? (wj_family)wj_op_classes[op].family : WJ_FAMILY_NONE;
}

/* An unknown operation may touch anything. */
static inline wj_alias_class wj_op_alias_class(uint32_t op) {
    return wj_op_family(op) == WJ_FAMILY_NONE ? WJ_ALIAS_ANY : (wj_alias_class)wj_op_classes[op].alias;
}

/* The operation that makes a constant of a type. */
static inline wj_op wj_constant_op(wj_type type) {
    switch (type) {
    case WJ_I32: return WJ_OP_I32_CONST;
    case WJ_I64: return WJ_OP_I64_CONST;
    case WJ_F32: return WJ_OP_F32_CONST;
    case WJ_F64: return WJ_OP_F64_CONST;
    case WJ_V128: return WJ_OP_V128_CONST;
    default: return WJ_OP_REF_NULL;
    }
}

/* The type that a letter of a signature stands for, or WJ_VOID where that depends on the instruction. */
static inline wj_type wj_type_of_letter(char letter) {
    switch (letter) {
    case 'i': return WJ_I32;
    case 'l': return WJ_I64;
    case 'f': return WJ_F32;
    case 'd': return WJ_F64;
    case 'v': return WJ_V128;
    default: return WJ_VOID;
    }
}

#endif

/* The module parser's state, and what its files offer each other.
 *
 * It goes over the text twice. The first pass (module.c) numbers the named things and reads the type definitions, since
 * a use may come before its definition. The second (fields.c) writes each field to its sections. No tree is built. */
#ifndef WJIT_WAT_PARSER_H
#define WJIT_WAT_PARSER_H

#include "frontends/wasm/instruction.h"
#include "frontends/wat/output.h"
#include "frontends/wat/reader.h"

/* The first five are numbered as imports and exports number them. */
typedef enum wat_space {
    WAT_FUNCTIONS,
    WAT_TABLES,
    WAT_MEMORIES,
    WAT_GLOBALS,
    WAT_TAGS,
    WAT_TYPES,
    WAT_ELEMENTS,
    WAT_DATAS,
    WAT_LOCALS,
    WAT_LABELS,     /* to the label's position in wat_parser.labels */
    WAT_FIELDS,     /* each name has its type's index before it */
    WAT_SIGNATURES, /* from an encoded function type to the first type like it */
    WAT_OPERATORS,  /* the instruction names met so far */
    WAT_SPACE_COUNT,
} wat_space;

typedef enum wat_section {
    WAT_CUSTOM_SECTION,
    WAT_TYPE_SECTION,
    WAT_IMPORT_SECTION,
    WAT_FUNCTION_SECTION,
    WAT_TABLE_SECTION,
    WAT_MEMORY_SECTION,
    WAT_GLOBAL_SECTION,
    WAT_EXPORT_SECTION,
    WAT_START_SECTION,
    WAT_ELEMENT_SECTION,
    WAT_CODE_SECTION,
    WAT_DATA_SECTION,
    WAT_DATA_COUNT_SECTION,
    WAT_TAG_SECTION,
    WAT_SECTION_COUNT,
} wat_section;

/* The bytes of the binary format that the parser writes, beyond instructions. */
enum {
    WAT_CODE_TABLE_WITH_VALUE = 0x40,
    WAT_CODE_NULLABLE_REFERENCE = 0x63,
    WAT_CODE_REFERENCE = 0x64,
    WAT_CODE_FUNCTION_TYPE = 0x60,
    WAT_CODE_STRUCT_TYPE = 0x5f,
    WAT_CODE_ARRAY_TYPE = 0x5e,
    WAT_CODE_OPEN_SUBTYPE = 0x50,
    WAT_CODE_FINAL_SUBTYPE = 0x4f,
    WAT_CODE_RECURSION_GROUP = 0x4e,
    WAT_CODE_I16 = 0x77,
    WAT_CODE_I8 = 0x78,
};

typedef struct wat_symbol wat_symbol;

typedef struct wat_type {
    wj_name encoding;
    uint32_t param_count;
    uint32_t position;
    wj_name subtyping;   /* what comes before the encoding: whether it is final, and its supertypes; mostly nothing */
    uint32_t group_size; /* of the recursion group that it starts, or 0 */
} wat_type;

typedef struct wat_label {
    wj_name name;
    uint32_t shadowed; /* what the name meant outside this label */
} wat_label;

typedef struct wat_frame wat_frame;

typedef struct wat_parser {
    wat_reader reader;
    wat_symbol *symbols[WAT_SPACE_COUNT];
    uint32_t counts[WAT_SPACE_COUNT]; /* of the things that this pass has met */
    wj_name module_name;

    WJ_ARRAY(wat_type) types; /* the written ones, then the implicit ones in the order of their first use */
    bool types_are_complete;
    bool met_later_type; /* a type use gave a number past the types known so far */

    wat_output sections[WAT_SECTION_COUNT];
    wat_output function_names, local_names, hints;
    bool needs_data_count;

    /* The function being read. */
    WJ_ARRAY(uint32_t *) named_locals; /* their entries among the symbols */
    wat_output own_local_names, own_hints;
    WJ_ARRAY(wat_label) labels;
    WJ_ARRAY(wat_frame) frames;
    wat_output pending; /* folded instructions that wait for their operands */

    /* Room for pieces whose size or count is written before them. */
    wat_output params, results, signature, list, piece;
} wat_parser;

/* ---- symbols.c */

/* Where a name's index is kept. It starts as WJ_NONE. `name` must live as long as the arena. */
uint32_t *wat_symbol_entry(wat_parser *parser, wat_space space, wj_name name);
/* Gives the next index of a space to the identifier at the cursor, or to nothing if there is none. Returns the name. */
wj_name wat_declare(wat_parser *parser, wat_space space);
/* The same for a field of the type with this index. */
void wat_declare_field(wat_parser *parser, uint32_t type, uint32_t field);
uint32_t wat_read_field(wat_parser *parser, uint32_t type);

/* Forgets the last function's locals. */
void wat_reset_locals(wat_parser *parser);
void wat_push_label(wat_parser *parser, wj_name name);
void wat_pop_label(wat_parser *parser);
bool wat_is_index(const wat_parser *parser, wat_token token);
/* A number or an identifier. A label's is its depth. */
uint32_t wat_read_index(wat_parser *parser, wat_space space);
/* The same, or 0 if the cursor is at neither. */
uint32_t wat_accept_index(wat_parser *parser, wat_space space);

/* ---- types.c */

typedef enum wat_param_names { WAT_PARAMS_UNNAMED, WAT_PARAMS_IGNORED, WAT_PARAMS_AS_LOCALS } wat_param_names;

void wat_put_type(wat_output *output, wj_exact type);
void wat_put_heap_type(wat_output *output, wj_exact type);
wj_exact wat_read_value_type(wat_parser *parser);
wj_exact wat_read_reference_type(wat_parser *parser);
/* The nullable reference to a heap type, which may be a type's index. */
wj_exact wat_read_exact_heap_type(wat_parser *parser);
/* Reads any number of (result ...) into parser->results. Returns whether there was one. */
bool wat_read_results(wat_parser *parser);
/* Reads (sub ...), (func ...), (struct ...) or (array ...) as the next type. `group_size` is as in wat_type. */
void wat_read_type_definition(wat_parser *parser, uint32_t position, uint32_t group_size);
/* Returns the type's index, which may be a new one. */
uint32_t wat_read_type_use(wat_parser *parser, wat_param_names names);
void wat_parse_block_type(wat_parser *parser, wat_output *output);
/* A size, offset or alignment: 32 bits in WebAssembly 2.0, and later 64, with the rest left to validation. */
uint64_t wat_read_size(wat_parser *parser, uint32_t skipped, const char *what);

/* ---- instructions.c */

/* Reads an instruction's name. Returns its opcode, numbered as in wj_instruction. */
uint32_t wat_read_operator(wat_parser *parser);
/* Writes an instruction that is no part of a block's structure, reading its immediates. */
void wat_parse_instruction(wat_parser *parser, wat_output *output, uint32_t opcode);

/* ---- expressions.c */

/* Instructions up to a closing parenthesis, which is left; and one folded instruction. Both add the final `end`. */
void wat_parse_expression(wat_parser *parser, wat_output *output);
void wat_parse_folded_expression(wat_parser *parser, wat_output *output);

/* ---- fields.c */

/* Reads the opening of a function, table, memory, global or tag, if there is one, and says which it is. */
bool wat_accept_entity(wat_parser *parser, wat_space *space);
/* The second pass over one field. */
void wat_parse_field(wat_parser *parser);

/* ---- module.c */

/* Whether the cursor is at a field that only a module's top level can hold. */
bool wat_at_outer_field(const wat_reader *reader);
/* Reads (module ...), or bare fields up to the end, into a whole binary module. `parser` starts zeroed, but for its
 * reader's cursor. */
void wat_parse_module(wat_parser *parser, wat_output *binary);

#endif

/* Encodes every real instruction of instructions.def, and has Zydis read it back. What is expected comes from an
 * instruction's name and shape, never from its opcode bytes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <Zydis/Zydis.h>
#include <cmocka.h>
#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#include "x64/assembler/assembler.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { LABEL_ORIGIN = 0x1000, BANK_SIZE = 16 };

static const char *const NAMES[] = {
#define INSTRUCTION(name, ...) #name,
#include "x64/assembler/instructions.def"
#undef INSTRUCTION
};

static const char *const CONDITIONS[] = {"o", "no", "b", "nb", "z", "nz", "be", "nbe",
                                         "s", "ns", "p", "np", "l", "nl", "le", "nle"};

typedef struct text {
    char letters[128];
} text;

/* Whether the instruction's name fits one of these patterns, which bars part. */
static bool is_named(opcode op, const char *patterns) {
    char pattern[128];
    (void)snprintf(pattern, sizeof pattern, "@(%s)", patterns);
    return fnmatch(pattern, NAMES[op], FNM_EXTMATCH) == 0;
}

/* What an instruction's name says of its operands. Widths are in bytes, and 0 is the instruction's size. */
typedef struct traits {
    bool is_vector, has_vex, integer_result, integer_source, source_first, by_cl, count_last, takes_size;
    bool takes_register, takes_memory;
    uint32_t source_width;
    uint32_t sizes; /* or-ed together */
    text mnemonic;
} traits;

__attribute__((format(printf, 2, 3))) static void append(text *to, const char *format, ...) {
    size_t used = strlen(to->letters);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(to->letters + used, sizeof to->letters - used, format, arguments);
    va_end(arguments);
}

static traits traits_of(opcode op, bool avx) {
    const opcode_info *info = &OPCODES[op];
    traits t = {.is_vector = info->kind != KIND_INTEGER && info->kind != KIND_BMI, .sizes = 4};
    t.has_vex = t.is_vector && avx;
    t.integer_result = !t.is_vector || is_named(op, "*2SI|*MOVMSK*|MOVD_OUT|PEXTR?");
    t.integer_source = !t.is_vector || is_named(op, "CVTSI2*|MOVD_IN|PINSR?");
    t.source_first = is_named(op, "*_TO|TEST|XCHG|*_LOCKED");
    t.by_cl = is_named(op, "*_CL");
    t.count_last = is_named(op, "SHLX|SARX|SHRX");
    t.takes_size = is_named(op, "MOVD_*|PINSRD|PEXTRD*");
    t.takes_register = !is_named(op, "LEA|MOVS[SD]|MOVS[SD]_TO|PEXTR?_TO|*_LOCKED");
    t.takes_memory = !(info->flags & NO_MEMORY) && info->shape != SHAPE_DIGIT_TIED && info->shape != SHAPE_EXTRACT;
    if (is_named(op, "MOV?X8|SET")) t.source_width = 1;
    if (is_named(op, "MOV?X16")) t.source_width = 2;
    if (is_named(op, "MOVSX32")) t.source_width = 4;
    if (is_named(op, "*_AT")) t.source_width = 8;
    if (t.is_vector ? t.takes_size || is_named(op, "*2SI|CVTSI2*") : !is_named(op, "SET|*_AT")) t.sizes |= 8;
    if (!t.is_vector && is_named(op, "*_TO|*_LOCKED|CMP|CMP_IMM|TEST*|RO?_IMM")) t.sizes |= 1 | 2;
    if (op == X_MOVSX32 || is_named(op, "VF*PD")) t.sizes = 8;

    const char *name = op == X_MOVSX32 ? "MOVSXD" : NAMES[op];
    if (is_named(op, "!(XCHG)_LOCKED")) append(&t.mnemonic, "lock ");
    if (t.has_vex && name[0] != 'V') append(&t.mnemonic, "v");
    for (const char *c = name; *c && *c != '_' && (t.is_vector || !isdigit(*c)); c++)
        append(&t.mnemonic, "%c", tolower(*c));
    return t;
}

static ZydisRegister zydis_register(uint32_t reg, uint32_t width) {
    if (reg == NO_REGISTER) return ZYDIS_REGISTER_NONE;
    if (is_vector_register(reg)) return ZYDIS_REGISTER_XMM0 + (reg - XMM0);
    if (width == 1) return reg < RSP ? ZYDIS_REGISTER_AL + reg : ZYDIS_REGISTER_SPL + (reg - RSP);
    return (width == 2 ? ZYDIS_REGISTER_AX : width == 4 ? ZYDIS_REGISTER_EAX : ZYDIS_REGISTER_RAX) + reg;
}

static void add_register(text *to, ZydisRegister reg) { append(to, " %s", ZydisRegisterGetString(reg)); }

static void add_memory(text *to, ZydisRegister base, ZydisRegister index, uint32_t scale, int64_t displacement) {
    append(to, " [%s + %s * %u + %lld]", ZydisRegisterGetString(base), ZydisRegisterGetString(index),
           index == ZYDIS_REGISTER_NONE ? 0 : scale, (long long)displacement);
}

static void add_immediate(text *to, uint64_t bits, uint32_t width) {
    append(to, " %#llx", (unsigned long long)(bits & UINT64_MAX >> (64 - 8 * width)));
}

static uint32_t immediate_width(const encoding *e) { return OPCODES[e->op].immediate == IMMEDIATE_BYTE ? 1 : e->size; }

static uint32_t source_width(const encoding *e, const traits *t) { return t->source_width ? t->source_width : e->size; }

static void add_source(text *to, const encoding *e, const traits *t) {
    const operand *s = &e->source;
    if (s->kind == OPERAND_REGISTER)
        add_register(to, zydis_register(s->base, source_width(e, t)));
    else if (s->kind == OPERAND_MEMORY)
        add_memory(to, zydis_register(s->base, 8), zydis_register(s->index, 8), 1U << s->scale, s->displacement);
    else
        add_memory(to, ZYDIS_REGISTER_RIP, ZYDIS_REGISTER_NONE, 0, LABEL_ORIGIN + s->displacement);
}

static text expected_text(const encoding *e, const traits *t) {
    const opcode_info *info = &OPCODES[e->op];
    text line = t->mnemonic;
    if (t->takes_size && e->size == 8) line.letters[strlen(line.letters) - 1] = 'q';
    if (info->flags & CONDITIONAL) append(&line, "%s", CONDITIONS[e->condition]);
    bool is_use = info->shape == SHAPE_USE || info->shape == SHAPE_DIGIT_USE;
    bool has_a = info->shape == SHAPE_THREE || info->shape == SHAPE_USE || info->shape == SHAPE_EXTRACT ||
                 (t->has_vex && info->shape != SHAPE_LOAD);
    bool has_source = info->shape != SHAPE_DIGIT_TIED && info->shape != SHAPE_EXTRACT;
    bool source_first = t->source_first || t->count_last;
    if (t->source_first) add_source(&line, e, t);
    if (!is_use) add_register(&line, zydis_register(e->result, e->size));
    if (t->count_last) add_source(&line, e, t);
    if (has_a) add_register(&line, zydis_register(info->shape == SHAPE_ACCUMULATE ? e->third : e->a, e->size));
    if (has_source && !source_first) add_source(&line, e, t);
    if (info->shape == SHAPE_BLEND) add_register(&line, zydis_register(e->third, e->size));
    if (t->by_cl) add_register(&line, ZYDIS_REGISTER_CL);
    if (info->immediate != IMMEDIATE_NONE && info->shape != SHAPE_BLEND)
        add_immediate(&line, (uint64_t)e->immediate, immediate_width(e));
    return line;
}

typedef struct decoded {
    text line;
    uint32_t memory_width; /* or 0 */
} decoded;

/* Finishes the code, which must be one whole instruction, and empties the assembler. */
static decoded read_back(assembler *as, uint32_t immediate_bytes) {
    wj_machine_code code;
    asm_finish(as, &code);
    ZydisDecoder decoder;
    ZydisDecodedInstruction in;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    decoded found = {0};
    if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.bytes, code.byte_count, &in, operands))) {
        append(&found.line, "%s%s", in.attributes & ZYDIS_ATTRIB_HAS_LOCK ? "lock " : "",
               ZydisMnemonicGetString(in.mnemonic));
        for (const ZydisDecodedOperand *o = operands; o < operands + in.operand_count_visible; o++) {
            if (o->type == ZYDIS_OPERAND_TYPE_REGISTER) add_register(&found.line, o->reg.value);
            if (o->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) add_immediate(&found.line, o->imm.value.u, immediate_bytes);
            if (o->type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
            int64_t origin = o->mem.base == ZYDIS_REGISTER_RIP ? LABEL_ORIGIN + in.length : 0;
            add_memory(&found.line, o->mem.base, o->mem.index, o->mem.scale, origin + o->mem.disp.value);
            if (o->mem.type == ZYDIS_MEMOP_TYPE_MEM) found.memory_width = o->size / 8;
        }
        if (in.length != code.byte_count) append(&found.line, " and %u more bytes", code.byte_count - in.length);
    }
    wj_arena_free(as->arena);
    *as = (assembler){.arena = as->arena, .avx = as->avx};
    return found;
}

static void check(assembler *as, const encoding *e, const traits *t) {
    asm_bind(as, asm_label(as));
    asm_encode(as, e);
    decoded found = read_back(as, immediate_width(e));
    text expected = expected_text(e, t);
    if (strcmp(found.line.letters, expected.letters) != 0)
        fail_msg("%s: \"%s\" reads back as \"%s\"", NAMES[e->op], expected.letters, found.line.letters);
    uint32_t width = found.memory_width;
    bool is_packed = OPCODES[e->op].kind == KIND_PACKED || OPCODES[e->op].kind == KIND_FMA;
    if (width && (t->is_vector ? (width == 16) != is_packed : width != source_width(e, t)))
        fail_msg("%s: \"%s\" touches %u bytes", NAMES[e->op], expected.letters, width);
}

/* Varies the operands that the caller does not, so that each turn has a new mix. */
static encoding vary(opcode op, uint32_t size, const traits *t, uint32_t result, uint32_t turn) {
    static const int32_t IMMEDIATES[] = {0, 1, -1, 127, 128, -128, -129, 255, 0x1234, INT32_MAX, INT32_MIN};
    encoding e = {.op = op, .size = size, .condition = turn % COUNT(CONDITIONS)};
    e.result = result + (t->integer_result ? RAX : XMM0);
    e.a = (result + turn) % BANK_SIZE + (t->is_vector ? XMM0 : RAX);
    e.third = XMM0 + turn / 3 % BANK_SIZE;
    e.immediate = IMMEDIATES[turn % COUNT(IMMEDIATES)];
    return e;
}

static void check_forms(assembler *as, opcode op, uint32_t size, const traits *t) {
    static const int32_t DISPLACEMENTS[] = {0, 1, -128, 127, 128, -129, INT32_MAX, INT32_MIN};
    static const uint8_t INDEXES[] = {NO_REGISTER, RAX, RBP, R12, R13};
    for (uint32_t i = 0; t->takes_register && i < BANK_SIZE * BANK_SIZE; i++) {
        encoding e = vary(op, size, t, i / BANK_SIZE, i + i / BANK_SIZE);
        e.source = in_register(i % BANK_SIZE + (t->integer_source ? RAX : XMM0));
        check(as, &e, t);
    }
    uint32_t turn = 0;
    for (uint32_t base = 0; t->takes_memory && base <= BANK_SIZE; base++) {
        for (uint32_t i = 0; i < COUNT(INDEXES) * COUNT(DISPLACEMENTS); i++, turn++) {
            encoding e = vary(op, size, t, turn / 3 % BANK_SIZE, turn);
            e.source = in_memory(base == BANK_SIZE ? NO_REGISTER : base, DISPLACEMENTS[i / COUNT(INDEXES)]);
            e.source.index = INDEXES[i % COUNT(INDEXES)];
            e.source.scale = e.source.index == NO_REGISTER ? 0 : (i + base) % 4;
            check(as, &e, t);
        }
        encoding e = vary(op, size, t, base % BANK_SIZE, base);
        e.source = at_label(0, (int32_t)base);
        check(as, &e, t);
    }
}

static void check_table(bool avx) {
    wj_arena arena = {0};
    assembler as = {.arena = &arena, .avx = avx};
    for (opcode op = 0; op < OPCODE_COUNT; op++) {
        if (OPCODES[op].kind == KIND_PSEUDO || (NAMES[op][0] == 'V' && !avx)) continue;
        traits t = traits_of(op, avx);
        assert_true(t.takes_register || t.takes_memory);
        for (uint32_t size = 1; size <= 8; size *= 2)
            if (t.sizes & size) check_forms(&as, op, size, &t);
    }
}

static void every_instruction_reads_back_without_avx(void **state) {
    (void)state;
    check_table(false);
}

static void every_instruction_reads_back_with_avx(void **state) {
    (void)state;
    check_table(true);
}

static void instructions_outside_the_table_read_back(void **state) {
    (void)state;
    static const struct {
        uint64_t bits;
        uint32_t width;
    } CONSTANTS[] = {{1, 4}, {UINT32_MAX, 4}, {1ULL << 32, 8}, {UINT64_MAX, 8}, {-0x80000000LL, 8}, {-0x80000001LL, 8}};
    wj_arena arena = {0};
    assembler as = {.arena = &arena};
    for (uint32_t reg = RAX; reg <= R15; reg++) {
        text push = {"push"}, pop = {"pop"};
        add_register(&push, zydis_register(reg, 8));
        add_register(&pop, zydis_register(reg, 8));
        asm_push(&as, reg);
        assert_string_equal(read_back(&as, 8).line.letters, push.letters);
        asm_pop(&as, reg);
        assert_string_equal(read_back(&as, 8).line.letters, pop.letters);
        for (size_t i = 0; i < COUNT(CONSTANTS); i++) {
            text move = {"mov"};
            add_register(&move, zydis_register(reg, CONSTANTS[i].width));
            add_immediate(&move, CONSTANTS[i].bits, 8);
            asm_move_immediate(&as, reg, CONSTANTS[i].bits);
            assert_string_equal(read_back(&as, CONSTANTS[i].width).line.letters, move.letters);
        }
    }
    asm_extend_rax_to_rdx(&as, 4);
    assert_string_equal(read_back(&as, 8).line.letters, "cdq");
    asm_extend_rax_to_rdx(&as, 8);
    assert_string_equal(read_back(&as, 8).line.letters, "cqo");
    asm_return(&as, 0);
    assert_string_equal(read_back(&as, 8).line.letters, "ret");
    asm_return(&as, 0x8010);
    assert_string_equal(read_back(&as, 2).line.letters, "ret 0x8010");
    asm_undefined(&as);
    assert_string_equal(read_back(&as, 8).line.letters, "ud2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_reads_back_without_avx),
        cmocka_unit_test(every_instruction_reads_back_with_avx),
        cmocka_unit_test(instructions_outside_the_table_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

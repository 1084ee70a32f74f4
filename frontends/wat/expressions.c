/* Sequences of instructions, plain and folded, nested to any depth.
 *
 * Each open block or parenthesis is a frame on an explicit stack. A folded instruction comes after its operands, so its
 * bytes wait in parser->pending, which is a stack too, until they have been written. */
#include "frontends/wat/parser.h"

typedef enum frame_kind {
    PLAIN_BLOCK,  /* any block in its last part: until `end` */
    PLAIN_TRY,    /* until `catch`, `catch_all`, `delegate` or `end` */
    PLAIN_CATCH,  /* until `catch`, `catch_all` or `end` */
    PLAIN_IF,     /* until `else` or `end` */
    FOLDED_BLOCK, /* (block, (loop or (try_table */
    OPERANDS,     /* (i32.add */
    CONDITION,    /* (if, before its (then */
    THEN_ARM,
    DO_ARM, /* (try (do */
    CATCH_ARM,
    LAST_ARM, /* (else or (catch_all */
} frame_kind;

struct wat_frame {
    frame_kind kind;
    uint32_t position;
    uint32_t pending_start; /* of OPERANDS and CONDITION */
    wj_name label;
    wat_hint hint; /* of the pending instruction */
};

static wat_frame *top_frame(wat_parser *parser) {
    return parser->frames.count ? &parser->frames.items[parser->frames.count - 1] : NULL;
}

static bool is_plain(const wat_frame *frame) { return frame && frame->kind <= PLAIN_IF; }

static void put_marked(wat_output *output, uint32_t opcode, uint32_t position) {
    wat_put_mark(output, position);
    wat_put_byte(output, opcode);
}

/* For the instruction that is written next. `output` holds the body from its locals on, as a hint's offset counts. */
static void put_hint(wat_parser *parser, const wat_output *output, wat_hint hint) {
    if (hint == WAT_NO_HINT) return;
    parser->own_hints.count++;
    wat_put_unsigned(&parser->own_hints, output->bytes.count);
    wat_put_name(&parser->own_hints, (wj_name){hint == WAT_LIKELY ? "\1" : "\0", 1});
}

static void release_pending(wat_parser *parser, wat_output *output, const wat_frame *frame) {
    wat_output *pending = &parser->pending;
    put_hint(parser, output, frame->hint);
    wat_put_mark(output, frame->position);
    wat_put_bytes(output, pending->bytes.items + frame->pending_start, pending->bytes.count - frame->pending_start);
    pending->bytes.count = frame->pending_start;
}

/* Their labels lie outside the try_table. */
static void parse_clauses(wat_parser *parser, wat_output *output) {
    static const char *const keywords[] = {"catch", "catch_ref", "catch_all", "catch_all_ref"}; /* by code */
    enum { CODES = sizeof keywords / sizeof keywords[0], CODES_WITH_TAG = 2 };
    wat_output *clauses = &parser->signature;
    for (wat_clear(clauses);; clauses->count++) {
        uint32_t code = 0;
        while (code < CODES && !wat_accept_form(&parser->reader, keywords[code])) code++;
        if (code == CODES) break;
        wat_put_byte(clauses, code);
        if (code < CODES_WITH_TAG) wat_put_unsigned(clauses, wat_read_index(parser, WAT_TAGS));
        wat_put_unsigned(clauses, wat_read_index(parser, WAT_LABELS));
        wat_expect_close(&parser->reader);
    }
    wat_move_vector(output, clauses);
}

static void open_block(wat_parser *parser, wat_output *output, uint32_t opcode, frame_kind kind, uint32_t position) {
    wat_frame frame = {kind, position, parser->pending.bytes.count, wat_accept_id(&parser->reader), WAT_NO_HINT};
    /* A folded if's condition comes before it, and outside its label. */
    if (kind == CONDITION) {
        output = &parser->pending;
    } else {
        wat_put_mark(output, position);
    }
    wat_put_byte(output, opcode);
    wat_parse_block_type(parser, output);
    if (opcode == WJ_WASM_TRY_TABLE) parse_clauses(parser, output);
    if (kind != CONDITION) wat_push_label(parser, frame.label);
    if (kind == DO_ARM) wat_expect_form(&parser->reader, "do");
    WJ_PUSH(&parser->reader.arena, parser->frames, frame);
}

static void close_block(wat_parser *parser, wat_output *output, uint32_t position) {
    put_marked(output, WJ_WASM_END, position);
    wat_pop_label(parser);
    parser->frames.count--;
}

/* After `catch`, `catch_all` or `delegate`. The last closes the try, and its label lies outside. */
static void parse_handler(wat_parser *parser, wat_output *output, uint32_t opcode, uint32_t position) {
    put_marked(output, opcode, position);
    if (opcode == WJ_WASM_CATCH) wat_put_unsigned(output, wat_read_index(parser, WAT_TAGS));
    if (opcode != WJ_WASM_DELEGATE) return;
    wat_pop_label(parser);
    parser->frames.count--;
    wat_put_unsigned(output, wat_read_index(parser, WAT_LABELS));
}

static bool is_handler(uint32_t opcode) {
    return opcode == WJ_WASM_CATCH || opcode == WJ_WASM_CATCH_ALL || opcode == WJ_WASM_DELEGATE;
}

__attribute__((noreturn)) static void fail_stray_handler(wat_parser *parser, uint32_t opcode, uint32_t position) {
    wat_fail(&parser->reader, WJ_ERROR_MALFORMED, position, "unexpected token '%s', with no 'try' to continue",
             wj_instruction_name(opcode));
}

/* ---- Plain instructions. */

static void accept_own_label(wat_reader *reader, const wat_frame *frame) {
    uint32_t position = reader->token.position;
    wj_name label = wat_accept_id(reader);
    if (label.size > 0 && (label.size != frame->label.size || memcmp(label.bytes, frame->label.bytes, label.size) != 0))
        wat_fail(reader, WJ_ERROR_MALFORMED, position, "mismatching label");
}

static void parse_plain_handler(wat_parser *parser, wat_output *output, uint32_t opcode, uint32_t position) {
    wat_frame *frame = top_frame(parser);
    if (!frame || (frame->kind != PLAIN_TRY && (frame->kind != PLAIN_CATCH || opcode == WJ_WASM_DELEGATE)))
        fail_stray_handler(parser, opcode, position);
    if (opcode == WJ_WASM_CATCH_ALL || wat_is_index(parser, parser->reader.next))
        accept_own_label(&parser->reader, frame);
    frame->kind = opcode == WJ_WASM_CATCH ? PLAIN_CATCH : PLAIN_BLOCK;
    parse_handler(parser, output, opcode, position);
}

static void parse_else_or_end(wat_parser *parser, wat_output *output, uint32_t opcode, uint32_t position) {
    wat_reader *reader = &parser->reader;
    wat_frame *frame = top_frame(parser);
    if (!is_plain(frame) || (opcode == WJ_WASM_ELSE && frame->kind != PLAIN_IF))
        wat_fail(reader, WJ_ERROR_MALFORMED, position, "unexpected token %s",
                 opcode == WJ_WASM_ELSE ? "'else', with no 'if' to continue" : "'end', with no block to close");
    accept_own_label(reader, frame);
    if (opcode == WJ_WASM_END) {
        close_block(parser, output, position);
        return;
    }
    frame->kind = PLAIN_BLOCK;
    if (!wat_at(reader, "end")) put_marked(output, WJ_WASM_ELSE, position);
}

static void parse_plain(wat_parser *parser, wat_output *output) {
    wat_frame *frame = top_frame(parser);
    if (frame && frame->kind == OPERANDS) wat_fail_expected(&parser->reader, "a folded instruction or ')'");
    if (frame && frame->kind == CONDITION) wat_fail_expected(&parser->reader, "a folded instruction or '(then'");
    put_hint(parser, output, parser->reader.token.hint);
    uint32_t position = parser->reader.token.position, opcode = wat_read_operator(parser);
    if (wj_opens_block(opcode)) {
        open_block(parser, output, opcode,
                   opcode == WJ_WASM_IF    ? PLAIN_IF
                   : opcode == WJ_WASM_TRY ? PLAIN_TRY
                                           : PLAIN_BLOCK,
                   position);
    } else if (is_handler(opcode)) {
        parse_plain_handler(parser, output, opcode, position);
    } else if (opcode == WJ_WASM_ELSE || opcode == WJ_WASM_END) {
        parse_else_or_end(parser, output, opcode, position);
    } else {
        wat_put_mark(output, position);
        wat_parse_instruction(parser, output, opcode);
    }
}

/* ---- Folded instructions. */

static void open_folded(wat_parser *parser, wat_output *output) {
    wat_reader *reader = &parser->reader;
    wat_frame *frame = top_frame(parser);
    if (frame && frame->kind == CONDITION && wat_accept_form(reader, "then")) {
        release_pending(parser, output, frame);
        wat_push_label(parser, frame->label);
        frame->kind = THEN_ARM;
        return;
    }
    if (wat_at_form(reader, "then") || wat_at_form(reader, "else") || wat_at_form(reader, "end"))
        wat_fail_expected(reader, frame && frame->kind == CONDITION ? "'(then'" : "an instruction");
    wat_hint hint = reader->token.hint ? reader->token.hint : reader->next.hint;
    wat_advance(reader);
    uint32_t position = reader->token.position, opcode = wat_read_operator(parser);
    if (is_handler(opcode)) fail_stray_handler(parser, opcode, position);
    if (wj_opens_block(opcode)) {
        open_block(parser, output, opcode,
                   opcode == WJ_WASM_IF    ? CONDITION
                   : opcode == WJ_WASM_TRY ? DO_ARM
                                           : FOLDED_BLOCK,
                   position);
        parser->frames.items[parser->frames.count - 1].hint = hint;
        return;
    }
    WJ_PUSH(&reader->arena, parser->frames,
            (wat_frame){OPERANDS, position, parser->pending.bytes.count, {"", 0}, hint});
    wat_parse_instruction(parser, &parser->pending, opcode);
}

/* At what follows an arm of a folded try. */
static bool accept_folded_handler(wat_parser *parser, wat_output *output, wat_frame *frame) {
    wat_reader *reader = &parser->reader;
    uint32_t position = reader->next.position;
    if (wat_accept_form(reader, "catch")) {
        frame->kind = CATCH_ARM;
        parse_handler(parser, output, WJ_WASM_CATCH, position);
    } else if (wat_accept_form(reader, "catch_all")) {
        frame->kind = LAST_ARM;
        parse_handler(parser, output, WJ_WASM_CATCH_ALL, position);
    } else if (frame->kind == DO_ARM && wat_accept_form(reader, "delegate")) {
        parse_handler(parser, output, WJ_WASM_DELEGATE, position);
        wat_expect_close(reader);
        wat_expect_close(reader);
    } else {
        return false;
    }
    return true;
}

static void close_folded(wat_parser *parser, wat_output *output, wat_frame *frame) {
    wat_reader *reader = &parser->reader;
    if (is_plain(frame)) wat_fail(reader, WJ_ERROR_MALFORMED, frame->position, "this block has no 'end'");
    if (frame->kind == CONDITION) wat_fail_expected(reader, "'(then'");
    uint32_t position = reader->token.position;
    wat_advance(reader);
    if ((frame->kind == DO_ARM || frame->kind == CATCH_ARM) && accept_folded_handler(parser, output, frame)) return;
    if (frame->kind == OPERANDS) {
        release_pending(parser, output, frame);
        parser->frames.count--;
    } else if (frame->kind == THEN_ARM && wat_accept_form(reader, "else")) {
        if (reader->token.kind != WAT_CLOSE) put_marked(output, WJ_WASM_ELSE, position);
        frame->kind = LAST_ARM;
    } else {
        if (frame->kind != FOLDED_BLOCK) wat_expect_close(reader);
        close_block(parser, output, position);
    }
}

static void parse_next(wat_parser *parser, wat_output *output) {
    wat_token_kind kind = parser->reader.token.kind;
    if (kind == WAT_OPEN)
        open_folded(parser, output);
    else if (kind == WAT_CLOSE)
        close_folded(parser, output, &parser->frames.items[parser->frames.count - 1]);
    else
        parse_plain(parser, output);
}

void wat_parse_expression(wat_parser *parser, wat_output *output) {
    while (parser->frames.count > 0 || parser->reader.token.kind != WAT_CLOSE) parse_next(parser, output);
    put_marked(output, WJ_WASM_END, parser->reader.token.position);
}

void wat_parse_folded_expression(wat_parser *parser, wat_output *output) {
    uint32_t position = parser->reader.token.position;
    if (parser->reader.token.kind != WAT_OPEN) wat_fail_expected(&parser->reader, "a folded instruction");
    open_folded(parser, output);
    while (parser->frames.count > 0) parse_next(parser, output);
    put_marked(output, WJ_WASM_END, position);
}

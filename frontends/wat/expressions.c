/* Sequences of instructions, plain and folded, nested to any depth.
 *
 * Each open block or parenthesis is a frame on an explicit stack. A folded instruction comes after its operands, so its
 * bytes wait in parser->pending, which is a stack too, until they have been written. */
#include "frontends/wat/parser.h"

typedef enum frame_kind {
    PLAIN_BLOCK,  /* block or loop, or an if after its else: until `end` */
    PLAIN_IF,     /* until `else` or `end` */
    FOLDED_BLOCK, /* (block or (loop */
    OPERANDS,     /* (i32.add */
    CONDITION,    /* (if, before its (then */
    THEN_ARM,
    ELSE_ARM,
} frame_kind;

struct wat_frame {
    frame_kind kind;
    uint32_t position;
    uint32_t pending_start; /* of OPERANDS and CONDITION */
    wj_name label;
};

static wat_frame *top_frame(wat_parser *parser) {
    return parser->frames.count ? &parser->frames.items[parser->frames.count - 1] : NULL;
}

static bool is_plain(const wat_frame *frame) { return frame && frame->kind <= PLAIN_IF; }

static bool opens_block(uint32_t opcode) { return opcode >= WAT_CODE_BLOCK && opcode <= WAT_CODE_IF; }

static void put_marked(wat_output *output, uint32_t opcode, uint32_t position) {
    wat_put_mark(output, position);
    wat_put_byte(output, opcode);
}

static void release_pending(wat_parser *parser, wat_output *output, const wat_frame *frame) {
    wat_output *pending = &parser->pending;
    wat_put_mark(output, frame->position);
    wat_put_bytes(output, pending->bytes.items + frame->pending_start, pending->bytes.count - frame->pending_start);
    pending->bytes.count = frame->pending_start;
}

static void open_block(wat_parser *parser, wat_output *output, uint32_t opcode, frame_kind kind, uint32_t position) {
    wat_frame frame = {kind, position, parser->pending.bytes.count, wat_accept_id(&parser->reader)};
    /* A folded if's condition comes before it, and outside its label. */
    if (kind == CONDITION) {
        output = &parser->pending;
    } else {
        wat_put_mark(output, position);
        wat_push_label(parser, frame.label);
    }
    wat_put_byte(output, opcode);
    wat_parse_block_type(parser, output);
    WJ_PUSH(&parser->reader.arena, parser->frames, frame);
}

static void close_block(wat_parser *parser, wat_output *output, uint32_t position) {
    put_marked(output, WAT_CODE_END, position);
    wat_pop_label(parser);
    parser->frames.count--;
}

/* ---- Plain instructions. */

static void parse_else_or_end(wat_parser *parser, wat_output *output, uint32_t opcode, uint32_t position) {
    wat_reader *reader = &parser->reader;
    wat_frame *frame = top_frame(parser);
    if (!is_plain(frame) || (opcode == WAT_CODE_ELSE && frame->kind != PLAIN_IF))
        wat_fail(reader, WJ_ERROR_MALFORMED, position, "unexpected token %s",
                 opcode == WAT_CODE_ELSE ? "'else', with no 'if' to continue" : "'end', with no block to close");
    uint32_t label_position = reader->token.position;
    wj_name label = wat_accept_id(reader);
    if (label.size > 0 && (label.size != frame->label.size || memcmp(label.bytes, frame->label.bytes, label.size) != 0))
        wat_fail(reader, WJ_ERROR_MALFORMED, label_position, "mismatching label");
    if (opcode == WAT_CODE_END) {
        close_block(parser, output, position);
        return;
    }
    frame->kind = PLAIN_BLOCK;
    if (!wat_at(reader, "end")) put_marked(output, WAT_CODE_ELSE, position);
}

static void parse_plain(wat_parser *parser, wat_output *output) {
    wat_frame *frame = top_frame(parser);
    if (frame && frame->kind == OPERANDS) wat_fail_expected(&parser->reader, "a folded instruction or ')'");
    if (frame && frame->kind == CONDITION) wat_fail_expected(&parser->reader, "a folded instruction or '(then'");
    uint32_t position = parser->reader.token.position, opcode = wat_read_operator(parser);
    if (opens_block(opcode)) {
        open_block(parser, output, opcode, opcode == WAT_CODE_IF ? PLAIN_IF : PLAIN_BLOCK, position);
    } else if (opcode == WAT_CODE_ELSE || opcode == WAT_CODE_END) {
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
    wat_advance(reader);
    uint32_t position = reader->token.position, opcode = wat_read_operator(parser);
    if (opens_block(opcode)) {
        open_block(parser, output, opcode, opcode == WAT_CODE_IF ? CONDITION : FOLDED_BLOCK, position);
        return;
    }
    WJ_PUSH(&reader->arena, parser->frames, (wat_frame){OPERANDS, position, parser->pending.bytes.count, {"", 0}});
    wat_parse_instruction(parser, &parser->pending, opcode);
}

static void close_folded(wat_parser *parser, wat_output *output, wat_frame *frame) {
    wat_reader *reader = &parser->reader;
    if (is_plain(frame)) wat_fail(reader, WJ_ERROR_MALFORMED, frame->position, "this block has no 'end'");
    if (frame->kind == CONDITION) wat_fail_expected(reader, "'(then'");
    uint32_t position = reader->token.position;
    wat_advance(reader);
    if (frame->kind == OPERANDS) {
        release_pending(parser, output, frame);
        parser->frames.count--;
    } else if (frame->kind == THEN_ARM && wat_accept_form(reader, "else")) {
        if (reader->token.kind != WAT_CLOSE) put_marked(output, WAT_CODE_ELSE, position);
        frame->kind = ELSE_ARM;
    } else {
        if (frame->kind != FOLDED_BLOCK) wat_expect_close(reader);
        close_block(parser, output, position);
    }
}

static void parse_step(wat_parser *parser, wat_output *output) {
    wat_token_kind kind = parser->reader.token.kind;
    if (kind == WAT_OPEN)
        open_folded(parser, output);
    else if (kind == WAT_CLOSE)
        close_folded(parser, output, &parser->frames.items[parser->frames.count - 1]);
    else
        parse_plain(parser, output);
}

void wat_parse_expression(wat_parser *parser, wat_output *output) {
    while (parser->frames.count > 0 || parser->reader.token.kind != WAT_CLOSE) parse_step(parser, output);
    put_marked(output, WAT_CODE_END, parser->reader.token.position);
}

void wat_parse_folded_expression(wat_parser *parser, wat_output *output) {
    uint32_t position = parser->reader.token.position;
    if (parser->reader.token.kind != WAT_OPEN) wat_fail_expected(&parser->reader, "a folded instruction");
    open_folded(parser, output);
    while (parser->frames.count > 0) parse_step(parser, output);
    put_marked(output, WAT_CODE_END, position);
}

/* The ways into the text frontend. It validates nothing: the decoder does, and its errors are traced back to the text.
 */
#include "frontends/wat/wat.h"

#include "core/base/error.h"
#include "core/engine/frontend.h"
#include "frontends/wat/numbers.h"
#include "frontends/wat/origin.h"
#include "frontends/wat/parser.h"
#include "frontends/wat/source.h"

typedef struct translation {
    wat_parser parser;
    wat_output binary;
} translation;

static void parse(void *data) {
    translation *job = data;
    wat_seek(&job->parser.reader, job->parser.reader.lexer.position);
    wat_parse_module(&job->parser, &job->binary);
}

/* The caller frees `*binary`, and in any case the job's arena. */
static wj_error *translate(translation *job, wat_lexer text, uint8_t **binary) {
    wat_reader *reader = &job->parser.reader;
    reader->lexer = text;
    if (!wj_arena_run(&reader->arena, parse, job)) return reader->error ? reader->error : wj_error_out_of_memory();
    *binary = malloc(job->binary.bytes.count);
    if (!*binary) return wj_error_out_of_memory();
    memcpy(*binary, job->binary.bytes.items, job->binary.bytes.count);
    return NULL;
}

static wj_error *trace_to_text(const wat_output *binary, wj_error *error) {
    return wj_error_at(error, wat_position_of(binary, wj_error_offset(error)), wj_error_function(error));
}

static wj_error *load(wj_engine *engine, wat_source *source, wat_lexer text, bool is_whole, wj_module **module) {
    translation job = {0};
    uint8_t *binary = NULL;
    text.only_2_0 = wj_engine_config(engine)->features == WJ_FEATURES_2_0;
    wj_error *error = translate(&job, text, &binary);
    wj_origin *origin = error ? NULL : wat_keep_origin(&job.binary, source, text.position, text.end);
    if (origin) {
        origin->may_validate_lazily = is_whole;
        error = wj_wasm_decode(engine, binary, job.binary.bytes.count, source->path, origin, module);
        if (error) trace_to_text(&job.binary, error);
    } else if (!error) {
        free(binary);
        error = wj_error_out_of_memory();
    }
    wj_arena_free(&job.parser.reader.arena);
    return error;
}

wj_error *wj_wat_load_part(wj_engine *engine, wat_source *source, uint32_t start, uint32_t end, wj_module **module) {
    return load(engine, source, (wat_lexer){.text = source->text, .position = start, .end = end}, false, module);
}

/* Any file that is not binary Wasm comes here, so one that does not even start like text is told so. */
static wj_error *check_start(wat_lexer text) {
    wat_token first = wat_lex(&text);
    if (first.kind == WAT_OPEN || (first.kind == WAT_ERROR && text.text[first.position] == '(')) return NULL;
    const char *cause = first.kind == WAT_END
                            ? "there is no module in this text, only space and comments"
                            : "not a WebAssembly module: binary starts with \\0asm, and text with '('";
    return wj_error_at(wj_error_new(WJ_ERROR_MALFORMED, "%s", cause), first.position, WJ_NONE);
}

wj_error *wj_wat_load(wj_engine *engine, const void *text, size_t size, const char *path, wj_module **module) {
    wat_source source;
    wj_error *error = wat_source_open(&source, text, size, path);
    if (error) return error;
    wat_lexer whole = {.text = source.text, .end = source.size};
    error = check_start(whole);
    if (!error) error = load(engine, &source, whole, true, module);
    if (error) wat_source_explain(&source, error);
    wat_source_close(&source);
    return error;
}

wj_error *wj_wat_translate(const void *text, size_t size, const char *path, uint8_t **binary, size_t *binary_size) {
    wat_source source;
    wj_error *error = wat_source_open(&source, text, size, path);
    if (error) return error;
    translation job = {0};
    error = translate(&job, (wat_lexer){.text = source.text, .end = source.size}, binary);
    *binary_size = job.binary.bytes.count;
    if (error) wat_source_explain(&source, error);
    wj_arena_free(&job.parser.reader.arena);
    wat_source_close(&source);
    return error;
}

bool wj_wat_parse_number(const char *text, size_t size, wj_type type, uint64_t *bits) {
    if (type < WJ_I32 || type > WJ_F64) return false;
    wat_shape shape = wat_scalar_shape(type);
    return (shape.is_float ? wat_parse_float : wat_parse_integer)((wj_name){text, size}, 8 * shape.lane_bytes, bits) ==
           WAT_NUMBER_OK;
}

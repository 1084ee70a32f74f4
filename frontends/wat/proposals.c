/* Knows the keywords of proposals that wjit lacks, so that they are named instead of being called misspelt. */
#include "frontends/wat/reader.h"

/* Keywords are parted by spaces. One that ends in * stands for all that start so. */
static const struct {
    const char *proposal, *keywords;
    bool is_supported; /* so it is named only where WebAssembly 2.0 alone is allowed */
} PROPOSALS[] = {
    {"tail calls", "return_call return_call_indirect", true},
    {"typed function references",
     "ref call_ref return_call_ref ref.as_non_null br_on_null br_on_non_null nofunc noextern nullfuncref nullexternref",
     true},
    {"exception handling",
     "tag throw throw_ref try_table try catch catch_all delegate rethrow exn noexn exnref nullexnref", true},
    {"garbage collection (GC)",
     "rec sub struct array any eq i31 none anyref eqref i31ref structref arrayref nullref "
     "struct.* array.* i31.* ref.i31 ref.eq ref.test ref.cast ref.struct ref.array ref.any ref.host "
     "br_on_cast br_on_cast_fail any.convert_extern extern.convert_any",
     true},
    {"relaxed SIMD", "i8x16.relaxed_* i16x8.relaxed_* i32x4.relaxed_* i64x2.relaxed_* f32x4.relaxed_* f64x2.relaxed_*",
     true},
    {"threads (shared memory and atomics)", "shared atomic.fence memory.atomic.* i32.atomic.* i64.atomic.*", true},
    {"wide arithmetic", "i64.add128 i64.sub128 i64.mul_wide_s i64.mul_wide_u", true},
    {"custom page sizes", "pagesize", false},
    {"stack switching", "cont cont.* resume resume_throw suspend", false},
};

static bool is_listed(const char *keywords, wj_name word) {
    while (*keywords) {
        size_t size = strcspn(keywords, " ");
        bool is_prefix = keywords[size - 1] == '*';
        if ((is_prefix ? word.size >= size : word.size == size) && memcmp(keywords, word.bytes, size - is_prefix) == 0)
            return true;
        keywords += size + (keywords[size] == ' ');
    }
    return false;
}

void wat_fail_proposal(wat_reader *reader, uint32_t position, const char *proposal) {
    if (reader->lexer.only_2_0)
        wat_fail(reader, WJ_ERROR_MALFORMED, position, "not part of WebAssembly 2.0: %s", proposal);
    wat_fail(reader, WJ_ERROR_UNSUPPORTED, position, "the module needs %s, which wjit does not support", proposal);
}

void wat_require_3_0(wat_reader *reader, const char *feature) {
    if (reader->lexer.only_2_0) wat_fail_proposal(reader, reader->token.position, feature);
}

void wat_refuse_proposals(wat_reader *reader) {
    wat_token token = reader->token.kind == WAT_OPEN ? reader->next : reader->token;
    if (token.kind == WAT_ATOM && wat_name_is(wat_text(reader, token), "component"))
        wat_fail(reader, WJ_ERROR_UNSUPPORTED, token.position, WAT_COMPONENT_ADVICE);
    for (size_t i = 0; token.kind == WAT_ATOM && i < sizeof PROPOSALS / sizeof PROPOSALS[0]; i++)
        if ((reader->lexer.only_2_0 || !PROPOSALS[i].is_supported) &&
            is_listed(PROPOSALS[i].keywords, wat_text(reader, token)))
            wat_fail_proposal(reader, token.position, PROPOSALS[i].proposal);
}

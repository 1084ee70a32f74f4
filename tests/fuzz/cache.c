/* Damages a sound entry of the cache, and loads its module. An input is a mode and then a list of edits.
 *
 * Plain damage must change no result. In the other mode the checksums are mended, so that the edits reach the checks
 * behind them. Such code may be anything, so it is loaded but not run. */
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "core/tier/keeper.h"
#include "frontends/wat/wat.h"
#include "tests/fuzz/target.h"

enum { DATA_BYTES = 300 << 10, EXPECTED = 'x' * 1000 + 2 * 499500, SETTLING_US = 50000, REGION_COUNT = 5 };

/* Large enough to be found by its stamp, and to have an image. */
static const char TEXT[] =
    "(module (memory 8) (data (i32.const 0) \"%s\") (type $t (func (param i32) (result i32))) (table funcref (elem "
    "$double))"
    "(func $double (type $t) (i32.add (local.get 0) (local.get 0)))"
    "(func $step (param i32) (result i32) (i32.add (i32.load8_u (local.get 0))"
    "  (call_indirect (type $t) (local.get 0) (i32.const 0))))"
    "(func (export \"main\") (result i32) (local $i i32) (local $sum i32)"
    "  (loop (local.set $sum (i32.add (local.get $sum) (call $step (local.get $i))))"
    "    (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 1000))))"
    "  (local.get $sum)))";

typedef struct edit {
    uint8_t region, value;
    uint16_t offset;
} edit;

static char folder[PATH_MAX], module_path[PATH_MAX + 16], entry_path[PATH_MAX + WJ_CACHE_NAME];
static wj_engine *engine;
static uint8_t *sound;
static size_t sound_size;

static void write_file(const char *path, const void *bytes, size_t size) {
    unlink(path);
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    require(file >= 0 && write(file, bytes, size) == (ssize_t)size && close(file) == 0, "cannot write a file");
}

static void write_module(void) {
    char *data = calloc(DATA_BYTES + 1, 1), *text = NULL;
    require(data && asprintf(&text, TEXT, (char *)memset(data, 'x', DATA_BYTES)) > 0, "out of memory");
    uint8_t *bytes = NULL;
    size_t size = 0;
    require_success(wj_wat_translate(text, strlen(text), NULL, &bytes, &size));
    write_file(module_path, bytes, size);
    int file = open(module_path, O_RDONLY | O_CLOEXEC);
    while (wj_stamp_of(file).size == 0) usleep(SETTLING_US);
    close(file);
    free(bytes);
    free(text);
    free(data);
}

static void run_main(wj_module *module) {
    wj_store *store = NULL;
    wj_instance *instance = NULL;
    wj_val result;
    require_success(wj_store_new(engine, &store));
    require_success(wj_instantiate(store, module, &instance));
    require_success(wj_call(wj_instance_func(instance, "main"), NULL, 0, &result, 1));
    require(result.i32 == EXPECTED, "the result is wrong");
    wj_store_free(store);
}

static void clean_up(void) {
    wj_error_free(wj_engine_clear_cache(engine));
    wj_engine_free(engine);
    unlink(module_path);
    rmdir(folder);
}

static void make_sound_entry(void) {
    snprintf(folder, sizeof folder, "%s/wjit-fuzz-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir);
    require(mkdtemp(folder), "cannot make a folder");
    snprintf(module_path, sizeof module_path, "%s/m.wasm", folder);
    write_module();
    wj_config config = {.size = sizeof config, .sync_compile = true, .cache_folder = folder};
    require_success(wj_engine_new(&config, &engine));
    require(atexit(clean_up) == 0, "out of memory");
    wj_module *module = NULL;
    require_success(wj_module_load_file(engine, module_path, &module));
    run_main(module);
    require_success(wj_module_compile(module, NULL, NULL));
    const wj_entry *entry = module->keeper->entry;
    char name[WJ_CACHE_NAME];
    wj_cache_name(entry->cache, entry->contents, WJ_ENTRY_SUFFIX, name);
    snprintf(entry_path, sizeof entry_path, "%s/%s", folder, name);
    wj_module_free(module);
    struct stat status;
    int file = open(entry_path, O_RDONLY | O_CLOEXEC);
    require(file >= 0 && fstat(file, &status) == 0, "there is no entry");
    sound = malloc(sound_size = (size_t)status.st_size);
    require(sound && read(file, sound, sound_size) == status.st_size && close(file) == 0, "cannot read the entry");
}

/* Most of the file is the data, twice over, so an edit first picks the start of a part. The last cuts the file short.
 */
static size_t apply(edit change, uint8_t *bytes, size_t size) {
    wj_entry_layout at = wj_lay_out_entry((const wj_entry_header *)sound);
    const size_t places[REGION_COUNT] = {change.offset % sizeof(wj_entry_header), at.module + change.offset,
                                         at.image + change.offset, at.sums + change.offset % (sound_size - at.sums),
                                         sound_size * change.offset >> 16};
    size_t place = places[change.region % REGION_COUNT];
    if (change.region % REGION_COUNT == REGION_COUNT - 1) return place;
    bytes[place] = change.value;
    return size;
}

static void mend_piece(uint8_t *bytes, uint32_t place) {
    size_t offset = (size_t)place * WJ_ENTRY_UNIT;
    wj_piece_header *piece = (wj_piece_header *)(bytes + offset);
    if (place && piece->size <= sound_size - offset - sizeof *piece) piece->checksum = wj_piece_checksum(piece);
}

static void mend_checksums(uint8_t *bytes) {
    wj_entry_header *header = (wj_entry_header *)bytes;
    wj_entry_layout at = wj_lay_out_entry((const wj_entry_header *)sound);
    for (size_t end = sound_size; end > at.batches;) {
        const wj_batch_trailer *was = (const wj_batch_trailer *)(sound + end) - 1;
        for (const wj_record *record = (const wj_record *)was - was->record_count; record < (const wj_record *)was;
             record++) {
            mend_piece(bytes, record->code);
            mend_piece(bytes, record->counts);
        }
        wj_batch_trailer *trailer = (wj_batch_trailer *)(bytes + end) - 1;
        if (trailer->record_count < at.batches / sizeof(wj_record)) trailer->checksum = wj_batch_checksum(trailer);
        end = was->start;
    }
    if (header->summary_size <= sound_size - at.summary)
        header->summary_checksum = wj_checksum(bytes + at.summary, header->summary_size);
    header->checksum = wj_header_checksum(header);
}

static void recall_functions(wj_module *module) {
    for (uint32_t i = 0; i < module->info.function_count; i++) {
        wj_function *function = module->info.functions[i];
        wj_history *history = wj_history_of(function);
        wj_profile seed;
        wj_recall_code(function, history);
        wj_recall_loops(function, history);
        for (uint32_t edges = 0; edges < 4; edges++)
            if (wj_recall_counts(function, (wj_site_counts){.edges = edges}, &seed))
                free(wj_profile_new((wj_site_counts){.edges = edges}, &seed));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!sound) make_sound_entry();
    uint8_t *bytes = malloc(sound_size);
    require(bytes, "out of memory");
    memcpy(bytes, sound, sound_size);
    size_t kept = sound_size;
    for (size_t at = 1; at + sizeof(edit) <= size; at += sizeof(edit)) {
        edit change;
        memcpy(&change, data + at, sizeof change);
        kept = apply(change, bytes, kept);
    }
    bool is_mended = size > 0 && data[0] % 2;
    if (is_mended) mend_checksums(bytes);
    /* A run that makes a new entry leaves its own link, so this one's is first restored. */
    for (int round = 0; round < 2; round++) {
        write_file(entry_path, round ? bytes : sound, round ? kept : sound_size);
        wj_module *module = NULL;
        wj_error *error = wj_module_load_file(engine, module_path, &module);
        if (!is_mended) require_success(error);
        if (!was_refused(error) && round) (is_mended ? recall_functions : run_main)(module);
        wj_module_free(module);
    }
    free(bytes);
    return 0;
}

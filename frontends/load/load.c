/* The public loaders: tell binary from text, and both from what people pass by mistake. */
#include <string.h>

#include "core/base/error.h"
#include "frontends/component/component.h"
#include "frontends/wasm/module.h"
#include "frontends/wat/wat.h"

enum { SNIFFED_BYTES = 512 };

static const char wasm_magic[] = "\0asm";
static const char utf8_mark[] = "\xef\xbb\xbf";

static bool starts_with(const char *bytes, size_t size, const char *prefix, size_t prefix_size) {
    return size >= prefix_size && memcmp(bytes, prefix, prefix_size) == 0;
}

/* A file that ends within the magic number counts, so that it is reported as cut short. */
static bool is_binary(const char *bytes, size_t size) {
    return size > 0 && memcmp(bytes, wasm_magic, size < 4 ? size : 4) == 0;
}

static const char *name_by_magic(const char *bytes, size_t size) {
    static const struct {
        const char *magic, *name;
    } kinds[] = {
        {"\177ELF", "a native ELF file"},
        {"\xcf\xfa\xed\xfe", "a native Mach-O file"},
        {"MZ\x90", "a Windows executable"},
        {"\x1f\x8b", "a gzip file; decompress it first"},
        {"\x28\xb5\x2f\xfd", "a zstd file; decompress it first"},
        {"\3757zXZ", "an xz file; decompress it first"},
        {"BZh", "a bzip2 file; decompress it first"},
        {"PK\3\4", "a zip archive"},
        {"!<arch>", "an ar archive; link it first"},
        {"BC\xc0\xde", "LLVM bitcode"},
        {"#!", "a script"},
        {"version https://git-lfs", "a Git LFS pointer; fetch the file with git lfs pull"},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof kinds[0]; i++)
        if (starts_with(bytes, size, kinds[i].magic, strlen(kinds[i].magic))) return kinds[i].name;
    return NULL;
}

/* What a file that is not binary Wasm seems to be, or NULL if it may be text. UTF-16 is the text frontend's to read. */
static const char *name_other_content(const char *bytes, size_t size) {
    const char *name = name_by_magic(bytes, size);
    if (name) return name;
    if (starts_with(bytes, size, "\xff\xfe", 2) || starts_with(bytes, size, "\xfe\xff", 2)) return NULL;
    size_t at = starts_with(bytes, size, utf8_mark, 3) ? 3 : 0, end = size < SNIFFED_BYTES ? size : SNIFFED_BYTES;
    if (starts_with(bytes + at, size - at, wasm_magic, 4)) return "a module that was damaged by being saved as text";
    size_t first = at;
    while (first < end && strchr(" \t\r\n", bytes[first])) first++; /* NUL too, for UTF-16 with no mark */
    if (first < end && (bytes[first] == '(' || bytes[first] == ';')) return NULL;
    if (first < end && bytes[first] == '<') return "HTML or XML, perhaps a web page saved in the module's place";
    for (; at < end; at++)
        if ((uint8_t)bytes[at] < '\t' || (uint8_t)bytes[at] >= 0xf8) return "some other binary file";
    return NULL;
}

/* The size of a first line that starts with "#!" and has a module after it, or 0. Text keeps the line break, so that
 * its lines keep their numbers. */
static size_t measure_interpreter_line(const char *bytes, size_t size) {
    const char *line_break = starts_with(bytes, size, "#!", 2) ? memchr(bytes, '\n', size) : NULL;
    if (!line_break) return 0;
    size_t line = (size_t)(line_break - bytes), first = line + 1;
    if (is_binary(bytes + first, size - first)) return first;
    while (first < size && bytes[first] && strchr(" \t\r\n", bytes[first])) first++;
    return first < size && (bytes[first] == '(' || bytes[first] == ';') ? line : 0;
}

static wj_error *load_text(wj_engine *engine, const char *bytes, size_t size, const char *path, wj_module **module) {
    if (size == 0) return wj_error_in_file(wj_error_new(WJ_ERROR_MALFORMED, "unexpected end: the file is empty"), path);
    const char *other = name_other_content(bytes, size);
    if (!other) return wj_wat_load(engine, bytes, size, path, module);
    return wj_error_in_file(
        wj_error_new(WJ_ERROR_MALFORMED, "magic header not detected: this is not WebAssembly, but %s", other), path);
}

wj_error *wj_module_load_binary(wj_engine *engine, const void *bytes, size_t size, const char *path,
                                wj_module **module) {
    *module = NULL;
    wj_source source;
    wj_error *error = wj_source_copy(bytes, size, &source);
    return error ? wj_error_in_file(error, path) : wj_wasm_load(engine, source, path, module);
}

wj_error *wj_module_load(wj_engine *engine, const void *bytes, size_t size, const char *path, wj_module **module) {
    *module = NULL;
    size_t skipped = measure_interpreter_line(bytes, size);
    if (skipped) bytes = (const char *)bytes + skipped;
    size -= skipped;
    if (is_binary(bytes, size)) return wj_module_load_binary(engine, bytes, size, path, module);
    return load_text(engine, bytes, size, path, module);
}

/* With no `component`, one is refused. */
static wj_error *load_file(wj_engine *engine, const char *path, wj_module **module, wj_component **component) {
    *module = NULL;
    if (!path) return wj_error_new(WJ_ERROR_USAGE, "loading a file needs a path");
    wj_source source;
    wj_error *error = wj_source_find(wj_engine_cache(engine), path, &source);
    if (strcmp(path, "-") == 0) path = "stdin";
    if (error) return wj_error_in_file(error, path);
    if (source.entry) return wj_wasm_load(engine, source, path, module);
    size_t skipped = measure_interpreter_line((const char *)source.bytes, source.size);
    source.size -= skipped;
    if (skipped) memmove(source.bytes, source.bytes + skipped, source.size);
    if (component && wj_is_component(source.bytes, source.size))
        error = wj_component_load(engine, source.bytes, source.size, path, component);
    else if (is_binary((const char *)source.bytes, source.size))
        return wj_wasm_load(engine, source, path, module);
    else
        error = load_text(engine, (const char *)source.bytes, source.size, path, module);
    wj_source_free(source);
    return error;
}

wj_error *wj_module_load_file(wj_engine *engine, const char *path, wj_module **module) {
    return load_file(engine, path, module, NULL);
}

wj_error *wj_load_file(wj_engine *engine, const char *path, wj_module **module, wj_component **component) {
    *component = NULL;
    return load_file(engine, path, module, component);
}

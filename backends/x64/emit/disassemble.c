/* Shows machine code as text. Zydis is loaded only for this, so that wjit builds and runs without it. */
#include <dlfcn.h>
#include <stdio.h>

#include "x64/emit/emitter.h"

#if WJIT_HAS_ZYDIS
#include <Zydis/Zydis.h>

enum { LINE_SIZE = 160 };

typedef WJ_ARRAY(char) text;

static void add_line(compiler *c, text *listing, const char *line) {
    size_t size = strlen(line);
    WJ_RESERVE(c->arena, *listing, size + 1);
    memcpy(listing->items + listing->count, line, size + 1);
    listing->count += size;
}

static void list_instructions(compiler *c, const wj_machine_code *code, uint32_t size,
                              __typeof__(ZydisDisassembleIntel) *disassemble, text *listing) {
    const wj_reloc *reloc = code->relocs;
    ZydisDisassembledInstruction found;
    for (uint32_t at = 0; at < size; at += found.info.length) {
        char line[LINE_SIZE];
        if (!ZYAN_SUCCESS(disassemble(ZYDIS_MACHINE_MODE_LONG_64, at, code->bytes + at, size - at, &found))) {
            snprintf(line, sizeof line, "%6x  (not an instruction)\n", at);
            add_line(c, listing, line);
            return;
        }
        bool has_reloc = reloc < code->relocs + code->reloc_count && reloc->code_offset < at + found.info.length;
        if (has_reloc && reloc->kind == WJ_RELOC_CALL)
            snprintf(line, sizeof line, "%6x  %s func[%u]\n", at,
                     found.info.mnemonic == ZYDIS_MNEMONIC_CALL ? "call" : "jmp", reloc->index);
        else
            snprintf(line, sizeof line, "%6x  %s\n", at, found.text);
        reloc += has_reloc;
        add_line(c, listing, line);
    }
}

static const char *list_code(compiler *c, const wj_machine_code *code, uint32_t size) {
    char library[LINE_SIZE]; /* the version that the headers describe; its parts have another type in each */
    snprintf(library, sizeof library, "libZydis.so.%u.%u", (unsigned)ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
             (unsigned)ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
    void *zydis = dlopen(library, RTLD_NOW | RTLD_NODELETE);
    __typeof__(ZydisDisassembleIntel) *disassemble = zydis ? dlsym(zydis, "ZydisDisassembleIntel") : NULL;
    if (zydis) dlclose(zydis);
    if (!disassemble) return "machine code cannot be shown without the Zydis library\n";
    text listing = {0};
    list_instructions(c, code, size, disassemble, &listing);
    return listing.items;
}
#else
static const char *list_code(compiler *c, const wj_machine_code *code, uint32_t size) {
    (void)c, (void)code, (void)size;
    return "machine code cannot be shown: this wjit was built without Zydis 4\n";
}
#endif

void dump_machine_code(compiler *c, const wj_machine_code *code, uint32_t instruction_bytes) {
    const char *title = c->request->flags & (WJ_REQUEST_LOOP_VARIANT | WJ_REQUEST_FOR_LOOP) ? "machine code from a loop"
                                                                                            : "machine code";
    c->request->host->dump_text(c->request, title, list_code(c, code, instruction_bytes));
}

/* Shows machine code as text. Zydis is loaded only for this, so that wjit runs without it. */
#include <Zydis/Zydis.h>
#include <dlfcn.h>
#include <stdio.h>

#include "x64/emit/emitter.h"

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
            snprintf(line, sizeof line, "%6x  call func[%u]\n", at, reloc->index);
        else
            snprintf(line, sizeof line, "%6x  %s\n", at, found.text);
        reloc += has_reloc;
        add_line(c, listing, line);
    }
}

void dump_machine_code(compiler *c, const wj_machine_code *code, uint32_t instruction_bytes) {
    text listing = {0};
    char library[LINE_SIZE]; /* the version that the headers describe */
    snprintf(library, sizeof library, "libZydis.so.%u.%u", ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
             ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
    void *zydis = dlopen(library, RTLD_NOW | RTLD_NODELETE);
    __typeof__(ZydisDisassembleIntel) *disassemble = zydis ? dlsym(zydis, "ZydisDisassembleIntel") : NULL;
    if (zydis) dlclose(zydis);
    if (disassemble)
        list_instructions(c, code, instruction_bytes, disassemble, &listing);
    else
        add_line(c, &listing, "machine code cannot be shown without the Zydis library\n");
    c->request->host->dump_text(
        c->request, c->request->flags & WJ_REQUEST_LOOP_VARIANT ? "machine code from a loop" : "machine code",
        listing.items);
}

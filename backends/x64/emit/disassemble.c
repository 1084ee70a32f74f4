/* Shows machine code as text. Zydis is loaded only for this, so that wjit builds and runs without it. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "x64/machine.h"

#if WJIT_HAS_ZYDIS
#include <Zydis/Zydis.h>

static void list_instructions(const wj_machine_code *code, __typeof__(ZydisDisassembleIntel) *disassemble, FILE *out) {
    const wj_reloc *reloc = code->relocs;
    size_t size = code->data_bytes <= code->byte_count ? code->byte_count - code->data_bytes : 0;
    ZydisDisassembledInstruction found;
    for (uint32_t at = 0; at < size; at += found.info.length) {
        if (!ZYAN_SUCCESS(disassemble(ZYDIS_MACHINE_MODE_LONG_64, at, code->bytes + at, size - at, &found))) {
            fprintf(out, "%6x  (not an instruction)\n", at);
            return;
        }
        bool has_reloc = reloc < code->relocs + code->reloc_count && reloc->code_offset < at + found.info.length;
        if (has_reloc && reloc->kind == WJ_RELOC_CALL)
            fprintf(out, "%6x  %s func[%u]\n", at, found.info.mnemonic == ZYDIS_MNEMONIC_CALL ? "call" : "jmp",
                    reloc->index);
        else
            fprintf(out, "%6x  %s\n", at, found.text);
        reloc += has_reloc;
    }
}

static void list_code(const wj_machine_code *code, FILE *out) {
    char library[64]; /* the version that the headers describe; its parts have another type in each */
    snprintf(library, sizeof library, "libZydis.so.%u.%u", (unsigned)ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
             (unsigned)ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
    void *zydis = dlopen(library, RTLD_NOW | RTLD_NODELETE);
    __typeof__(ZydisDisassembleIntel) *disassemble = zydis ? dlsym(zydis, "ZydisDisassembleIntel") : NULL;
    if (zydis) dlclose(zydis);
    if (disassemble)
        list_instructions(code, disassemble, out);
    else
        fputs("machine code cannot be shown without the Zydis library\n", out);
}
#else
static void list_code(const wj_machine_code *code, FILE *out) {
    (void)code;
    fputs("machine code cannot be shown: this wjit was built without Zydis 4\n", out);
}
#endif

void dump_machine_code(wj_request *request, const wj_machine_code *code) {
    bool is_for_loop = request->flags & (WJ_REQUEST_LOOP_VARIANT | WJ_REQUEST_FOR_LOOP);
    char *listing = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&listing, &size);
    if (!out) return;
    list_code(code, out);
    if (fclose(out) == 0 && listing)
        request->host->dump_text(request, is_for_loop ? "machine code from a loop" : "machine code", listing);
    free(listing);
}

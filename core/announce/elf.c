/* Wraps a routine's DWARF in the ELF file that gdb wants. */
#include <elf.h>

#include "core/announce/announce.h"

enum { TEXT = 1, SYMBOLS, STRINGS, INFO, ABBREVIATIONS, RANGES, LINES, FRAMES, SECTION_COUNT };

static const char *const NAMES[SECTION_COUNT] = {
    "", ".text", ".symtab", ".strtab", ".debug_info", ".debug_abbrev", ".debug_ranges", ".debug_line", ".debug_frame"};

static void write_symbols(output *sections, const outline *code) {
    const wj_routine *routine = code->announcement->routine;
    Elf64_Sym symbols[2] = {[1] = {.st_name = sections[STRINGS].bytes.count,
                                   .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                   .st_shndx = TEXT,
                                   .st_value = routine->start,
                                   .st_size = routine->size}};
    put_string(&sections[STRINGS], code->announcement->title);
    put_bytes(&sections[SYMBOLS], symbols, sizeof symbols);
}

void write_elf(output *out, const outline *code) {
    const wj_routine *routine = code->announcement->routine;
    output sections[SECTION_COUNT];
    Elf64_Shdr headers[SECTION_COUNT] = {
        [TEXT] = {.sh_type = SHT_NOBITS,
                  .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                  .sh_addr = routine->start,
                  .sh_size = routine->size},
        [SYMBOLS] = {.sh_type = SHT_SYMTAB, .sh_link = STRINGS, .sh_info = 1, .sh_entsize = sizeof(Elf64_Sym)},
        [STRINGS] = {.sh_type = SHT_STRTAB},
    };
    for (int i = 0; i < SECTION_COUNT; i++) sections[i] = (output){.arena = code->arena};
    for (int i = 0; i < SECTION_COUNT; i++) {
        headers[i].sh_name = sections[STRINGS].bytes.count;
        put_string(&sections[STRINGS], NAMES[i]);
    }
    write_symbols(sections, code);
    write_entries(&sections[INFO], &sections[RANGES], code);
    write_abbreviations(&sections[ABBREVIATIONS]);
    write_lines(&sections[LINES], code);
    write_frames(&sections[FRAMES], routine);

    Elf64_Ehdr header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                         .e_type = ET_EXEC,
                         .e_machine = EM_X86_64,
                         .e_version = EV_CURRENT,
                         .e_shoff = sizeof header,
                         .e_ehsize = sizeof header,
                         .e_shentsize = sizeof(Elf64_Shdr),
                         .e_shnum = SECTION_COUNT,
                         .e_shstrndx = STRINGS};
    for (size_t i = SYMBOLS, offset = sizeof header + sizeof headers; i < SECTION_COUNT;
         offset += headers[i++].sh_size) {
        if (i >= INFO) headers[i].sh_type = SHT_PROGBITS;
        headers[i].sh_offset = offset;
        headers[i].sh_size = sections[i].bytes.count;
    }
    put_bytes(out, &header, sizeof header);
    put_bytes(out, headers, sizeof headers);
    for (int i = SYMBOLS; i < SECTION_COUNT; i++) put_bytes(out, sections[i].bytes.items, sections[i].bytes.count);
}

/* A build is known by the id that the linker gave it, which is a hash of its contents. */
#include "core/cache/maker.h"

#include <link.h>
#include <string.h>

typedef struct search {
    uintptr_t address;
    uint64_t build; /* or 0 */
} search;

static uint64_t find_in_notes(const char *at, size_t size, size_t alignment) {
    for (const char *end = at + size; at + sizeof(Elf64_Nhdr) <= end;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)at;
        const char *contents = at + wj_round_up(sizeof *note + note->n_namesz, alignment);
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            return wj_checksum(contents, note->n_descsz);
        at = contents + wj_round_up(note->n_descsz, alignment);
    }
    return 0;
}

static int search_object(struct dl_phdr_info *object, size_t info_size, void *data) {
    (void)info_size;
    search *wanted = data;
    const Elf64_Phdr *first = object->dlpi_phdr, *end = first + object->dlpi_phnum;
    bool is_it = false;
    for (const Elf64_Phdr *segment = first; segment < end; segment++)
        is_it |=
            segment->p_type == PT_LOAD && wanted->address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz;
    for (const Elf64_Phdr *segment = first; is_it && !wanted->build && segment < end; segment++)
        if (segment->p_type == PT_NOTE)
            wanted->build =
                find_in_notes((const char *)(object->dlpi_addr + segment->p_vaddr), segment->p_memsz,
                              segment->p_align > sizeof(Elf64_Word) ? segment->p_align : sizeof(Elf64_Word));
    return is_it;
}

/* Of the program or library that holds this code; 0 if it has no id. */
static uint64_t build_of(uintptr_t address) {
    search wanted = {.address = address};
    dl_iterate_phdr(search_object, &wanted);
    return wanted.build;
}

static uint64_t add_text(uint64_t hash, const char *text) { return wj_extend_checksum(hash, text, strlen(text)); }

_Static_assert(sizeof(wj_config) == offsetof(wj_config, on_cache) + sizeof(void *) &&
                   sizeof((wj_config *)0)->reserved == 1,
               "wj_config has a new field. If it can change the IR or the machine code, add it below");

static uint64_t hash_settings(const wj_loader *loader) {
    const wj_config *config = loader->config;
    const uint32_t numbers[] = {config->features,     config->bounds,  config->lazy_validation,
                                config->no_pgo,       config->only,    config->only_tier,
                                config->no_recompile, config->fuel,    config->gc_stress,
                                config->gdb,          config->jitdump, config->native_relaxed_simd};
    uint64_t hash = wj_checksum(numbers, sizeof numbers);
    for (int tier = 0; tier < WJ_TIER_COUNT; tier++) hash = add_text(hash, wj_loader_name(loader, tier));
    for (const char *const *option = config->backend_options; option && *option; option++)
        hash = add_text(hash, *option);
    return hash;
}

wj_maker wj_identify_maker(const wj_loader *loader, uint64_t processor) {
    return (wj_maker){.core = build_of((uintptr_t)build_of), .processor = processor, .settings = hash_settings(loader)};
}

const char *wj_identify_backend(wj_loader *loader, uint64_t *backend) {
    const wj_backend *table = NULL;
    wj_error_free(wj_loader_get(loader, WJ_TIER1, &table));
    if (!table) return "Tier1's backend cannot be loaded";
    if (!(table->abilities & WJ_CAN_BE_CACHED)) return "Tier1's backend does not say that its code may be kept";
    if (wj_wrapped_backend(&loader->roles[WJ_TIER1])) return "Tier1's backend wraps another";
    *backend = build_of((uintptr_t)table->compile);
    return *backend ? NULL : "Tier1's backend has no build id";
}

const char *wj_maker_difference(const wj_maker *ours, const wj_maker *theirs) {
    if (ours->core != theirs->core) return "it was made by another build of wjit";
    if (ours->processor != theirs->processor) return "it was made for a processor with other features";
    if (ours->settings != theirs->settings)
        return "it was made with other settings: bounds, features, tiers or backends";
    return ours->backend != theirs->backend ? "it was made by another build of Tier1's backend" : NULL;
}

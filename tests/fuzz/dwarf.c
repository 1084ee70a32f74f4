/* Asks DWARF about a range of addresses. The input is the sections in the order of wj_dwarf_section, with a mark
 * between each two. Every one gets an allocation of its own, so that a read past its end shows. */
#include "frontends/dwarf/dwarf.h"

#include "tests/fuzz/target.h"

enum { LAST_ADDRESS = 400, MOST_PLACES = 200 };

static const char MARK[] = "\xff<>";

typedef struct answer {
    size_t places, characters;
    bool has_ended;
} answer;

static void check_place(void *data, const wj_source_place *place) {
    answer *so_far = data;
    require(!so_far->has_ended, "a place follows the function's own");
    require(++so_far->places <= MOST_PLACES, "the inlined calls do not end");
    so_far->characters += strlen(place->file) + (place->inlined ? strlen(place->inlined) : 0);
    so_far->has_ended = !place->inlined;
}

static answer ask(wj_dwarf *dwarf, uint32_t address) {
    answer whole = {0};
    wj_dwarf_locate(dwarf, address, check_place, &whole);
    require(whole.places == 0 || whole.has_ended, "the function's own place is missing");
    return whole;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    wj_name sections[WJ_DEBUG_SECTION_COUNT];
    for (int i = 0; i < WJ_DEBUG_SECTION_COUNT; i++) {
        const uint8_t *mark = memmem(data, size, MARK, strlen(MARK));
        size_t own = mark ? (size_t)(mark - data) : size, taken = mark ? own + strlen(MARK) : size;
        sections[i] = (wj_name){own ? memcpy(malloc(own), data, own) : NULL, own};
        data += taken;
        size -= taken;
    }
    wj_dwarf *dwarf = wj_dwarf_open(sections);
    require(dwarf != NULL, "out of memory");
    answer first = ask(dwarf, LAST_ADDRESS / 2);
    for (uint32_t address = 0; address <= LAST_ADDRESS; address += 3) ask(dwarf, address);
    ask(dwarf, UINT32_MAX);
    require(ask(dwarf, LAST_ADDRESS / 2).characters == first.characters, "an answer has changed");
    wj_dwarf_free(dwarf);
    for (int i = 0; i < WJ_DEBUG_SECTION_COUNT; i++) free((void *)sections[i].bytes);
    return 0;
}

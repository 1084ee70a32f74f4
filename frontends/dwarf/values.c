/* Every byte of the input is read here, within its cursor's bounds and at the cost of a step. */
#include "frontends/dwarf/reader.h"

enum {
    DW_FORM_ADDR = 0x01,
    DW_FORM_BLOCK2 = 0x03,
    DW_FORM_BLOCK4 = 0x04,
    DW_FORM_DATA2 = 0x05,
    DW_FORM_DATA4 = 0x06,
    DW_FORM_DATA8 = 0x07,
    DW_FORM_STRING = 0x08,
    DW_FORM_BLOCK = 0x09,
    DW_FORM_BLOCK1 = 0x0a,
    DW_FORM_DATA1 = 0x0b,
    DW_FORM_FLAG = 0x0c,
    DW_FORM_SDATA = 0x0d,
    DW_FORM_STRP = 0x0e,
    DW_FORM_UDATA = 0x0f,
    DW_FORM_REF_ADDR = 0x10,
    DW_FORM_REF1 = 0x11, /* then those of 2, 4 and 8 bytes */
    DW_FORM_REF8 = 0x14,
    DW_FORM_REF_UDATA = 0x15,
    DW_FORM_INDIRECT = 0x16,
    DW_FORM_SEC_OFFSET = 0x17,
    DW_FORM_EXPRLOC = 0x18,
    DW_FORM_FLAG_PRESENT = 0x19,
    DW_FORM_STRX = 0x1a,
    DW_FORM_ADDRX = 0x1b,
    DW_FORM_DATA16 = 0x1e,
    DW_FORM_LINE_STRP = 0x1f,
    DW_FORM_REF_SIG8 = 0x20,
    DW_FORM_LOCLISTX = 0x22,
    DW_FORM_RNGLISTX = 0x23,
    DW_FORM_STRX1 = 0x25, /* then those of 2, 3 and 4 bytes */
    DW_FORM_STRX4 = 0x28,
    DW_FORM_ADDRX1 = 0x29, /* likewise */
    DW_FORM_ADDRX4 = 0x2c,
    DW_FORM_GNU_ADDR_INDEX = 0x1f01,
};

dwarf_cursor dwarf_seek(wj_dwarf *dwarf, wj_dwarf_section section, uint64_t offset) {
    wj_name whole = dwarf->sections[section];
    if (offset >= whole.size) dwarf_fail(dwarf);
    return (dwarf_cursor){dwarf, (const uint8_t *)whole.bytes + offset, (const uint8_t *)whole.bytes + whole.size};
}

dwarf_cursor dwarf_take(dwarf_cursor *cursor, uint64_t size) {
    dwarf_spend(cursor->dwarf, 1);
    if (size > (size_t)(cursor->end - cursor->at)) dwarf_fail(cursor->dwarf);
    cursor->at += size;
    return (dwarf_cursor){cursor->dwarf, cursor->at - size, cursor->at};
}

dwarf_cursor dwarf_take_unit(dwarf_cursor *cursor, dwarf_format *format) {
    uint64_t length = dwarf_fixed(cursor, 4);
    format->offset_size = length == UINT32_MAX ? 8 : 4;
    return dwarf_take(cursor, length == UINT32_MAX ? dwarf_fixed(cursor, 8) : length);
}

uint64_t dwarf_fixed(dwarf_cursor *cursor, uint32_t size) {
    if (size - 1 >= sizeof(uint64_t)) dwarf_fail(cursor->dwarf);
    const uint8_t *bytes = dwarf_take(cursor, size).at;
    uint64_t number = 0;
    while (size-- > 0) number = number << 8 | bytes[size];
    return number;
}

static uint64_t read_leb128(dwarf_cursor *cursor, bool is_signed) {
    uint64_t number = 0;
    for (uint32_t shift = 0;; shift += 7) {
        uint64_t byte = *dwarf_take(cursor, 1).at;
        if (shift < 64) number |= (byte & 0x7f) << shift;
        if (byte & 0x80) continue;
        return is_signed && byte & 0x40 && shift < 64 - 7 ? number | UINT64_MAX << (shift + 7) : number;
    }
}

uint64_t dwarf_unsigned(dwarf_cursor *cursor) { return read_leb128(cursor, false); }

int64_t dwarf_signed(dwarf_cursor *cursor) { return (int64_t)read_leb128(cursor, true); }

const char *dwarf_string(dwarf_cursor *cursor) {
    const char *string = (const char *)cursor->at;
    while (*dwarf_take(cursor, 1).at) continue;
    return string;
}

/* The two sections of strings have been cut back to their last terminator. */
const char *dwarf_string_at(wj_dwarf *dwarf, wj_dwarf_section section, uint64_t offset) {
    return (const char *)dwarf_seek(dwarf, section, offset).at;
}

static dwarf_value number_of(dwarf_class class, uint64_t number) { return (dwarf_value){class, number, NULL}; }

static dwarf_value string_of(const char *string) { return (dwarf_value){DWARF_STRING, 0, string}; }

static dwarf_value skip(dwarf_cursor *cursor, uint64_t size) {
    dwarf_take(cursor, size);
    return number_of(DWARF_ABSENT, 0);
}

dwarf_value dwarf_read_value(dwarf_cursor *cursor, dwarf_format format, uint64_t form) {
    wj_dwarf *dwarf = cursor->dwarf;
    while (form == DW_FORM_INDIRECT) form = dwarf_unsigned(cursor);
    switch (form) {
    case DW_FORM_ADDR: return number_of(DWARF_ADDRESS, dwarf_fixed(cursor, format.address_size));
    case DW_FORM_FLAG:
    case DW_FORM_DATA1: return number_of(DWARF_NUMBER, dwarf_fixed(cursor, 1));
    case DW_FORM_DATA2: return number_of(DWARF_NUMBER, dwarf_fixed(cursor, 2));
    case DW_FORM_DATA4: return number_of(DWARF_NUMBER, dwarf_fixed(cursor, 4));
    case DW_FORM_DATA8: return number_of(DWARF_NUMBER, dwarf_fixed(cursor, 8));
    case DW_FORM_SDATA: return number_of(DWARF_NUMBER, (uint64_t)dwarf_signed(cursor));
    case DW_FORM_UDATA: return number_of(DWARF_NUMBER, dwarf_unsigned(cursor));
    case DW_FORM_SEC_OFFSET: return number_of(DWARF_NUMBER, dwarf_fixed(cursor, format.offset_size));
    case DW_FORM_STRING: return string_of(dwarf_string(cursor));
    case DW_FORM_STRP: return string_of(dwarf_string_at(dwarf, WJ_DEBUG_STR, dwarf_fixed(cursor, format.offset_size)));
    case DW_FORM_LINE_STRP:
        return string_of(dwarf_string_at(dwarf, WJ_DEBUG_LINE_STR, dwarf_fixed(cursor, format.offset_size)));
    case DW_FORM_STRX:
    case DW_FORM_ADDRX:
    case DW_FORM_GNU_ADDR_INDEX:
    case DW_FORM_LOCLISTX:
    case DW_FORM_RNGLISTX: return number_of(DWARF_INDEX, dwarf_unsigned(cursor));
    case DW_FORM_STRX1 ... DW_FORM_STRX4: return number_of(DWARF_INDEX, dwarf_fixed(cursor, form - DW_FORM_STRX1 + 1));
    case DW_FORM_ADDRX1 ... DW_FORM_ADDRX4:
        return number_of(DWARF_INDEX, dwarf_fixed(cursor, form - DW_FORM_ADDRX1 + 1));
    case DW_FORM_REF1 ... DW_FORM_REF8:
        return number_of(DWARF_UNIT_REFERENCE, dwarf_fixed(cursor, 1 << (form - DW_FORM_REF1)));
    case DW_FORM_REF_UDATA: return number_of(DWARF_UNIT_REFERENCE, dwarf_unsigned(cursor));
    case DW_FORM_REF_ADDR:
        return number_of(DWARF_SECTION_REFERENCE,
                         dwarf_fixed(cursor, format.version == 2 ? format.address_size : format.offset_size));
    case DW_FORM_BLOCK1: return skip(cursor, dwarf_fixed(cursor, 1));
    case DW_FORM_BLOCK2: return skip(cursor, dwarf_fixed(cursor, 2));
    case DW_FORM_BLOCK4: return skip(cursor, dwarf_fixed(cursor, 4));
    case DW_FORM_BLOCK:
    case DW_FORM_EXPRLOC: return skip(cursor, dwarf_unsigned(cursor));
    case DW_FORM_REF_SIG8: return skip(cursor, 8);
    case DW_FORM_DATA16: return skip(cursor, 16);
    case DW_FORM_FLAG_PRESENT:
    case DW_FORM_IMPLICIT_CONST: return skip(cursor, 0);
    default: dwarf_fail(dwarf);
    }
}

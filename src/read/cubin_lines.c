// A cubin's DWARF line table. libdw cannot serve: it sorts the sequences of all kernels together,
// though each starts at address 0, and then names the wrong callers for inlined code.
#include "base/sort.h"
#include "read/cubin.h"

enum {
    OP_EXTENDED,
    OP_COPY,
    OP_ADVANCE_PC,
    OP_ADVANCE_LINE,
    OP_SET_FILE,
    OP_CONST_ADD_PC = 8,
    OP_FIXED_ADVANCE_PC
};
enum { OP_END_SEQUENCE = 1, OP_SET_ADDRESS, OP_INLINED_CALL = 0x90 };

// Past its end it reads zeroes, and sets the flag that it shares with those inside it.
struct cursor {
    struct bytes rest;
    bool *is_cut;
};

static struct cursor take(struct cursor *cursor, uint64_t length) {
    struct cursor part = {{cursor->rest.start, 0}, cursor->is_cut};
    *cursor->is_cut |= !bytes_slice(cursor->rest, 0, length, &part.rest);
    cursor->rest.start += part.rest.length;
    cursor->rest.length = *cursor->is_cut ? 0 : cursor->rest.length - length;
    return part;
}

static uint64_t take_number(struct cursor *cursor, size_t size) {
    struct bytes bytes = take(cursor, size).rest;
    return bytes.length ? bytes_number(bytes, 0, size) : 0;
}

static uint64_t take_leb128(struct cursor *cursor, bool is_signed) {
    uint64_t number = 0, byte, shift = 0;
    do {
        byte = take_number(cursor, 1);
        number |= shift < 64 ? (byte & 0x7F) << shift : 0;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? number | UINT64_MAX << shift : number;
}

static const char *take_string(struct cursor *cursor) {
    const char *string = bytes_string(cursor->rest, 0);
    take(cursor, string ? strlen(string) + 1 : UINT64_MAX);
    return string ? string : "";
}

struct line_row {
    uint64_t offset, bytes, line;
    row_id function, caller;
    string_id file, inlined;
};

struct decoder {
    const struct cubin *cubin;
    const row_id *function_rows;
    struct profile *profile;
    struct bytes table, names, relocations;
    size_t relocation_bytes;
    struct map relocation_at; // by offset in the table
    VEC(struct line_row) rows;
    bool is_cut;
    // Of the current unit.
    uint64_t step, line_range, first_special, names_start;
    int64_t line_base;
    struct bytes operand_counts;
    VEC(string_id) files;
    // Of the current sequence.
    struct line_row now;
    uint64_t file;
    size_t first_row;
};

static void decoder_free(struct decoder *decoder) {
    map_free(&decoder->relocation_at);
    vec_free(&decoder->rows);
    vec_free(&decoder->files);
}

static void index_relocations(struct decoder *decoder) {
    const struct cubin_section *plain = cubin_section(decoder->cubin, ".rel.debug_line");
    const struct cubin_section *section =
        plain ?: cubin_section(decoder->cubin, ".rela.debug_line");
    decoder->relocation_bytes = plain ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
    decoder->relocations = section ? section->bytes : (struct bytes){"", 0};
    for (uint32_t i = 0; i < decoder->relocations.length / decoder->relocation_bytes; i++)
        *map_at(&decoder->relocation_at,
                bytes_number(decoder->relocations, i * decoder->relocation_bytes, 8)) = i;
}

// The relocation says whose code follows. In a cubin that the driver loaded, it is applied already.
static void set_address(struct decoder *decoder, struct cursor operand) {
    const struct cubin *cubin = decoder->cubin;
    uint32_t index =
        map_get(&decoder->relocation_at, (uint64_t)(operand.rest.start - decoder->table.start));
    Elf64_Rela relocation = {0};
    if (index != MAP_ABSENT)
        memcpy(&relocation, decoder->relocations.start + index * decoder->relocation_bytes,
               decoder->relocation_bytes);
    Elf64_Sym symbol = cubin_symbol(cubin, ELF64_R_SYM(relocation.r_info));
    uint32_t function = map_get(&cubin->function_of_symbol, ELF64_R_SYM(relocation.r_info));
    if (function == MAP_ABSENT)
        function = map_get(&cubin->function_of_section, symbol.st_shndx);
    uint64_t address = take_number(&operand, 8) ?: (uint64_t)relocation.r_addend;
    decoder->now.function = function == MAP_ABSENT ? NO_ROW : decoder->function_rows[function];
    if (function != MAP_ABSENT)
        decoder->now.offset = address + (address < symbol.st_value ? symbol.st_value : 0) -
                              cubin->functions.items[function].address;
}

static void start_sequence(struct decoder *decoder) {
    decoder->now = (struct line_row){.line = 1, NO_ROW, NO_ROW};
    decoder->file = 1;
    decoder->first_row = decoder->rows.count;
}

// A row holds until the next one's address.
static void close_row(struct decoder *decoder) {
    struct line_row *last =
        decoder->rows.count > decoder->first_row ? &vec_last(&decoder->rows) : NULL;
    if (last && last->function == decoder->now.function && last->offset < decoder->now.offset)
        last->bytes = decoder->now.offset - last->offset;
}

static void emit_row(struct decoder *decoder) {
    if (decoder->now.function == NO_ROW)
        return;
    close_row(decoder);
    decoder->now.file = decoder->file - 1 < decoder->files.count
                            ? decoder->files.items[decoder->file - 1]
                            : NO_STRING;
    vec_push(&decoder->rows, decoder->now);
}

// NVIDIA's extension: the caller's row in this sequence, from 1, and the inlined function's name.
static void set_caller(struct decoder *decoder, struct cursor operands) {
    uint64_t caller = take_leb128(&operands, false), name = take_leb128(&operands, false);
    bool is_inlined = caller - 1 < decoder->rows.count - decoder->first_row;
    decoder->now.caller = is_inlined ? (row_id)(decoder->first_row + caller - 1) : NO_ROW;
    decoder->now.inlined =
        is_inlined ? profile_string(decoder->profile,
                                    bytes_string(decoder->names, decoder->names_start + name))
                   : NO_STRING;
}

static void run_extended(struct decoder *decoder, struct cursor operands) {
    uint64_t opcode = take_number(&operands, 1);
    if (opcode == OP_SET_ADDRESS) {
        set_address(decoder, operands);
    } else if (opcode == OP_INLINED_CALL) {
        set_caller(decoder, operands);
    } else if (opcode == OP_END_SEQUENCE) {
        close_row(decoder);
        start_sequence(decoder);
    }
}

static void run_opcode(struct decoder *decoder, struct cursor *program) {
    struct line_row *now = &decoder->now;
    uint64_t opcode = take_number(program, 1), special = opcode - decoder->first_special;
    if (opcode >= decoder->first_special) {
        now->offset += special / decoder->line_range * decoder->step;
        now->line += special % decoder->line_range + (uint64_t)decoder->line_base;
        emit_row(decoder);
    } else if (opcode == OP_EXTENDED) {
        run_extended(decoder, take(program, take_leb128(program, false)));
    } else if (opcode == OP_COPY) {
        emit_row(decoder);
    } else if (opcode == OP_ADVANCE_PC) {
        now->offset += take_leb128(program, false) * decoder->step;
    } else if (opcode == OP_ADVANCE_LINE) {
        now->line += take_leb128(program, true);
    } else if (opcode == OP_SET_FILE) {
        decoder->file = take_leb128(program, false);
    } else if (opcode == OP_CONST_ADD_PC) {
        now->offset += (UINT8_MAX - decoder->first_special) / decoder->line_range * decoder->step;
    } else if (opcode == OP_FIXED_ADVANCE_PC) {
        now->offset += take_number(program, 2);
    } else {
        for (uint64_t left = bytes_number(decoder->operand_counts, opcode - 1, 1); left > 0; left--)
            take_leb128(program, false);
    }
}

static void read_files(struct decoder *decoder, struct cursor *header) {
    word_list folders = {0};
    for (const char *folder; *(folder = take_string(header));)
        vec_push(&folders, folder);
    decoder->files.count = 0;
    for (const char *name; *(name = take_string(header));) {
        uint64_t index = take_leb128(header, false) - 1;
        const char *folder = index < folders.count && *name != '/' ? folders.items[index] : "";
        OWNED char *path =
            format_string("%s%s%s", folder, *folder && !ends_with(folder, "/") ? "/" : "", name);
        vec_push(&decoder->files, profile_string(decoder->profile, path));
        take_leb128(header, false); // its time
        take_leb128(header, false); // and its size
    }
    vec_free(&folders);
}

static bool read_unit(struct decoder *decoder, struct cursor unit, struct error *error) {
    uint64_t version = take_number(&unit, 2);
    if (!decoder->is_cut && (version < 2 || version > 4))
        return error_set(error, "its line table has DWARF version %u, and only 2 to 4 are known",
                         (unsigned)version);
    struct cursor header = take(&unit, take_number(&unit, 4));
    decoder->step = take_number(&header, 1);
    take(&header, version < 4 ? 1 : 2);
    uint64_t base = take_number(&header, 1);
    decoder->line_base = (int64_t)base - (base > INT8_MAX ? UINT8_MAX + 1 : 0);
    decoder->line_range = take_number(&header, 1);
    decoder->first_special = take_number(&header, 1);
    decoder->operand_counts = take(&header, decoder->first_special - 1).rest;
    read_files(decoder, &header);
    decoder->names_start = header.rest.length >= 4 ? take_number(&header, 4) : 0;
    decoder->is_cut |= decoder->line_range == 0;
    for (start_sequence(decoder); !decoder->is_cut && unit.rest.length > 0;)
        run_opcode(decoder, &unit);
    return !decoder->is_cut ||
           error_set(error, "its line table is cut off or damaged: a length in it is wrong");
}

static void keep_rows(const struct decoder *decoder) {
    struct profile *profile = decoder->profile;
    struct code_lines *lines = &profile->code_lines;
    size_t count = decoder->rows.count;
    OWNED row_id *functions = allocate(count, sizeof *functions), *kept_as = NEW(row_id, count);
    for (size_t i = 0; i < count; i++)
        functions[i] = decoder->rows.items[i].function;
    OWNED row_id *order = order_by_group(count, functions, profile->functions.count, NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        const struct line_row *from = &decoder->rows.items[order[i]];
        row_id row = kept_as[order[i]] = add_row(profile, code_lines);
        lines->function[row] = from->function;
        lines->offset[row] = from->offset <= UINT32_MAX ? (int64_t)from->offset : UNKNOWN;
        lines->bytes[row] = from->bytes <= UINT32_MAX ? (int64_t)from->bytes : UNKNOWN;
        lines->file[row] = from->file;
        lines->line[row] = from->line - 1 < UINT32_MAX ? (int64_t)from->line : UNKNOWN;
        lines->inlined[row] = from->inlined;
        if (from->caller != NO_ROW && functions[from->caller] == from->function)
            lines->caller[row] = kept_as[from->caller];
    }
}

bool read_line_table(const struct cubin *cubin, const row_id *rows, struct profile *profile,
                     struct error *error) {
    const struct cubin_section *table = cubin_section(cubin, ".debug_line"),
                               *names = cubin_section(cubin, ".debug_str");
    if (!table)
        return true;
    SCOPED(decoder_free)
    struct decoder decoder = {cubin, rows, profile, table->bytes,
                              names ? names->bytes : (struct bytes){"", 0}};
    index_relocations(&decoder);
    for (struct cursor units = {table->bytes, &decoder.is_cut}; units.rest.length > 0;)
        if (!read_unit(&decoder, take(&units, take_number(&units, 4)), error))
            return false;
    keep_rows(&decoder);
    return true;
}

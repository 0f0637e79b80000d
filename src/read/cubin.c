// A cubin's functions, and what each takes of the GPU. NVIDIA does not document the attributes;
// the tests compare them with what ptxas prints.
#include "read/cubin.h"

#include <gelf.h>
#include <stdio.h>

enum { KERNEL_SYMBOL = 0x10 };
enum {
    ATTRIBUTE_ONE_CHIP = 0x09, // in .nv.compat: the "a" of sm_90a
    ATTRIBUTE_FRAME = 0x11,
    ATTRIBUTE_STACK = 0x12,
    ATTRIBUTE_REGISTERS = 0x2f,
    ATTRIBUTE_MARKS = 0x55,
};

bool is_cubin(struct bytes file) {
    return bytes_start_with(file, ELFMAG) &&
           bytes_number(file, offsetof(Elf64_Ehdr, e_machine), 2) == EM_CUDA;
}

static bool damaged(struct error *error, const char *what) {
    return error_set(error, "the cubin is cut off or damaged: %s", what);
}

static bool list_sections(struct cubin *cubin, struct bytes file, struct error *error) {
    SCOPED(close_elf) Elf *elf = open_elf(file);
    size_t count = 0, names;
    if (!elf || gelf_getclass(elf) != ELFCLASS64 || elf_getshdrnum(elf, &count) != 0 ||
        elf_getshdrstrndx(elf, &names) != 0 || names >= count)
        return damaged(error, "it has no table of 64-bit sections");
    for (size_t i = 0; i < count; i++) {
        struct cubin_section section = {.bytes = {"", 0}};
        if (!gelf_getshdr(elf_getscn(elf, i), &section.header))
            return damaged(error, "its table of sections is incomplete");
        // NVIDIA's own types include some that take no room, as SHT_NOBITS does.
        if (!bytes_slice(file, section.header.sh_offset, section.header.sh_size, &section.bytes) &&
            section.header.sh_type != SHT_NOBITS && section.header.sh_type != SHT_NULL &&
            section.header.sh_type <= SHT_LOPROC)
            return damaged(error, "a section reaches past its end");
        vec_push(&cubin->sections, section);
    }
    VEC_EACH(section, &cubin->sections)
        if (!(section->name =
                  bytes_string(cubin->sections.items[names].bytes, section->header.sh_name)))
            return damaged(error, "a section's name lies outside the table of names");
    return true;
}

const struct cubin_section *cubin_section(const struct cubin *cubin, const char *name) {
    VEC_EACH(section, &cubin->sections)
        if (equals(section->name, name))
            return section;
    return NULL;
}

struct cubin_function *cubin_function(const struct cubin *cubin, const char *name) {
    string_id id = pool_find(&cubin->names, name, strlen(name));
    return id ? &cubin->functions.items[id - 1] : NULL;
}

Elf64_Sym cubin_symbol(const struct cubin *cubin, uint64_t index) {
    Elf64_Sym symbol = {0};
    if (index < cubin->symbols.length / sizeof symbol)
        memcpy(&symbol, cubin->symbols.start + index * sizeof symbol, sizeof symbol);
    return symbol;
}

// What follows the prefix in the section's name, or "".
static const char *name_after(const struct cubin_section *section, const char *prefix) {
    return starts_with(section->name, prefix) ? section->name + strlen(prefix) : "";
}

static void list_functions(struct cubin *cubin) {
    VEC_EACH(section, &cubin->sections) {
        const char *name = name_after(section, ".text.");
        if (!*name || pool_intern(&cubin->names, name, strlen(name)) <= cubin->functions.count)
            continue;
        *map_at(&cubin->function_of_section, (uint64_t)(section - cubin->sections.items)) =
            (uint32_t)cubin->functions.count;
        vec_push(&cubin->functions, (struct cubin_function){name, .code = section->bytes, UNKNOWN,
                                                            0, UNKNOWN, UNKNOWN});
    }
}

static bool read_symbols(struct cubin *cubin, struct error *error) {
    const struct cubin_section *table = cubin_section(cubin, ".symtab");
    if (!table || table->header.sh_link >= cubin->sections.count)
        return damaged(error, "it has no table of symbols");
    cubin->symbols = table->bytes;
    for (size_t i = 0; i < table->bytes.length / sizeof(Elf64_Sym); i++) {
        Elf64_Sym symbol = cubin_symbol(cubin, i);
        const char *name =
            bytes_string(cubin->sections.items[table->header.sh_link].bytes, symbol.st_name);
        if (!name)
            return damaged(error, "a symbol's name lies outside the table of names");
        struct cubin_function *function =
            ELF64_ST_TYPE(symbol.st_info) == STT_FUNC ? cubin_function(cubin, name) : NULL;
        if (!function)
            continue;
        function->is_kernel = symbol.st_other & KERNEL_SYMBOL;
        function->address = symbol.st_value;
        *map_at(&cubin->function_of_symbol, i) = (uint32_t)(function - cubin->functions.items);
    }
    return true;
}

// Pairs of a kind and an offset. Kind 1 is a spill or a refill; older compilers mark none.
static int64_t count_spills(struct bytes marks) {
    int64_t count = 0;
    while (bytes_number(marks, (uint64_t)count * 8, 4) == 1)
        count++;
    return count ? count : UNKNOWN;
}

// Until a cubin is linked it states no stack, only each function's own frame.
static void take_pair(struct cubin *cubin, uint64_t attribute, struct bytes pair, bool is_linked) {
    uint32_t index = map_get(&cubin->function_of_symbol, bytes_number(pair, 0, 4));
    uint64_t value = bytes_number(pair, 4, 4);
    if (index == MAP_ABSENT || !cubin->functions.items || value >= UINT32_MAX)
        return;
    if (attribute == ATTRIBUTE_REGISTERS)
        cubin->functions.items[index].registers = (int64_t)value;
    else if (attribute == (is_linked ? ATTRIBUTE_STACK : ATTRIBUTE_FRAME))
        cubin->functions.items[index].stack_bytes = (int64_t)value;
}

// Each has a format, an attribute and 16 bits, which in one format are the length of a payload.
static bool read_attributes(struct cubin *cubin, const struct cubin_section *section,
                            bool is_linked, bool *is_for_one_chip) {
    enum { HEADER_BYTES = 4, HAS_PAYLOAD = 4 };
    struct cubin_function *owner = cubin_function(cubin, name_after(section, ".nv.info."));
    struct bytes records = section->bytes, payload;
    for (uint64_t at = 0; at < records.length; at += HEADER_BYTES + payload.length) {
        uint64_t attribute = bytes_number(records, at + 1, 1),
                 value = bytes_number(records, at + 2, 2);
        if (!bytes_slice(records, at + HEADER_BYTES, records.start[at] == HAS_PAYLOAD ? value : 0,
                         &payload))
            return false;
        if (equals(section->name, ".nv.compat"))
            *is_for_one_chip |= attribute == ATTRIBUTE_ONE_CHIP && value == 1;
        else if (owner && attribute == ATTRIBUTE_MARKS)
            owner->spill_instructions = count_spills(payload);
        else
            take_pair(cubin, attribute, payload, is_linked);
    }
    return true;
}

static bool read_resources(struct cubin *cubin, struct bytes file, struct error *error) {
    enum { FIRST_NEW_ABI = 8, OLD_ONE_CHIP = 0x800, NEW_ONE_CHIP = 0x8, RESERVED_BYTES = 1024 };
    uint64_t flags = bytes_number(file, offsetof(Elf64_Ehdr, e_flags), 4);
    bool is_new = bytes_number(file, EI_ABIVERSION, 1) >= FIRST_NEW_ABI;
    bool is_linked = bytes_number(file, offsetof(Elf64_Ehdr, e_type), 2) != ET_REL;
    bool is_for_one_chip = flags & (is_new ? NEW_ONE_CHIP : OLD_ONE_CHIP);
    unsigned capability = (is_new ? flags >> 8 : flags) & 0xFF;
    // From sm_90 on, linking adds the shared memory that the driver keeps for itself.
    uint64_t reserved = capability >= 90 && is_linked ? RESERVED_BYTES : 0;
    VEC_EACH(section, &cubin->sections) {
        struct cubin_function *owner = cubin_function(cubin, name_after(section, ".nv.shared."));
        uint64_t size = section->header.sh_size;
        if (owner)
            owner->shared_bytes =
                size > UINT32_MAX ? UNKNOWN : (int64_t)(size < reserved ? size : size - reserved);
        if ((starts_with(section->name, ".nv.info") || equals(section->name, ".nv.compat")) &&
            !read_attributes(cubin, section, is_linked, &is_for_one_chip))
            return damaged(error, "an attribute reaches past its section");
    }
    snprintf(cubin->architecture, sizeof cubin->architecture, "sm_%u%s", capability,
             is_for_one_chip ? "a" : "");
    return true;
}

bool cubin_open(struct cubin *cubin, struct bytes file, struct error *error) {
    *cubin = (struct cubin){0};
    if (!is_cubin(file))
        return damaged(error, "it does not start as one");
    if ((uintptr_t)file.start % sizeof(uint64_t))
        file.start = cubin->aligned_copy =
            memcpy(allocate(file.length, 1), file.start, file.length);
    if (!list_sections(cubin, file, error))
        return false;
    list_functions(cubin);
    return read_symbols(cubin, error) && read_resources(cubin, file, error);
}

void cubin_free(struct cubin *cubin) {
    vec_free(&cubin->sections);
    vec_free(&cubin->functions);
    pool_free(&cubin->names);
    map_free(&cubin->function_of_symbol);
    map_free(&cubin->function_of_section);
    free(cubin->aligned_copy);
}

bool read_cubin(struct profile *profile, struct bytes file, struct error *error) {
    struct resources *resources = &profile->resources;
    SCOPED(cubin_free) struct cubin cubin;
    if (!cubin_open(&cubin, file, error))
        return false;
    VEC_EACH(function, &cubin.functions) {
        if (!function->is_kernel)
            continue;
        row_id row = add_row(profile, resources);
        resources->source[row] = 0;
        resources->name[row] = profile_string(profile, function->name);
        resources->architecture[row] = profile_string(profile, cubin.architecture);
        resources->registers[row] = function->registers;
        resources->shared_bytes[row] = function->shared_bytes;
        resources->local_bytes[row] = function->stack_bytes;
        resources->spill_instructions[row] = function->stack_bytes == 0
                                                 ? max_i64(function->spill_instructions, 0)
                                                 : function->spill_instructions;
    }
    return true;
}

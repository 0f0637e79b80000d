// The code in a report: each module's cubin, and its source files if they were imported.
#include "base/hash.h"
#include "base/number.h"
#include "read/cubin.h"
#include "read/ncu/report.h"

#include <errno.h>

enum { SOURCE_REFERENCE = 1, SOURCE_CUBIN = 4, SOURCE_FILES = 8, SOURCE_ADDRESSES = 9 };
enum { FILE_PATH = 1, FILE_TEXT, ADDRESSES_OF_FUNCTIONS = 1, SYMBOL_NAME = 1, SYMBOL_ADDRESS };

// Each process counts its own references.
static uint32_t *module_place(struct report *report, struct wire source) {
    return map_at(&report->module_of_reference,
                  hash_mix(wire_find(source, SOURCE_REFERENCE).integer, (uint64_t)report->pid));
}

static void read_files(struct report *report, struct wire files) {
    struct profile *profile = report->launches.profile;
    struct wire_field field;
    while (wire_next(&files, &field)) {
        string_id path = wire_string(profile, wire_find(wire_inner(&files, &field), FILE_PATH));
        struct wire_field text = wire_find(wire_inner(&files, &field), FILE_TEXT);
        row_id *row = map_at(&report->known_files, path);
        if (path == NO_STRING || text.length == 0 || *row != NO_ROW)
            continue;
        *row = add_row(profile, source_files);
        profile->source_files.source[*row] = 0;
        profile->source_files.path[*row] = path;
        profile->source_files.text[*row] = wire_string(profile, text);
    }
}

static void read_addresses(struct module *module, struct wire symbols) {
    struct wire_field field;
    while (wire_next(&symbols, &field)) {
        struct wire_field name = wire_find(wire_inner(&symbols, &field), SYMBOL_NAME);
        uint64_t address = wire_find(wire_inner(&symbols, &field), SYMBOL_ADDRESS).integer;
        if (field.number == ADDRESSES_OF_FUNCTIONS && name.length > 0 && address <= INT64_MAX &&
            pool_intern(&module->placed, name.bytes, name.length) > module->addresses.count)
            vec_push(&module->addresses, (int64_t)address);
    }
}

void read_module(struct report *report, struct wire source) {
    struct wire_field cubin = wire_find(source, SOURCE_CUBIN);
    uint32_t *index = module_place(report, source);
    if (cubin.length > 0) {
        *index = (uint32_t)report->modules.count;
        vec_push(&report->modules, (struct module){0});
        text_append(&vec_last(&report->modules).cubin, cubin.bytes, cubin.length);
    }
    if (*index != MAP_ABSENT)
        read_addresses(&report->modules.items[*index], wire_find_inner(source, SOURCE_ADDRESSES));
    read_files(report, wire_find_inner(source, SOURCE_FILES));
}

void note_module(struct report *report, row_id launch, struct wire source) {
    read_module(report, source);
    uint32_t index = *module_place(report, source);
    if (index != MAP_ABSENT)
        vec_push(&report->modules.items[index].launches, launch);
}

static string_id hexadecimal(struct profile *profile, struct bytes code) {
    OWNED char *digits = allocate(code.length, 2);
    for (size_t i = 0; i < 2 * code.length; i++)
        digits[i] = "0123456789abcdef"[(uint8_t)code.start[i / 2] >> (i % 2 ? 0 : 4) & 0xF];
    return profile_bytes(profile, digits, 2 * code.length);
}

static int64_t address_of(const struct module *module, const struct cubin_function *function) {
    string_id id = pool_find(&module->placed, function->name, strlen(function->name));
    return id                                  ? module->addresses.items[id - 1]
           : function->address - 1 < INT64_MAX ? (int64_t)function->address
                                               : UNKNOWN;
}

static row_id add_function(struct report *report, const struct module *module,
                           const struct cubin *cubin, const struct cubin_function *function) {
    struct profile *profile = report->launches.profile;
    struct functions *functions = &profile->functions;
    row_id row = add_row(profile, functions);
    functions->source[row] = 0;
    functions->module[row] = module - report->modules.items;
    functions->symbol[row] = profile_string(profile, function->name);
    functions->architecture[row] = profile_string(profile, cubin->architecture);
    functions->address[row] = address_of(module, function);
    functions->spill_instructions[row] = function->spill_instructions;
    functions->code[row] = hexadecimal(profile, function->code);
    return row;
}

static bool finish_module(struct report *report, const struct module *module, struct error *error) {
    struct profile *profile = report->launches.profile;
    SCOPED(cubin_free) struct cubin cubin;
    errno = 0;
    if (!unless_starved(
            cubin_open(&cubin, (struct bytes){module->cubin.bytes, module->cubin.length}, error)))
        return false;
    OWNED row_id *rows = allocate(cubin.functions.count, sizeof *rows);
    for (size_t i = 0; i < cubin.functions.count; i++) {
        const struct cubin_function *function = &cubin.functions.items[i];
        bool may_be_called = !function->is_kernel && address_of(module, function) != UNKNOWN;
        rows[i] = may_be_called ? add_function(report, module, &cubin, function) : NO_ROW;
    }
    VEC_EACH(launch, &module->launches) {
        const struct cubin_function *kernel =
            cubin_function(&cubin, text_of(profile, profile->measured.symbol[*launch]) ?: "");
        row_id *row = kernel ? &rows[kernel - cubin.functions.items] : NULL;
        if (row && *row == NO_ROW)
            *row = add_function(report, module, &cubin, kernel);
        profile->measured.function[*launch] = row ? *row : NO_ROW;
    }
    return read_line_table(&cubin, rows, profile, error);
}

// The counters are of use without their code, so damage here fails nothing.
void finish_modules(struct report *report) {
    struct error error = {0};
    int64_t damaged = 0;
    VEC_EACH(module, &report->modules)
        damaged += module->launches.count > 0 && !finish_module(report, module, &error);
    profile_loss(report->launches.profile, LOSS_DAMAGE, PART_INSTANCES, "repaired", damaged,
                 "the source lines of %s %s left out: %s", show_count(damaged).text,
                 plural(damaged, "module are", "modules are"), error.message);
}

void modules_free(struct report *report) {
    VEC_EACH(module, &report->modules) {
        text_free(&module->cubin);
        vec_free(&module->launches);
        pool_free(&module->placed);
        vec_free(&module->addresses);
    }
    vec_free(&report->modules);
    map_free(&report->module_of_reference);
    map_free(&report->known_files);
}

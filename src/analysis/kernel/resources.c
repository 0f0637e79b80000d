#include "analysis/kernel/resources.h"

#include "analysis/aggregate/cells.h"
#include "analysis/kernel/kernel.h"
#include "analysis/kernel/wave_limits.h"
#include "analysis/stages/stages.h"
#include "base/number.h"
#include "base/pattern.h"
#include "base/sort.h"
#include "link/kernel_name.h"
#include "link/resources.h"

void table_compiled(struct table *table, const struct profile *profile, row_id row) {
    const struct resources *resources = &profile->resources;
    table_text(table, text_of(profile, resources->architecture[row]));
    table_int(table, resources->wavefront_size[row]);
    table_int(table, resources->vgpr_count[row]);
    table_int(table, resources->agpr_count[row]);
    table_int(table, resources->sgpr_count[row]);
    table_int(table, resources->vgpr_spill_count[row]);
    table_int(table, resources->sgpr_spill_count[row]);
    table_int(table, resources->group_segment_fixed_size[row]);
    table_int(table, resources->private_segment_fixed_size[row]);
    table_int(table, resources->max_flat_workgroup_size[row]);
    if (resources->vgpr_spill_count[row] == UNKNOWN &&
        resources->sgpr_spill_count[row] == UNKNOWN &&
        resources->spill_instructions[row] == UNKNOWN)
        table_null(table);
    else
        table_bool(table, resource_spills(profile, row));
    struct footprint footprint = resource_footprint(profile, row);
    table_int(table, footprint.registers);
    table_int(table, footprint.shared_bytes);
    table_int(table, footprint.local_bytes);
    table_int(table, resources->registers[row]); // text has AMD's under their own names
    table_int(table, resources->shared_bytes[row]);
    table_int(table, resources->local_bytes[row]);
}

void note_spills(struct result *result, const struct profile *profile, row_id row,
                 const char *kernel) {
    const struct resources *resources = &profile->resources;
    const char *architecture = text_of(profile, resources->architecture[row]);
    int64_t instructions = resources->spill_instructions[row],
            vectors = resources->vgpr_spill_count[row];
    bool are_scalars = instructions <= 0 && vectors <= 0;
    int64_t count = are_scalars ? resources->sgpr_spill_count[row] : max_i64(instructions, vectors);
    result_note(
        result, "%s spills %s%s %s%s%s%s: %s.", kernel, instructions > 0 ? "with " : "",
        show_count(count).text,
        instructions > 0 ? "instruction"
        : are_scalars    ? "SGPR"
                         : "VGPR",
        plural(count, "", "s"), architecture ? " on " : "", architecture ? architecture : "",
        are_scalars
            ? "these go to vector registers, which costs little unless those are short"
            : "keep fewer values live, or allow it more registers with smaller launch bounds");
}

// The distinct kernels of the resources, which beside a capture need not have run.
struct compiled_names {
    struct string_pool whole;
    string_id *of_row;
    struct candidate *candidates; // by id - 1: the whole name and the short one
    struct text *labels;
};

static void name_resources(const struct profile *profile, struct compiled_names *names) {
    const struct resources *resources = &profile->resources;
    SCOPED(text_free) struct text whole = {0};
    names->of_row = NEW(string_id, resources->count);
    for (row_id row = 0; row < resources->count; row++) {
        text_truncate(&whole, 0);
        kernel_whole_name(&whole, text_of(profile, resources->name[row]));
        names->of_row[row] = pool_intern(&names->whole, text_string(&whole), whole.length);
    }
    size_t count = names->whole.entries.count;
    OWNED const char **wholes = NEW(const char *, count);
    names->labels = NEW(struct text, count);
    names->candidates = NEW(struct candidate, count);
    for (size_t i = 0; i < count; i++)
        kernel_label(&names->labels[i], wholes[i] = names->whole.entries.items[i].bytes);
    make_short_names(wholes, names->labels, count);
    for (size_t i = 0; i < count; i++)
        names->candidates[i] = (struct candidate){wholes[i], text_string(&names->labels[i])};
}

static void compiled_names_free(struct compiled_names *names) {
    for (size_t i = 0; i < names->whole.entries.count; i++)
        text_free(&names->labels[i]);
    pool_free(&names->whole);
    free(names->of_row);
    free(names->candidates);
    free(names->labels);
}

static bool match_any(const struct compiled_names *names, const word_list *patterns, bool *matched,
                      struct error *error) {
    VEC_EACH(pattern, patterns)
        if (!pattern_match(*pattern, names->candidates, names->whole.entries.count, matched, error))
            return false;
    return true;
}

// The worst spills first, then the largest stacks, then the most registers.
static row_id *rank_resources(const struct resources *resources) {
    enum { FIELD_BITS = 20, FIELD_LIMIT = (1 << FIELD_BITS) - 1 };
    OWNED int64_t *weight = NEW(int64_t, resources->count);
    for (row_id row = 0; row < resources->count; row++) {
        const int64_t fields[] = {
            max_i64(resources->vgpr_spill_count[row], resources->spill_instructions[row]),
            max_i64(resources->sgpr_spill_count[row], resources->local_bytes[row]),
            max_i64(resources->vgpr_count[row], resources->registers[row])};
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            weight[row] = weight[row] << FIELD_BITS | min_i64(max_i64(fields[i], 0), FIELD_LIMIT);
    }
    return order_descending(resources->count, weight);
}

static void add_kernel_row(struct table *table, const struct profile *profile, row_id row,
                           const struct candidate *name) {
    struct wave_demand demand = wave_demand_of(profile, row, NO_ROW, NO_ROW);
    struct waves waves;
    table_text(table, name->name);
    table_text(table, name->alias);
    table_text(table, text_of(profile, profile->resources.name[row]));
    table_compiled(table, profile, row);
    table_int(table, predict_waves(&demand, &waves) ? waves.per_simd : UNKNOWN);
    table_text(table, resource_spills(profile, row) ? "*" : NULL);
}

bool analyze_resources(const struct selection *selection, struct result *result,
                       struct error *error) {
    enum { SPILLS_WITH_NOTES = 3 };
    static const struct column columns[] = {
        KERNEL_NAME_COLUMNS,
        {"symbol", COLUMN_TEXT, DATA_ONLY},
        COMPILED_COLUMNS,
        {"waves_per_simd", COLUMN_COUNT, SPARSE, "waves"},
        {"mark", COLUMN_TEXT, TEXT_ONLY | SPARSE, ""},
    };
    const struct profile *profile = selection->profile;
    SCOPED(compiled_names_free) struct compiled_names names = {0};
    name_resources(profile, &names);
    OWNED bool *wanted = NEW(bool, names.whole.entries.count);
    OWNED bool *ignored = NEW(bool, names.whole.entries.count);
    if (!match_any(&names, &selection->filter->kernels, wanted, error) ||
        !match_any(&names, &selection->filter->ignored, ignored, error))
        return false;
    OWNED bool *repeated = find_repeated_resources(profile);
    OWNED row_id *order = rank_resources(&profile->resources);
    struct table *table = result_table(result, "kernels", NULL, columns);
    int64_t spilling = 0;
    bool has_waves = false, has_stack = false;
    for (row_id i = 0; i < profile->resources.count; i++) {
        row_id row = order[i], name = names.of_row[row] - 1;
        if (repeated[row] || ignored[name] || (selection->filter->kernels.count && !wanted[name]))
            continue;
        add_kernel_row(table, profile, row, &names.candidates[name]);
        has_waves |= resource_has_waves(profile, row);
        has_stack |= profile->resources.local_bytes[row] > 0;
        if (resource_spills(profile, row) && spilling++ < SPILLS_WITH_NOTES)
            note_spills(result, profile, row, names.candidates[name].alias);
    }
    if (spilling > 0)
        result_note(result, "* marks kernels that spill registers: %s of %s.",
                    show_count(spilling).text, show_count((int64_t)table_rows(table)).text);
    if (has_stack)
        result_note(result,
                    "Local memory is a thread's stack. It holds arrays and calls too, and only "
                    "recent compilers mark the spills in it; `nvcc -Xptxas -v` counts them.");
    if (has_waves)
        result_note(result, "Waves per SIMD are predicted, for each kernel's largest workgroup and "
                            "without dynamic LDS.");
    if (profile->resources.count == 0)
        result_note(
            result,
            "There are no compiled kernels here. Name a CUDA or HIP program or library, a cubin, a "
            "fatbin, an AMD code object, an offload bundle, or `llvm-readobj --notes` text.");
    else if (table_rows(table) == 0)
        result_note(result, "No kernel passes the filters.");
    return true;
}

void inspect_resources(const struct selection *selection, row_id kernel, struct result *result) {
    static const struct column columns[] = {COMPILED_COLUMNS};
    const struct profile *profile = selection->profile;
    struct table *table = NULL;
    inspect_logged_launches(selection, kernel, result);
    for (row_id row = 0; row < profile->resources.count; row++) {
        if (profile->resources.kernel[row] != kernel)
            continue;
        if (!table)
            table = result_table(result, "resources", "As compiled", columns);
        table_compiled(table, profile, row);
        if (resource_spills(profile, row))
            note_spills(result, profile, row,
                        text_of(profile, profile->kernels.short_name[kernel]));
    }
    if (!table && profile->resources.count > 0)
        result_note(result, "The code objects hold no build of this kernel for this GPU.");
    list_waves(selection, kernel, result);
}

#include "analysis/source/source.h"

#include "analysis/source/sass.h"
#include "analysis/source/source_text.h"
#include "base/number.h"
#include "base/sort.h"
#include "link/kernel_name.h"

struct lister {
    struct launch_code code;
    struct source_texts texts;
    struct result *result;
};

static void lister_free(struct lister *lister) {
    launch_code_free(&lister->code);
    source_texts_free(&lister->texts);
}

// Text leaves out the kinds of waste that a row does not have.
#define SHOWN (TEXT_ONLY | PLAIN | SPARSE)
// clang-format off
#define COST_COLUMNS                                                                               \
    {"samples", COLUMN_COUNT, DATA_ONLY}, {"share_pct", COLUMN_PERCENT},                           \
    {"stall", COLUMN_TEXT, DATA_ONLY}, {"stall_pct", COLUMN_PERCENT, DATA_ONLY},                   \
    {"second_stall", COLUMN_TEXT, DATA_ONLY}, {"second_stall_pct", COLUMN_PERCENT, DATA_ONLY},     \
    {"shown_stall", COLUMN_TEXT, SHOWN | NEVER_CUT, "main stall"},                                 \
    {"executed", COLUMN_COUNT, OPTIONAL | SPARSE}, {"active_threads", COLUMN_REAL, DATA_ONLY},     \
    {"sectors", COLUMN_COUNT, DATA_ONLY}, {"wasted_sectors", COLUMN_COUNT, DATA_ONLY},             \
    {"bank_conflicts", COLUMN_COUNT, DATA_ONLY}, {"local_sectors", COLUMN_COUNT, DATA_ONLY},       \
    {"waste", COLUMN_TEXT, SHOWN | NEVER_CUT}
// clang-format on

static int64_t recorded(const struct launch_code *code, const struct costs *costs,
                        enum cost_kind cost) {
    return code->recorded & COST_BIT(cost) ? costs->of[cost] : UNKNOWN;
}

static void table_stalls(struct table *table, const int64_t *of) {
    enum { LISTED = 2 };
    size_t found;
    OWNED uint32_t *top = largest_values(of, STALL_SELECTED, LISTED, &found);
    for (size_t i = 0; i < LISTED; i++) {
        bool has_any = i < found && of[top[i]] > 0;
        table_borrowed_text(table, has_any ? stall_reason_name(top[i]) : NULL);
        table_real(table, has_any ? percent_of(of[top[i]], of[COST_SAMPLES]) : NAN);
    }
    if (found > 0 && of[top[0]] > 0)
        table_format(table, "%3.0f%% %s", percent_of(of[top[0]], of[COST_SAMPLES]),
                     stall_reason_name(top[0]));
    else
        table_null(table);
}

// The worst kind, where it is a notable part of the whole kernel's.
static void table_waste(struct table *table, const int64_t *of, const int64_t *total) {
    enum { NOTABLE_PERCENT = 2 };
    const struct {
        const char *words;
        int64_t amount, ideal, of_kernel;
    } kinds[] = {
        {"sectors", of[COST_WASTED_SECTORS], of[COST_IDEAL_SECTORS], total[COST_SECTORS]},
        {"bank conflicts", of[COST_BANK_CONFLICTS], of[COST_IDEAL_PASSES], total[COST_PASSES]},
        {"local memory", of[COST_LOCAL_SECTORS], 0,
         add_capped(total[COST_LOCAL_SECTORS], total[COST_SECTORS])}};
    size_t worst = COUNT_OF(kinds);
    double most = NOTABLE_PERCENT;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (percent_of(kinds[i].amount, kinds[i].of_kernel) >= most)
            most = percent_of(kinds[i].amount, kinds[i].of_kernel), worst = i;
    if (worst == COUNT_OF(kinds))
        table_null(table);
    else if (kinds[worst].ideal > 0)
        table_format(table, "%.3g× %s",
                     1 + (double)kinds[worst].amount / (double)kinds[worst].ideal,
                     kinds[worst].words);
    else
        table_borrowed_text(table, kinds[worst].words);
}

static void table_costs(struct table *table, const struct launch_code *code,
                        const struct costs *costs, bool is_counted) {
    int64_t executed = is_counted ? recorded(code, costs, COST_EXECUTED) : UNKNOWN;
    table_int(table, recorded(code, costs, COST_SAMPLES));
    table_real(table, percent_of(costs->of[main_cost(code)], code->total.of[main_cost(code)]));
    table_stalls(table, costs->of);
    table_int(table, executed);
    table_real(table, percent_of(recorded(code, costs, COST_THREADS), executed) / 100);
    table_int(table, recorded(code, costs, COST_SECTORS));
    table_int(table, recorded(code, costs, COST_WASTED_SECTORS));
    table_int(table, recorded(code, costs, COST_BANK_CONFLICTS));
    table_int(table, recorded(code, costs, COST_LOCAL_SECTORS));
    table_waste(table, costs->of, code->total.of);
}

// clang-format off
#define PLACE_COLUMNS                                                                              \
    {"place", COLUMN_TEXT, TEXT_ONLY | PLAIN | KEEPS_END, "line"},                                 \
    {"file", COLUMN_TEXT, DATA_ONLY}, {"line", COLUMN_ID, DATA_ONLY}
// clang-format on

static void table_place(struct table *table, const struct code_place *place) {
    SCOPED(text_free) struct text words = {0};
    add_code_place(&words, place);
    table_text(table, words.bytes);
    table_text(table, place->file);
    table_int(table, place->line);
}

static void table_line(struct table *table, struct lister *lister, const struct code_place *place) {
    const char *text = source_line(&lister->texts, place->file, place->line);
    table_place(table, place);
    table_costs(table, &lister->code, &place->costs, true);
    table_text(table, text ? text + strspn(text, " \t") : NULL);
}

static bool has_run(const struct code_place *place) {
    return place->costs.of[COST_SAMPLES] > 0 || place->costs.of[COST_EXECUTED] > 0;
}

static void list_lines(struct lister *lister, struct table *table) {
    FOR_EACH_GROUP(place, lister->code.places)
        if (!place->caller && has_run(place) && lister->code.has_lines) {
            table_int(table, lister->code.launch);
            table_line(table, lister, place);
        }
}

// An inlined line is listed if it has a notable part both of the kernel and of its caller.
static void list_calls(struct lister *lister, const struct code_place *caller, int depth,
                       struct table *table) {
    enum { DEEPEST = 8, OF_KERNEL_PERCENT = 1, OF_CALLER_PERCENT = 15 };
    enum cost_kind cost = main_cost(&lister->code);
    FOR_EACH_GROUP(place, lister->code.places) {
        if (caller &&
            !(percent_of(place->costs.of[cost], lister->code.total.of[cost]) >= OF_KERNEL_PERCENT &&
              percent_of(place->costs.of[cost], caller->costs.of[cost]) >= OF_CALLER_PERCENT))
            return;
        if (place->caller != caller || !has_run(place))
            continue;
        SCOPED(text_free) struct text function = {0};
        if (place->function)
            kernel_whole_name(&function, place->function);
        table_text(table, function.bytes);
        table_int(table, depth);
        table_line(table, lister, place);
        if (depth < DEEPEST)
            list_calls(lister, place, depth + 1, table);
    }
}

static struct table *add_listing(struct lister *lister) {
    static const struct column columns[] = {{"function", COLUMN_TEXT, DATA_ONLY},
                                            {"depth", COLUMN_COUNT, INDENTS},
                                            PLACE_COLUMNS,
                                            COST_COLUMNS,
                                            {"code", COLUMN_TEXT, SPARSE}};
    struct table *table = result_table(lister->result, "listing", NULL, columns);
    if (lister->code.has_lines)
        list_calls(lister, NULL, 0, table);
    return table;
}

// `sass` may be NULL.
static struct table *add_instructions(struct lister *lister, const char *const *sass) {
    static const struct column columns[] = {{"launch", COLUMN_ID, DATA_ONLY},
                                            {"offset", COLUMN_ID},
                                            {"place", COLUMN_TEXT, SHOWN | KEEPS_END, "line"},
                                            {"file", COLUMN_TEXT, DATA_ONLY},
                                            {"line", COLUMN_ID, DATA_ONLY},
                                            {"inner_file", COLUMN_TEXT, DATA_ONLY},
                                            {"inner_line", COLUMN_ID, DATA_ONLY},
                                            COST_COLUMNS,
                                            {"sass", COLUMN_TEXT, SPARSE, "SASS"}};
    const struct launch_code *code = &lister->code;
    struct table *table = result_table(lister->result, "instructions", NULL, columns);
    OWNED int64_t *weights = NEW(int64_t, code->instructions.count);
    for (size_t i = 0; i < code->instructions.count; i++)
        weights[i] = code->instructions.items[i].costs.of[main_cost(code)];
    size_t count;
    OWNED uint32_t *order =
        largest_values(weights, code->instructions.count, lister->result->row_budget, &count);
    table->omitted_rows = code->instructions.count - count;
    for (size_t i = 0; i < count; i++) {
        const struct instruction *instruction = &code->instructions.items[order[i]];
        table_int(table, code->launch);
        table_int(table, instruction->offset);
        if (code->has_lines)
            table_place(table, outermost(instruction->place));
        for (int cell = 0; !code->has_lines && cell < 3; cell++)
            table_null(table);
        table_text(table, instruction->place->file);
        table_int(table, instruction->place->line);
        table_costs(table, code, &instruction->costs, instruction->is_counted);
        table_borrowed_text(table, sass ? sass[order[i]] : NULL);
    }
    return table;
}

static void introduce(const struct lister *lister) {
    const struct launch_code *code = &lister->code;
    const struct profile *profile = code->profile;
    SCOPED(text_free) struct text words = {0};
    text_format(&words, "%s, launch %u", measured_label(profile, code->launch), code->launch);
    if (profile->measured.duration[code->launch] != UNKNOWN)
        text_format(&words, ", %s as measured",
                    show_duration(profile->measured.duration[code->launch]).text);
    if (main_cost(code) == COST_SAMPLES)
        text_format(&words, ". Shares are of %s %s of its warps.",
                    show_count(code->total.of[COST_SAMPLES]).text,
                    plural(code->total.of[COST_SAMPLES], "sample", "samples"));
    else
        text_add(&words, ". It has no samples, so shares are of the instructions executed.");
    vec_push(&lister->result->introduction, arena_string(&lister->result->arena, words.bytes));
}

static void add_notes(const struct lister *lister) {
    enum { ENOUGH_SAMPLES = 1000 };
    const struct launch_code *code = &lister->code;
    struct readings readings = readings_of(code->profile, code->launch);
    struct result *result = lister->result;
    if (!code->has_lines)
        result_note(
            result,
            code->profile->measured.function[code->launch] == NO_ROW
                ? "The capture does not hold this kernel's code, so its instructions have no lines."
                : "The kernel has no line information. Compile it with `nvcc -lineinfo`, which "
                  "leaves the code as it is, and record it again.");
    if (lister->texts.missing > 0)
        result_note(result,
                    "The code of %zu %s is not here. Name its folder with --source-dir, or record "
                    "with `ncu --import-source yes`.",
                    lister->texts.missing, plural((int64_t)lister->texts.missing, "file", "files"));
    if (lister->texts.from_folders > 0)
        result_note(result,
                    "Code from --source-dir is as it is now, which may not be as it was compiled.");
    if (main_cost(code) == COST_SAMPLES)
        result_note(result, "A sample lands on the instruction that waits: the one that uses a "
                            "load, or follows a barrier. The waste is at the access itself.");
    if (code->total.of[COST_SAMPLES] < ENOUGH_SAMPLES)
        result_note(result, "There are too few samples for exact shares; `ncu --section "
                            "SourceCounters --warp-sampling-interval 0` takes the most.");
    if (is_asynchronous(&readings))
        result_note(result,
                    "This kernel has an asynchronous pipeline. Waits for its matrix products show "
                    "as `barrier`, and waits for its stages as `long_scoreboard`. Some warps wait "
                    "so by design: judge by how busy `inspect` finds the tensor cores.");
}

static void start_lister(struct lister *lister, const struct profile *profile, row_id launch,
                         word_list folders, struct result *result) {
    *lister = (struct lister){
        .texts = {profile, launch == NO_ROW ? NO_ROW : profile->measured.source[launch], folders},
        .result = result};
    measure_code(profile, launch, &lister->code);
    rank_groups(lister->code.places, costs.of[COST_EXECUTED]);
    rank_groups(lister->code.places, costs.of[COST_SAMPLES]);
}

// The typical launch of the kernel and shape that took most time, or NO_ROW.
static row_id choose_launch(const struct profile *profile, const row_list *launches,
                            struct result *result) {
    SCOPED(measured_list_free) struct measured_list counted = {0};
    VEC_EACH(launch, launches)
        if (has_instruction_counts(profile, *launch))
            vec_push(&counted.rows, *launch);
    size_t count;
    OWNED struct measured_group *groups = group_measured(profile, &counted.rows, &count);
    if (counted.rows.count > 1)
        result_note(result,
                    "Of %s launches, this is a typical one of the kernel that takes most time; "
                    "--kernel PATTERN or --launch N picks another.",
                    show_count((int64_t)counted.rows.count).text);
    else if (launches->count == 0 && profile->measured.count > 0)
        result_note(result, "No measured launch passes the filters.");
    else if (count == 0)
        result_note(
            result,
            "Nothing here was counted per instruction. Compile with `nvcc -lineinfo`, record with "
            "`ncu --set full --import-source yes -o NAME COMMAND`, and name the .ncu-rep file.");
    return count ? groups[0].typical : NO_ROW;
}

bool analyze_source(const struct profile *profile, const row_list *launches,
                    const struct source_query *query, struct result *result, struct error *error) {
    static const struct column columns[] = {{"launch", COLUMN_ID, DATA_ONLY},
                                            PLACE_COLUMNS,
                                            COST_COLUMNS,
                                            {"code", COLUMN_TEXT, SPARSE}};
    SCOPED(lister_free) struct lister lister;
    start_lister(&lister, profile, choose_launch(profile, launches, result), query->folders,
                 result);
    bool has_code = lister.code.instructions.count > 0;
    OWNED const char **sass = NEW(const char *, lister.code.instructions.count);
    if (query->wants_sass && has_code && !disassemble(&lister.code, sass, &result->arena, error))
        return false;
    struct table *lines = result_table(result, "lines", NULL, columns);
    list_lines(&lister, lines);
    struct table *listing = add_listing(&lister), *instructions = add_instructions(&lister, sass);
    struct table *shown = !lister.code.has_lines || query->wants_sass ? instructions
                          : query->is_flat                            ? lines
                                                                      : listing;
    VEC_EACH(table, &result->tables)
        (*table)->layout = *table == shown ? LAYOUT_GRID : LAYOUT_HIDDEN;
    result->main_table = shown == instructions ? "instructions" : "lines";
    if (!has_code)
        return true;
    introduce(&lister);
    add_notes(&lister);
    if (!lister.code.has_lines && !query->wants_sass)
        result_note(result, "--sass shows each instruction, through NVIDIA's nvdisasm.");
    return true;
}

GROUP(file_line, TEXTS(file), NUMBERS(line), KEPT(const struct code_place *, place));

// Each line that matters brings its neighbours.
static void add_annotated(struct lister *lister) {
    enum { NEIGHBOURS = 3, MOST_LINES = 60 };
    static const struct column columns[] = {
        {"file", COLUMN_TEXT}, {"line", COLUMN_ID}, {"code", COLUMN_TEXT}, COST_COLUMNS};
    SCOPED(aggregate_free) struct aggregate lines = {0};
    size_t count = 0;
    FOR_EACH_GROUP(place, lister->code.places) {
        if (place->caller || place->line < 1 || place->line > UINT32_MAX || !has_run(place))
            continue;
        bool is_wanted = count++ < MOST_LINES;
        for (int64_t line = place->line - NEIGHBOURS; is_wanted && line <= place->line + NEIGHBOURS;
             line++)
            if (line == place->line || source_line(&lister->texts, place->file, line))
                group_at(&lines, file_line, place->file, line);
        struct file_line *listed = find_group(&lines, file_line, place->file, place->line);
        if (listed)
            listed->place = place;
    }
    struct table *table = result_table(lister->result, "annotated", NULL, columns);
    FOR_EACH_GROUP(line, sorted_groups(&lines, file_line)) {
        table_text(table, line->file);
        table_int(table, line->line);
        table_text(table, source_line(&lister->texts, line->file, line->line));
        if (line->place)
            table_costs(table, &lister->code, &line->place->costs, true);
        while (table->cells.count % table->column_count)
            table_null(table);
    }
}

void annotate_source(const struct profile *profile, row_id launch, struct result *result) {
    enum { MOST_ROWS = 100 };
    SCOPED(lister_free) struct lister lister;
    start_lister(&lister, profile, launch, (word_list){0}, result);
    table_cut(lister.code.has_lines ? add_listing(&lister) : add_instructions(&lister, NULL),
              MOST_ROWS);
    add_annotated(&lister);
    introduce(&lister);
    add_notes(&lister);
}

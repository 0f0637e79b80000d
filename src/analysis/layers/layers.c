#include "analysis/layers/layers.h"

#include "analysis/aggregate/cells.h"
#include "analysis/flops/flops.h"
#include "analysis/layers/blocks.h"
#include "analysis/timeline/phases.h"
#include "analysis/totals/totals.h"
#include "base/number.h"
#include "base/sort.h"
#include "link/graph_origins.h"
#include "table/drawing.h"

// The median of every `stride`th value, from `first` on.
static int64_t median_at(const int_list *list, size_t first, size_t stride) {
    OWNED int64_t *values = allocate(list->count / stride + 1, sizeof *values);
    size_t count = 0;
    for (size_t i = first; i < list->count; i += stride)
        values[count++] = list->items[i];
    sort_integers(values, count);
    return count == 0 || values[0] == UNKNOWN ? UNKNOWN : quantile(values, count, 0.5);
}

static int64_t per_repeat(const struct block *block, int64_t total) {
    return rounded_mean(total, (int64_t)block->periods.count);
}

static void list_blocks(const struct block_list *list, struct result *result) {
    enum { TEXT_ROWS = 5 };
    static const struct column columns[] = {
        {"block", COLUMN_ID},
        {"phase", COLUMN_TEXT, SPARSE},
        {"tokens", COLUMN_COUNT, SPARSE | OPTIONAL},
        {"repeats", COLUMN_COUNT},
        {"kernels", COLUMN_COUNT},
        {"passes", COLUMN_COUNT, OPTIONAL},
        {"repeat_ns", COLUMN_NS, 0, "per repeat"},
        {"gap_ns", COLUMN_NS, 0, "gaps"},
        {"exposed_comm_ns", COLUMN_NS, 0, "exposed comm"},
        {"hidden_comm_ns", COLUMN_NS, OPTIONAL, "hidden"},
        {"kernel_ns", COLUMN_NS, DATA_ONLY},
        {"share_pct", COLUMN_PERCENT},
    };
    struct table *table = result_table(result, "blocks", "Blocks of kernels that repeat", columns);
    table->text_limit = TEXT_ROWS;
    VEC_EACH(block, &list->blocks) {
        table_int(table, block - list->blocks.items + 1);
        table_text(table, phase_name(block->phase));
        table_int(table, median_at(&block->tokens, 0, 1));
        table_int(table, (int64_t)block->repeats);
        table_int(table, (int64_t)block->length);
        table_int(table, (int64_t)block->tokens.count);
        table_int(table, median_at(&block->periods, 0, 1));
        table_int(table, per_repeat(block, block->gap));
        table_int(table, per_repeat(block, block->exposed));
        table_int(table, per_repeat(block, block->communication - block->exposed));
        table_int(table, block->time);
        table_real(table, percent_of(block->time, list->kernel_time));
    }
}

// An operator's rate stands beside its main kernels. Without a formula it has no calls.
static struct op_rate rate_of_part(const struct profile *profile, const struct op_rates *rates,
                                   const struct block_part *part) {
    row_list calls = {0};
    VEC_EACH(work, &part->work) {
        row_id call = rates->calls.call_of_work[*work];
        const struct op_call *whole = call == NO_ROW ? NULL : &rates->calls.list.items[call];
        if (whole &&
            (whole->main_work == *work || work_duration(profile, *work) > whole->kernel_time / 4))
            vec_push(&calls, call);
    }
    struct op_rate rate = calls.count * 2 > part->work.count
                              ? rate_of_calls(rates, calls.items, calls.count)
                              : (struct op_rate){.efficiency_pct = NAN};
    vec_free(&calls);
    return rate;
}

static const struct column part_columns[] = {
    {"position", COLUMN_ID, 0, "#"},
    KERNEL_NAME_COLUMNS,
    {"op", COLUMN_TEXT, DATA_ONLY},
    {"label", COLUMN_TEXT, TEXT_ONLY | PLAIN | SPARSE, "op"},
    {"presence", COLUMN_TEXT, TEXT_ONLY | PLAIN | SPARSE | NEVER_CUT, "a repeat"},
    {"inputs", COLUMN_TEXT, DATA_ONLY},
    {"family", COLUMN_TEXT, DATA_ONLY},
    {"launches", COLUMN_COUNT, DATA_ONLY},
    {"total_ns", COLUMN_NS, DATA_ONLY},
    {"median_ns", COLUMN_NS},
    {"stddev_ns", COLUMN_NS, 0, "spread"},
    {"min_ns", COLUMN_NS, DATA_ONLY},
    {"max_ns", COLUMN_NS, DATA_ONLY},
    {"gap_ns", COLUMN_NS},
    {"exposed_ns", COLUMN_NS, SPARSE},
    {"share_pct", COLUMN_PERCENT},
    {"efficiency_pct", COLUMN_PERCENT, SPARSE, "of peak"},
    {"upper_bound", COLUMN_BOOL, DATA_ONLY},
    {"mark", COLUMN_TEXT, TEXT_ONLY | SPARSE, ""},
    {"bound", COLUMN_TEXT, SPARSE | OPTIONAL},
    {"bar", COLUMN_TEXT, TEXT_ONLY | OPTIONAL | NEVER_CUT, ""},
};

struct listing {
    const struct selection *selection;
    const struct block *block;
    struct op_rates rates;
    struct result *result;
};

static void add_part(const struct listing *listing, struct table *table, size_t index,
                     int64_t longest) {
    enum { BAR_WIDTH = 8, NOTEWORTHY_PERCENT = 5 };
    const struct profile *profile = listing->selection->profile;
    const struct block *block = listing->block;
    const struct block_part *part = &block->parts.items[index];
    size_t count = part->work.count;
    OWNED int64_t *times = allocate(count, sizeof *times);
    for (size_t i = 0; i < count; i++)
        times[i] = work_duration(profile, part->work.items[i]);
    struct spread spread = spread_of(times, count);
    struct op_rate rate = rate_of_part(profile, &listing->rates, part);
    row_id op = count ? work_op(profile, part->work.items[count / 2]) : NO_ROW;
    enum family family = listing->selection->families[part->kernel];
    table_int(table, index < block->length ? (int64_t)index + 1 : UNKNOWN);
    table_kernel_name(table, profile, part->kernel);
    table_text(table, range_name(profile, op));
    const char *scope = op == NO_ROW ? NULL : strstr(range_name(profile, op) ?: "", "::");
    table_text(table, scope ? scope + 2 : range_name(profile, op));
    double presence = (double)count / (double)block->periods.count;
    if (fabs(presence - 1) > 0.1)
        table_format(table, "%.2g×", presence);
    else
        table_null(table);
    table_inputs(table, profile, op);
    table_text(table, family_name(family));
    const int64_t figures[] = {
        spread.count,
        part->time,
        spread.median,
        spread.stddev,
        spread.min,
        spread.max,
        median_at(&part->gaps, 0, 1),
        family == FAMILY_COMMUNICATION ? rounded_mean(part->exposed, spread.count) : UNKNOWN};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        table_int(table, figures[i]);
    table_real(table, percent_of(part->time, block->time));
    table_real(table, rate.efficiency_pct);
    table_bool(table, rate.flops_at_most || rate.bytes_at_most);
    table_text(table, op_rate_mark(&rate));
    table_text(table, op_rate_bound(&rate));
    table_bar(table, percent_of(part->time, longest), BAR_WIDTH);
    if (rate.calls > 0)
        result_note(listing->result,
                    "A share of the peak is derived from shapes. It is the whole operator's, and "
                    "stands beside its main kernels.");
    note_op_rate_mark(&rate, listing->result);
    struct modes modes = modes_of(times, count);
    if (percent_of(part->time, block->time) >= NOTEWORTHY_PERCENT)
        note_two_speeds(listing->result,
                        text_of(profile, profile->kernels.short_name[part->kernel]), &modes,
                        spread.mean);
}

static void list_parts(const struct listing *listing, int64_t number) {
    enum { TEXT_ROWS = 60 };
    const struct block *block = listing->block;
    struct result *result = listing->result;
    struct table *table = result_table(result, "kernels", NULL, part_columns);
    if (!block)
        return;
    table->title = arena_format(&result->arena, "One repeat of block %lld", (long long)number);
    table->text_limit = TEXT_ROWS;
    size_t count = block->parts.count;
    OWNED int64_t *times = allocate(count, sizeof *times);
    for (size_t i = 0; i < count; i++)
        times[i] = block->parts.items[i].time;
    OWNED uint32_t *costliest = order_descending(count, times);
    int64_t longest = times[costliest[0]];
    for (size_t i = 0; i < count; i++)
        times[i] = -(int64_t)(2 * block->parts.items[i].place + (i < block->length));
    OWNED uint32_t *order = order_descending(count, times);
    for (size_t i = 0; i < count; i++)
        add_part(listing, table, order[i], longest);
    if (count > block->length)
        result_note(result, "A kernel with no position runs on another stream, or only in some "
                            "repeats.");
}

// The outermost module that holds a repeat's kernel, and not the same kernel of the next repeat.
static const char *module_of(const struct profile *profile, const struct block *block,
                             size_t repeat) {
    size_t place = block->length / 2, next = repeat + 1 < block->repeats ? repeat + 1 : repeat - 1;
    row_id own = block->first_pass[repeat * block->length + place], found = NO_ROW;
    row_id other = block->first_pass[next * block->length + place];
    if (own == NO_ROW || other == NO_ROW)
        return NULL;
    struct place here = work_place(profile, own), there = work_place(profile, other);
    if (forward_place(profile, here).range != NO_ROW)
        here = forward_place(profile, here), there = forward_place(profile, there);
    FOR_EACH_OPEN_RANGE(range, profile, here)
        if (profile->ranges.kind[range] == RANGE_MODULE &&
            (there.time < profile->ranges.start[range] || there.time >= profile->ranges.end[range]))
            found = range;
    return range_name(profile, found);
}

// Names the kernel that took longest beyond its mean, if that explains half of the excess.
static void note_outlier(const struct listing *listing, size_t repeat, int64_t time,
                         int64_t usual) {
    const struct profile *profile = listing->selection->profile;
    const struct block *block = listing->block;
    SCOPED(text_free) struct text name = {0}, cause = {0};
    int64_t most = (time - usual) / 2;
    for (size_t place = 0; place < block->length; place++) {
        const struct block_part *part = &block->parts.items[place];
        int64_t own = block->time_at[repeat * block->length + place];
        int64_t excess = (own - (part->time - own) / ((int64_t)block->repeats - 1)) /
                         (int64_t)block->tokens.count;
        if (excess <= most)
            continue;
        most = excess;
        text_truncate(&cause, 0);
        text_format(&cause, ", mostly in kernel %zu (%s)", place + 1,
                    text_of(profile, profile->kernels.short_name[part->kernel]));
    }
    if (module_of(profile, block, repeat))
        text_format(&name, " (%s)", module_of(profile, block, repeat));
    result_note(listing->result,
                "Repeat %zu%s stands out: its kernels take %s where %s is usual%s.", repeat,
                text_string(&name), show_duration(time).text, show_duration(usual).text,
                text_string(&cause));
}

static void list_repeats(const struct listing *listing) {
    enum { SLOW_PERCENT = 10, MOST_NAMED = 3 };
    static const struct column columns[] = {
        {"repeat", COLUMN_ID},    {"module", COLUMN_TEXT, SPARSE},  {"repeat_ns", COLUMN_NS},
        {"kernel_ns", COLUMN_NS}, {"outlier", COLUMN_BOOL, SPARSE},
    };
    const struct block *block = listing->block;
    struct table *table = result_table(listing->result, "repeats", "Each repeat", columns);
    table->layout = LAYOUT_HIDDEN;
    if (!block)
        return;
    size_t count = block->repeats, named = 0;
    OWNED int64_t *times = allocate(count, sizeof *times);
    OWNED uint8_t *marks = allocate(count, 1);
    for (size_t i = 0; i < count; i++)
        times[i] = median_at(&block->kernel_times, i, count);
    mark_slow_repeats(times, count, SLOW_PERCENT, marks);
    for (size_t i = 0; i < count; i++) {
        table_int(table, (int64_t)i);
        table_text(table, module_of(listing->selection->profile, block, i));
        table_int(table, median_at(&block->periods, i, count));
        table_int(table, times[i]);
        table_bool(table, marks[i] != MARK_NONE);
    }
    OWNED uint32_t *order = order_descending(count, times);
    int64_t usual = median_at(&(int_list){times, count}, 0, 1);
    for (size_t i = 0; i < count; i++)
        if (marks[order[i]] != MARK_NONE && named++ < MOST_NAMED)
            note_outlier(listing, order[i], times[order[i]], usual);
    if (named > 0)
        result_note(listing->result, "Repeats count from 0; `--table repeats` lists each.");
}

static void note_blocks(const struct selection *selection, const struct block_list *list,
                        int64_t shown, struct result *result) {
    size_t count = list->blocks.count;
    if (count == 0 && list->kernel_time > 0)
        result_note(result, "No block of kernels repeats three times in a row within a step.");
    else if (count > 0 && shown > (int64_t)count)
        result_note(result, "There is no block %lld.", (long long)shown);
    else if (count > 1)
        result_note(result, "`--block N` shows the kernels of another block.");
    if (count > 0 && selection_lacks_origins(selection))
        result_note(result, MISSING_ORIGINS);
}

void analyze_layers(const struct selection *selection, int64_t shown, struct stated_peaks stated,
                    struct result *result) {
    SCOPED(block_list_free) struct block_list list = {0};
    SCOPED(aggregate_free) struct aggregate phases = {0};
    find_blocks(selection, &list);
    bool exists = shown >= 1 && shown <= (int64_t)list.blocks.count;
    struct listing listing = {selection, exists ? &list.blocks.items[shown - 1] : NULL,
                              .result = result};
    if (exists)
        find_op_rates(selection, stated, &listing.rates);
    reduce_phases(selection, &phases);
    conclude_phases(&phases, result);
    list_blocks(&list, result);
    list_parts(&listing, shown);
    list_repeats(&listing);
    note_blocks(selection, &list, shown, result);
    op_rates_free(&listing.rates);
    result->main_table = "blocks";
}

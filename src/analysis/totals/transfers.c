#include "analysis/totals/totals.h"

#include "analysis/aggregate/event_cells.h"
#include "base/number.h"
#include "base/stats.h"
#include "link/hidden_time.h"

enum { MEMSET_KIND = COPY_PTOP + 1, KINDS, MEMORIES = HOST_MEMORY_FAULTED + 1 };

struct traffic {
    row_id example;
    int64_t count, time;
    int64_t hidden;            // UNKNOWN without start times
    int64_t sized;             // those with a known size,
    int64_t bytes, sized_time; // and their sums
};

struct transfer_list {
    row_list rows;
    int_list durations, hidden;
};

// A kernel stands still while its page faults are served, and so does not hide them.
static void collect_transfers(const struct selection *selection, struct transfer_list *list) {
    const struct profile *profile = selection->profile;
    const struct work *work = &profile->work;
    bool has_times = profile_timing(profile) == TIMING_TIMELINE;
    SCOPED(hiding_free) struct hiding hiding = {selection};
    FOR_EACH_SELECTED(row, selection) {
        if (work->kind[row] != WORK_COPY && work->kind[row] != WORK_MEMSET)
            continue;
        vec_push(&list->rows, row);
        vec_push(&list->durations, work_duration(profile, row));
        vec_push(&list->hidden, !has_times ? UNKNOWN
                                : work->host_memory[row] == HOST_MEMORY_FAULTED
                                    ? 0
                                    : hidden_time(&hiding, row));
    }
}

static void add_traffic(struct traffic *sum, const struct profile *profile, row_id row,
                        int64_t hidden) {
    sum->example = row;
    add_to(&sum->count, work_repeats(profile, row));
    add_to(&sum->time, work_duration(profile, row));
    sum->hidden = hidden == UNKNOWN ? UNKNOWN : add_capped(sum->hidden, hidden);
    if (profile->work.bytes[row] >= 0) {
        sum->sized++;
        add_to(&sum->bytes, profile->work.bytes[row]);
        add_to(&sum->sized_time, work_duration(profile, row));
    }
}

static double bandwidth(int64_t bytes, int64_t time) {
    return bytes >= 0 && time > 0 ? (double)bytes * 1e9 / (double)time : NAN;
}

static const char *memory_name(const struct profile *profile, row_id work) {
    static const char *const names[MEMORIES] = {NULL, "pageable", "pinned", "faulted"};
    return names[profile->work.host_memory[work]];
}

// clang-format off
#define BANDWIDTH_COLUMN {"bandwidth_bytes_per_s", COLUMN_REAL, SPARSE, "bandwidth", "B/s"}
#define TRAFFIC_COLUMNS                                                                            \
    {"count", COLUMN_COUNT}, {"total_ns", COLUMN_NS}, {"total_bytes", COLUMN_BYTES, 0, "size"},    \
    BANDWIDTH_COLUMN, {"hidden_ns", COLUMN_NS, DATA_ONLY}, {"hidden_pct", COLUMN_PERCENT},         \
    {"mean_bytes", COLUMN_BYTES, OPTIONAL | SPARSE, "mean size"}
// clang-format on

static void list_traffic(struct table *table, const struct profile *profile,
                         const struct traffic *sums, size_t count, bool with_memory) {
    int64_t times[KINDS * MEMORIES];
    for (size_t i = 0; i < count; i++)
        times[i] = sums[i].time;
    OWNED uint32_t *order = largest_values(times, count, 0, &count);
    for (size_t i = 0; i < count; i++) {
        const struct traffic *sum = &sums[order[i]];
        if (sum->count == 0 || (with_memory && !memory_name(profile, sum->example)))
            continue;
        table_text(table, transfer_kind_name(profile, sum->example));
        if (with_memory)
            table_text(table, memory_name(profile, sum->example));
        table_int(table, sum->count);
        table_int(table, sum->time);
        table_int(table, sum->sized ? sum->bytes : UNKNOWN);
        table_real(table, bandwidth(sum->bytes, sum->sized_time));
        table_int(table, sum->hidden);
        table_real(table, percent_of(sum->hidden, sum->time));
        table_int(table, rounded_mean(sum->bytes, sum->sized));
    }
}

static void list_kinds(const struct profile *profile, const struct transfer_list *list,
                       struct result *result) {
    static const struct column kind_columns[] = {{"kind", COLUMN_TEXT}, TRAFFIC_COLUMNS};
    static const struct column memory_columns[] = {
        {"kind", COLUMN_TEXT}, {"host_memory", COLUMN_TEXT, 0, "memory"}, TRAFFIC_COLUMNS};
    const struct work *work = &profile->work;
    struct traffic all = {0}, by_kind[KINDS] = {0}, by_memory[KINDS * MEMORIES] = {0};
    for (size_t i = 0; i < list->rows.count; i++) {
        row_id row = list->rows.items[i];
        size_t kind = work->kind[row] == WORK_MEMSET ? MEMSET_KIND : work->direction[row];
        add_traffic(&all, profile, row, list->hidden.items[i]);
        add_traffic(&by_kind[kind], profile, row, list->hidden.items[i]);
        add_traffic(&by_memory[kind * MEMORIES + work->host_memory[row]], profile, row,
                    list->hidden.items[i]);
    }
    list_traffic(result_table(result, "kinds", NULL, kind_columns), profile, by_kind,
                 COUNT_OF(by_kind), false);
    list_traffic(result_table(result, "host_memory", "By kind of host memory", memory_columns),
                 profile, by_memory, COUNT_OF(by_memory), true);
    if (all.count > 0 && all.hidden != UNKNOWN)
        result_note(
            result, "%s %s %s; %s of that ran during compute on its device (hidden).",
            show_count(all.count).text, plural(all.count, "transfer takes", "transfers take"),
            show_duration(all.time).text, show_percent(percent_of(all.hidden, all.time)).text);
    if (all.sized > 0 && (size_t)all.sized < list->rows.count)
        result_note(result, "Sizes and bandwidths leave out the %s whose size was not recorded.",
                    show_count((int64_t)list->rows.count - all.sized).text);
}

static void list_singly(const struct profile *profile, const struct transfer_list *list,
                        struct result *result) {
    enum { TEXT_ROWS = 10 };
    static const struct column columns[] = {
        GPU_COLUMNS,
        {"start_ns", COLUMN_NS, MOMENT | SPARSE},
        {"kind", COLUMN_TEXT},
        {"duration_ns", COLUMN_NS},
        {"size_bytes", COLUMN_BYTES},
        BANDWIDTH_COLUMN,
        {"host_memory", COLUMN_TEXT, SPARSE, "memory"},
        {"hidden_ns", COLUMN_NS, DATA_ONLY},
        {"hidden_pct", COLUMN_PERCENT, OPTIONAL},
        {"stream", COLUMN_ID, OPTIONAL | SPARSE},
        {"op", COLUMN_TEXT, OPTIONAL | SPARSE},
        {"source", COLUMN_TEXT, OPTIONAL | SPARSE | KEEPS_END},
    };
    struct table *table = result_table(result, "transfers", "Longest transfers", columns);
    table->text_limit = TEXT_ROWS;
    if (profile_timing(profile) == TIMING_TOTALS)
        return;
    SCOPED(origins_free) struct origins origins = {.profile = profile};
    size_t count;
    OWNED uint32_t *order =
        largest_values(list->durations.items, list->rows.count, result->row_budget, &count);
    table->omitted_rows = list->rows.count - count;
    for (size_t i = 0; i < min_size(count, list->rows.count); i++) {
        row_id row = list->rows.items[order[i]], device = work_device(profile, row);
        int64_t duration = list->durations.items[order[i]], hidden = list->hidden.items[order[i]];
        int64_t start = profile->work.start[row] - device_origin(profile, device);
        table_gpu(table, profile, device);
        table_int(table, hidden == UNKNOWN ? UNKNOWN : start);
        table_borrowed_text(table, transfer_kind_name(profile, row));
        table_int(table, duration);
        table_int(table, profile->work.bytes[row]);
        table_real(table, bandwidth(profile->work.bytes[row], duration));
        table_borrowed_text(table, memory_name(profile, row));
        table_int(table, hidden);
        table_real(table, percent_of(hidden, duration));
        table_int(table, profile->streams.number[profile->work.stream[row]]);
        table_text(table, range_name(profile, work_op(profile, row)));
        table_text(table, origin_source(&origins, work_place(profile, row)));
    }
}

static void note_copy_kernels(const struct selection *selection, struct result *result) {
    int64_t count = 0, time = 0;
    FOR_EACH_SELECTED(row, selection) {
        if (work_family(selection, row) != FAMILY_TRANSFER)
            continue;
        add_to(&count, work_repeats(selection->profile, row));
        add_to(&time, work_duration(selection->profile, row));
    }
    if (count > 0)
        result_note(result,
                    "ROCm also ran %s %s as kernels, in %s; `kernels --by family` has them "
                    "under transfer.",
                    show_count(count).text, plural(count, "copy or fill", "copies and fills"),
                    show_duration(time).text);
}

void analyze_transfers(const struct selection *selection, struct result *result) {
    struct transfer_list list = {0};
    collect_transfers(selection, &list);
    list_kinds(selection->profile, &list, result);
    list_singly(selection->profile, &list, result);
    note_copy_kernels(selection, result);
    if (list.rows.count == 0)
        result_note(result, "%s",
                    filter_is_set(selection->filter)
                        ? "No copy or memset passes the filters."
                        : "This capture holds no copies or memsets. torch.profiler and nsys record "
                          "them; rocprofv3 needs --memory-copy-trace.");
    vec_free(&list.rows);
    vec_free(&list.durations);
    vec_free(&list.hidden);
}

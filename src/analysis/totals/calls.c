#include "analysis/totals/totals.h"

#include "analysis/aggregate/cells.h"
#include "analysis/aggregate/event_cells.h"
#include "base/number.h"
#include "base/sort.h"
#include "link/blocking.h"

// By row of calls. A filter that only work can pass keeps the calls that launched such work.
static bool *select_calls(const struct selection *selection) {
    const struct profile *profile = selection->profile;
    bool *passes = NEW(bool, profile->calls.count);
    if (filter_picks_work(selection->filter)) {
        FOR_EACH_SELECTED(row, selection)
            if (profile->work.call[row] != NO_ROW)
                passes[profile->work.call[row]] = true;
    } else if (filter_is_set(selection->filter)) {
        for (row_id call = 0; call < profile->calls.count; call++)
            passes[call] = selection_has_call(selection, call);
    } else {
        memset(passes, !selection->is_void, profile->calls.count);
    }
    return passes;
}

GROUP(call_total, NUMBERS(name), DURATIONS(durations));
GROUP(blocker, KEY(struct caller, caller), NUMBERS(name), KEPT(struct tally, time));

// Returns the total of all.
static struct spread list_by_name(const struct profile *profile, const bool *passes,
                                  struct result *result) {
    enum { TEXT_ROWS = 15 };
    static const struct column columns[] = {{"name", COLUMN_TEXT, 0, "call"},
                                            SPREAD_COLUMNS("calls")};
    const struct calls *calls = &profile->calls;
    SCOPED(aggregate_free) struct aggregate aggregate = {0};
    OWNED struct call_total **by_name = NEW(struct call_total *, pool_id_limit(&profile->strings));
    int64_t count = 0, total = 0;
    for (row_id call = 0; call < calls->count; call++) {
        if (!passes[call])
            continue;
        struct call_total **group = &by_name[calls->name[call]];
        *group = *group ?: group_at(&aggregate, call_total, calls->name[call]);
        durations_add(&(*group)->durations, calls->end[call] - calls->start[call]);
        add_to(&total, calls->end[call] - calls->start[call]);
        count++;
    }
    call_total_list groups = groups_as_added(&aggregate, call_total);
    rank_groups(groups, durations.total);
    struct table *table = result_table(result, "calls", NULL, columns);
    table->text_limit = TEXT_ROWS;
    FOR_EACH_GROUP(group, groups) {
        table_text(table, text_of(profile, group->name));
        table_durations(table, &group->durations, total);
    }
    return spread_of_total(count, total);
}

// Returns the time blocked.
static int64_t list_blocking(const struct profile *profile, const bool *passes,
                             struct result *result) {
    enum { TEXT_ROWS = 10 };
    static const struct column columns[] = {
        {"name", COLUMN_TEXT, NEVER_CUT, "call"},
        {"total_ns", COLUMN_NS},
        {"calls", COLUMN_COUNT},
        {"max_ns", COLUMN_NS, OPTIONAL},
        CALLER_COLUMNS,
        {"max_start_ns", COLUMN_NS, DATA_ONLY},
    };
    const struct calls *calls = &profile->calls;
    SCOPED(origins_free) struct origins origins = {.profile = profile};
    SCOPED(aggregate_free) struct aggregate aggregate = {0};
    for (row_id call = 0; call < calls->count; call++) {
        if (!passes[call] || !call_blocks(profile, call))
            continue;
        struct caller caller = caller_at(&origins, call_place(profile, call), calls->op[call]);
        tally_add(&group_at(&aggregate, blocker, caller, calls->name[call])->time,
                  calls->end[call] - calls->start[call], call);
    }
    blocker_list blockers = groups_as_added(&aggregate, blocker);
    rank_groups(blockers, time.total);
    struct table *table = result_table(result, "blocking", "Blocking calls", columns);
    table->text_limit = TEXT_ROWS;
    int64_t total = 0;
    FOR_EACH_GROUP(blocker, blockers) {
        table_text(table, text_of(profile, (string_id)blocker->name));
        table_int(table, blocker->time.total);
        table_int(table, blocker->time.count);
        table_int(table, blocker->time.max);
        table_caller(table, profile, blocker->caller);
        table_int(table, calls->start[blocker->time.example] -
                             thread_origin(profile, calls->thread[blocker->time.example]));
        add_to(&total, blocker->time.total);
    }
    return total;
}

void analyze_calls(const struct selection *selection, struct result *result) {
    const struct profile *profile = selection->profile;
    OWNED bool *passes = select_calls(selection);
    struct spread all = list_by_name(profile, passes, result);
    int64_t blocked = list_blocking(profile, passes, result);
    if (all.count > 0)
        result_note(result, "%s %s in all, taking %s of host time, %s of it in blocking calls.",
                    show_count(all.count).text, plural(all.count, "call", "calls"),
                    show_duration(all.total).text,
                    show_percent(percent_of(blocked, all.total)).text);
    else if (profile->calls.count == 0)
        result_note(result, "This capture holds no API calls. Record them with `nsys profile -t "
                            "cuda`, `rocprofv3 --hip-trace` or torch.profiler.");
    else
        result_note(result, "No call passes the filters.");
    if (blocked > 0)
        result_note(result, "A host that waits is not lost GPU time; `gaps` shows the idle time "
                            "that follows.");
}

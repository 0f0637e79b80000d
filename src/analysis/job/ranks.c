#include "analysis/job/ranks.h"

#include "analysis/job/rank_steps.h"
#include "analysis/job/stragglers.h"
#include "base/number.h"
#include "base/sort.h"

void reduce_ranks(const struct selection *selection, struct aggregate *aggregate) {
    reduce_devices(selection, aggregate);
    reduce_steps(selection, aggregate);
    reduce_collectives(selection, aggregate);
    reduce_costs(selection, aggregate);
}

static struct norm norm_of_part(const struct matching *matching, size_t part) {
    OWNED int64_t *values = NEW(int64_t, matching->members.count);
    for (size_t i = 0; i < matching->members.count; i++)
        values[i] = matching->members.items[i].split[part];
    return matching->members.count ? norm_of(values, matching->members.count) : (struct norm){0};
}

static void add_outlier_cell(struct table *table, const struct matching *matching,
                             const struct member *member, const struct norm *norms) {
    static const char *const names[] = {[MEMBER_COMPUTE] = "compute",
                                        [MEMBER_EXPOSED_TRANSFER] = "transfer",
                                        [MEMBER_IDLE] = "idle"};
    const char *unusual[COUNT_OF(names)];
    size_t count = 0;
    for (size_t part = 0; matching->members.count > 2 && part < COUNT_OF(names); part++)
        if (names[part] &&
            exceeds_norm(norms[part], member->split[part], member->split[MEMBER_SPAN]))
            unusual[count++] = names[part];
    table_list(table, unusual, count);
}

static void list_ranks(const struct matching *matching, const straggler_list *stragglers,
                       struct result *result) {
    static const struct column columns[] = {
        {"rank", COLUMN_ID},
        {"device", COLUMN_ID, OPTIONAL},
        {"span_ns", COLUMN_NS, OPTIONAL},
        {"compute_ns", COLUMN_NS},
        {"exposed_comm_ns", COLUMN_NS},
        {"exposed_transfer_ns", COLUMN_NS, OPTIONAL, "transfer"},
        {"idle_ns", COLUMN_NS},
        {"collectives", COLUMN_COUNT, DATA_ONLY},
        {"wait_ns", COLUMN_NS, SPARSE, "waiting"},
        {"moving_ns", COLUMN_NS, SPARSE | OPTIONAL, "moving data"},
        {"unmatched_ns", COLUMN_NS, DATA_ONLY},
        {"came_last", COLUMN_COUNT, SPARSE},
        {"late_ns", COLUMN_NS, DATA_ONLY},
        {"outlier_in", COLUMN_LIST, SPARSE | OPTIONAL},
        {"straggler", COLUMN_BOOL, SPARSE},
    };
    size_t count = matching->members.count;
    OWNED int64_t *lateness = NEW(int64_t, count);
    OWNED bool *straggles = NEW(bool, count);
    struct norm norms[MEMBER_IDLE + 1];
    for (size_t part = 0; part < COUNT_OF(norms); part++)
        norms[part] = norm_of_part(matching, part);
    for (size_t i = 0; i < count; i++)
        lateness[i] = matching->members.items[i].late;
    VEC_EACH(straggler, stragglers)
        straggles[straggler->member - matching->members.items] = true;
    OWNED uint32_t *order = order_descending(count, lateness);
    struct table *table =
        result_table(result, "ranks",
                     "Each rank's time and its collectives, the most waited for first", columns);
    table->text_limit = 10;
    for (size_t i = 0; i < count; i++) {
        const struct member *member = &matching->members.items[order[i]];
        table_int(table, member->rank);
        table_int(table, member->device);
        for (size_t part = 0; part < COUNT_OF(norms); part++)
            table_int(table, member->split[part]);
        table_int(table, member->matched + member->unmatched);
        table_int(table, member->matched ? member->wait : UNKNOWN);
        table_int(table, member->matched ? member->transfer : UNKNOWN);
        table_int(table, member->unmatched_time);
        table_int(table, member->matched ? member->came_last : UNKNOWN);
        table_int(table, member->matched ? member->late : UNKNOWN);
        add_outlier_cell(table, matching, member, norms);
        table_bool(table, straggles[order[i]]);
    }
}

static void list_collectives(struct matching *matching, struct result *result) {
    static const struct column columns[] = {
        {"collective", COLUMN_TEXT},
        {"group", COLUMN_TEXT, SPARSE | OPTIONAL},
        {"group_size", COLUMN_COUNT, DATA_ONLY},
        {"ranks", COLUMN_COUNT, OPTIONAL},
        {"size_bytes", COLUMN_BYTES, SPARSE},
        {"count", COLUMN_COUNT},
        {"total_ns", COLUMN_NS},
        {"wait_ns", COLUMN_NS, SPARSE, "waiting"},
        {"moving_ns", COLUMN_NS, SPARSE, "moving data"},
        {"exposed_ns", COLUMN_NS},
        {"hidden_ns", COLUMN_NS, OPTIONAL},
        {"algorithm_bytes_per_s", COLUMN_REAL, SPARSE, "algorithm", "B/s"},
        {"bus_bytes_per_s", COLUMN_REAL, SPARSE, "bus", "B/s"},
    };
    collective_kind_list kinds = sorted_groups(&matching->kinds, collective_kind);
    rank_groups(kinds, time);
    struct table *table =
        result_table(result, "collectives", "Collectives, on the mean rank", columns);
    table->text_limit = 8;
    FOR_EACH_GROUP(kind, kinds) {
        const struct operation *operation = &operations[kind->operation];
        int64_t size = kind->group_size, bytes = kind->bytes, seen = kind->ranks_seen;
        double rate = bytes == UNKNOWN || kind->transfer == 0
                          ? NAN
                          : 1e9 * (double)bytes * (double)kind->count / (double)kind->transfer;
        table_text(table, operation->name);
        table_text(table, kind->group);
        table_int(table, size);
        table_int(table, seen);
        table_int(table, bytes);
        table_int(table, kind->count);
        table_int(table, kind->time);
        table_int(table, seen > 1 ? kind->wait : UNKNOWN);
        table_int(table, seen > 1 ? kind->transfer : UNKNOWN);
        table_int(table, kind->time - kind->hidden);
        table_int(table, kind->hidden);
        table_real(table, rate);
        table_real(table, rate * bus_factor(operation, size));
        if (seen == 1 && !isnan(rate))
            result_note(result, "Where only one rank of a collective was seen, its time includes "
                                "any waiting, so its bandwidth is a lower bound.");
        if (bytes == UNKNOWN)
            result_note(result, "Sizes and bandwidths need the metadata that PyTorch 2.3 and later "
                                "record with each collective.");
    }
}

static void list_causes(struct aggregate *aggregate, const straggler_list *stragglers,
                        struct result *result) {
    static const struct column columns[] = {
        {"rank", COLUMN_ID, DATA_ONLY},
        {"where", COLUMN_TEXT},
        {"name", COLUMN_TEXT, DATA_ONLY},
        {"short_name", COLUMN_TEXT, 0, "kernel, or host code by its self time"},
        {"own_ns", COLUMN_NS, 0, "this rank"},
        {"peers_ns", COLUMN_NS, 0, "peers' mean"},
        {"excess_ns", COLUMN_NS},
    };
    struct table *table = result_table(result, "causes", NULL, columns);
    if (stragglers->count == 0)
        return;
    int64_t rank = stragglers->items[0].member->rank;
    struct excess excesses[MOST_EXCESSES];
    size_t count = explain_straggler(aggregate, &stragglers->items[0], excesses);
    shorten_kernel_names(aggregate);
    table->title = arena_format(&result->arena, "What rank %lld did longer", (long long)rank);
    for (const struct excess *excess = excesses; excess < excesses + count; excess++) {
        table_int(table, rank);
        table_text(table, excess->is_host ? "host" : "gpu");
        table_text(table, excess->name);
        table_text(table, short_name_of(aggregate, excess->name));
        table_int(table, excess->own);
        table_int(table, excess->peers);
        table_int(table, excess->own - excess->peers);
    }
}

static const char *why_nothing_matches(const struct matching *matching, int64_t collectives,
                                       bool is_filtered) {
    if (matching->members.count < 2)
        return matching->members.count == 1
                   ? "Only one GPU has work here. Comparing ranks needs a timeline of each: give "
                     "the folder that holds them."
                   : "Comparing ranks needs a timeline of each: give the folder that holds them.";
    if (collectives == 0 && is_filtered)
        return "No communication kernel passes the filters, so no waiting can be measured.";
    if (collectives == 0)
        return "No rank has a communication kernel, so no waiting can be measured. Replicas have "
               "none, and graphs that were recorded as single blocks hide theirs; --comm PATTERN "
               "names kernels that gpuscope does not know.";
    if (matching->shares_a_group)
        return "The ranks' collectives cannot be lined up, so no waiting can be measured: the "
               "captures may cover different steps.";
    return "No collective is in two ranks' captures, so no waiting can be measured: they are of "
           "different groups, or are sends and receives whose partners are not recorded.";
}

static void note_verdict(struct aggregate *aggregate, const struct matching *matching,
                         const straggler_list *stragglers, struct result *result) {
    int64_t matched = 0, unmatched = 0;
    VEC_EACH(member, &matching->members) {
        matched += member->matched;
        unmatched += member->unmatched;
    }
    SCOPED(text_free) struct text verdict = {0};
    if (stragglers->count) {
        text_add(&verdict, "The job waits for ");
        add_straggler_names(&verdict, stragglers);
        text_add(&verdict, ". ");
        add_straggler_evidence(&verdict, aggregate, stragglers);
        OWNED char *option =
            format_string("--rank %lld", (long long)stragglers->items[0].member->rank);
        text_format(&verdict, " Next: `%s`", result_command(result, "advise", NULL, option));
    } else if (matched) {
        text_add(&verdict,
                 "No straggler: no rank costs its peers over 2% of their time in waiting.");
    } else {
        text_add(&verdict, why_nothing_matches(matching, unmatched, result->filters != NULL));
    }
    result_note(result, "%s", text_string(&verdict));
    if (matched && unmatched)
        result_note(result,
                    "%s of %s communication kernels have no counterpart on another rank, and are "
                    "not split.",
                    show_count(unmatched).text, show_count(matched + unmatched).text);
}

static void note_assumptions(const struct matching *matching, struct result *result) {
    if (matching->assumes_groups)
        result_note(result, "Where the capture names no process group, kernels of one name are "
                            "matched in order over all ranks.");
    if (matching->lacks_members)
        result_note(result, "Some ranks of a group are not here. Waiting for them counts as "
                            "moving data.");
    if (matching->was_realigned)
        result_note(result, "The captures do not hold the same collectives, and were lined up by "
                            "operation, size and the intervals between their ends.");
    if (matching->has_gaps)
        result_note(result, "Some collectives are missing from some captures. Waiting for those "
                            "ranks then counts as moving data.");
}

void conclude_ranks(struct aggregate *aggregate, struct result *result) {
    SCOPED(matching_free) struct matching matching;
    match_collectives(aggregate, &matching);
    SCOPED(stragglers_free) straggler_list stragglers = find_stragglers(&matching);
    note_verdict(aggregate, &matching, &stragglers, result);
    list_ranks(&matching, &stragglers, result);
    conclude_rank_steps(aggregate, &matching, result);
    list_collectives(&matching, result);
    list_causes(aggregate, &stragglers, result);
    note_assumptions(&matching, result);
    note_step_basis(aggregate, result);
}

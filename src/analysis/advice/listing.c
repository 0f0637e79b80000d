// Findings as a table, and as a verdict.
#include <ctype.h>

#include "analysis/advice/findings.h"
#include "base/number.h"

const char *finding_command(const struct findings *findings, const struct finding *finding,
                            struct result *result) {
    // Recording takes a program, and no capture.
    if (equals(finding->verb, "record"))
        return arena_format(&result->arena, "gpuscope record %s", finding->options);
    const char *options = finding->options;
    if (findings->ranks > 1 && finding->rank != UNKNOWN && !equals(finding->verb, "ranks"))
        options = arena_format(&result->arena, "--rank %lld%s%s", (long long)finding->rank,
                               options ? " " : "", options ?: "");
    return result_command(result, finding->verb, finding->argument, options);
}

static bool is_upper_bound(const struct finding *finding) {
    return finding->saving == finding->saving_high && finding->saving_low < finding->saving;
}

static const char *headline(const struct findings *findings, const struct finding *finding,
                            struct result *result) {
    if (finding->saving == UNKNOWN)
        return arena_string(&result->arena, finding->headline);
    return arena_format(&result->arena, "%s; a fix would save %s%s (%s)", finding->headline,
                        is_upper_bound(finding)                      ? "at most "
                        : finding->saving_low < finding->saving_high ? "about "
                                                                     : "",
                        show_duration(finding->saving).text,
                        show_percent(percent_of(finding->saving, findings->time)).text);
}

static const char *describe_range(const struct finding *finding, struct result *result) {
    return finding->saving_low == finding->saving_high
               ? NULL
               : arena_format(&result->arena, "%s to %s", show_duration(finding->saving_low).text,
                              show_duration(finding->saving_high).text);
}

static const char *describe_ranks(const struct findings *findings, const struct finding *finding,
                                  struct result *result) {
    if (findings->ranks < 2 || finding->rank == UNKNOWN)
        return NULL;
    if (finding->ranks == 1)
        return arena_format(&result->arena, "Only rank %lld of the %s.", (long long)finding->rank,
                            show_count(findings->ranks).text);
    return arena_format(&result->arena,
                        "%s of %s. The figures are those of rank %lld, a typical one.",
                        show_count(finding->ranks).text, show_count(findings->ranks).text,
                        (long long)finding->rank);
}

static void note_outcome(const struct findings *findings, struct result *result) {
    bool has_saving = false;
    VEC_EACH(finding, &findings->list)
        has_saving |= finding->saving != UNKNOWN;
    if (!has_saving && findings->limit && !(findings->list.count && findings->list.items[0].leads))
        result_note(result, "No known fix would save over 2%% of the %s. The time is set by %s.",
                    show_duration(findings->time).text, findings->limit);
    if (has_saving)
        result_note(result, "Savings are predicted, as shares of the %s %s.",
                    show_duration(findings->time).text, findings->basis);
    if (has_saving && findings->ranks > 1)
        result_note(result,
                    "Each rank is simulated alone, so a saving holds only if the ranks that "
                    "it waits for keep up.");
    if (findings->joint_saving != UNKNOWN)
        result_note(result, "All these fixes together would save %s (%s).",
                    show_duration(findings->joint_saving).text,
                    show_percent(percent_of(findings->joint_saving, findings->time)).text);
    VEC_EACH(note, &findings->notes)
        result_note(result, "%s", *note);
}

void list_findings(const struct findings *findings, struct result *result) {
    static const struct column columns[] = {
        {"title", COLUMN_TEXT, TEXT_ONLY},
        {"position", COLUMN_ID, DATA_ONLY},
        {"kind", COLUMN_TEXT, DATA_ONLY},
        {"saving_ns", COLUMN_NS, DATA_ONLY},
        {"saving_pct", COLUMN_PERCENT, DATA_ONLY},
        {"headline", COLUMN_TEXT, DATA_ONLY},
        {"evidence", COLUMN_TEXT, WRAPS},
        {"place", COLUMN_TEXT, WRAPS, "where"},
        {"fix", COLUMN_TEXT, WRAPS},
        {"range_words", COLUMN_TEXT, TEXT_ONLY | SPARSE, "range"},
        {"overlaps", COLUMN_LIST, DATA_ONLY},
        {"overlap_words", COLUMN_TEXT, TEXT_ONLY | SPARSE | WRAPS, "overlap"},
        {"rank_words", COLUMN_TEXT, TEXT_ONLY | SPARSE | WRAPS, "ranks"},
        {"command", COLUMN_TEXT, NEVER_CUT, "more"},
        {"ranks", COLUMN_COUNT, DATA_ONLY},
        {"rank", COLUMN_ID, DATA_ONLY},
        {"from_ns", COLUMN_NS, DATA_ONLY},
        {"to_ns", COLUMN_NS, DATA_ONLY},
        {"idle_ns", COLUMN_NS, DATA_ONLY},
        {"saving_low_ns", COLUMN_NS, DATA_ONLY},
        {"saving_high_ns", COLUMN_NS, DATA_ONLY},
        {"upper_bound", COLUMN_BOOL, DATA_ONLY},
    };
    struct table *table = result_table(result, "findings", NULL, columns);
    table->layout = LAYOUT_PROSE;
    VEC_EACH(finding, &findings->list) {
        int64_t position = finding - findings->list.items + 1;
        size_t count = 0;
        SCOPED(text_free) struct text overlap = {0};
        for (; finding->overlaps[count]; count++)
            text_format(&overlap, "%s%s", count ? " and " : "Part of this saving is also that of ",
                        finding->overlaps[count]);
        table_format(table, "%lld. %s: %s", (long long)position, finding->kind,
                     headline(findings, finding, result));
        table_int(table, position);
        table_text(table, finding->kind);
        table_int(table, finding->saving);
        table_real(table, percent_of(finding->saving, findings->time));
        table_text(table, finding->headline);
        table_text(table, finding->evidence);
        table_text(table, finding->place);
        table_text(table, finding->fix);
        table_text(table, describe_range(finding, result));
        table_list(table, finding->overlaps, count);
        if (count)
            text_add(&overlap, ": they do not add up.");
        table_text(table, overlap.bytes);
        table_text(table, describe_ranks(findings, finding, result));
        table_text(table, finding_command(findings, finding, result));
        table_int(table, finding->ranks);
        table_int(table, finding->rank);
        table_int(table, finding->from);
        table_int(table, finding->to);
        table_int(table, finding->idle);
        table_int(table, finding->saving_low);
        table_int(table, finding->saving_high);
        table_bool(table, is_upper_bound(finding));
    }
    note_outcome(findings, result);
}

struct verdict findings_verdict(const struct findings *findings, struct result *result) {
    const char *kernels = result_command(result, "kernels", NULL, result->filters);
    if (findings->list.count == 0 && !findings->limit)
        return (struct verdict){"There is no GPU work to judge.", kernels};
    if (findings->list.count == 0)
        return (struct verdict){
            arena_format(&result->arena, "No known fault. The time is set by %s.", findings->limit),
            kernels};
    const struct finding *top = &findings->list.items[0];
    char *sentence = arena_format(&result->arena, "%s.", headline(findings, top, result));
    sentence[0] = (char)toupper((unsigned char)sentence[0]);
    const char *command = top->saving == UNKNOWN
                              ? finding_command(findings, top, result)
                              : result_command(result, "advise", NULL, result->filters);
    return (struct verdict){sentence, command, top};
}

void list_verdict(const struct findings *findings, struct result *result) {
    static const struct column columns[] = {
        {"title", COLUMN_TEXT, TEXT_ONLY},
        {"verdict", COLUMN_TEXT, DATA_ONLY},
        {"kind", COLUMN_TEXT, DATA_ONLY},
        {"saving_ns", COLUMN_NS, DATA_ONLY},
        {"command", COLUMN_TEXT, NEVER_CUT, "next"},
    };
    struct verdict verdict = findings_verdict(findings, result);
    struct table *table = result_table(result, "verdict", NULL, columns);
    table->layout = LAYOUT_PROSE;
    table_text(table, verdict.sentence);
    table_text(table, verdict.sentence);
    table_text(table, verdict.finding ? verdict.finding->kind : NULL);
    table_int(table, verdict.finding ? verdict.finding->saving : UNKNOWN);
    table_text(table, verdict.command);
}

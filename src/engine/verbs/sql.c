#include "store/sql.h"
#include "engine/verb.h"

static bool check(const struct request *request, struct error *error) {
    unsigned parts;
    return sql_examine(request->argument, &parts, error);
}

static unsigned more_parts(const struct request *request) {
    unsigned parts;
    struct error already_reported;
    sql_examine(request->argument, &parts, &already_reported);
    return parts;
}

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    return sql_run(request->argument, selection, result, error);
}

const struct verb sql_verb = {
    .name = "sql",
    .group = GROUP_SHARE,
    .argument = "QUERY",
    .brief = "any other question, in SQL",
    .description =
        "Runs one SELECT, in SQLite's dialect, over the profile. Nothing is copied, and only what "
        "the query uses is loaded. Filters choose the rows that the tables show.\n"
        "The tables are launches, transfers, work, kernels, calls, ranges, steps, allocations, "
        "devices, captures, measured, metrics, metric_parts, resources, stages, telemetry, "
        "arguments, series, stack_samples, os_calls and graph_nodes. "
        "'PRAGMA table_info(launches)' lists a table's columns. Times are nanoseconds since the "
        "first event.",
    .examples = "gpuscope sql 'SELECT op, sum(duration_ns) total_ns FROM launches GROUP BY 1 "
                "ORDER BY 2 DESC' trace.json.gz\n"
                "gpuscope sql 'SELECT * FROM transfers' run.sqlite --step 3 --format csv",
    .flags = VERB_FILTERS,
    .more_parts = more_parts,
    .check = check,
    .answer = answer,
};

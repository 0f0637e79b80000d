#include "engine/verb.h"
#include "record/checkup.h"

static bool run(const struct request *request, struct result *result, struct error *error) {
    static const char *const statuses[] = {[CHECK_OK] = "ok",
                                           [CHECK_MISSING] = "missing",
                                           [CHECK_BLOCKED] = "blocked",
                                           [CHECK_UNNEEDED] = "unneeded"};
    static const struct column columns[] = {
        {"check", COLUMN_TEXT, NEVER_CUT}, {"status", COLUMN_TEXT, NEVER_CUT},
        {"found", COLUMN_TEXT, WRAPS},     {"enables", COLUMN_TEXT, WRAPS},
        {"fix", COLUMN_TEXT, DATA_ONLY},
    };
    SCOPED(checkup_free) struct checkup checkup = {0};
    if (!check_machine(&checkup, error))
        return false;
    struct table *table = result_table(result, "checks", "This machine", columns);
    VEC_EACH(check, &checkup.checks) {
        table_text(table, check->name);
        table_text(table, statuses[check->status]);
        table_text(table, check->found);
        table_text(table, check->enables);
        table_text(table, check->fix);
        bool shows_column = request->format == FORMAT_JSON || request->format == FORMAT_CSV;
        if (check->fix && check->status != CHECK_UNNEEDED && !shows_column)
            result_note(result, "For %s: %s.", check->name, check->fix);
    }
    return true;
}

const struct verb doctor_verb = {
    .name = "doctor",
    .group = GROUP_LIVE,
    .brief = "what this machine can watch and record, and how to fix the rest",
    .description = "Looks for GPUs, drivers, collectors and permissions. Says what each enables, "
                   "and how to get each that is missing or blocked. A vendor's tool is unneeded "
                   "where there is no GPU of that vendor.",
    .examples = "gpuscope doctor",
    .flags = VERB_NO_CAPTURE,
    .run = run,
};

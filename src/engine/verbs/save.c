#include "base/file.h"
#include "engine/output_path.h"
#include "engine/verb.h"
#include "store/saved.h"

static bool check(const struct request *request, struct error *error) {
    const char *path = request_option(request, "--output");
    return (path && *path && !equals(path, "-")) ||
           error_usage(error, "save needs a file to write: --output NAME.gpuscope");
}

static bool answer(const struct request *request, const struct selection *selection,
                   struct result *result, struct error *error) {
    static const struct column columns[] = {
        {"path", COLUMN_TEXT, KEEPS_END}, {"size_bytes", COLUMN_BYTES}, {"captures", COLUMN_COUNT}};
    const struct profile *profile = selection->profile;
    const char *path = request_option(request, "--output");
    if (!check_output_path(request, profile, path, error) || !save_profile(profile, path, error))
        return false;
    struct table *table = result_table(result, "saved", "Saved", columns);
    table_text(table, path);
    table_int(table, written_bytes(path));
    table_int(table, profile->sources.count);
    return true;
}

static const struct option_spec options[] = {
    {"--output", "FILE", "the file to write, by custom NAME.gpuscope"},
    {0},
};

const struct verb save_verb = {
    .name = "save",
    .group = GROUP_SHARE,
    .brief = "all layers as one file, to keep or to send",
    .description = "Writes all captures, with their ranks and layers, as one SQLite file. Every "
                   "verb gives the same answers from it, in this release and in later ones, and "
                   "any SQLite client can query it with the tables of `gpuscope sql`.\n"
                   "An earlier file of that name is replaced only once the new one is complete.",
    .examples = "gpuscope save trace.json.gz --output run.gpuscope\n"
                "gpuscope save run.nsys-rep counters.ncu-rep --output run.gpuscope",
    .options = options,
    .flags = VERB_WRITES,
    .parts = PARTS_ALL,
    .check = check,
    .answer = answer,
};

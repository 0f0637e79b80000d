#include "analysis/totals/totals.h"
#include "base/number.h"

GROUP(listed_file, TEXTS(path, role, reason), NUMBERS(rank), SUMS(files, ranks));

// The files of other ranks need not have been read, so they are never listed.
void reduce_files(const struct profile *profile, const number_set *ranks,
                  struct aggregate *aggregate) {
    const struct files *files = &profile->files;
    for (row_id row = 0; row < files->count; row++) {
        if (files->rank[row] != UNKNOWN && files->ranks[row] <= 1 &&
            !number_set_admits(ranks, files->rank[row]))
            continue;
        struct listed_file *file =
            group_at(aggregate, listed_file, text_of(profile, files->path[row]),
                     text_of(profile, files->role[row]), text_of(profile, files->reason[row]),
                     files->rank[row]);
        file->files++;
        add_to(&file->ranks, max_i64(files->ranks[row], 0));
    }
}

static void introduce_files(listed_file_list files, struct result *result) {
    static const char *const words[][3] = {{"rank", "rank", "ranks"},
                                           {"window", "further window", "further windows"},
                                           {"layer", "layer", "layers"},
                                           {"copy", "copy", "copies"},
                                           {"bystander", "bystander", "bystanders"},
                                           {"unread", "unread", "unread"}};
    SCOPED(text_free) struct text roles = {0};
    int64_t all_files = 0, all_roles = 0;
    FOR_EACH_GROUP(file, files)
        all_files += file->files;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        int64_t count = 0;
        FOR_EACH_GROUP(file, files)
            add_to(&count, equals(file->role, words[i][0]) ? max_i64(file->files, file->ranks) : 0);
        if (count > 0)
            text_format(&roles, "%s%s %s", roles.length ? ", " : "", show_count(count).text,
                        plural(count, words[i][1], words[i][2]));
        add_to(&all_roles, count);
    }
    if (all_roles > 1)
        vec_push(&result->introduction,
                 arena_format(&result->arena, "%s %s, read as %s (--table captures says why).",
                              show_count(all_files).text, plural(all_files, "file", "files"),
                              text_string(&roles)));
}

void conclude_files(struct aggregate *aggregate, struct result *result) {
    static const struct column columns[] = {
        {"path", COLUMN_TEXT}, {"role", COLUMN_TEXT}, {"rank", COLUMN_ID}, {"reason", COLUMN_TEXT}};
    listed_file_list files = sorted_groups(aggregate, listed_file);
    struct table *table = result_table(result, "captures", NULL, columns);
    table->layout = LAYOUT_HIDDEN;
    table->text_limit = 0;
    FOR_EACH_GROUP(file, files) {
        table_text(table, file->path);
        table_text(table, file->role);
        table_int(table, file->rank);
        table_text(table, file->reason);
    }
    introduce_files(files, result);
}

#include "engine/output_path.h"

#include <sys/stat.h>

static bool is_same_file(const struct stat *known, const char *path) {
    struct stat other;
    return stat(path, &other) == 0 && other.st_dev == known->st_dev &&
           other.st_ino == known->st_ino;
}

bool check_output_path(const struct request *request, const struct profile *profile,
                       const char *path, struct error *error) {
    struct stat output;
    if (stat(path, &output) != 0 || !S_ISREG(output.st_mode))
        return true;
    bool is_input = false;
    VEC_EACH(capture, &request->captures)
        is_input |= is_same_file(&output, *capture);
    for (row_id source = 0; source < profile->sources.count; source++)
        is_input |= is_same_file(&output, text_of(profile, profile->sources.path[source]));
    return !is_input ||
           error_usage(error, "%s is one of the captures; give --output another name", path);
}

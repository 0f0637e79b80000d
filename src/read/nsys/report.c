// .nsys-rep and .qdrep are private formats, so the user's nsys converts them, once.
#include <ctype.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/process.h"
#include "base/vendor_tools.h"
#include "read/nsys/nsys.h"

static bool recognize(struct input *input) {
    static const char magic[] = "NVIDIA Tegra Profiler Report";
    return input_starts_with(input, magic, strlen(magic));
}

static bool hash_file(const char *path, uint64_t *hash, struct error *error) {
    enum { CHUNK_BYTES = 1 << 20 };
    FILE *file = fopen(path, "re");
    if (!file)
        return error_system(error, "cannot read it");
    OWNED char *chunk = NEW(char, CHUNK_BYTES);
    for (size_t length; (length = fread(chunk, 1, CHUNK_BYTES, file)) > 0;)
        *hash = hash_mix(*hash, hash_bytes(chunk, length));
    bool done = !ferror(file) || error_system(error, "cannot read it");
    fclose(file);
    return done;
}

// Named after all of the report: those of one job can share their size, date and first bytes.
static char *export_path(const char *report, struct error *error) {
    OWNED char *folder = cache_folder("nsys", error);
    uint64_t hash = 0;
    if (!folder || !hash_file(report, &hash, error))
        return NULL;
    return format_string("%s/%016llx.sqlite", folder, (unsigned long long)hash);
}

struct conversion {
    const char *report;
    const struct read_options *options;
};

// nsys draws a bar, as "[====37%   ]".
static void follow_bar(void *context, const struct text *output) {
    const struct conversion *conversion = context;
    const char *start = text_string(output), *digits = strrchr(start, '%');
    while (digits && digits > start && isdigit((unsigned char)digits[-1]))
        digits--;
    if (conversion->options->progress)
        conversion->options->progress(conversion->report,
                                      digits ? (double)strtol(digits, NULL, 10) / 100 : -1);
}

static bool convert(const char *nsys, const char *report, const char *target,
                    const struct read_options *options, struct error *error) {
    SCOPED(output_discard) struct output_file file = {0};
    SCOPED(text_free) struct text output = {0};
    OWNED char *source = path_resolve(report); // so that its name cannot pass for an option
    if (!source)
        return error_system(error, "cannot examine it");
    if (!output_open(&file, target, error))
        return false;
    const char *const command[] = {nsys,
                                   "export",
                                   "--type",
                                   "sqlite",
                                   "--force-overwrite",
                                   "true",
                                   "--output",
                                   file.temporary_path,
                                   source,
                                   NULL};
    int status;
    if (!run_watched_program(command, &output, &status, follow_bar,
                             &(struct conversion){report, options}, error))
        return false;
    struct stat made;
    if (status != 0 || stat(file.temporary_path, &made) != 0 || made.st_size == 0)
        return error_set(error,
                         "%s could not convert it (%.400s); if the report is from a newer Nsight "
                         "Systems, name that version's nsys with --nsys",
                         nsys, last_line(&output));
    return output_commit(&file, error);
}

static bool read_report(struct input *input, const struct read_options *options,
                        struct profile *profile, struct error *error) {
    const char *report = input_as_file(input, error);
    OWNED char *target = report ? export_path(report, error) : NULL;
    if (!target)
        return false;
    if (!path_exists(target)) {
        OWNED char *nsys = options->nsys ? copy_string(options->nsys) : find_nsys();
        if (!nsys)
            return error_set(error,
                             "only Nsight Systems can open this report, and nsys was not found; "
                             "name it with --nsys, or run `nsys export -t sqlite %s` where it is "
                             "installed and give gpuscope the .sqlite file",
                             path_name(input->path));
        if (!convert(nsys, report, target, options, error))
            return false;
    }
    sqlite3 *database = database_open(target, error);
    bool done = database && nsys_read_database(database, options, profile, error);
    sqlite3_close(database);
    return done ||
           error_prefix(error, "its converted copy %s (remove it to convert again)", target);
}

const struct format nsys_report_format = {"Nsight Systems report", recognize, read_report,
                                          .needs_conversion = true};

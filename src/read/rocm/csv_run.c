// The CSV files of one run, found from any one of them.
#include <errno.h>

#include "base/file.h"
#include "read/format.h"
#include "read/rocm/run_name.h"
#include "read/rocm/sheet_kinds.h"

struct member {
    struct input *input;
    const struct sheet_kind *kind;
    struct run_name name;
};

// The first is the file that was given, which is not ours to close.
struct members {
    VEC(struct member) list;
    struct arena arena;
};

static void members_free(struct members *members) {
    for (size_t i = 1; i < members->list.count; i++)
        input_close(members->list.items[i].input);
    vec_free(&members->list);
    arena_free(&members->arena);
}

static bool has_role(const struct members *members, int role) {
    VEC_EACH(member, &members->list)
        if (member->name.role == role)
            return true;
    return false;
}

// A file whose name says that it belongs to the run cannot be passed over in silence.
static bool add_sibling(struct members *members, const char *path, struct run_name name,
                        struct profile *profile, struct error *error) {
    struct input *input = arena_allocate(&members->arena, sizeof *input);
    bool opened = input_open(input, path, error);
    const struct sheet_kind *kind = opened ? find_sheet_kind(input) : NULL;
    if (kind)
        vec_push(&members->list, (struct member){input, kind, name});
    else
        input_close(input);
    profile_loss(profile, LOSS_DAMAGE, 0, "unreadable_file", opened && !kind && name.role,
                 "%s is empty or has no header that gpuscope knows, and is left out",
                 path_name(path));
    return opened;
}

static bool find_siblings(struct members *members, struct profile *profile, struct error *error) {
    const char *given = path_name(members->list.items[0].input->path);
    size_t prefix = run_name_of(given).prefix_length;
    OWNED char *start = run_prefix(members->list.items[0].input->path);
    word_list paths = {0};
    bool done = list_with_prefix(start, &members->arena, &paths, error);
    for (size_t i = 0; done && i < paths.count; i++) {
        const char *other = path_name(paths.items[i]);
        struct run_name name = run_name_of(other);
        if (name.prefix_length == prefix && plain_name_ends_with(other, ".csv") &&
            !has_role(members, name.role) && !path_is_folder(paths.items[i]))
            done = add_sibling(members, paths.items[i], name, profile, error);
    }
    vec_free(&paths);
    return done;
}

static bool read_member(struct csv_run *run, const struct member *member, bool was_given,
                        struct error *error) {
    const char *name = path_name(member->input->path);
    OWNED char *label = format_string("%s%s", was_given && !member->input->in_folder ? "" : name,
                                      was_given && !member->input->in_folder ? "" : ": ");
    SCOPED(sheet_free)
    struct sheet sheet = {&run->builder, csv_start(member->input->stream), error};
    bool done = sheet_start(&sheet, member->kind->headings);
    if (done)
        member->kind->read(run, &sheet);
    done = done && sheet_finish(&sheet, label);
    if ((errno = stream_errno(member->input->stream)) != 0)
        done = error_system(error, "cannot read");
    return done || (!was_given && error_prefix(error, "%s", name));
}

// Counters and totals stand in for a kernel trace that is missing.
static bool is_needed(const struct csv_run *run, const struct member *member) {
    const struct profile *profile = run->builder.profile;
    switch (member->kind->role) {
    case SHEET_COUNTERS:
        return run->builder.parts & PART_COUNTERS || profile->work.count == 0;
    case SHEET_TOTALS:
        return is_kernel_statistics(member->name) && profile->work.count == 0 &&
               profile->measured.count == 0;
    default:
        return !member->kind->parts || member->kind->parts & run->builder.parts;
    }
}

static bool read_members(struct csv_run *run, const struct members *members, struct error *error) {
    struct profile *profile = run->builder.profile;
    bool has_more_than_totals = false;
    VEC_EACH(member, &members->list) {
        run->has_counters |=
            member->kind->role == SHEET_COUNTERS && run->builder.parts & PART_COUNTERS;
        has_more_than_totals |=
            member->kind->role != SHEET_TOTALS || is_kernel_statistics(member->name);
    }
    if (!has_more_than_totals)
        return error_set(error, "these are statistics of a ROCm run, but not named as those of its "
                                "kernels; give its kernel_trace.csv or kernel_stats.csv");
    for (enum sheet_role role = 0; role < SHEET_UNUSED; role++) {
        VEC_EACH(member, &members->list) {
            if (member->kind->role != role || !is_needed(run, member))
                continue;
            size_t before = profile->configs.count;
            if (!read_member(run, member, member == members->list.items, error))
                return false;
            // Of a folder's files, the one with the kernels names the run.
            if (members->list.items[0].input->in_folder && before == 0 && profile->configs.count)
                profile->sources.path[0] = profile_string(profile, member->input->path);
        }
    }
    return true;
}

static bool read_run(struct input *input, const struct read_options *options,
                     struct profile *profile, struct error *error) {
    SCOPED(members_free) struct members members = {0};
    const struct sheet_kind *kind = find_sheet_kind(input);
    if (!kind)
        return error_set(error, "it has no header of rocprof's");
    vec_push(&members.list, (struct member){input, kind, run_name_of(input->path)});
    struct csv_run run = {rocm_builder_start(profile, options->parts)};
    bool is_named_csv = input->is_file && plain_name_ends_with(input->path, ".csv");
    bool done = (!is_named_csv || find_siblings(&members, profile, error)) &&
                read_members(&run, &members, error);
    if (done)
        rocm_builder_finish(&run.builder);
    rocm_builder_free(&run.builder);
    map_free(&run.work_of_dispatch);
    return done;
}

// Each helper process of a run leaves a list of agents, which alone is no capture.
static bool recognize(struct input *input) {
    const struct sheet_kind *kind = find_sheet_kind(input);
    return kind &&
           (!input->in_folder || kind->role == SHEET_EVENTS || kind->role == SHEET_COUNTERS ||
            (kind->role == SHEET_TOTALS && is_kernel_statistics(run_name_of(input->path))));
}

static char *set_name(struct input *input) {
    return input->is_file && plain_name_ends_with(input->path, ".csv") ? run_prefix(input->path)
                                                                       : NULL;
}

const struct format rocm_csv_format = {"rocprof CSV", recognize, read_run, set_name};

#include "engine/origins.h"

#include "base/file.h"
#include "base/number.h"
#include "engine/load.h"
#include "link/graph_origins.h"
#include "link/link.h"
#include "model/schema.h"

static bool has_rank(const struct profile *profile, int64_t rank) {
    for (row_id device = 0; device < profile->devices.count; device++)
        if (profile->devices.rank[device] == rank)
            return true;
    return false;
}

// An engine leaves a file for each rank and size. Those of other ranks are read only if need be,
// and then one rank's stand for all.
static void keep_own_ranks(word_list *paths, const struct profile *profile) {
    int64_t lowest = INT64_MAX;
    bool has_own = false;
    VEC_EACH(path, paths) {
        int64_t rank = rank_in_file_name(*path);
        lowest = rank == UNKNOWN ? lowest : min_i64(lowest, rank);
        has_own |= rank != UNKNOWN && has_rank(profile, rank);
    }
    size_t kept = 0;
    VEC_EACH(path, paths) {
        int64_t rank = rank_in_file_name(*path);
        if (rank == UNKNOWN || (has_own ? has_rank(profile, rank) : rank == lowest))
            paths->items[kept++] = *path;
    }
    paths->count = kept;
}

// Files that were only found do not fail the command.
static bool load_sources(const struct request *request, word_list given, bool must_load,
                         unsigned parts, struct profile *profile, struct profile *sources,
                         struct error *error) {
    SCOPED(capture_list_free) struct capture_list list = {0};
    bool done = !must_load || find_captures(given.items, given.count, NULL, &list, error);
    word_list paths = {0};
    VEC_EACH(file, &list.files)
        vec_push(&paths, file->path);
    for (size_t i = 0; !must_load && i < given.count; i++)
        vec_push(&paths, given.items[i]);
    keep_own_ranks(&paths, profile);
    for (size_t i = 0; done && i < paths.count; i++) {
        SCOPED(profile_free) struct profile one = {0};
        if (load_path(paths.items[i], false, request, parts & PARTS_ORIGIN, &one, error))
            profile_absorb(sources, &one);
        else if (must_load && paths.count == 1)
            done = false;
        else
            profile_loss(profile, LOSS_WARNING, PARTS_HOST, "unread_origins", 1,
                         "origins were not read: %s", error->message);
    }
    vec_free(&paths);
    if (done && sources->sources.count > 0)
        profile_index(sources);
    return done;
}

static void note_tally(struct profile *profile, struct origin_tally tally, const char *source) {
    SCOPED(text_free) struct text shapes = {0};
    if (tally.without_shapes > 0)
        text_format(&shapes,
                    " Shapes are withheld for %s, which may have had another batch size there.",
                    show_count(tally.without_shapes).text);
    profile_loss(
        profile, LOSS_NOTE, PARTS_HOST, "origins", tally.matched,
        "%s of %s kernels in graph replays (%s of their time) have their origin from %s.%s",
        show_count(tally.matched).text, show_count(tally.kernels).text,
        show_percent(percent_of(tally.matched_time, tally.time)).text, source,
        text_string(&shapes));
}

static bool take_from_files(const struct request *request, word_list paths, bool were_named,
                            unsigned parts, struct profile *profile, struct error *error) {
    SCOPED(profile_free) struct profile sources = {0};
    if (!load_sources(request, paths, were_named, parts, profile, &sources, error))
        return error_prefix(error, "--origins");
    struct origin_tally tally = find_graph_origins(profile, &sources);
    const char *name = were_named ? paths.items[0] : "the graph captures beside it";
    note_tally(profile, tally,
               were_named && paths.count > 1 ? "--origins"
               : *path_name(name)            ? path_name(name)
                                             : name);
    profile_loss(profile, LOSS_NOTE, PARTS_HOST, "origins_unused", were_named && tally.kernels == 0,
                 "--origins was not used: no graph replay here lacks its operators.");
    if (!were_named || tally.matched > 0 || tally.kernels == 0)
        return true;
    return error_set(error,
                     "--origins %s: %s; give a PyTorch trace of these graphs' capture, or of an "
                     "eager run of the same model",
                     name,
                     sources.ranges.count == 0 ? "it names no operators"
                                               : "its launches match none of the graph replays");
}

bool add_origins(const struct request *request, word_list found, unsigned parts,
                 struct profile *profile, struct error *error) {
    if ((parts & PARTS_HOST) != PARTS_HOST)
        return true;
    if (request->origins.count > 0 &&
        !take_from_files(request, request->origins, true, parts, profile, error))
        return false;
    if (found.count > 0 && lacks_graph_origins(profile))
        take_from_files(request, found, false, parts, profile, error);
    bool names_operators = profile->ranges.count > 0 &&
                           memchr(profile->ranges.kind, RANGE_OPERATOR, profile->ranges.count);
    if (names_operators && lacks_graph_origins(profile))
        note_tally(profile, find_graph_origins(profile, profile), "other launches in this capture");
    return true;
}

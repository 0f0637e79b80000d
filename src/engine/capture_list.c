#include "engine/capture_list.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/file.h"
#include "link/link.h"
#include "store/saved.h"

struct finder {
    struct capture_list *list;
    struct string_pool sets_seen;
    size_t recognised, builds;
};

static bool identify(struct finder *finder, struct capture_file *file, bool *repeats_a_set,
                     struct error *error) {
    SCOPED(input_close) struct input input = {0};
    if (!input_open(&input, file->path, error))
        return false;
    input.in_folder = file->folder != NULL;
    if (is_saved_profile(input.head, input.head_length)) {
        file->role = ROLE_RUN;
        return true;
    }
    const struct format *format = find_format(&input, error);
    if (!format)
        return false;
    file->role = format_role(format);
    int64_t stated = format->stated_rank ? format->stated_rank(&input) : UNKNOWN;
    if (stated != UNKNOWN)
        file->likely_rank = stated;
    OWNED char *set = format->set_name ? format->set_name(&input) : NULL;
    *repeats_a_set = set && pool_find(&finder->sets_seen, set, strlen(set));
    if (set)
        pool_intern(&finder->sets_seen, set, strlen(set));
    return true;
}

static void add_file(struct finder *finder, const char *path, const char *folder, bool is_alone) {
    struct capture_file file = {path, folder, ROLE_LAYER, 0, rank_in_file_name(path)};
    struct stat status;
    bool is_regular = !equals(path, "-") && stat(path, &status) == 0 && S_ISREG(status.st_mode);
    if (folder && !is_regular)
        return;
    file.bytes = is_regular ? status.st_size : 0;
    // A pipe can be opened only once, and a file on its own has nothing to be sorted from.
    struct error error;
    bool repeats_a_set = false;
    if (is_regular && !is_alone && !identify(finder, &file, &repeats_a_set, &error))
        file.problem = arena_string(&finder->list->arena, error.message);
    finder->recognised += !file.problem;
    finder->builds += !file.problem && file.role == ROLE_BUILD;
    if (!repeats_a_set)
        vec_push(&finder->list->files, file);
}

// Subfolders are entered only where a folder has no capture of its own, as rocprofv3 leaves them.
// The program that was recorded is no such capture.
static bool add_folder(struct finder *finder, const char *path, const char *named, int depth,
                       struct error *error) {
    enum { DEEPEST = 3 };
    word_list entries = {0};
    size_t runs_before = finder->recognised - finder->builds;
    bool done = list_folder(path, &finder->list->arena, &entries, error);
    for (size_t i = 0; done && i < entries.count; i++)
        add_file(finder, entries.items[i], named, false);
    bool descends = depth < DEEPEST && finder->recognised - finder->builds == runs_before;
    for (size_t i = 0; done && descends && i < entries.count; i++)
        if (path_is_folder(entries.items[i]))
            done = add_folder(finder, entries.items[i], named, depth + 1, error);
    vec_free(&entries);
    return done;
}

// The names of a job's files differ in their numbers, and PyTorch's also in the host's name.
static bool are_named_alike(const char *one, const char *other) {
    if (plain_name_ends_with(one, ".pt.trace.json") &&
        plain_name_ends_with(other, ".pt.trace.json"))
        return true;
    for (one = path_name(one), other = path_name(other);; one++, other++) {
        while (isdigit((unsigned char)*one))
            one++;
        while (isdigit((unsigned char)*other))
            other++;
        if (*one != *other || !*one)
            return *one == *other;
    }
}

static bool looks_like_a_rank(const struct capture_list *list, const struct capture_file *file) {
    VEC_EACH(other, &list->files)
        if (other->role == ROLE_RANK && !other->problem && are_named_alike(file->path, other->path))
            return true;
    return false;
}

// Runs that may lie beside earlier ones are known to be one job only if their names say so.
static void promote_named_runs(struct capture_list *list) {
    VEC_EACH(file, &list->files)
        if (file->role == ROLE_RUN && file->likely_rank == UNKNOWN)
            return;
    VEC_EACH(file, &list->files)
        if (file->role == ROLE_RUN)
            file->role = ROLE_RANK;
}

static bool sort_out_problems(struct capture_list *list, struct error *error) {
    VEC_EACH(file, &list->files)
        if (file->problem && looks_like_a_rank(list, file))
            file->role = ROLE_RANK;
    size_t kept = 0;
    VEC_EACH(file, &list->files) {
        if (!file->problem || file->role == ROLE_RANK)
            list->files.items[kept++] = *file;
        else if (!file->folder)
            return error_set(error, "%s", file->problem);
    }
    list->files.count = kept;
    return true;
}

// The first file that is known for what it is, though not read, tells the user most.
static bool refuse_folder(const struct capture_list *list, const char *folder,
                          const char *when_none, struct error *error) {
    const char *why = when_none ? when_none : "the folder holds no capture that gpuscope knows";
    VEC_EACH(file, &list->files)
        if (file->folder == folder && !strstr(file->problem, UNKNOWN_FORMAT))
            return error_set(error, "%s: %s (%s)", folder, why, file->problem);
    return error_set(error, "%s: %s", folder, why);
}

bool find_captures(const char *const *paths, size_t count, const char *when_none,
                   struct capture_list *list, struct error *error) {
    struct finder finder = {list};
    bool done = true;
    for (size_t i = 0; done && i < count; i++) {
        size_t before = finder.recognised;
        if (!path_is_folder(paths[i]))
            add_file(&finder, paths[i], NULL, count == 1);
        else if ((done = add_folder(&finder, paths[i], paths[i], 0, error)) &&
                 finder.recognised == before)
            done = refuse_folder(list, paths[i], when_none, error);
    }
    pool_free(&finder.sets_seen);
    promote_named_runs(list);
    done = done && sort_out_problems(list, error);
    VEC_EACH(file, &list->files)
        list->ranks += file->role == ROLE_RANK;
    return done;
}

void capture_list_free(struct capture_list *list) {
    vec_free(&list->files);
    arena_free(&list->arena);
}

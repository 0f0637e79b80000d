#include "engine/capture_list.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "engine/roles.h"
#include "store/saved.h"

// vLLM keeps the captures of its graphs below its ranks.
#define GRAPH_CAPTURES "capture_traces"

struct finder {
    struct capture_list *list;
    const char *folder; // the one that the user named
    struct string_pool sets_seen, folders_seen;
    struct map layer_with_head;
    size_t recognised, timelines;
};

const char *short_path(const struct capture_file *file) {
    const char *rest = file->path + (file->folder ? strlen(file->folder) : 0);
    return rest + (file->folder && *rest == '/');
}

static bool is_new_key(struct string_pool *seen, const void *key, size_t length) {
    size_t known = seen->entries.count;
    return pool_intern(seen, key, length) > known;
}

static bool holds_same_bytes(const char *path, const char *other_path) {
    enum { BLOCK = 1 << 16 };
    SCOPED(input_close) struct input one = {0}, other = {0};
    OWNED char *bytes = allocate(2, BLOCK);
    struct error ignored;
    bool same = input_open(&one, path, &ignored) && input_open(&other, other_path, &ignored);
    for (size_t count = BLOCK; same && count == BLOCK;) {
        count = stream_read(one.stream, bytes, BLOCK);
        same = stream_read(other.stream, bytes + BLOCK, BLOCK) == count &&
               memcmp(bytes, bytes + BLOCK, count) == 0;
    }
    return same;
}

// A layer may have no launches by which to know it again.
static void find_equal_layer(struct finder *finder, struct capture_file *file,
                             const struct input *input) {
    uint32_t *first = map_at(&finder->layer_with_head, hash_bytes(input->head, input->head_length));
    if (*first == MAP_ABSENT)
        *first = (uint32_t)finder->list->files.count;
    else if (holds_same_bytes(file->path, finder->list->files.items[*first].path))
        file->original = finder->list->files.items[*first].path;
}

static bool read_head(struct finder *finder, struct capture_file *file, struct input *input,
                      struct error *error) {
    if (!input_open(input, file->path, error))
        return false;
    input->in_folder = finder->folder != NULL;
    file->may_be_timeline = is_saved_profile(input->head, input->head_length);
    if (file->may_be_timeline)
        return true;
    if (!(file->format = find_format(input, error)))
        return false;
    file->may_be_timeline = format_role(file->format) >= ROLE_RANK;
    int64_t stated = file->format->stated_rank ? file->format->stated_rank(input) : UNKNOWN;
    file->likely_rank = stated == UNKNOWN ? file->likely_rank : stated;
    return true;
}

// False for a file that another one's reader takes in.
static bool identify(struct finder *finder, struct capture_file *file, bool *is_capture) {
    SCOPED(input_close) struct input input = {0};
    struct error error;
    if (!read_head(finder, file, &input, &error)) {
        file->problem = arena_string(&finder->list->arena, error.message);
        *is_capture = has_capture_name(file->path) || (input.stream && may_hide_a_capture(&input));
        return true;
    }
    OWNED char *set =
        file->format && file->format->set_name ? file->format->set_name(&input) : NULL;
    if (!set && !file->may_be_timeline && !file->is_passed_over)
        find_equal_layer(finder, file, &input);
    return !set || is_new_key(&finder->sets_seen, set, strlen(set));
}

// Each rank may have a folder of its own.
static int64_t rank_in_path(const struct capture_file *file) {
    int64_t rank = rank_in_file_name(file->path);
    OWNED char *folder = path_folder(short_path(file));
    return rank == UNKNOWN ? rank_in_file_name(folder) : rank;
}

// Until sort_out_problems, FILE_BYSTANDER stands for a file that does not look like a capture.
static void add_file(struct finder *finder, const char *path, bool is_alone, bool is_passed_over) {
    struct capture_file file = {path, finder->folder, .may_be_timeline = true,
                                .is_passed_over = is_passed_over};
    file.named_rank = file.likely_rank = is_alone ? UNKNOWN : rank_in_path(&file);
    OWNED char *folder = path_folder(short_path(&file));
    file.is_graph_capture = file.folder && equals(path_name(folder), GRAPH_CAPTURES);
    struct stat status;
    bool exists = !equals(path, "-") && stat(path, &status) == 0, is_capture = true;
    file.is_pipe = equals(path, "-") || (exists && !S_ISREG(status.st_mode));
    if (file.folder && file.is_pipe)
        return;
    file.bytes = exists ? status.st_size : 0;
    // A pipe can be opened only once, and a file on its own has nothing to be sorted from.
    if (!file.is_pipe && !is_alone && !identify(finder, &file, &is_capture))
        return;
    file.may_be_timeline &= !file.problem;
    file.role = is_capture ? FILE_UNREAD : FILE_BYSTANDER;
    finder->recognised += !file.problem && !is_passed_over;
    finder->timelines += file.may_be_timeline;
    finder->list->has_pipes |= file.is_pipe;
    vec_push(&finder->list->files, file);
}

// A link may lead back to a folder that was entered already.
static bool is_new_folder(struct finder *finder, const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
           is_new_key(&finder->folders_seen, (uint64_t[]){status.st_dev, status.st_ino}, 16);
}

// Below a folder with timelines of its own lie earlier runs, or all of a project. So there, and far
// down, only names are looked at.
static bool add_folder(struct finder *finder, const char *path, int depth, bool is_passed_over,
                       struct error *error) {
    enum { DEEPEST_READ = 4, DEEPEST_NAMED = 6 };
    word_list entries = {0};
    size_t timelines_before = finder->timelines;
    bool done = list_folder(path, &finder->list->arena, &entries, error) || is_passed_over;
    VEC_EACH(entry, &entries)
        if (!is_passed_over || has_capture_name(*entry) ||
            (depth == 1 && plain_name_ends_with(*entry, ".json")))
            add_file(finder, *entry, false, is_passed_over);
    bool has_timelines = finder->timelines > timelines_before;
    VEC_EACH(entry, &entries) {
        bool passes_over = is_passed_over || depth >= DEEPEST_READ ||
                           (has_timelines && !equals(path_name(*entry), GRAPH_CAPTURES));
        if (done && depth < DEEPEST_NAMED && is_new_folder(finder, *entry))
            done = add_folder(finder, *entry, depth + 1, passes_over, error);
    }
    vec_free(&entries);
    return done;
}

// The names of a job's files differ in their numbers, and PyTorch's also in the host's name.
static void make_name_pattern(struct text *pattern, const char *path) {
    const char *name = path_name(path), *end = name + unpacked_name_length(name);
    text_truncate(pattern, 0);
    text_add_char(pattern, '/');
    for (const char *at = strstr(name, ".pt.trace.json") ?: name; at < end; at++)
        if (!isdigit((unsigned char)*at))
            text_add_char(pattern, *at);
}

// A file that is named like the timelines is one of them, however it looks.
static bool sort_out_problems(struct capture_list *list, struct error *error) {
    SCOPED(pool_free) struct string_pool patterns = {0};
    SCOPED(text_free) struct text pattern = {0};
    VEC_EACH(file, &list->files) {
        make_name_pattern(&pattern, file->path);
        if (file->may_be_timeline && !file->is_passed_over)
            pool_intern(&patterns, pattern.bytes, pattern.length);
    }
    size_t kept = 0;
    VEC_EACH(file, &list->files) {
        make_name_pattern(&pattern, file->path);
        file->may_be_timeline |=
            file->problem && pool_find(&patterns, pattern.bytes, pattern.length);
        if (file->problem && !file->may_be_timeline && !file->folder)
            return error_set(error, "%s", file->problem);
        if (file->may_be_timeline || file->role == FILE_UNREAD)
            list->files.items[kept++] = *file;
    }
    list->files.count = kept;
    return true;
}

static int64_t changed_at(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mtim.tv_sec : 0;
}

static size_t stem_length(const char *path) {
    const char *name = path_name(path), *dot = memrchr(name, '.', plain_name_length(name));
    return dot ? (size_t)(dot - path) : strlen(path);
}

// A conversion takes long, and needs a tool. An export that is older is of an earlier recording.
static void spare_conversions(struct capture_list *list) {
    enum { COPIED_TOGETHER_SECONDS = 5 };
    SCOPED(map_free) struct map with_stem = {0};
    VEC_EACH(file, &list->files)
        if (!file->problem && file->format && file->may_be_timeline && !file->format->is_export &&
            !file->format->needs_conversion)
            *map_at(&with_stem, hash_bytes(file->path, stem_length(file->path))) =
                (uint32_t)(file - list->files.items);
    VEC_EACH(file, &list->files) {
        uint32_t export = map_get(&with_stem, hash_bytes(file->path, stem_length(file->path)));
        const char *path = export == MAP_ABSENT ? NULL : list->files.items[export].path;
        if (path && file->format && file->format->needs_conversion &&
            changed_at(path) + COPIED_TOGETHER_SECONDS >= changed_at(file->path))
            file->original = path;
    }
}

// The first file that looks like a capture, or else is known for what it is, tells the user most.
static bool refuse_folder(const struct capture_list *list, const char *folder,
                          const char *when_none, struct error *error) {
    const char *why = when_none ? when_none : "the folder holds no capture that gpuscope knows";
    for (int is_second_look = 0; is_second_look < 2; is_second_look++) {
        VEC_EACH(file, &list->files) {
            if (file->folder == folder && !file->problem)
                return error_set(error, "%s: %s near its top; name the folder of %s", folder, why,
                                 file->path);
            if (file->folder == folder && (is_second_look ? !strstr(file->problem, UNKNOWN_FORMAT)
                                                          : file->role == FILE_UNREAD))
                return error_set(error, "%s: %s (%s)", folder, why, file->problem);
        }
    }
    return error_set(error, "%s: %s", folder, why);
}

bool find_captures(const char *const *paths, size_t count, const char *when_none,
                   struct capture_list *list, struct error *error) {
    struct finder finder = {list};
    bool done = true;
    for (size_t i = 0; done && i < count; i++) {
        const char *path = arena_string(&list->arena, paths[i]);
        size_t before = finder.recognised, sets_before = finder.sets_seen.entries.count;
        bool is_folder = path_is_folder(path);
        finder.folder = is_folder ? path : NULL;
        if (!is_folder)
            add_file(&finder, path, count == 1, false);
        else if (is_new_folder(&finder, path) &&
                 (done = add_folder(&finder, path, 0, false, error)) &&
                 finder.recognised == before && sets_before == 0)
            done = refuse_folder(list, path, when_none, error);
    }
    pool_free(&finder.sets_seen);
    pool_free(&finder.folders_seen);
    map_free(&finder.layer_with_head);
    if (!done || !sort_out_problems(list, error))
        return false;
    spare_conversions(list);
    return decide_roles(list, false, error);
}

void take_contents(struct capture_list *list, struct aggregate *contents) {
    struct aggregate *kept = NEW(struct aggregate, 1);
    *kept = *contents;
    *contents = (struct aggregate){0};
    vec_push(&list->readings, kept);
    FOR_EACH_GROUP(found, groups_as_added(kept, file_contents)) {
        struct capture_file *file = &list->files.items[found->index];
        file->problem = found->problem;
        // What was learnt from more parts stays, so that a decision is not taken back.
        if (found->problem || !file->contents || !file->contents->holds.has_detail)
            file->contents = found->problem ? NULL : found;
    }
}

void forget_timelines(struct capture_list *list) {
    VEC_EACH(timeline, &list->timelines) {
        vec_free(&timeline->files);
        vec_free(&timeline->ranks);
    }
    vec_free(&list->timelines);
}

void capture_list_free(struct capture_list *list) {
    forget_timelines(list);
    VEC_EACH(reading, &list->readings) {
        aggregate_free(*reading);
        free(*reading);
    }
    vec_free(&list->readings);
    vec_free(&list->origins);
    vec_free(&list->files);
    arena_free(&list->arena);
    *list = (struct capture_list){0};
}

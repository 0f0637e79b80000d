#include "engine/roles.h"

#include "base/file.h"

static enum file_role role_on_its_own(const struct capture_file *file) {
    if (file->problem || file->is_passed_over)
        return FILE_UNREAD;
    if (file->original)
        return FILE_COPY;
    if (!file->contents)
        return file->may_be_timeline ? FILE_RANK : FILE_LAYER;
    const struct holdings *holds = &file->contents->holds;
    return holds->work > 0 || holds->timing == TIMING_TIMELINE ? FILE_RANK : FILE_LAYER;
}

// An engine runs a graph's kernels once at most before it captures them.
static bool only_captures_graphs(const struct holdings *holds) {
    return holds->captured_launches > 0 && holds->replays == 0 &&
           holds->captured_launches >= holds->kernels / 2;
}

static bool ran_work(const struct capture_file *file) {
    const struct holdings *holds = file->contents ? &file->contents->holds : NULL;
    if (!holds)
        return file->role == FILE_RANK;
    return !only_captures_graphs(holds) && (holds->work > 0 || holds->measured.launches > 0);
}

static void find_bystanders(struct capture_list *list) {
    bool any_ran_work = false;
    VEC_EACH(file, &list->files)
        any_ran_work |= ran_work(file);
    VEC_EACH(file, &list->files)
        if (any_ran_work && file->role == FILE_RANK && !ran_work(file))
            give_role(file,
                      only_captures_graphs(&file->contents->holds) ? FILE_ORIGINS : FILE_BYSTANDER,
                      NULL);
}

// A front end's trace does not hide the ranks in the folder below it.
static void look_below_bystanders(struct capture_list *list) {
    VEC_EACH(file, &list->files)
        if (role_on_its_own(file) == FILE_RANK &&
            (!file->contents || file->contents->holds.work > 0))
            return;
    VEC_EACH(file, &list->files)
        file->is_passed_over &= file->problem != NULL;
}

bool decide_roles(struct capture_list *list, bool is_one_run, struct error *error) {
    forget_timelines(list);
    look_below_bystanders(list);
    bool has_ranks = false;
    VEC_EACH(file, &list->files) {
        file->role = role_on_its_own(file);
        file->owner = NULL;
        file->needs_detail = false;
        has_ranks |= file->role == FILE_RANK && !file->is_graph_capture;
    }
    VEC_EACH(file, &list->files)
        if (has_ranks && file->role == FILE_RANK && file->is_graph_capture)
            file->role = FILE_ORIGINS;
    if (!find_copies(list, error) || !find_passes(list, error))
        return false;
    find_bystanders(list);
    find_timelines(list);
    list->origins.count = 0;
    VEC_EACH(file, &list->files)
        if (file->role == FILE_ORIGINS)
            vec_push(&list->origins, file->path);
    list->has_layers = false;
    VEC_EACH(file, &list->files)
        list->has_layers |= file->role == FILE_LAYER || file->role == FILE_PASS ||
                            (file->role == FILE_RANK && file->contents &&
                             file->contents->holds.timing != TIMING_TIMELINE);
    return check_one_run(list, is_one_run, error) && number_ranks(list, error);
}

// Each merged rank has a number that need not be the one in its own file.
struct process_keys choose_process_keys(const file_list *files) {
    enum { MANY_FILES = 64 };
    struct process_keys keys = {true, true, true};
    VEC_EACH(file, files) {
        const struct file_contents *contents = (*file)->contents;
        size_t most = files->items[0]->contents->tracks.count;
        if (contents->holds.processes == 1 && contents->tracks.count > 1 &&
            contents->tracks.count != most)
            keys.by_rank = keys.by_pid = false;
        keys.by_start &= (*file)->format == files->items[0]->format;
        VEC_EACH(track, &contents->tracks) {
            keys.by_start &= track->pid == UNKNOWN && files->count > MANY_FILES;
            keys.by_rank &= track->stated_rank != UNKNOWN && contents->holds.processes == 1;
            keys.by_pid &= track->pid != UNKNOWN && (*file)->format == files->items[0]->format;
        }
    }
    return keys;
}

static bool share_a_folder(const struct capture_file *one, const struct capture_file *other) {
    size_t length = (size_t)(path_name(one->path) - one->path);
    return other->path + length == path_name(other->path) &&
           strncmp(one->path, other->path, length) == 0;
}

bool refuse_runs(const struct capture_list *list, const file_list *runs, const char *evidence,
                 struct error *error) {
    enum { MOST_LISTED = 4 };
    SCOPED(text_free) struct text names = {0}, command = {0};
    bool are_single_files = list->timelines.count <= runs->count;
    bool have_folders = !share_a_folder(runs->items[0], runs->items[1]);
    VEC_EACH(timeline, &list->timelines)
        are_single_files &= timeline->files.count == 1;
    for (size_t i = 0; i < min_size(runs->count, MOST_LISTED); i++) {
        OWNED char *folder = path_folder(runs->items[i]->path);
        text_format(&names, "%s%s", i ? ", " : "", short_path(runs->items[i]));
        text_add(&command, i < 2 ? " " : "");
        if (i < 2)
            text_add_shell_word(&command, are_single_files ? runs->items[i]->path
                                          : have_folders   ? folder
                                          : i              ? "AFTER"
                                                           : "BEFORE");
    }
    VEC_EACH(file, &list->files)
        file->needs_detail = true;
    return error_set(error, "these are %zu runs, not one (%s): %s%s. %s two with `gpuscope diff%s`",
                     runs->count, evidence, text_string(&names),
                     runs->count > MOST_LISTED ? ", …" : "",
                     are_single_files || have_folders
                         ? "Name one of them, or compare"
                         : "Give each run a folder of its own; then name one, or compare",
                     text_string(&command));
}

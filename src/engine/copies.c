// Files that hold the same launches: in another compression or export, cut short, or merged.
#include "base/map.h"
#include "engine/roles.h"

// Text keeps picoseconds or nanoseconds; some exports keep only microseconds.
enum { EXACTLY = 2, ROUNDED = 1000, TELLING_LAUNCHES = 4 };

struct held {
    struct capture_file *file;
    const struct track *track;
    uint32_t next; // with the same key
};

struct keeper {
    struct process_keys keys;
    VEC(struct held) tracks; // of the files that are kept so far
    struct map with_key;
};

static bool is_near(int64_t a, int64_t b, int64_t tolerance) {
    int64_t difference;
    return !__builtin_sub_overflow(a, b, &difference) && difference <= tolerance &&
           difference >= -tolerance;
}

// Kernels that start together come in any order, so the last samples are not asked for.
static bool samples_agree(const struct track *a, int64_t a_shift, const struct track *b,
                          int64_t b_shift, int64_t tolerance) {
    if (a->kernels == 0 || b->kernels == 0)
        return a->kernels == b->kernels && a->work == b->work &&
               is_near(a->start + a_shift, b->start + b_shift, tolerance);
    int64_t asked = min_i64(min_i64(a->kernels, b->kernels), SAMPLED_LAUNCHES / 2);
    for (int64_t i = 0, found = 0; i < asked; i++, found = 0) {
        for (int64_t k = 0; !found && k < min_i64(b->kernels, SAMPLED_LAUNCHES); k++)
            found =
                is_near(a->samples[i].duration, b->samples[k].duration, tolerance) &&
                is_near(a->samples[i].start + a_shift, b->samples[k].start + b_shift, tolerance);
        if (!found)
            return false;
    }
    return true;
}

static bool is_combined(const struct capture_file *file) {
    return file->contents->holds.processes > 1 || file->contents->holds.windows > 1;
}

// Where nothing else tells two processes apart, their files' names do. Containers repeat pids.
static bool may_be_one_process(struct held a, struct held b) {
    const struct track *one = a.track, *other = b.track;
    if (is_combined(a.file) || is_combined(b.file))
        return may_equal(one->pid, other->pid);
    bool is_stated = one->stated_rank != UNKNOWN && other->stated_rank != UNKNOWN;
    const struct file_contents *first = a.file->contents, *second = b.file->contents;
    bool is_all_alike = one->pid != UNKNOWN && other->pid != UNKNOWN &&
                        (one->kernels == other->kernels || first->loss || second->loss);
    return may_equal(one->pid, other->pid) && may_equal(one->stated_rank, other->stated_rank) &&
           may_equal(first->holds.host, second->holds.host) &&
           (is_stated || is_all_alike || may_equal(a.file->named_rank, b.file->named_rank));
}

static bool is_within(const struct track *in, const struct track *out, int64_t shift) {
    return add_capped(in->start, shift) >= out->start && add_capped(in->end, shift) <= out->end &&
           in->work <= out->work;
}

// A later window of a merged rank, or what is left of a damaged file, has other first kernels.
static bool lies_within(struct held part, struct held whole) {
    const struct track *in = part.track, *out = whole.track;
    bool is_cut = same_text(part.file->contents->loss_code, "truncated");
    return in->pid == out->pid && in->pid != UNKNOWN && is_within(in, out, 0) &&
           (is_combined(whole.file) || (in->epoch == out->epoch && is_cut));
}

// Traces that were simply put into one file do not say which process a GPU's work is of.
static bool may_be_pooled(struct held pool, struct held part) {
    return !is_combined(pool.file) &&
           pool.file->contents->tracks.count > part.file->contents->tracks.count;
}

static int marks_of_one_gpu(struct held a, struct held b) {
    return may_equal(a.track->gpu, b.track->gpu) &&
                   (may_be_one_process(a, b) || may_be_pooled(a, b) || may_be_pooled(b, a))
               ? compare_marks(a.track, b.track).shared
               : 0;
}

// A few shared launches may be chance, or the border between two windows.
static bool overlap_in_part(struct held a, struct held b) {
    return a.track->start != b.track->start && marks_of_one_gpu(a, b) >= TELLING_LAUNCHES &&
           !are_windows(a.file->contents, b.file->contents);
}

// Two runs may begin alike. Marks can be compared only where times are written in the same way.
static bool differ_later(struct held a, struct held b) {
    const struct track *fewer = a.track->kernels < b.track->kernels ? a.track : b.track;
    const struct track *more = fewer == a.track ? b.track : a.track;
    struct mark_counts marks = compare_marks(fewer, more);
    if (a.file->format == b.file->format && fewer->epoch == more->epoch)
        return marks.lacking > marks.shared / 8;
    return fewer->kernels == more->kernels &&
           !is_near(fewer->kernel_time, more->kernel_time,
                    more->kernels * (a.file->format == b.file->format ? EXACTLY : ROUNDED));
}

// Whether one of them holds all of the other's.
static bool hold_same_launches(struct held a, struct held b) {
    const struct track *one = a.track, *other = b.track;
    bool is_export = a.file->format != b.file->format;
    if (differ_later(a, b))
        return false;
    // An export may have its own numbers for processes and GPUs, and its own origin of time.
    if (is_export && min_i64(one->kernels, other->kernels) >= TELLING_LAUNCHES && a.file->format &&
        b.file->format &&
        samples_agree(one, -one->samples[0].start, other, -other->samples[0].start, EXACTLY))
        return true;
    if ((is_within(one, other, one->epoch - other->epoch) ||
         is_within(other, one, other->epoch - one->epoch)) &&
        marks_of_one_gpu(a, b) >=
            (may_be_one_process(a, b) && one->work != other->work ? 1 : TELLING_LAUNCHES))
        return true;
    if (!may_be_one_process(a, b) || (!is_export && !may_equal(one->gpu, other->gpu)))
        return false;
    int64_t tolerance = is_export ? ROUNDED : EXACTLY;
    // A merged trace has the epoch of its first rank.
    bool epochs_count = one->epoch && other->epoch && !is_combined(a.file) && !is_combined(b.file);
    return samples_agree(one, one->epoch, other, other->epoch, tolerance) ||
           (!epochs_count && samples_agree(one, 0, other, 0, tolerance)) || lies_within(a, b) ||
           lies_within(b, a);
}

// Totals are rounded to the unit that they are printed in.
static bool have_same_totals(const struct holdings *a, const struct holdings *b) {
    return a->kernels == b->kernels && a->kernels > 0 &&
           is_near(a->kernel_time, b->kernel_time, a->kernel_time / 2000 + a->kernels);
}

// Whether other files hold all of its work; `holders` gets those that hold any.
static bool is_held(const struct keeper *keeper, struct capture_file *file, file_list *holders) {
    bool all_is_held = true;
    VEC_EACH(track, &file->contents->tracks) {
        int64_t kernels = 0, work = 0;
        for (uint32_t i = map_get(&keeper->with_key, process_key(keeper->keys, track));
             i < keeper->tracks.count; i = keeper->tracks.items[i].next) {
            struct held held = keeper->tracks.items[i];
            struct held own = {file, track};
            bool is_whole = held.file->role != FILE_COPY && hold_same_launches(own, held);
            if (!is_whole && (held.file->role == FILE_COPY || !overlap_in_part(own, held)))
                continue;
            kernels += is_whole ? held.track->kernels : 0;
            work += is_whole ? held.track->work : 0;
            if (holders->count == 0 || vec_last(holders) != held.file)
                vec_push(holders, held.file);
        }
        all_is_held &= work > 0 && kernels >= track->kernels;
    }
    return all_is_held ||
           (holders->count > 0 &&
            have_same_totals(&file->contents->holds, &holders->items[0]->contents->holds));
}

static void keep(struct keeper *keeper, struct capture_file *file) {
    VEC_EACH(track, &file->contents->tracks) {
        uint32_t *first = map_at(&keeper->with_key, process_key(keeper->keys, track));
        vec_push(&keeper->tracks, (struct held){file, track, *first});
        *first = (uint32_t)keeper->tracks.count - 1;
    }
}

static void keeper_free(struct keeper *keeper) {
    vec_free(&keeper->tracks);
    map_free(&keeper->with_key);
}

// A file that holds more than those before it takes their place, if it holds all that they do.
static bool replace(struct capture_file *file, const file_list *holders, struct error *error) {
    SCOPED(keeper_free) struct keeper alone = {0};
    file_list ignored = {0};
    keep(&alone, file);
    bool done = true;
    VEC_EACH(holder, holders) {
        if (done && !is_held(&alone, *holder, &ignored))
            done = error_set(error,
                             "%s and %s hold some of the same GPU work, and each holds more; name "
                             "one of them",
                             (*holder)->path, file->path);
        give_role(*holder, FILE_COPY, file);
    }
    vec_free(&ignored);
    return done;
}

// The richest comes first. A merged trace follows its ranks, which take less memory.
static int compare_richness(const void *left, const void *right) {
    const struct capture_file *a = *(struct capture_file *const *)left;
    const struct capture_file *b = *(struct capture_file *const *)right;
    const struct holdings *one = &a->contents->holds, *other = &b->contents->holds;
    int order = compare_i64(other->timing, one->timing);
    order = order ?: (a->format && a->format->is_export) - (b->format && b->format->is_export);
    order = order ?: (one->calls == 0) - (other->calls == 0);
    order = order ?: compare_i64(other->measured.launches, one->measured.launches);
    order =
        order
            ?: compare_i64((int64_t)a->contents->tracks.count, (int64_t)b->contents->tracks.count);
    order = order ?: compare_i64(other->work, one->work);
    order = order ?: (a->contents->loss != NULL) - (b->contents->loss != NULL);
    order = order ?: compare_i64(other->calls, one->calls);
    order = order
                ?: compare_i64((int64_t)b->contents->metrics.count,
                               (int64_t)a->contents->metrics.count);
    order =
        order ?: compare_i64((int64_t)format_place(a->format), (int64_t)format_place(b->format));
    return order ?: strverscmp(a->path, b->path) ?: (a > b) - (a < b);
}

static bool find_copied_timelines(const file_list *files, struct error *error) {
    SCOPED(keeper_free) struct keeper keeper = {choose_process_keys(files)};
    file_list holders = {0};
    bool done = true;
    for (size_t i = 0; done && i < files->count; i++) {
        struct capture_file *file = files->items[i];
        holders.count = 0;
        if (is_held(&keeper, file, &holders) && holders.count > 0) {
            give_role(file, FILE_COPY, holders.items[0]);
            continue;
        }
        done = replace(file, &holders, error);
        keep(&keeper, file);
    }
    vec_free(&holders);
    return done;
}

double shared_metrics(const struct file_contents *a, const struct file_contents *b) {
    SCOPED(map_free) struct map of_a = {0};
    size_t shared = 0, fewer = min_size(a->metrics.count, b->metrics.count);
    VEC_EACH(metric, &a->metrics)
        *map_at(&of_a, *metric) = 0;
    VEC_EACH(metric, &b->metrics)
        shared += map_get(&of_a, *metric) != MAP_ABSENT;
    return fewer ? (double)shared / (double)fewer : 1;
}

// Exports keep three digits of a duration, and spell the kernels' names in their own way.
static bool holds_its_counters(const struct capture_file *richer, const struct capture_file *file) {
    const struct measured_run *all = &richer->contents->holds.measured;
    const struct measured_run *some = &file->contents->holds.measured;
    bool is_one_process = all->pid == some->pid && all->pid != UNKNOWN, is_timed = false;
    if (!may_equal(all->pid, some->pid) ||
        (is_one_process ? some->launches > all->launches : some->launches != all->launches))
        return false;
    for (int64_t i = 0; i < min_i64(some->launches, SAMPLED_LAUNCHES); i++) {
        int64_t one = all->samples[i].duration, other = some->samples[i].duration;
        int64_t tolerance =
            richer->format == file->format && one % 10 && other % 10 ? 0 : one / 200;
        if (!may_equal(all->samples[i].blocks, some->samples[i].blocks) ||
            (!may_equal(one, other) && !is_near(one, other, tolerance)))
            return false;
        is_timed |= one != UNKNOWN && other != UNKNOWN;
    }
    if (richer->format != file->format)
        return is_timed || is_one_process;
    return all->program == some->program && shared_metrics(richer->contents, file->contents) > 0.5;
}

static bool holds_it_all(const struct capture_file *richer, const struct capture_file *file) {
    const struct holdings *holds = &file->contents->holds;
    if (holds->work == 0)
        return holds->measured.launches > 0 && holds_its_counters(richer, file);
    const struct holdings *all = &richer->contents->holds;
    return have_same_totals(all, holds) && may_equal(richer->named_rank, file->named_rank) &&
           (richer->format != file->format || all->kernel_time == holds->kernel_time);
}

// Among files of one format, totals must be equal, and so there is only one file to ask.
static void find_copied_totals(const file_list *files) {
    SCOPED(map_free) struct map with_time = {0};
    bool have_one_format = true;
    VEC_EACH(file, files)
        have_one_format &= (*file)->format == files->items[0]->format;
    for (uint32_t i = 0; i < files->count; i++) {
        struct capture_file *file = files->items[i];
        const struct holdings *holds = &file->contents->holds;
        uint32_t *first = map_at(&with_time, (uint64_t)holds->kernel_time);
        *first = *first == MAP_ABSENT ? i : *first;
        for (size_t k = have_one_format && holds->work > 0 ? *first : 0;
             holds->timing != TIMING_TIMELINE && k < i; k++)
            if (file->role != FILE_COPY && files->items[k]->role != FILE_COPY &&
                holds_it_all(files->items[k], file))
                give_role(file, FILE_COPY, files->items[k]);
    }
}

bool find_copies(struct capture_list *list, struct error *error) {
    file_list files = {0}, timelines = {0};
    VEC_EACH(file, &list->files)
        if (file->contents && file->role <= FILE_LAYER)
            vec_push(&files, file);
    vec_sort(&files, compare_richness);
    VEC_EACH(file, &files)
        if ((*file)->contents->holds.timing == TIMING_TIMELINE && (*file)->contents->holds.work)
            vec_push(&timelines, *file);
    bool done = find_copied_timelines(&timelines, error);
    find_copied_totals(&files);
    vec_free(&files);
    vec_free(&timelines);
    return done;
}

// Which files are windows of one timeline, whether the timelines are one run, and their ranks.
#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/number.h"
#include "engine/roles.h"

static int compare_names(const void *left, const void *right) {
    const struct capture_file *a = *(struct capture_file *const *)left;
    const struct capture_file *b = *(struct capture_file *const *)right;
    return strverscmp(path_name(a->path), path_name(b->path)) ?: strverscmp(a->path, b->path);
}

static size_t common_start(const char *a, const char *b) {
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

static bool fits_timeline(const struct timeline *timeline, const struct capture_file *file) {
    VEC_EACH(window, &timeline->files) {
        bool names_agree = file->contents->tracks.items[0].stated_rank != UNKNOWN ||
                           may_equal((*window)->named_rank, file->named_rank);
        if (!names_agree || !are_windows((*window)->contents, file->contents))
            return false;
    }
    return true;
}

struct joiner {
    struct capture_list *list;
    struct process_keys keys;
    struct map of_likely_rank, with_key;
    uint32_t *next_with_key; // by timeline
};

// The timeline that a file joins; or the next new one, which later files may then join.
// Containers give equal pids to different processes, and then the closest name decides.
static uint32_t timeline_for(struct joiner *joiner, const struct capture_file *file) {
    const struct timeline *timelines = joiner->list->timelines.items;
    uint32_t fresh = (uint32_t)joiner->list->timelines.count, best = fresh;
    if (!file->contents && file->likely_rank != UNKNOWN) {
        uint32_t *known = map_at(&joiner->of_likely_rank, (uint64_t)file->likely_rank);
        return *known = *known == MAP_ABSENT ? fresh : *known;
    }
    if (!file->contents || file->contents->tracks.count == 0 ||
        file->contents->tracks.items[0].pid == UNKNOWN)
        return fresh;
    uint32_t *newest =
        map_at(&joiner->with_key, process_key(joiner->keys, file->contents->tracks.items));
    size_t closest = 0;
    for (uint32_t i = *newest; i != MAP_ABSENT; i = joiner->next_with_key[i]) {
        if (!fits_timeline(&timelines[i], file))
            continue;
        size_t length =
            common_start(path_name(timelines[i].files.items[0]->path), path_name(file->path));
        best = length >= closest ? i : best;
        closest = max_size(closest, length);
    }
    if (best == fresh) {
        joiner->next_with_key[fresh] = *newest;
        *newest = fresh;
    }
    return best;
}

static int compare_pids(const void *left, const void *right) {
    return compare_i64(((const struct job_rank *)left)->pid, ((const struct job_rank *)right)->pid);
}

static void add_processes(struct timeline *timeline, const struct file_contents *contents) {
    bool is_first = timeline->ranks.count == 0;
    for (int64_t i = 0; is_first && i < contents->holds.processes; i++)
        vec_push(&timeline->ranks, (struct job_rank){0});
    VEC_EACH(track, &contents->tracks) {
        struct job_rank *known = NULL;
        for (size_t i = 0; !known && i < timeline->ranks.count; i++)
            if (is_first ? (int64_t)i == track->process
                         : timeline->ranks.items[i].pid == track->pid)
                known = &timeline->ranks.items[i];
        struct job_rank process = {UNKNOWN, track->stated_rank, track->pid};
        if (!known)
            vec_push(&timeline->ranks, process);
        else if (is_first || known->stated_rank == UNKNOWN)
            *known = process;
    }
    if (!is_first)
        vec_sort(&timeline->ranks, compare_pids);
    struct int_range *all = &timeline->lifetime, more = contents->holds.lifetime;
    *all = is_first
               ? more
               : (struct int_range){min_i64(all->first, more.first), max_i64(all->last, more.last)};
}

static void add_window(struct timeline *timeline, struct capture_file *file) {
    struct capture_file *first = timeline->files.count ? timeline->files.items[0] : file;
    if (first != file)
        give_role(file, FILE_WINDOW, first);
    else
        first->numbering = (struct numbering){.named_rank = UNKNOWN};
    vec_push(&timeline->files, file);
    if (first->numbering.named_rank == UNKNOWN)
        first->numbering.named_rank = file->contents && file->contents->holds.named_rank != UNKNOWN
                                          ? file->contents->holds.named_rank
                                          : file->named_rank;
    if (file->contents)
        add_processes(timeline, file->contents);
    else if (first == file)
        vec_push(&timeline->ranks, (struct job_rank){UNKNOWN, file->likely_rank, UNKNOWN});
}

void find_timelines(struct capture_list *list) {
    file_list files = {0}, read = {0};
    VEC_EACH(file, &list->files) {
        if (file->role == FILE_RANK)
            vec_push(&files, file);
        if (file->role == FILE_RANK && file->contents)
            vec_push(&read, file);
    }
    vec_sort(&files, compare_names);
    OWNED uint32_t *next_with_key = NEW(uint32_t, files.count);
    struct joiner joiner = {list, choose_process_keys(&read), .next_with_key = next_with_key};
    VEC_EACH(file, &files) {
        uint32_t index = timeline_for(&joiner, *file);
        if (index == list->timelines.count)
            vec_push(&list->timelines, (struct timeline){0});
        add_window(&list->timelines.items[index], *file);
    }
    map_free(&joiner.of_likely_rank);
    map_free(&joiner.with_key);
    vec_free(&files);
    vec_free(&read);
}

static const struct holdings *holdings_of(const struct timeline *timeline) {
    const struct file_contents *contents = timeline->files.items[0]->contents;
    return contents && contents->holds.work > 0 ? &contents->holds : NULL;
}

int64_t given_rank_of(const struct timeline *timeline, const struct job_rank *process) {
    struct numbering numbering = {timeline->files.items[0]->numbering.named_rank, UNKNOWN};
    return rank_by(numbering, process->stated_rank, 0, timeline->ranks.count);
}

// Whether each process is given a rank of its own, in worlds of one size.
static bool state_one_job(const struct capture_list *list) {
    SCOPED(map_free) struct map taken = {0};
    int64_t world_size = UNKNOWN;
    VEC_EACH(timeline, &list->timelines) {
        const struct holdings *holds = holdings_of(timeline);
        if (holds && !may_equal(world_size, holds->world_size))
            return false;
        world_size = max_i64(world_size, holds ? holds->world_size : UNKNOWN);
        VEC_EACH(process, &timeline->ranks) {
            int64_t rank = given_rank_of(timeline, process);
            if (rank == UNKNOWN || map_get(&taken, (uint64_t)rank) != MAP_ABSENT)
                return false;
            *map_at(&taken, (uint64_t)rank) = 0;
        }
    }
    return true;
}

// Where times cannot tell, naming the files says that they belong together.
static bool are_vouched_for(const struct capture_list *list) {
    VEC_EACH(timeline, &list->timelines) {
        const struct holdings *holds = holdings_of(timeline);
        if (holds && holds->timing != TIMING_DURATIONS &&
            (!holds->stands_beside_runs || is_dated(holds) || timeline->files.items[0]->folder))
            return false;
    }
    return true;
}

static bool use_other_gpus(const struct timeline *a, const struct timeline *b) {
    const struct file_contents *one = a->files.items[0]->contents;
    const struct file_contents *other = b->files.items[0]->contents;
    return !may_equal(one->holds.host, other->holds.host) ||
           !may_equal(one->tracks.items[0].gpu, other->tracks.items[0].gpu);
}

// Negative where they overlap.
static int64_t pause_between(const struct timeline *a, const struct timeline *b) {
    int64_t half = max_i64(a->lifetime.first, b->lifetime.first) / 2 -
                   min_i64(a->lifetime.last, b->lifetime.last) / 2;
    return add_capped(max_i64(half, -1), max_i64(half, 0));
}

// Machines' clocks differ a little, and so do the moments at which their profilers start.
static bool ran_together(const struct timeline *a, const struct timeline *b) {
    const int64_t one_second = 1000000000;
    if (holdings_of(a)->recording > 0 && holdings_of(a)->recording == holdings_of(b)->recording)
        return true;
    return holdings_of(a)->timing == TIMING_TIMELINE && holdings_of(b)->timing == TIMING_TIMELINE &&
           pause_between(a, b) <=
               (is_dated(holdings_of(a)) && use_other_gpus(a, b) ? one_second : 0);
}

static char *say_pause(int64_t pause) {
    int64_t minutes = pause / 60000000000;
    return minutes < 2         ? copy_string(show_duration(pause).text)
           : minutes < 180     ? format_string("%d minutes", (int)minutes)
           : minutes < 48 * 60 ? format_string("%d hours", (int)(minutes / 60))
                               : format_string("%s days", show_count(minutes / 60 / 24).text);
}

static char *evidence_of_runs(const struct timeline *a, const struct timeline *b) {
    const struct holdings *one = holdings_of(a), *other = holdings_of(b);
    if (one->timing != TIMING_TIMELINE || other->timing != TIMING_TIMELINE ||
        is_dated(one) != is_dated(other))
        return copy_string(
            "nothing shows that they ran together; if they are ranks, put rankN in their names");
    OWNED char *pause = say_pause(pause_between(a, b));
    return format_string(
        "%s lie between them%s", pause,
        is_dated(one) ? "" : "; if they are ranks on several machines, put rankN in their names");
}

static int compare_starts(const void *left, const void *right) {
    const struct timeline *a = *(struct timeline *const *)left,
                          *b = *(struct timeline *const *)right;
    return compare_i64(a->lifetime.first, b->lifetime.first) ?: (a > b) - (a < b);
}

bool check_one_run(struct capture_list *list, bool is_one_run, struct error *error) {
    if (is_one_run || state_one_job(list) || are_vouched_for(list))
        return true;
    VEC(struct timeline *) by_start = {0};
    VEC_EACH(timeline, &list->timelines)
        if (holdings_of(timeline))
            vec_push(&by_start, timeline);
    vec_sort(&by_start, compare_starts);
    file_list runs = {0};
    OWNED char *evidence = NULL;
    const struct timeline *latest = NULL;
    VEC_EACH(next, &by_start) {
        bool starts_a_run = !latest || !ran_together(latest, *next);
        if (starts_a_run)
            vec_push(&runs, (*next)->files.items[0]);
        if (starts_a_run && runs.count == 2)
            evidence = evidence_of_runs(latest, *next);
        latest = starts_a_run || (*next)->lifetime.last > latest->lifetime.last ? *next : latest;
    }
    bool done = runs.count < 2 || refuse_runs(list, &runs, evidence, error);
    vec_free(&by_start);
    vec_free(&runs);
    return done;
}

static void drop_repeats(struct capture_list *list) {
    size_t kept = 0;
    VEC_EACH(timeline, &list->timelines) {
        if (timeline->files.items[0]->role != FILE_REPEAT) {
            list->timelines.items[kept++] = *timeline;
            continue;
        }
        vec_free(&timeline->files);
        vec_free(&timeline->ranks);
    }
    list->timelines.count = kept;
}

static bool are_replicas(const struct timeline *a, const struct timeline *b) {
    return use_other_gpus(a, b) || !may_equal(a->ranks.items[0].pid, b->ranks.items[0].pid);
}

// Its rank, if it is given one. Otherwise: no process has two timelines on a GPU that begin at one
// moment.
static uint64_t claim_of(const struct timeline *timeline, const struct job_rank *process) {
    const struct track *track = timeline->files.items[0]->contents->tracks.items;
    int64_t rank = given_rank_of(timeline, process);
    if (rank != UNKNOWN || process->pid == UNKNOWN || !is_dated(holdings_of(timeline)))
        return (uint64_t)rank;
    const int64_t facts[] = {process->pid, track->gpu, track->epoch + track->start,
                             holdings_of(timeline)->host};
    return hash_bytes(facts, sizeof facts);
}

// Two processes that are given one rank are replicas. Where nothing shows that there are two, a
// few such files are left out, and many are another run.
static bool settle_claims(struct capture_list *list, struct error *error) {
    SCOPED(map_free) struct map claimant = {0};
    struct capture_file *pair[2] = {0};
    size_t repeats = 0;
    list->has_replicas = false;
    VEC_EACH(timeline, &list->timelines) {
        for (size_t i = 0; holdings_of(timeline) && i < timeline->ranks.count; i++) {
            uint64_t claim = claim_of(timeline, &timeline->ranks.items[i]);
            uint32_t *first = claim == (uint64_t)UNKNOWN ? NULL : map_at(&claimant, claim);
            if (first && *first == MAP_ABSENT)
                *first = (uint32_t)(timeline - list->timelines.items);
            struct timeline *rival = first ? &list->timelines.items[*first] : timeline;
            if (rival == timeline)
                continue;
            timeline->files.items[0]->needs_detail = rival->files.items[0]->needs_detail = true;
            list->has_replicas |= are_replicas(rival, timeline);
            if (are_replicas(rival, timeline))
                continue;
            pair[0] = rival->files.items[0], pair[1] = timeline->files.items[0];
            VEC_EACH(file, &timeline->files)
                give_role(*file, FILE_REPEAT, pair[0]);
            repeats++;
            break;
        }
    }
    if (repeats > 0 && repeats * 2 >= list->timelines.count)
        return refuse_runs(list, &(file_list){pair, 2}, "they are both timelines of one rank",
                           error);
    drop_repeats(list);
    return true;
}

// A damaged rank keeps its position, so that it does not renumber the rest.
static void give_positions(struct capture_list *list) {
    file_list damaged = {0};
    VEC_EACH(file, &list->files)
        if (file->problem && file->may_be_timeline && !file->is_passed_over)
            vec_push(&damaged, file);
    vec_sort(&damaged, compare_names);
    int64_t position = 0;
    size_t passed = 0;
    VEC_EACH(timeline, &list->timelines) {
        for (; passed < damaged.count &&
               compare_names(&damaged.items[passed], timeline->files.items) < 0;
             passed++)
            damaged.items[passed]->numbering.position = position++;
        timeline->files.items[0]->numbering.position = position;
        timeline->files.items[0]->numbering.is_by_position = list->has_replicas;
        position += (int64_t)timeline->ranks.count;
    }
    for (; passed < damaged.count; passed++)
        damaged.items[passed]->numbering.position = position++;
    vec_free(&damaged);
}

// A process whose position is another's given rank follows all the rest.
bool number_ranks(struct capture_list *list, struct error *error) {
    if (!settle_claims(list, error))
        return false;
    give_positions(list);
    SCOPED(map_free) struct map given = {0};
    int64_t free_rank = 0;
    VEC_EACH(timeline, &list->timelines) {
        for (size_t i = 0; !list->has_replicas && i < timeline->ranks.count; i++) {
            int64_t rank = given_rank_of(timeline, &timeline->ranks.items[i]);
            int64_t position = timeline->files.items[0]->numbering.position + (int64_t)i;
            *map_at(&given, (uint64_t)rank) = 0;
            free_rank =
                max_i64(free_rank, min_i64(rank == UNKNOWN ? position : rank, INT32_MAX) + 1);
        }
    }
    VEC_EACH(timeline, &list->timelines) {
        struct numbering *numbering = &timeline->files.items[0]->numbering;
        size_t count = timeline->ranks.count;
        bool collides = false;
        for (size_t i = 0; i < count; i++)
            collides |= given_rank_of(timeline, &timeline->ranks.items[i]) == UNKNOWN &&
                        map_get(&given, (uint64_t)numbering->position + i) != MAP_ABSENT;
        numbering->position = collides ? free_rank : numbering->position;
        free_rank += collides ? (int64_t)count : 0;
        for (size_t i = 0; i < count; i++)
            timeline->ranks.items[i].rank =
                rank_by(*numbering, timeline->ranks.items[i].stated_rank, i, count);
    }
    return true;
}

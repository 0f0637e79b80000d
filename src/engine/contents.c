#include "engine/contents.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/sort.h"
#include "link/link.h"
#include "link/windows.h"

static const struct int_range nothing = {UNKNOWN, UNKNOWN};

static void widen(struct int_range *range, int64_t first, int64_t last) {
    if (first != UNKNOWN)
        *range = (struct int_range){range->first == UNKNOWN ? first : min_i64(range->first, first),
                                    max_i64(range->last, last)};
}

// A tool that rewrites a trace through doubles may move a start by a nanosecond.
static uint64_t mark_of(const struct profile *profile, int64_t epoch, row_id row) {
    string_id name = profile->work.name[row];
    size_t length = pool_length(&profile->strings, name);
    return hash_mix(hash_mix((uint64_t)(epoch + profile->work.start[row] + 500) / 1000,
                             (uint64_t)work_duration(profile, row)),
                    hash_bytes(text_of(profile, name), min_size(length, 16)) + length);
}

// Comes before the kernel is counted.
static void add_mark(struct track *track, uint64_t mark) {
    size_t place = min_size((size_t)track->kernels, MARKED_LAUNCHES);
    for (; place > 0 && track->marks[place - 1] > mark; place--)
        if (place < MARKED_LAUNCHES)
            track->marks[place] = track->marks[place - 1];
    if (place < MARKED_LAUNCHES)
        track->marks[place] = mark;
}

struct mark_counts compare_marks(const struct track *part, const struct track *whole) {
    struct mark_counts counts = {0};
    int64_t known = min_i64(whole->kernels, MARKED_LAUNCHES);
    for (int64_t i = 0, k = 0; i < min_i64(part->kernels, MARKED_LAUNCHES); i++) {
        while (k < known && whole->marks[k] < part->marks[i])
            k++;
        if (k < known && whole->marks[k] == part->marks[i])
            counts.shared++;
        else
            counts.lacking += k < known || known == whole->kernels;
    }
    return counts;
}

// `rows` are all of one device's work.
static struct track track_of(const struct profile *profile, struct row_span rows,
                             struct holdings *holds) {
    const struct work *work = &profile->work;
    row_id device = work_device(profile, rows.first), process = profile->devices.process[device];
    struct track track = {.pid = profile->processes.pid[process],
                          .stated_rank = profile->processes.stated_rank[process],
                          .gpu = profile->devices.number[device],
                          .epoch = source_epoch(profile, profile->devices.source[device]),
                          .start = work->start[rows.first],
                          .end = INT64_MIN,
                          .work = rows.end - rows.first};
    for (row_id row = rows.first; row < rows.end; row++) {
        track.end = max_i64(track.end, work->end[row]);
        if (work->kind[row] != WORK_KERNEL)
            continue;
        if (track.kernels < SAMPLED_LAUNCHES) {
            track.samples[track.kernels].start = work->start[row];
            track.samples[track.kernels].duration = work_duration(profile, row);
        }
        add_mark(&track, mark_of(profile, track.epoch, row));
        track.kernels++;
        add_to(&track.kernel_time, work_duration(profile, row));
        add_to(&holds->kernels, work_repeats(profile, row));
        add_to(&holds->kernel_time, work_duration(profile, row));
    }
    widen(&holds->work_time, track.epoch + track.start, add_capped(track.epoch, track.end));
    return track;
}

static void note_tracks(const struct profile *profile, struct file_contents *file) {
    row_list working = processes_with_work(profile);
    OWNED int64_t *place = NEW(int64_t, profile->processes.count);
    for (size_t i = 0; i < working.count; i++)
        place[working.items[i]] = (int64_t)i;
    for (struct row_span rows = {0}; rows.first < profile->work.count; rows.first = rows.end) {
        row_id device = work_device(profile, rows.first);
        rows.end = work_before_device(profile, device + 1);
        struct track track = track_of(profile, rows, &file->holds);
        track.process = place[profile->devices.process[device]];
        vec_push(&file->tracks, track);
    }
    file->holds.processes = (int64_t)working.count;
    vec_free(&working);
}

static uint64_t hash_text(const struct profile *profile, string_id id) {
    return hash_bytes(text_of(profile, id), pool_length(&profile->strings, id));
}

static void note_measured(const struct profile *profile, struct file_contents *file) {
    const struct measured *measured = &profile->measured;
    struct measured_run *run = &file->holds.measured;
    SCOPED(map_free) struct map seen = {0};
    *run = (struct measured_run){measured->count, UNKNOWN};
    for (row_id row = 0; row < measured->count; row++) {
        row_id device = measured->device[row];
        int64_t gpu = device == NO_ROW ? UNKNOWN : profile->devices.number[device];
        if (row == 0 && device != NO_ROW)
            run->pid = profile->processes.pid[profile->devices.process[device]];
        if (row < SAMPLED_LAUNCHES) {
            struct config config = config_at(profile, measured->config[row]);
            run->samples[row].blocks = config_blocks(&config);
            run->samples[row].duration = measured->duration[row];
        }
        uint32_t *place = map_at(&seen, pair_key(device, measured->name[row]));
        if (*place == MAP_ABSENT)
            run->program += hash_mix(hash_text(profile, measured->name[row]), (uint64_t)gpu);
        *place = row;
    }
    OWNED bool *is_listed =
        NEW(bool, profile->counters.count ? pool_id_limit(&profile->strings) : 0);
    for (row_id row = 0; row < profile->counters.count; row++) {
        string_id metric = profile->counters.metric[row];
        if (!is_listed[metric])
            vec_push(&file->metrics, hash_text(profile, metric));
        is_listed[metric] = true;
    }
}

static void note_host(const struct profile *profile, struct holdings *holds) {
    const struct calls *calls = &profile->calls;
    int64_t epoch = source_epoch(profile, 0);
    holds->calls = calls->count;
    for (row_id row = 0; row < calls->count; row++) {
        holds->captured_launches += calls->kind[row] == CALL_CAPTURED;
        holds->replays += calls->kind[row] == CALL_GRAPH_LAUNCH;
        widen(&holds->ids, calls->correlation[row], calls->correlation[row]);
        widen(&holds->lifetime, epoch + calls->start[row], add_capped(epoch, calls->end[row]));
    }
    for (row_id row = 0; row < profile->steps.count; row++)
        if (profile->steps.basis[row] == STEPS_RECORDED)
            widen(&holds->steps, profile->steps.number[row], profile->steps.number[row]);
}

// Mended syntax costs single events, and so not all of them.
static row_id gravest_loss(const struct profile *profile) {
    const struct losses *losses = &profile->losses;
    for (row_id row = 0; row < losses->count; row++)
        if (losses->level[row] == LOSS_DAMAGE &&
            !equals(text_of(profile, losses->code[row]), "repaired"))
            return row;
    return NO_ROW;
}

struct file_contents *note_contents(struct aggregate *contents, size_t index,
                                    const struct profile *profile, unsigned parts) {
    const struct sources *sources = &profile->sources;
    row_id loss = gravest_loss(profile);
    struct file_contents *file =
        group_at(contents, file_contents, (int64_t)index, NULL,
                 loss == NO_ROW ? NULL : text_of(profile, profile->losses.code[loss]),
                 loss == NO_ROW ? NULL : text_of(profile, profile->losses.message[loss]));
    file->holds = (struct holdings){.timing = profile_timing(profile),
                                    .has_detail = (parts & DETAIL_PARTS) == DETAIL_PARTS,
                                    .stands_beside_runs = sources->stands_beside_runs[0],
                                    .sources = sources->count,
                                    .windows = max_i64(sources->windows[0], 1),
                                    .host = sources->count == 1 ? sources->host[0] : UNKNOWN,
                                    .recording = sources->count ? sources->recording[0] : UNKNOWN,
                                    .world_size = sources->world_size[0],
                                    .named_rank = named_rank(profile, 0),
                                    .work = profile->work.count,
                                    .work_time = nothing,
                                    .ids = nothing,
                                    .steps = nothing};
    note_tracks(profile, file);
    note_measured(profile, file);
    file->holds.lifetime = file->holds.work_time;
    if (file->holds.has_detail)
        note_host(profile, &file->holds);
    return file;
}

static bool share_a_process(const struct file_contents *a, const struct file_contents *b) {
    VEC_EACH(one, &a->tracks)
        VEC_EACH(other, &b->tracks)
            if (one->pid == other->pid && one->pid != UNKNOWN && one->gpu == other->gpu &&
                may_equal(one->stated_rank, other->stated_rank))
                return true;
    return false;
}

// In a container, each run of a program has the same pid. A new process counts its calls and its
// steps from the start again; but so do files that were cut from one, so it takes a pause too.
static bool starts_over(const struct holdings *earlier, const struct holdings *later) {
    const int64_t one_second = 1000000000;
    bool have_steps = earlier->steps.last != UNKNOWN && later->steps.first != UNKNOWN;
    return later->ids.first != UNKNOWN && later->ids.first <= earlier->ids.last &&
           (!have_steps || later->steps.first <= earlier->steps.last) &&
           later->work_time.first / 2 - earlier->work_time.last / 2 >
               (have_steps ? 10 : 60) * one_second / 2;
}

bool are_windows(const struct file_contents *a, const struct file_contents *b) {
    const struct holdings *earlier = &a->holds, *later = &b->holds;
    if (later->work_time.first < earlier->work_time.first)
        earlier = &b->holds, later = &a->holds;
    struct int_range one = earlier->work_time, next = later->work_time;
    if (earlier->timing != TIMING_TIMELINE || later->timing != TIMING_TIMELINE ||
        earlier->sources > 1 || later->sources > 1 || !may_equal(earlier->host, later->host) ||
        !share_a_process(a, b) ||
        max_i64(one.last, next.last) / 2 - one.first / 2 > LONGEST_DURATION)
        return false;
    // Where a window is cut by launch, another stream may still run the work of the one before.
    int64_t shorter = min_i64(one.last - one.first, next.last - next.first);
    return one.last - next.first <= shorter / 4 && one.first < next.first &&
           !starts_over(earlier, later);
}

// Tells the user what each file was taken for, and what is left out or missing.
#include "base/file.h"
#include "base/number.h"
#include "base/sort.h"
#include "engine/roles.h"

struct reporter {
    const struct capture_list *list;
    const number_set *wanted;
    struct profile *profile;
    const struct timeline **timeline_of; // by file
};

PRINTF_LIKE(5)
static void add_loss(struct profile *profile, enum loss_level level, const char *code,
                     int64_t amount, const char *format, ...) {
    SCOPED(arena_free) struct arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    profile_loss(profile, level, 0, code, amount, "%s", arena_vformat(&arena, format, arguments));
    va_end(arguments);
    if (amount > 0)
        profile->losses.source[profile->losses.count - 1] = NO_ROW;
}

static const char *why_a_rank(const struct reporter *reporter, const struct timeline *timeline) {
    const struct job_rank *first = timeline->ranks.items;
    if (timeline->ranks.count != 1)
        return first ? "it holds several processes with GPU work" : "no file has GPU work";
    if (reporter->list->has_replicas)
        return "by position, since replicas that ran together give the same rank";
    if (first->stated_rank != UNKNOWN)
        return "its metadata states the rank";
    return given_rank_of(timeline, first) != UNKNOWN ? "its name gives the rank"
           : reporter->list->timelines.count > 1 ? "by position, among the processes with GPU work"
                                                 : "the only process with GPU work";
}

// The loss of a bystander may be why it has no GPU work.
static const char *lost_work(const struct capture_file *file) {
    return file->role == FILE_BYSTANDER ? file->contents->loss : NULL;
}

static char *reason_for(const struct reporter *reporter, const struct capture_file *file) {
    const char *owner = file->owner ? short_path(file->owner) : NULL;
    switch (file->role) {
    case FILE_RANK:
        return copy_string(
            why_a_rank(reporter, reporter->timeline_of[file - reporter->list->files.items]));
    case FILE_WINDOW:
        return format_string("the process of %s, at another time", owner);
    case FILE_LAYER:
        return copy_string(file->contents && file->contents->holds.measured.launches
                               ? "counters, which join kernels by name and launch shape"
                               : "it has no GPU work of its own");
    case FILE_PASS:
        return format_string("another pass of counters over the launches of %s", owner);
    case FILE_ORIGINS:
        return copy_string(file->is_graph_capture
                               ? "its folder is where vLLM keeps the captures of its graphs"
                               : "its launches were captured into graphs, and did not run");
    case FILE_COPY:
        if (owner)
            return format_string("%s holds the same launches", owner);
        return format_string(file->format->needs_conversion ? "%s is its export, by name and date"
                                                            : "%s holds the same bytes",
                             path_name(file->original));
    case FILE_BYSTANDER:
        return format_string("it has no GPU work%s%s", lost_work(file) ? ": " : "",
                             lost_work(file) ?: "");
    case FILE_REPEAT:
        return format_string("%s has other work for the same rank and time", owner);
    default:
        if (file->is_passed_over)
            return copy_string("it lies in a subfolder, which is read only if it is named");
        size_t named = starts_with(file->problem, file->path) ? strlen(file->path) : 0;
        return copy_string(file->problem + named + strspn(file->problem + named, ": "));
    }
}

static bool is_wanted(const struct reporter *reporter, const struct capture_file *file) {
    const struct timeline *timeline = reporter->timeline_of[file - reporter->list->files.items];
    if (!timeline)
        return file->likely_rank == UNKNOWN || file->role == FILE_LAYER ||
               number_set_admits(reporter->wanted, file->likely_rank);
    bool admits = reporter->list->timelines.count == 1 || reporter->wanted->count == 0;
    VEC_EACH(process, &timeline->ranks)
        admits |= number_set_admits(reporter->wanted, process->rank);
    return admits;
}

static void list_file(const struct reporter *reporter, const struct capture_file *file) {
    static const char *const names[] = {
        [FILE_RANK] = "rank",     [FILE_WINDOW] = "window",       [FILE_LAYER] = "layer",
        [FILE_PASS] = "layer",    [FILE_ORIGINS] = "layer",       [FILE_COPY] = "copy",
        [FILE_REPEAT] = "unread", [FILE_BYSTANDER] = "bystander", [FILE_UNREAD] = "unread"};
    struct profile *profile = reporter->profile;
    const struct timeline *timeline = reporter->timeline_of[file - reporter->list->files.items];
    OWNED char *reason = reason_for(reporter, file);
    row_id row = add_row(profile, files);
    profile->files.path[row] = profile_string(profile, file->path);
    profile->files.role[row] =
        profile_string(profile, lost_work(file) ? "unread" : names[file->role]);
    profile->files.reason[row] = profile_string(profile, reason);
    profile->files.rank[row] =
        timeline && timeline->ranks.count ? timeline->ranks.items[0].rank : UNKNOWN;
    profile->files.ranks[row] = file->role == FILE_RANK ? (int64_t)timeline->ranks.count : 0;
    if (file->is_passed_over)
        add_loss(profile, LOSS_WARNING, "unread_files", 1, "%s is not read: %s", file->path,
                 reason);
    else if (file->role == FILE_UNREAD && file->may_be_timeline)
        add_loss(profile, LOSS_DAMAGE, "damaged_ranks", 1, "%s, so this rank is left out",
                 file->problem);
    else if (file->role == FILE_UNREAD)
        add_loss(profile, LOSS_DAMAGE, "unread_files", 1, "%s is not read: %s", file->path, reason);
    else if (file->role == FILE_REPEAT || lost_work(file))
        add_loss(profile, LOSS_DAMAGE,
                 lost_work(file) ? file->contents->loss_code : "repeated_ranks", 1,
                 "%s is left out, since %s", file->path, reason);
}

static void note_role(const struct reporter *reporter, enum file_role role, const char *note,
                      const char *what) {
    const struct capture_file *first = NULL;
    int64_t count = 0;
    VEC_EACH(file, &reporter->list->files)
        if (file->role == role && !lost_work(file) && is_wanted(reporter, file) && count++ == 0)
            first = file;
    OWNED char *more = count > 1 ? format_string(" and %s more", show_count(count - 1).text) : NULL;
    add_loss(reporter->profile, LOSS_NOTE, note, count, "%s: %s%s.", what,
             first ? short_path(first) : "", more ?: "");
}

// Adds "3, 5-9" for the numbers below `limit` that are not in `present`, and counts them.
static int64_t list_absent(int_list *present, int64_t limit, struct text *out) {
    enum { MOST_SPANS = 12 };
    int64_t absent = 0, next = 0, spans = 0;
    vec_push(present, limit);
    sort_integers(present->items, present->count);
    VEC_EACH(rank, present) {
        if (*rank > next && spans++ < MOST_SPANS) {
            text_format(out, "%s%lld", out->length ? ", " : "", (long long)next);
            if (*rank - 1 > next)
                text_format(out, "-%lld", (long long)*rank - 1);
        }
        absent += *rank > next ? *rank - next : 0;
        next = max_i64(next, add_capped(*rank, 1));
    }
    text_add(out, spans > MOST_SPANS ? ", …" : "");
    return absent;
}

static bool lacks_a_wanted_rank(const number_set *wanted, const int_list *present) {
    bool lacks_one = wanted->count == 0;
    VEC_EACH(span, wanted) {
        int64_t held = 0;
        VEC_EACH(rank, present)
            held += *rank >= span->first && *rank <= span->last;
        lacks_one |= held <= span->last - span->first;
    }
    return lacks_one;
}

// Recording one rank of a job is usual, so that is only noted.
static void report_missing_ranks(const struct reporter *reporter) {
    const struct capture_list *list = reporter->list;
    int_list present = {0};
    int64_t world_size = 0;
    VEC_EACH(timeline, &list->timelines)
        VEC_EACH(process, &timeline->ranks)
            vec_push(&present, process->rank);
    VEC_EACH(file, &list->files) {
        bool has_no_work =
            file->contents && file->contents->holds.work == 0 && file->may_be_timeline;
        if (file->problem && file->may_be_timeline && !file->is_passed_over)
            vec_push(&present,
                     file->likely_rank != UNKNOWN ? file->likely_rank : file->numbering.position);
        else if (has_no_work && file->likely_rank != UNKNOWN)
            vec_push(&present, file->likely_rank);
        if (file->contents && file->role <= FILE_WINDOW)
            world_size = max_i64(world_size, file->contents->holds.world_size);
    }
    bool is_one = present.count < 2, is_asked = lacks_a_wanted_rank(reporter->wanted, &present);
    for (size_t i = 0; list->timelines.count > 1 && i < present.count; i++)
        world_size = max_i64(world_size, add_capped(present.items[i], 1));
    SCOPED(text_free) struct text numbers = {0};
    int64_t absent = list_absent(&present, world_size, &numbers);
    vec_free(&present);
    if (absent > 0 && is_asked && (!is_one || list->files.items[0].folder))
        add_loss(reporter->profile, is_one ? LOSS_NOTE : LOSS_WARNING, "missing_ranks", absent,
                 "%s of the job's %s ranks %s no capture here: %s%s", show_count(absent).text,
                 show_count(world_size).text, plural(absent, "has", "have"), text_string(&numbers),
                 is_one ? "." : "");
}

// Half of the time, which cannot overflow. UNKNOWN unless all of it was read.
static int64_t recorded_time(const struct timeline *timeline, int64_t *shortest_window) {
    int64_t total = 0;
    VEC_EACH(file, &timeline->files) {
        if (!(*file)->contents || (*file)->contents->holds.work == 0)
            return UNKNOWN;
        struct int_range time = (*file)->contents->holds.work_time;
        add_to(&total, time.last / 2 - time.first / 2);
        *shortest_window = min_i64(*shortest_window, time.last / 2 - time.first / 2);
    }
    return total;
}

static int64_t kernels_of(const struct timeline *timeline) {
    int64_t kernels = 0;
    VEC_EACH(file, &timeline->files) {
        if (!(*file)->contents || (*file)->contents->loss || timeline->ranks.count != 1)
            return UNKNOWN;
        add_to(&kernels, (*file)->contents->holds.kernels);
    }
    return kernels;
}

// Where ranks were cut in different ways: one has far fewer launches than the rest, which agree.
static void report_short_rank(const struct reporter *reporter) {
    const struct timeline *least = reporter->list->timelines.items;
    int64_t most = 0;
    size_t full = 0, count = reporter->list->timelines.count, files = 0;
    VEC_EACH(timeline, &reporter->list->timelines) {
        int64_t kernels = kernels_of(timeline);
        least = kernels < kernels_of(least) ? timeline : least;
        full = kernels > most ? 1 : full + (kernels == most);
        most = max_i64(most, kernels);
        files += timeline->files.count;
    }
    if (files > count && count > 2 && full == count - 1 && kernels_of(least) > 0 &&
        kernels_of(least) < most - most / 10 && is_wanted(reporter, least->files.items[0]))
        add_loss(reporter->profile, LOSS_WARNING, "missing_windows", 1,
                 "%s: rank %lld has %s launches and every other rank %s, so it may lack a window",
                 least->files.items[0]->path, (long long)least->ranks.items[0].rank,
                 show_count(kernels_of(least)).text, show_count(most).text);
}

// Fewer files alone prove nothing: a rank may only have been cut otherwise.
static void report_missing_windows(const struct reporter *reporter) {
    const struct timeline *fullest = reporter->list->timelines.items;
    VEC_EACH(timeline, &reporter->list->timelines)
        fullest = timeline->files.count > fullest->files.count ? timeline : fullest;
    int64_t shortest = INT64_MAX, ignored = 0,
            whole = fullest ? recorded_time(fullest, &shortest) : UNKNOWN;
    VEC_EACH(timeline, &reporter->list->timelines) {
        int64_t time = recorded_time(timeline, &ignored);
        if (whole != UNKNOWN && time != UNKNOWN && time <= whole - shortest / 2 &&
            is_wanted(reporter, timeline->files.items[0]))
            add_loss(reporter->profile, LOSS_WARNING, "missing_windows",
                     (int64_t)(fullest->files.count - timeline->files.count),
                     "%s: rank %lld has %zu of the %zu windows that rank %lld has",
                     timeline->files.items[0]->path, (long long)timeline->ranks.items[0].rank,
                     timeline->files.count, fullest->files.count,
                     (long long)fullest->ranks.items[0].rank);
    }
}

// Their ranks make them one job, but clocks are seldom this far off.
static void report_ranks_apart(const struct reporter *reporter) {
    const int64_t ten_minutes = 600000000000;
    const struct timeline *first = NULL, *last = NULL;
    VEC_EACH(timeline, &reporter->list->timelines) {
        const struct file_contents *contents = timeline->files.items[0]->contents;
        if (!contents || contents->holds.timing != TIMING_TIMELINE || !is_dated(&contents->holds) ||
            timeline->ranks.count == 0 || given_rank_of(timeline, timeline->ranks.items) == UNKNOWN)
            continue;
        first = !first || timeline->lifetime.last < first->lifetime.last ? timeline : first;
        last = !last || timeline->lifetime.first > last->lifetime.first ? timeline : last;
    }
    if (first && last && last->lifetime.first - first->lifetime.last > ten_minutes)
        add_loss(reporter->profile, LOSS_WARNING, "ranks_apart", 1,
                 "%s starts %s after %s ends: they may be ranks of different runs",
                 short_path(last->files.items[0]),
                 show_duration(last->lifetime.first - first->lifetime.last).text,
                 short_path(first->files.items[0]));
}

// The other ranks can answer without one, but nothing stands in for a layer or for all timelines.
static bool check_answerable(const struct reporter *reporter, struct error *error) {
    bool has_timeline = false;
    VEC_EACH(timeline, &reporter->list->timelines)
        has_timeline |= is_wanted(reporter, timeline->files.items[0]);
    VEC_EACH(file, &reporter->list->files)
        if (file->problem && !file->is_passed_over && is_wanted(reporter, file) &&
            (file->may_be_timeline ? !has_timeline : file->format != NULL))
            return error_set(error, "%s", file->problem);
    return true;
}

bool report_roles(const struct capture_list *list, const number_set *wanted,
                  struct profile *profile, struct error *error) {
    OWNED const struct timeline **timeline_of = NEW(const struct timeline *, list->files.count);
    VEC_EACH(timeline, &list->timelines)
        VEC_EACH(file, &timeline->files)
            timeline_of[*file - list->files.items] = timeline;
    struct reporter reporter = {list, wanted, profile, timeline_of};
    if (!check_answerable(&reporter, error))
        return false;
    VEC_EACH(file, &list->files)
        if (is_wanted(&reporter, file))
            list_file(&reporter, file);
    note_role(&reporter, FILE_COPY, "copies", "Left out as a copy of what other files hold");
    note_role(&reporter, FILE_BYSTANDER, "bystanders", "No rank, for having no GPU work");
    note_role(&reporter, FILE_PASS, "passes", "Joined as a further pass over the same launches");
    note_role(&reporter, FILE_ORIGINS, "graph_captures",
              "Not in the totals, being the capture of graphs");
    add_loss(profile, LOSS_NOTE, "replicas", list->has_replicas,
             "Several processes give the same rank, as replicas do, so ranks go by file name.");
    report_missing_ranks(&reporter);
    report_missing_windows(&reporter);
    if (!profile_has_loss(profile, "missing_windows"))
        report_short_rank(&reporter);
    report_ranks_apart(&reporter);
    return true;
}

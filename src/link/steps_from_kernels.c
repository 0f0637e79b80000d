// Steps inferred from the order of a device's kernels: those that run once a step recur at an even
// distance, counted in kernels, and so agree on a period.
#include "base/map.h"
#include "base/memory.h"
#include "base/sort.h"
#include "catalog/family.h"
#include "link/kernel_name.h"
#include "link/origin.h"
#include "link/steps.h"
#include "model/profile.h"

enum { FEWEST_REPEATS = 3 };

// A kernel that recurs evenly. `places` are its positions in the sequence.
struct recurrence {
    const uint32_t *places;
    size_t count;
    int64_t period;
};
typedef VEC(struct recurrence) recurrence_list;

// A kernel, or all of a graph's replay, so that no step can split one.
struct launch {
    row_id first;
    bool is_replay;
    int64_t end, time;
    int64_t kernels, position; // its own; those of the launches before it
};

struct sequence {
    VEC(struct launch) launches;
    row_list symbols; // equal for launches of the same kernel or graph
    size_t symbol_count;
    int64_t kernels, time;
};

static bool is_near(int64_t distance, int64_t period) {
    return llabs(distance - period) * 10 <= period;
}

// The earlier launch that `row` is a part of, or NULL. Without its call, only the id tells.
static struct launch *launch_of(struct sequence *sequence, const struct profile *profile,
                                row_id row, struct map *replays) {
    const struct work *work = &profile->work;
    if (is_graph_node(profile, row)) {
        uint32_t *index = map_at(replays, launch_key(profile, row));
        if (*index != MAP_ABSENT)
            return &sequence->launches.items[*index];
        *index = (uint32_t)sequence->launches.count;
    } else if (work->call[row] == NO_ROW && work->correlation[row] > 0 &&
               sequence->launches.count > 0 &&
               work->correlation[vec_last(&sequence->launches).first] == work->correlation[row]) {
        return &vec_last(&sequence->launches);
    }
    return NULL;
}

// A graph is known by its first kernel, like the same step in an eager warm-up.
static void add_symbols(struct sequence *sequence, const struct work *work) {
    SCOPED(map_free) struct map symbols = {0};
    VEC_EACH(launch, &sequence->launches) {
        row_id row = launch->first;
        uint32_t *symbol = map_at(&symbols, work->kind[row] == WORK_KERNEL
                                                ? work->name[row]
                                                : pair_key(1, (uint32_t)rare_at(work->graph, row)));
        if (*symbol == MAP_ABSENT)
            *symbol = (uint32_t)sequence->symbol_count++;
        vec_push(&sequence->symbols, *symbol);
        launch->position = sequence->kernels;
        sequence->kernels += launch->kernels;
    }
}

static void read_sequence(struct sequence *sequence, const struct profile *profile, row_id first,
                          row_id last) {
    const struct work *work = &profile->work;
    SCOPED(map_free) struct map replays = {0};
    for (row_id row = first; row < last; row++) {
        if (work->kind[row] != WORK_KERNEL && work->kind[row] != WORK_GRAPH)
            continue;
        struct launch *launch = launch_of(sequence, profile, row, &replays);
        if (!launch)
            vec_push(&sequence->launches, (struct launch){row, .end = INT64_MIN});
        launch = launch ? launch : &vec_last(&sequence->launches);
        launch->is_replay = launch->first != row || work->kind[row] == WORK_GRAPH;
        launch->kernels++;
        launch->end = max_i64(launch->end, work->end[row]);
        add_to(&launch->time, work_duration(profile, row));
        add_to(&sequence->time, work_duration(profile, row));
    }
    add_symbols(sequence, work);
}

// The usual distance, if it is that of most repeats and they cover half of the sequence; else 0.
// Two replays of a graph are enough, if they are nearly all the work.
static int64_t even_period(const struct sequence *sequence, const uint32_t *places, size_t count) {
    const struct launch *launches = sequence->launches.items;
    bool are_two_replays =
        count == 2 && launches[places[0]].is_replay &&
        add_capped(launches[places[0]].time, launches[places[1]].time) > sequence->time / 4 * 3;
    if (count < FEWEST_REPEATS && !are_two_replays)
        return 0;
    OWNED int64_t *distances = allocate(count - 1, sizeof *distances);
    for (size_t i = 1; i < count; i++)
        distances[i - 1] = launches[places[i]].position - launches[places[i - 1]].position;
    sort_integers(distances, count - 1);
    int64_t period = distances[(count - 2) / 2];
    size_t even = 0;
    for (size_t i = 0; i + 1 < count; i++)
        even += is_near(distances[i], period);
    bool holds =
        even * 3 >= (count - 1) * 2 && (int64_t)(even + 1) * period * 2 >= sequence->kernels;
    return holds ? period : 0;
}

static int compare_recurrences(const void *left, const void *right) {
    const struct recurrence *a = left, *b = right;
    int order = compare_i64(b->period, a->period);
    return order ? order : compare_i64(a->places[0], b->places[0]);
}

// Layers repeat within a step, and a few kernels run only every so many steps. So the longest
// period wins among those that have a quarter as many kernels as the most common one.
static const struct recurrence *choose_recurrence(recurrence_list *recurrences) {
    vec_sort(recurrences, compare_recurrences);
    OWNED size_t *votes = NEW(size_t, recurrences->count);
    size_t most = 0, first = 0;
    for (size_t i = 0, end = 0; i < recurrences->count; i++) {
        while (end < recurrences->count &&
               is_near(recurrences->items[end].period, recurrences->items[i].period))
            end++;
        votes[i] = end - i;
        most = max_size(most, votes[i]);
    }
    while (votes[first] * 4 < most)
        first++;
    const struct recurrence *best = &recurrences->items[first];
    for (const struct recurrence *recurrence = best;
         recurrence < recurrences->items + first + votes[first]; recurrence++)
        if (recurrence->count > best->count ||
            (recurrence->count == best->count && recurrence->places[0] < best->places[0]))
            best = recurrence;
    return best;
}

// How many launches before the recurring kernel are the same in the first two steps, and so belong
// to them.
static uint32_t lead_in(const struct sequence *sequence, const struct recurrence *recurrence) {
    uint32_t room = recurrence->places[0], lead = 0;
    for (size_t i = 1; i < recurrence->count; i++)
        room = (uint32_t)min_size(room, recurrence->places[i] - recurrence->places[i - 1] - 1);
    const uint32_t *symbols = sequence->symbols.items;
    while (lead < room &&
           symbols[recurrence->places[0] - lead - 1] == symbols[recurrence->places[1] - lead - 1])
        lead++;
    return lead;
}

// Steps are found before kernels are indexed.
static enum family family_of_work(const struct profile *profile, row_id row) {
    SCOPED(text_free) struct text name = {0}, label = {0};
    kernel_whole_name(&name, text_of(profile, profile->work.name[row]) ?: "");
    kernel_label(&label, text_string(&name));
    return family_of(text_string(&name), text_string(&label));
}

// A pass through a transformer has many attention kernels, and an embedding or an optimizer of its
// own. Its layers have neither, and have the rest of the pass before or after them.
static bool is_a_layer(const struct profile *profile, const struct sequence *sequence,
                       const struct recurrence *recurrence) {
    enum { MOST_LAUNCHES = 120, MOST_ATTENTION = 4 };
    size_t period = (size_t)recurrence->period, middle = (recurrence->count - 1) / 2;
    if (period > MOST_LAUNCHES || period * recurrence->count == (size_t)sequence->kernels)
        return false;
    size_t counts[FAMILY_COUNT] = {0}, replays = 0;
    for (size_t at = recurrence->places[middle]; at < recurrence->places[middle + 1]; at++) {
        const struct launch *launch = &sequence->launches.items[at];
        counts[family_of_work(profile, launch->first)] += !launch->is_replay;
        replays += launch->is_replay;
    }
    return counts[FAMILY_ATTENTION] > 0 && counts[FAMILY_ATTENTION] <= MOST_ATTENTION &&
           (counts[FAMILY_GEMM] > 1 || replays > 0) &&
           counts[FAMILY_EMBEDDING] + counts[FAMILY_OPTIMIZER] + counts[FAMILY_LOSS] == 0;
}

// Adds none unless they hold half of the kernel time.
static void add_steps(struct profile *profile, const struct sequence *sequence,
                      const struct recurrence *recurrence) {
    const struct work *work = &profile->work;
    const struct launch *launches = sequence->launches.items;
    const uint32_t *places = recurrence->places, lead = lead_in(sequence, recurrence);
    size_t last_start = places[recurrence->count - 1] - lead;
    int64_t limit = launches[last_start].position + recurrence->period, time = 0, end = INT64_MIN;
    for (size_t at = places[0] - lead;
         at < sequence->launches.count && launches[at].position < limit; at++) {
        add_to(&time, launches[at].time);
        end = at < last_start ? end : max_i64(end, launches[at].end);
    }
    row_id process = profile->devices.process[work_device(profile, launches->first)];
    for (size_t i = 0; i < recurrence->count && time >= sequence->time / 2; i++) {
        row_id first = launches[places[i] - lead].first;
        row_id step = add_step(
            profile, STEPS_FROM_KERNELS, process, (int64_t)i + 1, work->start[first],
            i + 1 < recurrence->count ? work->start[launches[places[i + 1] - lead].first] : end);
        profile->steps.work[step] = first;
    }
}

static void infer_on_device(struct profile *profile, row_id first, row_id last) {
    struct sequence sequence = {0};
    read_sequence(&sequence, profile, first, last);
    const uint32_t *symbols = sequence.symbols.items;
    size_t length = sequence.launches.count;
    OWNED uint32_t *places = order_by_group(length, symbols, sequence.symbol_count, NULL, NULL);
    recurrence_list recurrences = {0};
    for (size_t start = 0, end = 0; start < length; start = end) {
        while (end < length && symbols[places[end]] == symbols[places[start]])
            end++;
        int64_t period = even_period(&sequence, places + start, end - start);
        if (period > 0)
            vec_push(&recurrences, (struct recurrence){places + start, end - start, period});
    }
    while (recurrences.count > 0) {
        const struct recurrence *chosen = choose_recurrence(&recurrences);
        if (!is_a_layer(profile, &sequence, chosen)) {
            add_steps(profile, &sequence, chosen);
            break;
        }
        // They are in falling order. Two kinds of layer may alternate.
        int64_t longest_layer = chosen->period * 5 / 2;
        while (recurrences.count > 0 && vec_last(&recurrences).period <= longest_layer)
            recurrences.count--;
    }
    vec_free(&recurrences);
    vec_free(&sequence.launches);
    vec_free(&sequence.symbols);
}

// In each process the device with the most work sets the pace.
void infer_steps_from_kernels(struct profile *profile, const bool *wanted) {
    OWNED struct row_span *most = NEW(struct row_span, profile->processes.count);
    for (row_id first = 0, end; first < profile->work.count; first = end) {
        row_id device = work_device(profile, first);
        end = PARTITION_POINT(i, first, profile->work.count, work_device(profile, i) == device);
        struct row_span *rows = &most[profile->devices.process[device]];
        *rows = end - first > rows->end - rows->first ? (struct row_span){first, end} : *rows;
    }
    for (row_id process = 0; process < profile->processes.count; process++)
        if (wanted[process])
            infer_on_device(profile, most[process].first, most[process].end);
}

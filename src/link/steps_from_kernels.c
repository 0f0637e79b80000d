// Steps inferred from the order of a device's kernels: those that run once a step recur at an even
// distance, counted in launches, and so agree on a period.
#include "base/map.h"
#include "base/memory.h"
#include "base/sort.h"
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

struct sequence {
    row_list rows, symbols; // a symbol stands for a kernel, or for a graph that is one block
    size_t symbol_count;
};

static bool is_near(int64_t distance, int64_t period) {
    return llabs(distance - period) * 10 <= period;
}

static void read_sequence(struct sequence *sequence, const struct work *work, row_id first,
                          row_id last) {
    SCOPED(map_free) struct map symbols = {0};
    for (row_id row = first; row < last; row++) {
        if (work->kind[row] != WORK_KERNEL && work->kind[row] != WORK_GRAPH)
            continue;
        uint32_t *symbol = map_at(&symbols, work->kind[row] == WORK_KERNEL
                                                ? work->name[row]
                                                : pair_key(1, (uint32_t)work->graph[row]));
        if (*symbol == MAP_ABSENT)
            *symbol = (uint32_t)sequence->symbol_count++;
        vec_push(&sequence->rows, row);
        vec_push(&sequence->symbols, *symbol);
    }
}

// The usual distance, if it is that of most repeats and they cover half of the sequence; else 0.
static int64_t even_period(const uint32_t *places, size_t count, size_t length) {
    if (count < FEWEST_REPEATS)
        return 0;
    OWNED int64_t *distances = allocate(count - 1, sizeof *distances);
    for (size_t i = 1; i < count; i++)
        distances[i - 1] = places[i] - places[i - 1];
    sort_integers(distances, count - 1);
    int64_t period = distances[(count - 2) / 2];
    size_t even = 0;
    for (size_t i = 0; i + 1 < count; i++)
        even += is_near(distances[i], period);
    bool holds = even * 3 >= (count - 1) * 2 && (even + 1) * (size_t)period * 2 >= length;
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

static void add_steps(struct profile *profile, const struct sequence *sequence,
                      const struct recurrence *recurrence) {
    const struct work *work = &profile->work;
    const row_id *rows = sequence->rows.items;
    uint32_t lead = lead_in(sequence, recurrence);
    row_id device = work_device(profile, rows[0]);
    for (size_t i = 0; i < recurrence->count; i++) {
        size_t first = recurrence->places[i] - lead;
        int64_t start = work->start[rows[first]], end = start;
        if (i + 1 < recurrence->count) {
            end = work->start[rows[recurrence->places[i + 1] - lead]];
        } else {
            size_t last = min_size(first + (size_t)recurrence->period, sequence->rows.count);
            for (size_t place = first; place < last; place++)
                end = max_i64(end, work->end[rows[place]]);
        }
        row_id step = add_step(profile, STEPS_FROM_KERNELS, profile->devices.process[device],
                               (int64_t)i + 1, start, end);
        profile->steps.work[step] = rows[first];
    }
}

static void infer_on_device(struct profile *profile, row_id first, row_id last) {
    struct sequence sequence = {0};
    read_sequence(&sequence, &profile->work, first, last);
    const uint32_t *symbols = sequence.symbols.items;
    size_t length = sequence.rows.count;
    OWNED uint32_t *places = order_by_group(length, symbols, sequence.symbol_count, NULL, NULL);
    recurrence_list recurrences = {0};
    for (size_t start = 0, end = 0; start < length; start = end) {
        while (end < length && symbols[places[end]] == symbols[places[start]])
            end++;
        int64_t period = even_period(places + start, end - start, length);
        if (period > 0)
            vec_push(&recurrences, (struct recurrence){places + start, end - start, period});
    }
    if (recurrences.count > 0)
        add_steps(profile, &sequence, choose_recurrence(&recurrences));
    vec_free(&recurrences);
    vec_free(&sequence.rows);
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

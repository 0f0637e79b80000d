#include "base/sort.h"

#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"

struct sort_keys {
    const int64_t *first, *second;
};

static inline bool precedes(struct sort_keys keys, uint32_t a, uint32_t b) {
    if (keys.first[a] != keys.first[b])
        return keys.first[a] < keys.first[b];
    return keys.second && keys.second[a] > keys.second[b];
}

static void insertion_sort(uint32_t *rows, size_t count, struct sort_keys keys) {
    for (size_t i = 1; i < count; i++) {
        uint32_t row = rows[i];
        size_t place = i;
        for (; place > 0 && precedes(keys, row, rows[place - 1]); place--)
            rows[place] = rows[place - 1];
        rows[place] = row;
    }
}

// Only the stretch where the two sorted parts interleave has to move.
static void merge(uint32_t *rows, size_t half, size_t count, uint32_t *spare,
                  struct sort_keys keys) {
    size_t start = PARTITION_POINT_NEAR(i, half, half, !precedes(keys, rows[half], rows[i]));
    size_t left = 0, left_count = half - start, right = half, out = start;
    memcpy(spare, rows + start, left_count * sizeof *rows);
    while (left < left_count && right < count)
        rows[out++] = precedes(keys, rows[right], spare[left]) ? rows[right++] : spare[left++];
    memcpy(rows + out, spare + left, (left_count - left) * sizeof *rows);
}

struct sorting {
    uint32_t *rows, *spare; // one spare place for two rows
    size_t count;
    struct sort_keys keys;
    unsigned threads;
};

static void merge_sort(void *sortings, size_t index) {
    const struct sorting *all = (struct sorting *)sortings + index;
    if (all->count <= 24) {
        insertion_sort(all->rows, all->count, all->keys);
        return;
    }
    size_t half = all->count / 2;
    unsigned threads = threads_for(half, all->threads);
    struct sorting halves[] = {
        {all->rows, all->spare, half, all->keys, threads / 2},
        {all->rows + half, all->spare + half / 2, all->count - half, all->keys, (threads + 1) / 2}};
    if (threads > 1) {
        parallel_for(2, 2, merge_sort, halves);
    } else {
        merge_sort(halves, 0);
        merge_sort(halves, 1);
    }
    merge(all->rows, half, all->count, all->spare, all->keys);
}

void sort_rows(uint32_t *rows, size_t count, const int64_t *first, const int64_t *second) {
    OWNED uint32_t *spare = allocate(count / 2, sizeof *spare);
    merge_sort(&(struct sorting){rows, spare, count, {first, second}}, 0);
}

struct grouping {
    const uint32_t *group;
    size_t count, group_count, parts;
    uint32_t *next; // by part, then group: how many rows, and then the place for the next one
    uint32_t *rows;
};

// With no `rows` yet, it only counts.
static void deal_rows(void *context, size_t part) {
    const struct grouping job = *(struct grouping *)context;
    OWNED uint32_t *next = allocate(job.group_count + 1, sizeof *next); // in no shared cache line
    uint32_t *kept = job.next + part * (job.group_count + 1);
    memcpy(next, kept, (job.group_count + 1) * sizeof *next);
    size_t row = job.count * part / job.parts, end = job.count * (part + 1) / job.parts;
    for (; row < end; row++) {
        uint32_t place = next[min_size(job.group[row], job.group_count)]++;
        if (job.rows)
            job.rows[place] = (uint32_t)row;
    }
    memcpy(kept, next, (job.group_count + 1) * sizeof *next);
}

uint32_t *order_on_threads(size_t count, const uint32_t *group, size_t group_count,
                           const int64_t *first, const int64_t *second, unsigned threads) {
    size_t groups = group_count + 1;
    size_t parts = max_size(min_size(threads, count / max_size(groups, SPAN_ITEMS)), 1);
    OWNED uint32_t *next = NEW(uint32_t, parts * groups);
    struct grouping job = {group, count, group_count, parts, next};
    parallel_for(parts, threads, deal_rows, &job);
    for (size_t i = 0, place = 0; i < groups; i++) {
        for (size_t part = 0; part < parts; part++) {
            place += next[part * groups + i];
            next[part * groups + i] = (uint32_t)place - next[part * groups + i];
        }
    }
    job.rows = allocate(count, sizeof *job.rows);
    parallel_for(parts, threads, deal_rows, &job);
    OWNED uint32_t *spare = first ? allocate(count / 2, sizeof *spare) : NULL;
    const uint32_t *ends = next + (parts - 1) * groups;
    for (size_t i = 0, start = 0; first && i < groups; start = ends[i++])
        merge_sort(
            &(struct sorting){job.rows + start, spare, ends[i] - start, {first, second}, threads},
            0);
    return job.rows;
}

uint32_t *order_by_group(size_t count, const uint32_t *group, size_t group_count,
                         const int64_t *first, const int64_t *second) {
    return order_on_threads(count, group, group_count, first, second, 1);
}

uint32_t *order_descending(size_t count, const int64_t *value) {
    uint32_t *rows = allocate(count, sizeof *rows);
    int64_t *reversed = allocate(count, sizeof *reversed);
    for (size_t row = 0; row < count; row++) {
        rows[row] = (uint32_t)row;
        reversed[row] = ~value[row];
    }
    sort_rows(rows, count, reversed, NULL);
    free(reversed);
    return rows;
}

// Stable, by falling value.
static void rank_indexes(uint32_t *indexes, size_t count, const int64_t *values) {
    OWNED int64_t *picked = allocate(count, sizeof *picked);
    for (size_t i = 0; i < count; i++)
        picked[i] = values[indexes[i]];
    OWNED uint32_t *order = order_descending(count, picked);
    for (size_t i = 0; i < count; i++)
        order[i] = indexes[order[i]];
    memcpy(indexes, order, count * sizeof *order);
}

// Candidates gather until there are twice too many; the worst that stays then bars the rest.
uint32_t *largest_values(const int64_t *values, size_t count, size_t wanted, size_t *found) {
    *found = wanted ? min_size(wanted, count) : count;
    if (*found == count)
        return order_descending(count, values);
    uint32_t *kept = allocate(2 * wanted, sizeof *kept);
    size_t held = 0;
    bool has_bar = false;
    for (size_t i = 0; i < count; i++) {
        if (has_bar && values[i] <= values[kept[wanted - 1]])
            continue;
        kept[held++] = (uint32_t)i;
        if (held == 2 * wanted) {
            rank_indexes(kept, held, values);
            held = wanted;
            has_bar = true;
        }
    }
    rank_indexes(kept, held, values);
    return kept;
}

static int compare_integers(const void *a, const void *b) {
    return compare_i64(*(const int64_t *)a, *(const int64_t *)b);
}

static inline size_t digit(int64_t value, int shift) {
    return (((uint64_t)value ^ (1ULL << 63)) >> shift) & 0xFF;
}

void sort_integers(int64_t *values, size_t count) {
    if (count < 128) {
        if (count > 1)
            qsort(values, count, sizeof *values, compare_integers);
        return;
    }
    uint64_t varying = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= (uint64_t)(values[i] ^ values[0]);
        is_sorted &= values[i - 1] <= values[i];
    }
    if (is_sorted)
        return;
    int64_t *spare = allocate(count, sizeof *spare), *from = values, *to = spare;
    for (int shift = 0; shift < 64; shift += 8) {
        if (!((varying >> shift) & 0xFF))
            continue;
        size_t next[257] = {0};
        for (size_t i = 0; i < count; i++)
            next[digit(from[i], shift) + 1]++;
        for (size_t i = 0; i < 256; i++)
            next[i + 1] += next[i];
        for (size_t i = 0; i < count; i++)
            to[next[digit(from[i], shift)]++] = from[i];
        int64_t *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != values)
        memcpy(values, from, count * sizeof *values);
    free(spare);
}

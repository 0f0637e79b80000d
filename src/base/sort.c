#include "base/sort.h"

#include <string.h>

#include "base/memory.h"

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

static void merge_sort(uint32_t *rows, size_t count, uint32_t *spare, struct sort_keys keys) {
    if (count <= 24) {
        insertion_sort(rows, count, keys);
        return;
    }
    size_t half = count / 2, start = half;
    merge_sort(rows, half, spare, keys);
    merge_sort(rows + half, count - half, spare, keys);
    // Only the stretch where the halves interleave has to move.
    while (start > 0 && precedes(keys, rows[half], rows[start - 1]))
        start--;
    size_t left = 0, left_count = half - start, right = half, out = start;
    memcpy(spare, rows + start, left_count * sizeof *rows);
    while (left < left_count && right < count)
        rows[out++] = precedes(keys, rows[right], spare[left]) ? rows[right++] : spare[left++];
    memcpy(rows + out, spare + left, (left_count - left) * sizeof *rows);
}

void sort_rows(uint32_t *rows, size_t count, const int64_t *first, const int64_t *second) {
    uint32_t *spare = allocate(count / 2 + 1, sizeof *spare);
    merge_sort(rows, count, spare, (struct sort_keys){first, second});
    free(spare);
}

uint32_t *order_by_group(size_t count, const uint32_t *group, size_t group_count,
                         const int64_t *first, const int64_t *second) {
    uint32_t *rows = NEW(uint32_t, count);
    size_t *next = NEW(size_t, group_count + 2);
    for (size_t row = 0; row < count; row++)
        next[min_size(group[row], group_count) + 1]++;
    for (size_t i = 0; i <= group_count; i++)
        next[i + 1] += next[i];
    for (size_t row = 0; row < count; row++)
        rows[next[min_size(group[row], group_count)]++] = (uint32_t)row;
    for (size_t i = 0, start = 0; first && i <= group_count; start = next[i++])
        sort_rows(rows + start, next[i] - start, first, second);
    free(next);
    return rows;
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
    for (size_t i = 0; i < count; i++)
        varying |= (uint64_t)(values[i] ^ values[0]);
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

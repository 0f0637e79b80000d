#include "base/memory.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "unit.h"

enum { GROUPS = 3 };

struct keyed {
    int64_t group, first, second, row;
};

static int by_keys(const void *left, const void *right) {
    const struct keyed *a = left, *b = right;
    return compare_i64(a->group, b->group)
               ?: compare_i64(a->first, b->first)
                      ?: compare_i64(b->second, a->second) ?: compare_i64(a->row, b->row);
}

// `disorder` is how far a row may be from its place.
static void check_order(uint64_t seed, size_t count, int64_t disorder, unsigned threads) {
    OWNED uint32_t *group = NEW(uint32_t, count);
    OWNED int64_t *first = NEW(int64_t, count);
    OWNED int64_t *second = NEW(int64_t, count);
    OWNED struct keyed *expected = NEW(struct keyed, count);
    for (size_t row = 0; row < count; row++) {
        group[row] = random_below(&seed, 4) ? 1 : (uint32_t)random_below(&seed, GROUPS + 2);
        first[row] = ((int64_t)row + random_below(&seed, disorder)) / 4;
        second[row] = random_below(&seed, 2);
        expected[row] =
            (struct keyed){min_i64(group[row], GROUPS), first[row], second[row], (int64_t)row};
    }
    qsort(expected, count, sizeof *expected, by_keys);
    OWNED uint32_t *order = order_on_threads(count, group, GROUPS, first, second, threads);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(order[i], expected[i].row);
}

TEST(rows_are_ordered_as_qsort_orders_them_on_any_number_of_threads) {
    for (uint64_t seed = 0; seed < 200; seed++)
        check_order(seed, seed, seed % 2 ? 5 : 1000, 4);
    check_order(1, 200001, 50, 1);
    check_order(2, 200002, 50, 3);
    check_order(3, 200003, 1000000, 64);
}

static void count_visits(void *visits, size_t first, size_t end) {
    for (size_t i = first; i < end; i++)
        ((uint8_t *)visits)[i] += first % SPAN_ITEMS == 0 && end - first <= SPAN_ITEMS;
}

TEST(spans_cover_each_item_once) {
    static const size_t counts[] = {0, 1, SPAN_ITEMS, SPAN_ITEMS + 1, 21 * (size_t)SPAN_ITEMS - 1};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        for (unsigned threads = 0; threads < 40; threads = 2 * threads + 1) {
            OWNED uint8_t *visits = NEW(uint8_t, counts[i] + 1);
            parallel_spans(counts[i], threads, count_visits, visits);
            size_t once = 0;
            while (visits[once] == 1)
                once++;
            assert_int_equal(once, counts[i]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_are_ordered_as_qsort_orders_them_on_any_number_of_threads),
        cmocka_unit_test(spans_cover_each_item_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "analysis/aggregate/aggregate.h"
#include "unit.h"

enum { PARTS = 6 };

GROUP(timed, TEXTS(name, shape), DURATIONS(durations));
GROUP(mixed, TEXTS(name), NUMBERS(rank), SUMS(count), LIST(int16_t, items), KEPT(int64_t, first));

// The same seed gives the same part. Its durations are also added to `all`.
static struct aggregate make_part(uint64_t seed, int64_t most, int_list *all) {
    struct aggregate part = {0};
    struct timed *entry = group_at(&part, timed, "gemm", NULL);
    for (int64_t count = 1 + random_below(&seed, most); count > 0; count--) {
        int64_t duration = random_below(&seed, INT64_C(1) << (1 + random_below(&seed, 36)));
        durations_add(&entry->durations, duration);
        vec_push(all, duration);
    }
    return part;
}

static struct spread merged_spread(struct aggregate *aggregate) {
    assert_int_equal(groups_as_added(aggregate, timed).count, 1);
    struct spread spread = durations_spread(&groups_as_added(aggregate, timed).items[0]->durations);
    aggregate_free(aggregate);
    return spread;
}

static void assert_within_bound(int64_t found, int64_t exact) {
    assert_true((double)llabs(found - exact) <= 1 + (double)exact * DURATIONS_ERROR_PERCENT / 100);
}

TEST(merging_in_any_order_or_through_bytes_gives_one_answer_within_the_bound) {
    for (uint64_t round = 0; round < 12; round++) {
        int64_t most = round % 2 ? 50 : MOST_EXACT_DURATIONS * (int64_t)(1 + round % 3) / 2;
        struct aggregate forward = {0}, backward = {0};
        int_list all = {0}, again = {0};
        for (uint64_t i = 0; i < PARTS; i++) {
            struct aggregate part = make_part(round * PARTS + i, most, &all);
            aggregate_merge(&forward, &part);
            part = make_part(round * PARTS + PARTS - 1 - i, most, &again);
            SCOPED(text_free) struct text bytes = {0};
            aggregate_pack(&part, &bytes);
            aggregate_unpack(&backward, bytes.bytes, bytes.length);
            aggregate_free(&part);
        }
        struct spread found = merged_spread(&forward), other = merged_spread(&backward);
        struct spread exact = spread_of(all.items, all.count);
        assert_memory_equal(&found, &other, sizeof found);
        assert_within_bound(found.median, exact.median);
        assert_within_bound(found.p95, exact.p95);
        if (all.count > MOST_EXACT_DURATIONS) {
            found.median = exact.median;
            found.p95 = exact.p95;
        }
        assert_memory_equal(&found, &exact, sizeof found);
        vec_free(&all);
        vec_free(&again);
    }
}

TEST(an_absent_text_is_not_an_empty_one_and_unknown_spreads_through_sums) {
    SCOPED(aggregate_free) struct aggregate all = {0}, other = {0};
    SCOPED(text_free) struct text bytes = {0};
    group_at(&all, mixed, NULL, 0, 2);
    vec_push(&group_at(&all, mixed, "", 0, 3, .first = 1)->items, 5);
    group_at(&other, mixed, NULL, 0, UNKNOWN);
    vec_push(&group_at(&other, mixed, "", 0, 4, .first = 2)->items, 6);
    aggregate_pack(&other, &bytes);
    aggregate_unpack(&all, bytes.bytes, bytes.length);
    const struct mixed *empty = find_group(&all, mixed, "");
    assert_int_equal(find_group(&all, mixed, NULL)->count, UNKNOWN);
    assert_int_equal(empty->count, 7);
    assert_int_equal(empty->first, 1);
    assert_int_equal(empty->items.count, 2);
    assert_memory_equal(empty->items.items, ((int16_t[]){5, 6}), 2 * sizeof(int16_t));
    assert_null(find_group(&all, mixed, "", 1));
}

TEST(groups_sort_by_their_keys_and_rank_stably) {
    SCOPED(aggregate_free) struct aggregate all = {0};
    group_at(&all, mixed, NULL, 0, 1, .first = 4);
    group_at(&all, mixed, "k10", UNKNOWN, 9, .first = 3);
    group_at(&all, mixed, "k10", -2, 1, .first = 2);
    group_at(&all, mixed, "k9", 7, 1, .first = 1);
    mixed_list list = sorted_groups(&all, mixed);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(list.items[i]->first, i + 1);
    rank_groups(list, count);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(list.items[i]->first, ((int64_t[]){3, 1, 2, 4})[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merging_in_any_order_or_through_bytes_gives_one_answer_within_the_bound),
        cmocka_unit_test(an_absent_text_is_not_an_empty_one_and_unknown_spreads_through_sums),
        cmocka_unit_test(groups_sort_by_their_keys_and_rank_stably),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "report/outline/thinning.h"
#include "unit.h"

enum { TRACKS = 3, EVENTS = 4000 };

struct scene {
    struct event events[TRACKS][EVENTS];
    int64_t end;
};

// Mostly short events, some of which overlap or hold others.
static void make_scene(struct scene *scene, uint64_t *seed) {
    scene->end = 0;
    for (size_t track = 0; track < TRACKS; track++) {
        int64_t start = 0;
        for (row_id row = 0; row < EVENTS; row++) {
            start += random_below(seed, 100);
            int64_t end = start + random_below(seed, random_below(seed, 200) ? 80 : 20000);
            scene->events[track][row] = (struct event){start, end, row, row / 500, row % 3};
            scene->end = max_i64(scene->end, end);
        }
    }
}

static void thin(struct thinning *thinning, const struct scene *scene) {
    int rounds = 0;
    do {
        assert_true(++rounds < 64);
        for (uint32_t track = 0; track < TRACKS; track++)
            for (size_t i = 0; i < EVENTS; i++)
                thinning_add(thinning, track, scene->events[track][i]);
    } while (!thinning_finish(thinning));
}

TEST(blocks_hold_every_event_once_and_keep_a_zone_in_full) {
    static struct scene scene;
    for (uint64_t seed = 0, trial = 0; trial < 40; trial++) {
        make_scene(&scene, &seed);
        int64_t from = random_below(&seed, scene.end), to = from + random_below(&seed, 5000);
        size_t budget = 100 + (size_t)random_below(&seed, 3000);
        SCOPED(thinning_free) struct thinning thinning = {0};
        vec_push(&thinning.zones, (struct zone){0, scene.end, budget});
        vec_push(&thinning.zones, (struct zone){from, to, 1000});
        thinning.zones.items[0].resolution = 1;
        thin(&thinning, &scene);
        assert_int_equal(thinning.zones.items[1].resolution, 0);
        assert_true(thinning.blocks.count <= budget + 1000);
        size_t next = 0;
        VEC_EACH(block, &thinning.blocks) {
            assert_int_equal((size_t)block->track * EVENTS + block->row, next);
            assert_in_range(block->busy, 0, block->end - block->start);
            for (int64_t i = 0; i < block->count; i++, next++) {
                const struct event *event = &scene.events[block->track][block->row + i];
                assert_true(event->start >= block->start && event->end <= block->end);
                assert_true(block->count == 1 || event->end < from || event->start > to);
            }
        }
        assert_int_equal(next, TRACKS * EVENTS);
    }
}

TEST(a_budget_that_cannot_be_met_loses_nothing) {
    static struct scene scene;
    uint64_t seed = 1;
    make_scene(&scene, &seed);
    SCOPED(thinning_free) struct thinning thinning = {0};
    vec_push(&thinning.zones, (struct zone){0, scene.end, 0});
    vec_push(&thinning.zones, (struct zone){0, scene.end / 2, 0});
    thin(&thinning, &scene);
    int64_t events = 0;
    VEC_EACH(block, &thinning.blocks)
        events += block->count;
    assert_int_equal(events, TRACKS * EVENTS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_hold_every_event_once_and_keep_a_zone_in_full),
        cmocka_unit_test(a_budget_that_cannot_be_met_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

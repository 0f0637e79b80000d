#include "analysis/advice/host_time.h"

#include "analysis/causes/wording.h"
#include "base/sort.h"

static void add_unexplained(const struct advisor *advisor, struct path_piece piece,
                            struct path *part) {
    const struct window *windows = advisor->explained.items;
    size_t next = PARTITION_POINT(i, 0, advisor->settled, windows[i].to <= piece.start);
    for (int64_t end = piece.end; piece.start < end; next++) {
        bool is_cut = next < advisor->settled && windows[next].from < end;
        piece.end = is_cut ? windows[next].from : end;
        if (piece.start < piece.end) {
            vec_push(&part->pieces, piece);
            part->totals[PATH_HOST] += piece.end - piece.start;
        }
        piece.start = is_cut ? windows[next].to : end;
    }
}

int64_t host_time_inside(const struct advisor *advisor, const struct window *windows, size_t count,
                         struct path *part) {
    *part = (struct path){0};
    vec_reserve(&part->pieces, count ? advisor->path->pieces.count : 0);
    size_t first = 0;
    VEC_EACH(piece, &advisor->path->pieces) {
        while (first < count && windows[first].to <= piece->start)
            first++;
        for (size_t i = first;
             piece->part == PATH_HOST && i < count && windows[i].from < piece->end; i++)
            add_unexplained(advisor,
                            (struct path_piece){max_i64(piece->start, windows[i].from),
                                                min_i64(piece->end, windows[i].to), PATH_HOST,
                                                NO_ROW, piece->thread},
                            part);
    }
    return part->totals[PATH_HOST];
}

const char *name_largest_parts(struct advisor *advisor, const struct path_costs *costs,
                               int64_t total) {
    enum { NAMED = 3 };
    SCOPED(text_free) struct text out = {0};
    for (size_t i = 0; i < costs->list.count && i < NAMED; i++) {
        const struct path_cost *cost = &costs->list.items[i];
        if (i > 0 && cost->total < total / 50)
            break;
        text_format(&out, "%s%s (%s)", i ? ", " : " Its largest parts: ", cost_name(cost),
                    show_duration(cost->total).text);
    }
    return say(advisor, "%s%s", text_string(&out), out.length ? "." : "");
}

void point_at_host(const struct advisor *advisor, struct finding *finding, struct window window) {
    const struct profile *profile = advisor->profile;
    row_id last = advisor->dag->nodes[advisor->recorded->run.last].row,
           device = work_device(profile, last);
    int64_t time = window.to - clock_offset(profile, device);
    point_at_window(
        advisor, finding,
        PARTITION_POINT(i, 0, last,
                        work_device(profile, i) < device || profile->work.start[i] < time),
        window);
}

#include "analysis/job/stragglers.h"

#include "base/number.h"
#include "base/sort.h"

enum { DEVIATIONS = 5, LEAST_PERCENT = 2, FEWEST_FOR_A_DEVIATION = 5 };

struct norm norm_of(int64_t *values, size_t count) {
    sort_integers(values, count);
    struct norm norm = {quantile(values, count, 0.5)};
    if (count < FEWEST_FOR_A_DEVIATION)
        return norm;
    for (size_t i = 0; i < count; i++)
        values[i] = llabs(values[i] - norm.median);
    sort_integers(values, count);
    norm.deviation = quantile(values, count, 0.5);
    return norm;
}

bool exceeds_norm(struct norm norm, int64_t value, int64_t whole) {
    int64_t above = value - norm.median;
    return above / DEVIATIONS >= norm.deviation && above > whole / 100 * LEAST_PERCENT;
}

// Negated for exposed communication, of which a straggler has less. A capture that covers more or
// less of the job than the member's is scaled to it.
static struct norm norm_of_peers(const struct member *member, size_t part) {
    OWNED int64_t *values = NEW(int64_t, member->peer_count);
    size_t count = 0;
    for (const struct peer *peer = member->peers; peer < member->peers + member->peer_count;
         peer++) {
        double scaled = (double)peer->member->split[part] *
                        ((double)member->self->collectives / (double)peer->collectives);
        if (peer != member->self)
            values[count++] =
                llround(fmin(scaled, LONGEST_DURATION)) * (part == MEMBER_EXPOSED_COMM ? -1 : 1);
    }
    return norm_of(values, count);
}

// Waits that overlap compute, or each other, cost less than their sum; so the cost is taken from
// exposed communication. Ranks start their profilers at different times, and so a wait in the
// first collective proves nothing.
static bool judge(const struct member *member, struct straggler *straggler) {
    enum { FEWEST_TO_SPARE_THE_FIRST = 4 };
    const int64_t *split = member->split, span = split[MEMBER_SPAN];
    int64_t doubtful =
        member->matched < FEWEST_TO_SPARE_THE_FIRST ? 0 : max_i64(member->late_at_first, 0);
    if (member->peer_count < 2 || member->late - doubtful <= span / 100 * LEAST_PERCENT)
        return false;
    struct norm exposed = norm_of_peers(member, MEMBER_EXPOSED_COMM);
    int64_t more_idle = split[MEMBER_IDLE] - norm_of_peers(member, MEMBER_IDLE).median;
    int64_t more_compute = split[MEMBER_COMPUTE] - norm_of_peers(member, MEMBER_COMPUTE).median;
    *straggler = (struct straggler){
        member, min_i64(-split[MEMBER_EXPOSED_COMM] - exposed.median, member->late),
        more_idle > more_compute};
    return exceeds_norm(exposed, -split[MEMBER_EXPOSED_COMM], span);
}

static int compare_costs(const void *left, const void *right) {
    const struct straggler *a = left, *b = right;
    return a->cost != b->cost ? compare_i64(b->cost, a->cost)
                              : (a->member > b->member) - (a->member < b->member);
}

straggler_list find_stragglers(const struct matching *matching) {
    straggler_list stragglers = {0};
    struct straggler straggler;
    VEC_EACH(member, &matching->members)
        if (judge(member, &straggler))
            vec_push(&stragglers, straggler);
    vec_sort(&stragglers, compare_costs);
    return stragglers;
}

void stragglers_free(straggler_list *stragglers) {
    vec_free(stragglers);
}

size_t explain_straggler(struct aggregate *aggregate, const struct straggler *straggler,
                         struct excess excesses[MOST_EXCESSES]) {
    return find_excesses(aggregate, straggler->member->rank, max_i64(straggler->cost / 20, 1),
                         excesses);
}

void add_straggler_names(struct text *out, const straggler_list *stragglers) {
    enum { MOST_NAMED = 4 };
    size_t count = stragglers->count, named = count > MOST_NAMED ? MOST_NAMED - 1 : count;
    text_add(out, plural((int64_t)count, "rank ", "ranks "));
    for (size_t i = 0; i < named; i++)
        text_format(out, "%s%lld",
                    i == 0           ? ""
                    : i + 1 == count ? " and "
                                     : ", ",
                    (long long)stragglers->items[i].member->rank);
    if (named < count)
        text_format(out, " and %zu more", count - named);
}

void add_straggler_evidence(struct text *out, struct aggregate *aggregate,
                            const straggler_list *stragglers) {
    const struct straggler *worst = &stragglers->items[0];
    const struct member *member = worst->member;
    text_format(
        out,
        "Rank %lld came last to %s of %s collectives, and its peers lose %s to waiting for it. %s",
        (long long)member->rank, show_count(member->came_last).text,
        show_count(member->matched).text, show_duration(worst->cost).text,
        worst->is_on_host ? "Its GPU is idle for longer than theirs"
                          : "Its GPU computes for longer than theirs");
    struct excess excesses[MOST_EXCESSES];
    size_t count = explain_straggler(aggregate, worst, excesses);
    shorten_kernel_names(aggregate);
    for (size_t i = 0; i < count; i++) {
        if (excesses[i].is_host == worst->is_on_host) {
            text_format(out, ": %s takes %s, against their %s",
                        short_name_of(aggregate, excesses[i].name),
                        show_duration(excesses[i].own).text, show_duration(excesses[i].peers).text);
            break;
        }
    }
    text_add_char(out, '.');
}

#include "base/number.h"
#include "link/selection.h"

static const char *parse_whole_number(const char *text, int64_t *value) {
    size_t length = strspn(text, "0123456789");
    return length ? parse_scaled(text, text + length, 0, value) : NULL;
}

bool number_set_parse(number_set *set, const char *text) {
    do {
        struct number_span span;
        if (!(text = parse_whole_number(text, &span.first)))
            return false;
        span.last = span.first;
        if (*text == '-' && !(text = parse_whole_number(text + 1, &span.last)))
            return false;
        if (span.last < span.first || (*text && *text != ','))
            return false;
        vec_push(set, span);
    } while (*text++);
    return true;
}

bool number_set_admits(const number_set *set, int64_t number) {
    for (size_t i = 0; i < set->count; i++)
        if (number >= set->items[i].first && number <= set->items[i].last)
            return true;
    return set->count == 0;
}

unsigned filter_parts(const struct filter *filter) {
    if (filter->regions.count || filter_picks_steps(filter) || filter->has_from || filter->has_to)
        return PARTS_HOST;
    return filter->ranks.count ? PART_CALLS : 0;
}

bool filter_picks_work(const struct filter *filter) {
    return filter->kernels.count || filter->ignored.count || filter->devices.count ||
           filter->streams.count;
}

bool filter_is_set(const struct filter *filter) {
    return filter_picks_work(filter) || filter_parts(filter) != 0;
}

void filter_free(struct filter *filter) {
    vec_free(&filter->kernels);
    vec_free(&filter->ignored);
    vec_free(&filter->regions);
    vec_free(&filter->communication);
    vec_free(&filter->steps);
    vec_free(&filter->devices);
    vec_free(&filter->ranks);
    vec_free(&filter->streams);
    *filter = (struct filter){0};
}

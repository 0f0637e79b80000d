// The filters that a shell keeps between commands.
#include "base/number.h"
#include "base/utf8.h"
#include "cli/shell/session.h"

static void add_patterns(word_list *patterns, const word_list *more, struct arena *arena) {
    VEC_EACH(pattern, more)
        vec_push(patterns, arena ? arena_string(arena, *pattern) : *pattern);
}

static void copy_numbers(number_set *numbers, const number_set *from) {
    numbers->count = 0;
    VEC_EACH(span, from)
        vec_push(numbers, *span);
}

// Numbers and times pass from `other` where it has them, and `replaces` or `filter` has none.
static void take_numbers(struct filter *filter, const struct filter *other, bool replaces) {
    number_set *own[] = {&filter->steps, &filter->devices, &filter->ranks, &filter->streams};
    const number_set *given[] = {&other->steps, &other->devices, &other->ranks, &other->streams};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (given[i]->count && (replaces || !own[i]->count))
            copy_numbers(own[i], given[i]);
    if (other->phases && (replaces || !filter->phases))
        filter->phases = other->phases;
    if (other->has_from && (replaces || !filter->has_from)) {
        filter->has_from = true;
        filter->from = other->from;
    }
    if (other->has_to && (replaces || !filter->has_to)) {
        filter->has_to = true;
        filter->to = other->to;
    }
}

void filter_extend(struct filter *filter, const struct filter *more, struct arena *arena) {
    add_patterns(&filter->kernels, &more->kernels, arena);
    add_patterns(&filter->ignored, &more->ignored, arena);
    add_patterns(&filter->regions, &more->regions, arena);
    add_patterns(&filter->communication, &more->communication, arena);
    take_numbers(filter, more, true);
}

void filter_inherit(struct filter *filter, const struct filter *session) {
    if (filter->kernels.count == 0)
        add_patterns(&filter->kernels, &session->kernels, NULL);
    if (filter->regions.count == 0)
        add_patterns(&filter->regions, &session->regions, NULL);
    add_patterns(&filter->ignored, &session->ignored, NULL);
    add_patterns(&filter->communication, &session->communication, NULL);
    take_numbers(filter, session, false);
}

static void add_kind(struct text *out, size_t start, const char *kind) {
    text_format(out, "%s%s ", out->length > start ? ", " : "", kind);
}

static void describe_patterns(struct text *out, size_t start, const char *kind,
                              const word_list *patterns) {
    for (size_t i = 0; i < patterns->count; i++) {
        if (i == 0)
            add_kind(out, start, kind);
        text_add(out, i ? "|" : "");
        utf8_add_printable(out, patterns->items[i]);
    }
}

static void describe_numbers(struct text *out, size_t start, const char *kind,
                             const number_set *numbers) {
    for (size_t i = 0; i < numbers->count; i++) {
        if (i == 0)
            add_kind(out, start, kind);
        text_format(out, "%s%lld", i ? "," : "", (long long)numbers->items[i].first);
        if (numbers->items[i].last != numbers->items[i].first)
            text_format(out, "-%lld", (long long)numbers->items[i].last);
    }
}

void filter_describe(struct text *out, const struct filter *filter) {
    size_t start = out->length;
    describe_patterns(out, start, "focus", &filter->kernels);
    describe_patterns(out, start, "ignore", &filter->ignored);
    describe_patterns(out, start, "region", &filter->regions);
    describe_patterns(out, start, "comm", &filter->communication);
    describe_numbers(out, start, "step", &filter->steps);
    for (enum phase phase = PHASE_PREFILL; phase <= PHASE_MIXED; phase++) {
        if (filter->phases >> phase & 1) {
            add_kind(out, start, "phase");
            text_add(out, phase_name(phase));
        }
    }
    describe_numbers(out, start, "rank", &filter->ranks);
    describe_numbers(out, start, "device", &filter->devices);
    describe_numbers(out, start, "stream", &filter->streams);
    if (filter->has_from) {
        add_kind(out, start, "from");
        text_add(out, show_duration(filter->from).text);
    }
    if (filter->has_to) {
        add_kind(out, start, "to");
        text_add(out, show_duration(filter->to).text);
    }
}

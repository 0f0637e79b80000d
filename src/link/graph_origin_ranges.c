// Copies the ranges that were open at first launches onto threads of their own, which have no
// calls. Regions stay behind: a replay's are those of its own launch.
#include "link/graph_sources.h"
#include "model/schema.h"

struct copier {
    struct profile *profile;
    const struct profile *source; // may be `profile`, whose columns move as rows are added
    row_id range_count;           // of the source, before any was added
    bool has_shapes;
    bool *is_wanted;
    row_id *copy_of_range, *copy_of_inputs;
};

static bool is_copied_kind(const struct profile *source, row_id range) {
    enum range_kind kind = source->ranges.kind[range];
    return kind == RANGE_OPERATOR || kind == RANGE_MODULE || kind == RANGE_FRAME;
}

static void want_place(struct copier *copier, struct place place) {
    FOR_EACH_OPEN_RANGE(range, copier->source, place)
        copier->is_wanted[range] = is_copied_kind(copier->source, range);
}

// The operators inside one can tell what it computed.
static void want_inner_operators(struct copier *copier) {
    const struct ranges *ranges = &copier->source->ranges;
    OWNED bool *is_inside = NEW(bool, copier->range_count);
    for (row_id row = 0; row < copier->range_count; row++) {
        bool is_op = ranges->kind[row] == RANGE_OPERATOR;
        bool has_outer = ranges->parent[row] != NO_ROW && is_inside[ranges->parent[row]];
        copier->is_wanted[row] |= is_op && has_outer;
        is_inside[row] = has_outer || (is_op && copier->is_wanted[row]);
    }
}

static string_id copy_text(struct copier *copier, string_id id) {
    return profile_string(copier->profile, text_of(copier->source, id));
}

static row_id copy_inputs(struct copier *copier, row_id from) {
    if (from == NO_ROW || copier->copy_of_inputs[from] != NO_ROW)
        return from == NO_ROW ? NO_ROW : copier->copy_of_inputs[from];
    row_id row = copier->copy_of_inputs[from] = add_row(copier->profile, inputs);
    struct inputs *inputs = &copier->profile->inputs;
    const struct inputs *given = &copier->source->inputs;
    inputs->stack[row] = copy_text(copier, given->stack[from]);
    if (copier->has_shapes) {
        inputs->shapes[row] = copy_text(copier, given->shapes[from]);
        inputs->types[row] = copy_text(copier, given->types[from]);
        inputs->strides[row] = copy_text(copier, given->strides[from]);
        inputs->values[row] = copy_text(copier, given->values[from]);
    }
    return row;
}

// The copy of the first range along `links` that has one.
static row_id nearest_copy(const struct copier *copier, const row_id *links, row_id range) {
    while (range != NO_ROW && copier->copy_of_range[range] == NO_ROW)
        range = links[range];
    return range == NO_ROW ? NO_ROW : copier->copy_of_range[range];
}

static void copy_range(struct copier *copier, row_id from, row_id thread) {
    // Autograd's numbers must not meet those of the run itself when a saved profile is linked.
    enum { OWN_NUMBERS = 1 << 29 };
    row_id inputs = copy_inputs(copier, rare_at(copier->source->ranges.inputs, from));
    row_id row = copier->copy_of_range[from] = add_row(copier->profile, ranges);
    struct ranges *ranges = &copier->profile->ranges;
    const struct ranges *given = &copier->source->ranges;
    ranges->start[row] = given->start[from];
    ranges->end[row] = given->end[from];
    ranges->kind[row] = given->kind[from];
    ranges->name[row] = copy_text(copier, given->name[from]);
    ranges->thread[row] = thread;
    set_rare(copier->profile, ranges, inputs, row, inputs);
    int64_t sequence = rare_at(given->sequence, from);
    if (sequence != UNKNOWN)
        set_rare(copier->profile, ranges, sequence, row,
                 sequence % OWN_NUMBERS + (int64_t)OWN_NUMBERS * (2 + copier->has_shapes));
    ranges->parent[row] = nearest_copy(copier, given->parent, given->parent[from]);
    ranges->below[row] = nearest_copy(copier, given->below, given->below[from]);
}

static void copy_wanted_ranges(struct copier *copier, row_id process) {
    struct profile *profile = copier->profile;
    const struct ranges *given = &copier->source->ranges;
    row_id thread = NO_ROW, source_thread = NO_ROW;
    for (row_id row = 0; row < copier->range_count; row++) {
        if (!copier->is_wanted[row])
            continue;
        if (given->thread[row] != source_thread) {
            source_thread = given->thread[row];
            thread = add_row(profile, threads);
            profile->threads.process[thread] = process;
            profile->threads.is_origin[thread] = true;
        }
        copy_range(copier, row, thread);
    }
    for (row_id row = 0; row < copier->range_count; row++)
        if (copier->is_wanted[row] && rare_at(given->forward, row) != NO_ROW)
            set_rare(profile, ranges, forward, copier->copy_of_range[row],
                     copier->copy_of_range[rare_at(given->forward, row)]);
}

static row_id *no_rows(size_t count) {
    return memset(allocate(count, sizeof(row_id)), 0xFF, count * sizeof(row_id));
}

static void copy_choices(struct profile *profile, const struct profile *source,
                         const struct origin_choice *choices, bool has_shapes) {
    OWNED bool *is_wanted = NEW(bool, source->ranges.count);
    OWNED bool *is_seen = NEW(bool, source->calls.count);
    OWNED row_id *copy_of_range = no_rows(source->ranges.count);
    OWNED row_id *copy_of_inputs = no_rows(source->inputs.count);
    struct copier copier = {profile,   source,        source->ranges.count, has_shapes,
                            is_wanted, copy_of_range, copy_of_inputs};
    row_id process = NO_ROW;
    for (row_id row = 0; row < profile->work.count; row++) {
        row_id call = choices[row].call;
        if (call == NO_ROW || choices[row].has_shapes != has_shapes || is_seen[call])
            continue;
        is_seen[call] = true;
        process = profile->devices.process[work_device(profile, row)];
        want_place(&copier, call_place(source, call));
        want_place(&copier, forward_place(source, call_place(source, call)));
    }
    if (process == NO_ROW)
        return;
    if (has_shapes)
        want_inner_operators(&copier);
    copy_wanted_ranges(&copier, process);
    for (row_id row = 0; row < profile->work.count; row++) {
        row_id call = choices[row].call;
        if (call == NO_ROW || choices[row].has_shapes != has_shapes)
            continue;
        row_id op = source->calls.op[call];
        set_rare(profile, work, origin, row,
                 nearest_copy(&copier, source->ranges.below, source->calls.range[call]));
        set_rare(profile, work, origin_op, row, op == NO_ROW ? NO_ROW : copy_of_range[op]);
    }
}

void copy_origins(struct profile *profile, const struct profile *source,
                  const struct origin_choice *choices) {
    copy_choices(profile, source, choices, true);
    copy_choices(profile, source, choices, false);
}

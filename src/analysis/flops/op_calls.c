#include "analysis/flops/op_calls.h"

#include "base/map.h"
#include "link/origin.h"

// What holds for every call of one operator with the same arguments.
struct pricing {
    bool is_known, is_inferred;
    enum op_kind kind;
    struct cost cost;
};

struct search {
    const struct profile *profile;
    struct map formula_of_name, pricing_of_key, pricing_of_pair, pricing_in_step, call_of_range;
    VEC(const struct formula *) formulas;
    VEC(struct pricing) pricings;
    bool *delegates; // by range: a product inside it does its arithmetic
};

static void search_free(struct search *search) {
    map_free(&search->formula_of_name);
    map_free(&search->pricing_of_key);
    map_free(&search->pricing_of_pair);
    map_free(&search->pricing_in_step);
    map_free(&search->call_of_range);
    vec_free(&search->formulas);
    vec_free(&search->pricings);
    free(search->delegates);
}

static const struct formula *formula_of(struct search *search, row_id range) {
    const struct ranges *ranges = &search->profile->ranges;
    if (ranges->kind[range] != RANGE_OPERATOR || ranges->name[range] == NO_STRING)
        return NULL;
    uint32_t *index = map_at(&search->formula_of_name, ranges->name[range]);
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)search->formulas.count;
        vec_push(&search->formulas, find_formula(range_name(search->profile, range)));
    }
    return search->formulas.items[*index];
}

// `neighbour` is a row of inputs to infer from, and `work` a kernel of the call. Either may be
// NO_ROW.
static struct pricing work_out(struct search *search, row_id range, row_id neighbour, row_id work) {
    const struct profile *profile = search->profile;
    const struct formula *formula = formula_of(search, range);
    row_id inputs = rare_at(profile->ranges.inputs, range);
    SCOPED(arena_free) struct arena arena = {0};
    struct arguments arguments, others;
    struct pricing pricing = {.cost = {NAN, NAN}, .is_inferred = neighbour != NO_ROW};
    if (formula && parse_arguments(&arguments, profile, inputs, &arena)) {
        struct step_batch batch;
        arguments.profile = profile;
        arguments.range = range;
        arguments.is_replayed = work != NO_ROW && rare_at(profile->work.origin, work) != NO_ROW;
        if (work != NO_ROW && batch_of_step(profile, profile->work.step[work], &batch))
            arguments.batch = &batch;
        pricing.kind = formula->kind;
        pricing.is_known =
            neighbour == NO_ROW
                ? formula->apply && formula->apply(formula, &arguments, &pricing.cost)
                : parse_arguments(&others, profile, neighbour, &arena) &&
                      formula->infer(&arguments, &others, &pricing.cost);
    }
    double flops = profile->inputs.flops[inputs], bytes = profile->inputs.bytes[inputs];
    if (!pricing.is_known && (flops > 0 || bytes > 0))
        return (struct pricing){
            true, false, OP_DECLARED, {flops > 0 ? flops : NAN, bytes > 0 ? bytes : NAN}};
    return pricing;
}

static uint32_t remembered(struct search *search, struct map *map, uint64_t key, row_id range,
                           row_id neighbour, row_id work) {
    uint32_t *index = map_at(map, key);
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)search->pricings.count;
        vec_push(&search->pricings, work_out(search, range, neighbour, work));
    }
    return *index;
}

// The inputs of the next operator that takes a tensor, unless it is another convolution.
static row_id following_inputs(const struct profile *profile, row_id range) {
    enum { MOST_RANGES_BETWEEN = 100 };
    const struct ranges *ranges = &profile->ranges;
    size_t end = min_size(ranges->count, (size_t)range + MOST_RANGES_BETWEEN);
    for (row_id row = range + 1; row < end && ranges->thread[row] == ranges->thread[range]; row++) {
        if (ranges->kind[row] != RANGE_OPERATOR || ranges->start[row] < ranges->end[range] ||
            ranges->name[row] == NO_STRING || rare_at(ranges->inputs, row) == NO_ROW)
            continue;
        const char *shapes = text_of(profile, profile->inputs.shapes[rare_at(ranges->inputs, row)]);
        if (shapes && !starts_with(shapes, "[[]"))
            return strstr(range_name(profile, row), "conv") ? NO_ROW : rare_at(ranges->inputs, row);
    }
    return NO_ROW;
}

static struct pricing price(struct search *search, row_id range, row_id work) {
    const struct profile *profile = search->profile;
    row_id inputs = rare_at(profile->ranges.inputs, range);
    if (inputs == NO_ROW)
        return (struct pricing){0};
    uint64_t key = pair_key(profile->ranges.name[range], inputs);
    uint32_t index = remembered(search, &search->pricing_of_key, key, range, NO_ROW, NO_ROW);
    const struct formula *formula = formula_of(search, range);
    row_id step = profile->work.step[work];
    step = step != NO_ROW && profile->steps.annotation[step] != NO_ROW ? step : NO_ROW;
    bool is_replayed = rare_at(profile->work.origin, work) != NO_ROW;
    if (formula && formula->kind == OP_ATTENTION && (step != NO_ROW || is_replayed))
        index = remembered(search, &search->pricing_in_step,
                           pair_key(index * 2 + is_replayed, step), range, NO_ROW, work);
    if (!search->pricings.items[index].is_known && formula && formula->infer) {
        row_id outer = profile->ranges.parent[range];
        row_id neighbour = formula->neighbour == NEXT_OPERATOR ? following_inputs(profile, range)
                           : outer == NO_ROW                   ? NO_ROW
                                             : rare_at(profile->ranges.inputs, outer);
        if (neighbour != NO_ROW)
            index = remembered(search, &search->pricing_of_pair, pair_key(index, neighbour), range,
                               neighbour, NO_ROW);
    }
    return search->pricings.items[index];
}

// Work counts at the innermost range with a formula, but a product takes in the copies and bias
// additions inside it, and a convolution whatever its backend calls. Marks the products passed by.
static row_id owner_of(struct search *search, row_id work) {
    enum { ANY = 1, PRODUCT, CONVOLUTION };
    struct place place = work_place(search->profile, work);
    row_id owner = NO_ROW;
    int best = 0;
    FOR_EACH_OPEN_RANGE(range, search->profile, place) {
        struct pricing pricing = price(search, range, work);
        if (!pricing.is_known || search->delegates[range])
            continue;
        int claim = pricing.kind == OP_CONVOLUTION ? CONVOLUTION
                    : is_product(pricing.kind)     ? PRODUCT
                                                   : ANY;
        if (claim > best)
            owner = range, best = claim;
        else if (claim >= PRODUCT || pricing.kind == OP_DECLARED)
            search->delegates[range] = true;
    }
    return owner;
}

static row_id add_to_call(struct search *search, struct op_calls *calls, row_id range,
                          row_id work) {
    const struct profile *profile = search->profile;
    uint32_t *index = map_at(&search->call_of_range, op_call_key(profile, range, work));
    if (*index == MAP_ABSENT) {
        struct pricing pricing = price(search, range, work);
        *index = (uint32_t)calls->list.count;
        vec_push(&calls->list,
                 (struct op_call){range, work, pricing.kind, pricing.cost, 0, pricing.is_inferred});
    }
    struct op_call *call = &calls->list.items[*index];
    add_to(&call->kernel_time, work_duration(profile, work));
    if (work_duration(profile, work) > work_duration(profile, call->main_work))
        call->main_work = work;
    return *index;
}

void find_op_calls(const struct profile *profile, struct op_calls *calls) {
    SCOPED(search_free)
    struct search search = {.profile = profile, .delegates = NEW(bool, profile->ranges.count)};
    row_id *owners = calls->call_of_work = NEW(row_id, profile->work.count);
    for (row_id work = 0; work < profile->work.count; work++)
        owners[work] = profile->work.kind[work] == WORK_KERNEL ? owner_of(&search, work) : NO_ROW;
    for (row_id work = 0; work < profile->work.count; work++) {
        row_id owner = owners[work];
        if (owner != NO_ROW && search.delegates[owner])
            owner = owner_of(&search, work); // a later kernel showed that it only wraps a product
        owners[work] = owner == NO_ROW ? NO_ROW : add_to_call(&search, calls, owner, work);
    }
}

void op_calls_free(struct op_calls *calls) {
    vec_free(&calls->list);
    free(calls->call_of_work);
}

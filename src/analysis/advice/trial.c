// Runs the rules, simulates each one's fix, and chooses those that save most.
#include "analysis/advice/counter_faults.h"
#include "analysis/advice/rule.h"
#include "base/parallel.h"

enum { OVERLAP_PERCENT = 20, LATER_PERCENT = 10 };

// One-off rules come first, and the catch-all after those that it gives way to.
static const struct rule rules[] = {
    {"one_off_stall", find_one_off_stall, RULE_NEEDS_TIMELINE | RULE_EXPLAINS_IDLE | RULE_ONE_OFF},
    {"warmup", find_warmup, RULE_NEEDS_TIMELINE | RULE_EXPLAINS_IDLE | RULE_ONE_OFF},
    {"allocator_churn", find_allocator_churn,
     RULE_NEEDS_TIMELINE | RULE_EXPLAINS_IDLE | RULE_STALLS_HOST},
    {"pageable_copy", find_pageable_copy, RULE_NEEDS_TIMELINE | RULE_STALLS_HOST},
    {"blocking_sync", find_blocking_sync,
     RULE_NEEDS_TIMELINE | RULE_EXPLAINS_IDLE | RULE_STALLS_HOST},
    {"input_pipeline", find_input_pipeline,
     RULE_NEEDS_TIMELINE | RULE_EXPLAINS_IDLE | RULE_STALLS_HOST},
    {"host_bound", find_compilation, RULE_NEEDS_TIMELINE | RULE_EXPLAINS_IDLE | RULE_STALLS_HOST},
    {"host_bound", find_slow_host_code, RULE_NEEDS_TIMELINE | RULE_EXPLAINS_IDLE | RULE_CATCH_ALL},
    {"host_bound", find_small_launches, RULE_NEEDS_TIMELINE | RULE_EXPLAINS_IDLE | RULE_CATCH_ALL},
    {"exposed_communication", find_exposed_communication, RULE_NEEDS_TIMELINE},
    {"page_faults", find_page_faults, RULE_NEEDS_TIMELINE},
    {"unfused_attention", find_unfused_attention, RULE_NEEDS_TIMELINE | RULE_MAY_PAY_LATER},
    {"fp32_math", find_fp32_math, RULE_MAY_PAY_LATER},
    {"fusable_chain", find_fusable_chain, RULE_NEEDS_TIMELINE},
    {"low_efficiency", find_low_efficiency},
    {"low_occupancy", find_low_occupancy},
    {"register_spills", find_register_spills},
    {"register_spills", find_counter_fault},
    {"local_array", find_counter_fault},
    {"uncoalesced_access", find_counter_fault},
    {"bank_conflicts", find_counter_fault},
    {"tail_effect", find_counter_fault},
    {"divergence", find_counter_fault},
    {"fp64_math", find_counter_fault},
    {"unused_tensor_cores", find_counter_fault},
};

struct candidate_fix {
    struct finding finding;
    struct scenario scenario;
    int64_t simulated_saving; // before any cap of the rule's
    unsigned flags;
};

struct trial {
    struct advisor advisor;
    struct simulation simulation;
    struct scenario joint;           // of the last simulation, and kept for its memory
    const struct scenario *baseline; // the run without its one-off costs
    struct scenario own_baseline;    // once that differs from the recording
    unsigned barred;                 // the flags of rules that do not apply
    int64_t baseline_time;
    int64_t own_idle; // what a faster host could gain, where not all idle time is its doing
    struct candidate_fix fixes[COUNT_OF(rules)];
    size_t count;
};

// The time of the baseline with the fixes that have a bit in `chosen`, and with `more` if given.
static int64_t time_with(struct trial *trial, unsigned chosen, const struct scenario *more) {
    const struct scenario *parts[COUNT_OF(rules) + 2] = {trial->baseline}, **first = parts;
    size_t count = 1;
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (chosen >> i & 1 && !(trial->fixes[i].flags & RULE_ONE_OFF))
            parts[count++] = &trial->fixes[i].scenario;
    if (more)
        parts[count++] = more;
    if (count > 1 && trial->baseline == &trial->advisor.dag->recorded)
        first++, count--;
    if (count > 1)
        scenario_join(&trial->joint, first, count);
    return simulate(&trial->simulation, count > 1 ? &trial->joint : *first);
}

static struct scenario *change_baseline(struct trial *trial) {
    if (!trial->own_baseline.dag)
        trial->own_baseline = scenario_copy(trial->baseline);
    trial->baseline = &trial->own_baseline;
    return &trial->own_baseline;
}

static void set_savings(struct trial *trial, struct candidate_fix *fix) {
    struct advisor *advisor = &trial->advisor;
    struct finding *finding = &fix->finding;
    fix->simulated_saving = trial->baseline_time - time_with(trial, 0, &fix->scenario);
    finding->saving = finding->saving_high = min_i64(fix->simulated_saving, advisor->most_saving);
    finding->saving_low = (int64_t)((double)finding->saving * advisor->sureness);
    if (!advisor->bold.dag)
        return;
    int64_t most = trial->baseline_time - time_with(trial, 0, &advisor->bold);
    finding->saving_high = max_i64(finding->saving, min_i64(most, advisor->most_saving));
}

// What the fix at hand gains after the earlier ones that have some flags; UNKNOWN if none has.
static int64_t saving_after(struct trial *trial, unsigned flags) {
    unsigned others = 0;
    size_t last = 0;
    for (size_t i = 0; i < trial->count; i++)
        if (trial->fixes[i].flags & flags)
            others |= 1U << (last = i);
    if (!others)
        return UNKNOWN;
    int64_t before = others == 1U << last
                         ? trial->baseline_time - trial->fixes[last].simulated_saving
                         : time_with(trial, others, NULL);
    return before - time_with(trial, others, &trial->fixes[trial->count].scenario);
}

static bool is_cured_by_others(struct trial *trial) {
    int64_t saving = saving_after(trial, RULE_STALLS_HOST);
    return saving != UNKNOWN && saving < trial->advisor.least_saving;
}

static bool pays_later(struct trial *trial, struct finding *finding) {
    int64_t saving = saving_after(trial, RULE_STALLS_HOST | RULE_CATCH_ALL);
    if (saving < max_i64(trial->advisor.time / 100 * LATER_PERCENT, 2 * finding->saving))
        return false;
    finding->saving_high = max_i64(finding->saving_high, saving);
    finding->evidence =
        say(&trial->advisor,
            "%s The host is too slow for that to show; once it keeps up, this saves %s more.",
            finding->evidence, show_duration(saving).text);
    return true;
}

// A fix that may pay later stands for now.
static void try_rule(struct trial *trial, const struct rule *rule) {
    struct advisor *advisor = &trial->advisor;
    struct candidate_fix *fix = &trial->fixes[trial->count];
    advisor->most_saving = rule->flags & RULE_CATCH_ALL ? trial->own_idle : INT64_MAX;
    advisor->sureness = 1;
    *fix = (struct candidate_fix){new_finding(rule->kind), .flags = rule->flags};
    bool stands = rule->find(advisor, &fix->finding) && advisor->change.dag;
    fix->scenario = advisor->change;
    advisor->change = (struct scenario){0};
    if (stands) {
        set_savings(trial, fix);
        stands = rule->flags & RULE_MAY_PAY_LATER ||
                 (fix->finding.saving >= advisor->least_saving &&
                  !(rule->flags & RULE_CATCH_ALL && is_cured_by_others(trial)));
    }
    scenario_free(&advisor->bold);
    if (stands && rule->flags & RULE_ONE_OFF) {
        struct scenario *baseline = change_baseline(trial);
        scenario_join(baseline, (const struct scenario *[]){baseline, &fix->scenario}, 2);
        trial->baseline_time -= fix->simulated_saving;
    }
    if (!stands || rule->flags & RULE_ONE_OFF)
        scenario_free(&fix->scenario);
    advisor->explained.count = stands ? advisor->explained.count : advisor->settled;
    order_windows(&advisor->explained);
    advisor->settled = advisor->explained.count;
    trial->count += stands;
}

enum rule_group { HOST_RULES, GPU_RULES, ONE_OFF_RULES };

static enum rule_group group_of(const struct rule *rule) {
    return rule->flags & RULE_ONE_OFF                              ? ONE_OFF_RULES
           : rule->flags & (RULE_EXPLAINS_IDLE | RULE_STALLS_HOST) ? HOST_RULES
                                                                   : GPU_RULES;
}

static void try_group(struct trial *trial, enum rule_group group) {
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if (group_of(rule) == group && !(rule->flags & trial->barred))
            try_rule(trial, rule);
}

static void try_side(void *trials, size_t group) {
    try_group(((struct trial **)trials)[group], group);
}

static void trial_free(struct trial *trial) {
    scenario_free(&trial->own_baseline);
    scenario_free(&trial->joint);
    simulation_free(&trial->simulation);
    origins_free(&trial->advisor.origins);
    op_rates_free(&trial->advisor.rates);
    vec_free(&trial->advisor.explained);
}

// A rule about the host leaves alone what an earlier one explains. Those about the GPU need
// nothing of that, and so have a trial of their own, beside them.
static void try_rules(struct trial *trial) {
    try_group(trial, ONE_OFF_RULES);
    struct arena arena = {0};
    struct trial gpu = {trial->advisor, .baseline = trial->baseline, .barred = trial->barred,
                        .baseline_time = trial->baseline_time};
    gpu.advisor.arena = &arena;
    gpu.advisor.origins = (struct origins){gpu.advisor.profile};
    gpu.advisor.explained = (window_list){0};
    gpu.advisor.settled = 0;
    parallel_for(2, threads_for(gpu.advisor.dag->node_count, gpu.advisor.selection->threads),
                 try_side, (struct trial *[]){[HOST_RULES] = trial, [GPU_RULES] = &gpu});
    arena_adopt(trial->advisor.arena, &arena);
    trial_free(&gpu);
    for (size_t i = 0; i < gpu.count; i++) {
        struct candidate_fix *fix = &trial->fixes[trial->count];
        *fix = gpu.fixes[i];
        if ((fix->flags & RULE_MAY_PAY_LATER && pays_later(trial, &fix->finding)) ||
            fix->finding.saving >= trial->advisor.least_saving)
            trial->count++;
        else
            scenario_free(&fix->scenario);
    }
}

// A bit for each of the fixes that save most.
static unsigned choose_fixes(const struct trial *trial) {
    unsigned chosen = 0;
    for (size_t i = 0; i < trial->count; i++) {
        size_t better = 0;
        for (size_t j = 0; j < trial->count; j++)
            better +=
                trial->fixes[j].finding.saving_low - (j >= i) >= trial->fixes[i].finding.saving_low;
        chosen |= (better < MOST_FINDINGS ? 1U : 0) << i;
    }
    return chosen;
}

void add_overlap(struct finding *finding, const char *kind) {
    size_t count = 0;
    while (finding->overlaps[count] && !equals(finding->overlaps[count], kind))
        count++;
    if (count + 1 < MOST_FINDINGS)
        finding->overlaps[count] = kind;
}

// Two savings overlap if making both fixes gains clearly less than their sum.
static void find_overlaps(struct trial *trial, unsigned chosen) {
    for (size_t i = 0; i < trial->count; i++) {
        for (size_t j = i + 1; j < trial->count; j++) {
            struct candidate_fix *a = &trial->fixes[i], *b = &trial->fixes[j];
            unsigned pair = 1U << i | 1U << j;
            if ((chosen & pair) != pair || (a->flags | b->flags) & RULE_ONE_OFF)
                continue;
            int64_t joint = trial->baseline_time - time_with(trial, pair, NULL);
            int64_t shared = a->simulated_saving - joint + b->simulated_saving;
            if (percent_of(shared, min_i64(a->simulated_saving, b->simulated_saving)) >=
                OVERLAP_PERCENT) {
                add_overlap(&a->finding, b->finding.kind);
                add_overlap(&b->finding, a->finding.kind);
            }
        }
    }
}

// The profiler's own work is no part of the program, so rules are judged on the run without it.
static void take_out_overheads(struct trial *trial) {
    struct advisor *advisor = &trial->advisor;
    const struct profile *profile = advisor->profile;
    const struct overheads *all = &profile->overheads;
    VEC_EACH(row, &advisor->dag->overheads) {
        row_id source =
            profile->processes.source[node_process(advisor->dag, advisor->recorded->run.last)];
        if (all->source[*row] != source)
            continue;
        vec_push(&advisor->explained, (struct window){all->start[*row], all->end[*row]});
        for (row_id lane = 0; lane < profile->threads.count; lane++)
            if (advisor->dag->lane_of_thread[lane] == lane &&
                profile->processes.source[profile->threads.process[lane]] == source &&
                (all->thread[*row] == NO_ROW ||
                 advisor->dag->lane_of_thread[all->thread[*row]] == lane))
                cut_host_time(change_baseline(trial), lane, all->start[*row], all->end[*row], 1);
    }
    order_windows(&advisor->explained);
    if ((advisor->settled = advisor->explained.count) > 0)
        trial->baseline_time = simulate(&trial->simulation, trial->baseline);
}

static int64_t find_own_idle(const struct advisor *advisor) {
    const struct gap_list *gaps = advisor->gaps;
    int64_t foreign = gaps->by_cause[GAP_OTHER_PROCESS];
    return foreign > 0 ? gaps->idle - foreign + max_i64(advisor->time - gaps->span, 0) : INT64_MAX;
}

static void hold_trial(struct trial *trial, enum advice_depth depth, struct findings *findings) {
    const struct advisor *advisor = &trial->advisor;
    trial->barred =
        (advisor->dag->is_timeline ? 0 : RULE_NEEDS_TIMELINE) |
        (profile_has_loss(advisor->profile, "missing_gpu_work") ? RULE_EXPLAINS_IDLE : 0) |
        (has_unexplained_idle(advisor->gaps) ? RULE_CATCH_ALL : 0);
    take_out_overheads(trial);
    trial->own_idle = find_own_idle(advisor);
    try_rules(trial);
    unsigned chosen = choose_fixes(trial);
    if (depth == ADVICE_IN_FULL)
        find_overlaps(trial, chosen);
    int64_t overpromised = 0, largest = 0, one_offs = 0;
    for (size_t i = 0; i < trial->count; i++) {
        if (!(chosen >> i & 1))
            continue;
        vec_push(&findings->list, trial->fixes[i].finding);
        overpromised += trial->fixes[i].simulated_saving - trial->fixes[i].finding.saving;
        one_offs += trial->fixes[i].flags & RULE_ONE_OFF ? trial->fixes[i].simulated_saving : 0;
        largest = max_i64(largest, trial->fixes[i].finding.saving);
    }
    if (findings->list.count > 1 && depth == ADVICE_IN_FULL)
        findings->joint_saving =
            max_i64(trial->baseline_time + one_offs - time_with(trial, chosen, NULL) - overpromised,
                    largest);
    for (size_t i = 0; i < trial->count; i++)
        scenario_free(&trial->fixes[i].scenario);
}

void run_rules(const struct advisor *advisor, enum advice_depth depth, struct findings *findings) {
    SCOPED(trial_free)
    struct trial trial = {*advisor, .baseline = &advisor->dag->recorded,
                          .baseline_time = advisor->time};
    hold_trial(&trial, depth, findings);
    note_bound(&trial.advisor, findings);
}

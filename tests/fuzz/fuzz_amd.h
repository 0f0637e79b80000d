// What the targets for AMD's formats share: the analyses that only those formats reach.
#pragma once

#include "analysis/kernel/kernel.h"
#include "analysis/kernel/resources.h"
#include "analysis/stages/stages.h"
#include "analysis/stages/stages_json.h"
#include "fuzz.h"

static inline void analyze_amd(const struct profile *profile) {
    SCOPED(selection_free) struct selection selection = {0};
    SCOPED(result_free) struct result result = {0};
    SCOPED(stage_summary_free) struct stage_summary summary = {0};
    SCOPED(text_free) struct text json = {0};
    struct error error;
    if (!selection_make(&selection, profile, NULL, &error))
        return;
    analyze_resources(&selection, &result, &error);
    list_waves(&selection, NO_ROW, &result);
    summarize_stages(&selection, NO_ROW, &summary);
    list_stages(profile, &summary, profile, &result);
    add_stages_json(&json, profile, &summary, profile);
}

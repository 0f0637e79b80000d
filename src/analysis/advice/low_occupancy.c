// Long kernels that leave most of the device unused: too few blocks, or too few warps in each SM.
#include "analysis/advice/rule.h"
#include "analysis/kernel/occupancy_limits.h"

enum { LONG_KERNEL = 20000, LOW_PERCENT = 20 };
#define GAIN_FROM_WARPS 0.2 // an assumption: only counters can show how much latency is exposed

struct shortfall {
    double factor; // what would be left of the duration; 1 if nothing is wrong
    int64_t blocks, multiprocessors;
    struct occupancy occupancy; // where the blocks are enough
};

bool has_too_few_blocks(const struct profile *profile, row_id work) {
    struct config config = config_at(profile, profile->work.config[work]);
    int64_t blocks = config_blocks(&config);
    return blocks > 0 && blocks <= work_multiprocessors(profile, work) / 2;
}

static struct shortfall judge(const struct advisor *advisor, row_id work) {
    const struct profile *profile = advisor->profile;
    row_id device = work_device(profile, work);
    struct config config = config_at(profile, profile->work.config[work]);
    struct shortfall shortfall = {1, config_blocks(&config), work_multiprocessors(profile, work)};
    if (has_too_few_blocks(profile, work)) {
        shortfall.factor = (double)shortfall.blocks / (double)shortfall.multiprocessors;
        return shortfall;
    }
    shortfall.blocks = UNKNOWN;
    struct multiprocessor multiprocessor;
    if (!is_tuned_family(work_family(advisor->selection, work)) && !launch_spills(advisor, work) &&
        multiprocessor_of(profile, device, &multiprocessor) &&
        theoretical_occupancy(&multiprocessor, &config, &shortfall.occupancy) &&
        shortfall.occupancy.percent <= LOW_PERCENT && shortfall.occupancy.waves > 1)
        shortfall.factor = 1 - GAIN_FROM_WARPS;
    return shortfall;
}

bool find_low_occupancy(struct advisor *advisor, struct finding *finding) {
    const struct profile *profile = advisor->profile;
    SCOPED(gains_free) struct gains gains = {0};
    FOR_EACH_SELECTED(row, advisor->selection) {
        if (profile->work.kernel[row] == NO_ROW || profile->work.config[row] == NO_ROW ||
            work_duration(profile, row) / max_i64(work_repeats(profile, row), 1) < LONG_KERNEL ||
            work_family(advisor->selection, row) == FAMILY_COMMUNICATION)
            continue;
        // More warps cannot push the busiest unit past its peak.
        double factor =
            fmax(judge(advisor, row).factor, advisor->busiest_pct[profile->work.kernel[row]] / 100);
        if (factor < 1)
            gain_on_launch(advisor, &gains, row, factor);
    }
    if (!gains.largest)
        return false;
    blame_largest_gain(advisor, &gains, "inspect", finding);
    struct shortfall shortfall = judge(advisor, finding->work);
    const char *subject = largest_gain_time(advisor, &gains);
    finding->headline = "kernels leave most of the GPU unused";
    if (shortfall.blocks != UNKNOWN) {
        finding->evidence =
            say(advisor, "%s, with %s %s for %s multiprocessors.%s", subject,
                show_count(shortfall.blocks).text, plural(shortfall.blocks, "block", "blocks"),
                show_count(shortfall.multiprocessors).text, other_gains(advisor, &gains));
        finding->fix = "Split the work into more blocks, or batch several launches into one. The "
                       "saving assumes that it spreads evenly over the whole device.";
    } else {
        finding->evidence =
            say(advisor, "%s, and its theoretical occupancy is %s, limited by %s.%s", subject,
                show_percent(shortfall.occupancy.percent).text,
                occupancy_limit_name(shortfall.occupancy.limit), other_gains(advisor, &gains));
        finding->fix = "Use less of what limits it, or another block size. The saving assumes a "
                       "fifth of the kernel's time; Nsight Compute's counters can tell more.";
    }
    return true;
}

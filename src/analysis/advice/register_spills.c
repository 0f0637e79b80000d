// Kernels that need more registers than a thread may have, and so keep values in memory.
#include "analysis/advice/counter_faults.h"
#include "analysis/advice/rule.h"

enum { MOST_REGISTERS = 255, TIGHT_REGISTERS = 128 };
#define GAIN_WITHOUT_SPILLS 0.5 // an assumption: no capture says how often spilled values are used

// Local memory also holds a kernel's stack and arrays, so it only tells where registers are tight.
bool launch_spills(const struct advisor *advisor, row_id work) {
    const struct profile *profile = advisor->profile;
    row_id config = profile->work.config[work];
    const struct diagnosis *counted = work_diagnosis(advisor, work);
    if (counted && counted->knows_local_traffic) // then no guess is needed
        return false;
    if (config == NO_ROW || is_tuned_family(work_family(advisor->selection, work)))
        return false;
    int64_t registers = profile->configs.registers[config],
            local = profile->configs.local_bytes[config];
    return local == UNKNOWN ? registers == MOST_REGISTERS
                            : local > 0 && registers >= TIGHT_REGISTERS;
}

static const char *describe_spills(struct advisor *advisor, row_id work, row_id resource) {
    const struct profile *profile = advisor->profile;
    if (resource != NO_ROW)
        return say(advisor, "Its code object reports %s spilled vector registers",
                   show_count(profile->resources.vgpr_spill_count[resource]).text);
    struct config config = config_at(profile, profile->work.config[work]);
    if (config.local_bytes == UNKNOWN)
        return "It uses 255 registers, the most that a thread can have, so it probably spills";
    return say(advisor, "It uses %s registers and %s of local memory a thread",
               show_count(config.registers).text, show_bytes(config.local_bytes).text);
}

bool find_register_spills(struct advisor *advisor, struct finding *finding) {
    const struct profile *profile = advisor->profile;
    // Scalar registers spill into vector ones, which costs little.
    OWNED row_id *resource_plus_one = NEW(row_id, profile->kernels.count);
    for (row_id row = 0; row < profile->resources.count; row++)
        if (profile->resources.kernel[row] != NO_ROW &&
            profile->resources.vgpr_spill_count[row] > 0)
            resource_plus_one[profile->resources.kernel[row]] = row + 1;
    SCOPED(gains_free) struct gains gains = {0};
    FOR_EACH_SELECTED(row, advisor->selection) {
        row_id kernel = profile->work.kernel[row];
        if (kernel != NO_ROW && (resource_plus_one[kernel] || launch_spills(advisor, row)))
            gain_on_launch(advisor, &gains, row, 1 - GAIN_WITHOUT_SPILLS);
    }
    if (!gains.largest)
        return false;
    blame_largest_gain(advisor, &gains, "inspect", finding);
    row_id resource = resource_plus_one[profile->work.kernel[finding->work]] - 1;
    finding->headline = "kernels spill registers to memory";
    finding->evidence =
        say(advisor, "%s. %s.%s", largest_gain_time(advisor, &gains),
            describe_spills(advisor, finding->work, resource), other_gains(advisor, &gains));
    finding->fix = "Keep fewer values live: smaller tiles, less unrolling, or looser launch bounds "
                   "(`nvcc -Xptxas -v` counts spills). The saving assumes half of the kernel's "
                   "time, and is a rough guide.";
    return true;
}

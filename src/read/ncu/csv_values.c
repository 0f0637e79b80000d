#include "read/ncu/csv_values.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"

bool is_printed_without_locale(const char *text) {
    const char *point = text + (*text == '-');
    point += strspn(point, "0123456789");
    return *point == '.' && strspn(point + 1, "0123456789") == 6 && point[7] == '\0';
}

// The power of ten of its nanoseconds, or -1 if it is no unit of time.
static int time_exponent(const char *unit, size_t length) {
    static const char *const names[][2] = {
        {"ns", "nsecond"}, {"us", "usecond"}, {"ms", "msecond"}, {"s", "second"}};
    for (int i = 0; i < (int)COUNT_OF(names); i++)
        if (equals_bytes(names[i][0], unit, length) || equals_bytes(names[i][1], unit, length))
            return 3 * i;
    return -1;
}

// Steps over a prefix such as the K of Kbyte, which is decimal, and returns its power of ten.
static int take_prefix(const char **unit, size_t *length) {
    static const char prefixes[] = "KMGTP";
    const char *found = *length > 1 ? strchr(prefixes, **unit) : NULL;
    if (!found || !islower((unsigned char)(*unit)[1]))
        return 0;
    ++*unit;
    --*length;
    return 3 * (int)(found - prefixes + 1);
}

int add_base_unit(struct text *out, const char *unit) {
    size_t length = strcspn(unit, "/");
    const char *per = unit[length] ? unit + length + 1 : NULL;
    int exponent = time_exponent(unit, length);
    if (exponent >= 0 && !per) {
        text_add(out, "ns");
        return exponent;
    }
    exponent = take_prefix(&unit, &length);
    size_t per_length = per ? strlen(per) : 0;
    int per_time = per ? time_exponent(per, per_length) : -1;
    if (per_time >= 0 && equals_bytes("cycle", unit, length)) {
        text_add(out, "hz");
    } else {
        text_append(out, unit, length);
        exponent -= take_prefix(&per, &per_length);
        if (per)
            text_format(out, "/%s", per_time >= 0 ? "s" : per);
    }
    return per_time >= 0 ? exponent + 9 - per_time : exponent;
}

#define OF_ELAPSED ".avg.pct_of_peak_sustained_elapsed"
#define OF_ACTIVE ".avg.pct_of_peak_sustained_active"

// Only labels that have meant one metric in every version; the others keep their own words.
static const struct {
    const char *label, *metric;
} labels[] = {
    {"DRAM Frequency", "dram__cycles_elapsed.avg.per_second"},
    {"Memory Frequency", "dram__cycles_elapsed.avg.per_second"},
    {"SM Frequency", "gpc__cycles_elapsed.avg.per_second"},
    {"Elapsed Cycles", "gpc__cycles_elapsed.max"},
    {"Duration", "gpu__time_duration.sum"},
    {"Memory Throughput", "gpu__compute_memory_throughput" OF_ELAPSED},
    {"Memory [%]", "gpu__compute_memory_throughput" OF_ELAPSED},
    {"SOL Memory", "gpu__compute_memory_throughput" OF_ELAPSED},
    {"DRAM Throughput", "gpu__dram_throughput" OF_ELAPSED},
    {"SOL DRAM", "gpu__dram_throughput" OF_ELAPSED},
    {"SOL FB", "gpu__dram_throughput" OF_ELAPSED},
    {"L1/TEX Cache Throughput", "l1tex__throughput" OF_ACTIVE},
    {"SOL L1/TEX Cache", "l1tex__throughput" OF_ACTIVE},
    {"L2 Cache Throughput", "lts__throughput" OF_ELAPSED},
    {"SOL L2 Cache", "lts__throughput" OF_ELAPSED},
    {"SOL L2", "lts__throughput" OF_ELAPSED},
    {"Compute (SM) Throughput", "sm__throughput" OF_ELAPSED},
    {"Compute (SM) [%]", "sm__throughput" OF_ELAPSED},
    {"SM [%]", "sm__throughput" OF_ELAPSED},
    {"SOL SM", "sm__throughput" OF_ELAPSED},
    {"SM Active Cycles", "sm__cycles_active.avg"},
    {"Executed Ipc Active", "sm__inst_executed.avg.per_cycle_active"},
    {"Executed Ipc Elapsed", "sm__inst_executed.avg.per_cycle_elapsed"},
    {"Issued Ipc Active", "sm__inst_issued.avg.per_cycle_active"},
    {"Mem Busy", "gpu__compute_memory_access_throughput" OF_ELAPSED},
    {"Max Bandwidth", "gpu__compute_memory_request_throughput" OF_ELAPSED},
    {"Mem Pipes Busy", "sm__memory_throughput" OF_ELAPSED},
    {"L1/TEX Hit Rate", "l1tex__t_sector_hit_rate.pct"},
    {"L1 Hit Rate", "l1tex__t_sector_hit_rate.pct"},
    {"L2 Hit Rate", "lts__t_sector_hit_rate.pct"},
    {"One or More Eligible", "smsp__issue_active" OF_ACTIVE},
    {"No Eligible", "smsp__issue_inst0" OF_ACTIVE},
    {"Issued Warp Per Scheduler", "smsp__issue_active.avg.per_cycle_active"},
    {"Active Warps Per Scheduler", "smsp__warps_active.avg.per_cycle_active"},
    {"Eligible Warps Per Scheduler", "smsp__warps_eligible.avg.per_cycle_active"},
    {"Warp Cycles Per Issued Instruction", "smsp__average_warp_latency_per_inst_issued.ratio"},
    {"Avg. Active Threads Per Warp", "smsp__thread_inst_executed_per_inst_executed.ratio"},
    {"Executed Instructions", "smsp__inst_executed.sum"},
    {"Issued Instructions", "smsp__inst_issued.sum"},
    {"Block Size", "launch__block_size"},
    {"Grid Size", "launch__grid_size"},
    {"Cluster Size", "launch__cluster_size"},
    {"Function Cache Configuration", "launch__func_cache_config"},
    {"Registers Per Thread", "launch__registers_per_thread"},
    {"Shared Memory Configuration Size", "launch__shared_mem_config_size"},
    {"Driver Shared Memory Per Block", "launch__shared_mem_per_block_driver"},
    {"Dynamic Shared Memory Per Block", "launch__shared_mem_per_block_dynamic"},
    {"Static Shared Memory Per Block", "launch__shared_mem_per_block_static"},
    {"# SMs", "launch__sm_count"},
    {"Threads", "launch__thread_count"},
    {"Waves Per SM", "launch__waves_per_multiprocessor"},
    {"Block Limit Barriers", "launch__occupancy_limit_barriers"},
    {"Block Limit SM", "launch__occupancy_limit_blocks"},
    {"Block Limit Registers", "launch__occupancy_limit_registers"},
    {"Block Limit Shared Mem", "launch__occupancy_limit_shared_mem"},
    {"Block Limit Warps", "launch__occupancy_limit_warps"},
    {"Theoretical Active Warps per SM", "sm__maximum_warps_avg_per_active_cycle"},
    {"Theoretical Occupancy", "sm__maximum_warps_per_active_cycle_pct"},
    {"Achieved Occupancy", "sm__warps_active" OF_ACTIVE},
    {"Achieved Active Warps Per SM", "sm__warps_active.avg.per_cycle_active"},
    {"Branch Instructions", "smsp__inst_executed_op_branch.sum"},
    {"Branch Efficiency", "smsp__sass_average_branch_targets_threads_uniform.pct"},
};

const char *metric_of_label(const char *label, const char *unit) {
    if (equals(label, "Memory Throughput") && strstr(unit, "byte"))
        return "dram__bytes.sum.per_second";
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (equals(label, labels[i].label))
            return labels[i].metric;
    return NULL;
}

#include "analysis/kernel/pm_labels.h"

#define OF_PEAK ".avg.pct_of_peak_sustained_elapsed"
#define EXTRA .is_extra = true

// clang-format off
const struct pm_label pm_labels[] = {
    {"Overview", "Blocks Launched",
     {"gr__ctas_launched.sum.per_cycle_elapsed", "gr__ctas_launched.sum",
      "gr__ctas_launched_queue_sync.sum", "sm__ctas_launched.sum"}},
    {"Overview", "Average Blocks Active", {"tpc__ctas_active.avg.per_cycle_elapsed"}},
    {"Overview", "Total Blocks Active", {"tpc__ctas_active.sum.per_cycle_elapsed"}},
    {"Overview", "Average Warps Active",
     {"tpc__warps_active.avg.per_cycle_elapsed", "tpc__warps_active.avg.per_cycle_active"}, EXTRA},
    {"Overview", "Total Warps Active",
     {"tpc__warps_active.sum.per_cycle_elapsed", "tpc__warps_active.sum.per_cycle_active"}, EXTRA},
    {"Overview", "CGAs Launched", {"gpc__cgas_launched.sum"}, EXTRA},
    {"Overview", "Average CGAs Active",
     {"gpc__cgas_active.avg.per_cycle_elapsed", "gpc__cgas_active.avg"}},
    {"Overview", "Total CGAs Active", {"gpc__cgas_active.sum.per_cycle_elapsed"}},

    {"SM", "SM Active Cycles", {"sm__cycles_active.avg"}},
    {"SM", "Executed IPC Active", {"sm__inst_executed.avg.per_cycle_active"}},
    {"SM", "Executed IPC Elapsed", {"sm__inst_executed.avg.per_cycle_elapsed"}},
    {"SM", "SM Throughput", {"sm__inst_executed" OF_PEAK, "sm__throughput" OF_PEAK}},
    {"SM", "SM ALU Pipe Throughput",
     {"sm__inst_executed_pipe_alu" OF_PEAK, "sm__pipe_alu_cycles_active" OF_PEAK}},
    {"SM", "SM FMA Pipe Throughput",
     {"sm__pipe_fma_cycles_active" OF_PEAK, "smsp__inst_executed_pipe_fma" OF_PEAK}},
    {"SM", "SM FMA Heavy Pipe Throughput",
     {"sm__pipe_fmaheavy_cycles_active" OF_PEAK, "smsp__inst_executed_pipe_fmaheavy" OF_PEAK}},
    {"SM", "SM FMA Light Pipe Throughput",
     {"sm__pipe_fmalite_cycles_active" OF_PEAK, "smsp__inst_executed_pipe_fmalite" OF_PEAK}},
    {"SM", "SM FP64 Pipe Throughput", {"sm__pipe_fp64_cycles_active" OF_PEAK}, EXTRA},
    {"SM", "SM Tensor Pipe Throughput", {"sm__pipe_tensor_cycles_active" OF_PEAK}},
    {"SM", "Tensor HMMA Active Cycles", {"sm__pipe_tensor_subpipe_hmma_cycles_active.avg"}, EXTRA},
    {"SM", "Tensor IMMA Active Cycles", {"sm__pipe_tensor_subpipe_imma_cycles_active.avg"}, EXTRA},
    {"SM", "Tensor DMMA Active Cycles", {"smsp__pipe_tensor_subpipe_dmma_cycles_active.avg"}, EXTRA},
    {"SM", "SM TMEM Pipe Throughput", {"sm__mem_tensor_cycles_active" OF_PEAK}},
    {"SM", "SM Uniform Pipe Throughput", {"sm__inst_executed_pipe_uniform" OF_PEAK}},
    {"SM", "SM XU Pipe Throughput", {"sm__inst_executed_pipe_xu" OF_PEAK}},

    {"L1", "L1 Throughput", {"l1tex__throughput" OF_PEAK}},
    {"L1", "L1 Sectors", {"l1tex__t_sectors.sum", "l1tex__t_sectors.sum.per_second"}},
    {"L1", "L1 Hit Rate", {"l1tex__t_sector_hit_rate.pct", "l1tex__t_sector_hit_rate" OF_PEAK}},
    {"L1", "L1 Lookup Hit", {"l1tex__t_sectors_lookup_hit.sum", "l1tex__t_sectors_lookup_hit" OF_PEAK}},
    {"L1", "L1 Lookup Miss",
     {"l1tex__t_sectors_lookup_miss.sum", "l1tex__t_sectors_lookup_miss" OF_PEAK}},
    {"L1", "L1 Wavefronts (Data)",
     {"l1tex__data_pipe_lsu_wavefronts.avg", "l1tex__data_pipe_lsu_wavefronts" OF_PEAK}},
    {"L1", "L1 Wavefronts (LGDS)",
     {"l1tex__data_pipe_lsu_wavefronts_mem_lgds.avg",
      "l1tex__data_pipe_lsu_wavefronts_mem_lgds" OF_PEAK}},
    {"L1", "L1 Wavefronts (Shared)",
     {"l1tex__data_pipe_lsu_wavefronts_mem_shared.avg",
      "l1tex__data_pipe_lsu_wavefronts_mem_shared" OF_PEAK}},
    {"L1", "L1 Writeback Active",
     {"l1tex__lsu_writeback_active" OF_PEAK, "l1tex__lsu_writeback_active.avg"}, EXTRA},

    {"L2", "L2 Throughput", {"lts__throughput" OF_PEAK}},
    {"L2", "L2 Throughput for L1 Requests", {"lts__t_sector_throughput_srcunit_tex" OF_PEAK}},
    {"L2", "L2 Throughput for GCC Requests", {"lts__t_sector_throughput_srcunit_gcc" OF_PEAK}},
    {"L2", "L2 Throughput to DRAM",
     {"lts__t_sector_throughput_srcnode_fbp" OF_PEAK,
      "lts__t_sector_throughput_aperture_device" OF_PEAK}},
    {"L2", "SysL2 Throughput to Peer Memory", {"syslts__t_sector_throughput_aperture_peer" OF_PEAK}},
    {"L2", "SysL2 Throughput to System Memory",
     {"syslts__t_sector_throughput_aperture_sysmem" OF_PEAK}},
    {"L2", "L2 Hit Rate",
     {"lts__average_t_sector_hit_rate.pct", "lts__average_t_sector_hit_rate" OF_PEAK,
      "lts__t_sector_hit_rate.pct"}},
    {"L2", "L2 Hit Rate From L1",
     {"lts__average_t_sector_hit_rate_srcunit_tex.pct",
      "lts__average_t_sector_hit_rate_srcunit_tex" OF_PEAK}},

    {"DRAM", "DRAM Frequency",
     {"dram__cycles_elapsed.avg.per_second", "dramc__cycles_elapsed.avg.per_second"}},
    {"DRAM", "DRAM Throughput",
     {"dram__throughput" OF_PEAK, "dramc__throughput" OF_PEAK, "dram__bytes" OF_PEAK}},
    {"DRAM", "DRAM Read Throughput",
     {"dram__read_throughput" OF_PEAK, "dramc__read_throughput" OF_PEAK}},
    {"DRAM", "DRAM Write Throughput",
     {"dram__write_throughput" OF_PEAK, "dramc__write_throughput" OF_PEAK}},
    {"DRAM", "DRAM Bandwidth", {"dram__bytes.sum.per_second"}, EXTRA},

    {"Interconnect", "C2C Throughput", {"ctc__throughput" OF_PEAK, "ctx__throughput" OF_PEAK}},
    {"Interconnect", "NVLink Transmitted Throughput", {"nvltx__bytes" OF_PEAK}},
    {"Interconnect", "NVLink Received Throughput", {"nvlrx__bytes" OF_PEAK}},
    {"Interconnect", "NVLink Transmitted Bandwidth", {"nvltx__bytes.sum.per_second"}},
    {"Interconnect", "NVLink Received Bandwidth", {"nvlrx__bytes.sum.per_second"}},
    {"Interconnect", "PCIe Throughput", {"pcie__throughput" OF_PEAK}},
    {"Interconnect", "PCIe Read Bandwidth", {"pcie__read_bytes.sum.per_second"}},
    {"Interconnect", "PCIe Write Bandwidth", {"pcie__write_bytes.sum.per_second"}},
};
// clang-format on

const size_t pm_label_count = COUNT_OF(pm_labels);

static const struct {
    const char *name, *units[6]; // how the hardware units' names start
} categories[] = {
    {"Overview", {"gr__", "gpc__", "tpc__", "fe__", "gpu__"}},
    {"SM", {"sm__", "smsp__"}},
    {"L1", {"l1tex__"}},
    {"L2", {"lts__", "syslts__", "lrc__", "syslrc__", "ltc__"}},
    {"DRAM", {"dram", "fbpa__", "mcc__"}},
    {"Interconnect", {"nvl", "pcie__", "ctc__", "ctx__"}},
};

bool add_plain_pm_name(struct text *out, const char *metric) {
    const char *name = strstr(metric, "__");
    if (!name)
        name = metric;
    while (name > metric && name[-1] != '.' && name[-1] != ':')
        name--;
    const char *realtime = strstr(name, "_realtime");
    text_append(out, name, realtime ? (size_t)(realtime - name) : 0);
    text_add(out, realtime ? realtime + strlen("_realtime") : name);
    return name > metric && !starts_with(metric, "breakdown:") && !starts_with(metric, "group:");
}

const char *pm_category_of(const char *plain_name) {
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        for (const char *const *unit = categories[i].units; *unit; unit++)
            if (starts_with(plain_name, *unit))
                return categories[i].name;
    return "Other";
}

void add_made_up_label(struct text *out, const char *plain_name) {
    // The unit, which is shown too, says as much as this ending.
    text_append(out, plain_name,
                strlen(plain_name) - (ends_with(plain_name, OF_PEAK) ? strlen(OF_PEAK) : 0));
}

int pm_category_order(const char *category) {
    int order = 0;
    while (order < (int)COUNT_OF(categories) && !equals(category, categories[order].name))
        order++;
    return order;
}

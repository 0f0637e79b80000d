// PCIe and NVLink traffic from NVML's byte counters. nvmlDeviceGetPcieThroughput is never called:
// it blocks for 20 ms, and sees only those.
#include "live/nvidia/probes.h"

static void meter_read(struct link_meter *meter, const struct nvidia_gpu *gpu,
                       struct nvml_field fields[2], struct findings *found) {
    int64_t start = steady_now();
    if (!read_fields(gpu, fields, 2, found))
        return;
    int64_t end = steady_now();
    bool wraps = meter->longest_step_ns > 0;
    bool is_sure = wraps ? end - meter->call_start < meter->longest_step_ns
                         : fields[TX].value.u64 >= meter->counts[TX] &&
                               fields[RX].value.u64 >= meter->counts[RX];
    is_sure &= meter->call_end != 0;
    for (int way = TX; way <= RX; way++) {
        uint64_t rise = fields[way].value.u64 - meter->counts[way];
        meter->amounts[way] += is_sure ? (double)(wraps ? (uint32_t)rise : rise) : 0;
        meter->counts[way] = fields[way].value.u64;
    }
    meter->covered_ns += is_sure ? end - meter->call_end : 0;
    meter->call_start = start;
    meter->call_end = end;
}

static void meter_take(struct link_meter *meter, double unit_bytes, double *tx, double *rx) {
    double scale = meter->covered_ns > 0 ? unit_bytes * 1e9 / (double)meter->covered_ns : NAN;
    *tx = meter->amounts[TX] * scale;
    *rx = meter->amounts[RX] * scale;
    meter->amounts[TX] = meter->amounts[RX] = 0;
    meter->covered_ns = 0;
}

static void read_pcie(void *state, struct findings *found) {
    struct nvidia_gpu *gpu = state;
    meter_read(&gpu->pcie, gpu, (struct nvml_field[]){{NVML_PCIE_TX_BYTES}, {NVML_PCIE_RX_BYTES}},
               found);
    if (!found->is_between_samples)
        meter_take(&gpu->pcie, 1, &found->sample.pcie_tx_bytes_per_s,
                   &found->sample.pcie_rx_bytes_per_s);
}

static void read_nvlink(void *state, struct findings *found) {
    struct nvidia_gpu *gpu = state;
    struct nvml_field fields[] = {{NVML_NVLINK_TX_KIB, NVML_ALL_LINKS},
                                  {NVML_NVLINK_RX_KIB, NVML_ALL_LINKS}};
    meter_read(&gpu->nvlink, gpu, fields, found);
    meter_take(&gpu->nvlink, 1024, &found->sample.nvlink_tx_bytes_per_s,
               &found->sample.nvlink_rx_bytes_per_s);
}

// The counters have 32 bits, which a 4.0 x16 link fills in 134 ms. 0 if the link is unknown.
static int64_t pcie_wrap_time(const struct nvidia_gpu *gpu, struct findings *found) {
    unsigned generation, lanes;
    if (!ASK(DeviceGetMaxPcieLinkGeneration, &generation) ||
        !ASK(DeviceGetMaxPcieLinkWidth, &lanes) || generation < 1 || generation > 7 || lanes < 1 ||
        lanes > 32)
        return 0;
    double bytes_per_ns = lanes * ldexp(0.125, (int)generation);
    return (int64_t)(0x1p32 / bytes_per_ns);
}

live_probe *nvidia_prepare_traffic(struct live_device *device) {
    struct nvidia_gpu *gpu = device->state;
    struct findings found = {blank_sample()};
    if (read_fields(gpu, &(struct nvml_field){NVML_PCIE_TX_BYTES}, 1, &found))
        gpu->pcie.longest_step_ns = pcie_wrap_time(gpu, &found);
    device->upkeep = gpu->pcie.longest_step_ns ? read_pcie : NULL;
    device->upkeep_period_ns = gpu->pcie.longest_step_ns / 4 * 3;
    return read_fields(gpu, &(struct nvml_field){NVML_NVLINK_TX_KIB, NVML_ALL_LINKS}, 1, &found)
               ? read_nvlink
               : NULL;
}

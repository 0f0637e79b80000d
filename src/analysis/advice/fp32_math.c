// Products and convolutions in FP32, on a GPU whose tensor cores are far faster in other types.
#include "analysis/advice/counter_faults.h"
#include "analysis/advice/rule.h"

#define LEAST_PEAK_RATIO 1.9

// Without shapes, only a library's own names tell.
static bool is_named_fp32(const char *name) {
    static const char *const tensor[] = {"tensorop", "tf32", "xf32", "s884", "s1688", "s16816",
                                         "wmma",     "gmma", "fp16", "bf16", "half",  NULL};
    static const char *const plain[] = {"sgemm",
                                        "scudnn",
                                        "_ffma",
                                        "grad_engine<float",
                                        "grad_alg0_engine<float",
                                        "grad_alg1_engine<float",
                                        "_SB_MT",
                                        "_S_B_",
                                        NULL};
    return holds_any(name, plain) && !holds_any(name, tensor);
}

struct target {
    enum precision usual, fastest; // what one flag gives, and what mixed precision does
    struct peaks peaks;
};

static bool find_target(const struct profile *profile, row_id device, struct target *target) {
    target->peaks = device_peaks(profile, device, (struct stated_peaks){0});
    const double *flops = target->peaks.flops;
    target->fastest = flops[PRECISION_BF16] > 0 ? PRECISION_BF16 : PRECISION_FP16;
    target->usual = flops[PRECISION_TF32] > LEAST_PEAK_RATIO * flops[PRECISION_FP32]
                        ? PRECISION_TF32
                        : target->fastest;
    return flops[target->usual] > LEAST_PEAK_RATIO * flops[PRECISION_FP32];
}

// What is left of the time: by the roofline, or without shapes by a cautious speed-up.
static double factor_at(const struct op_rate *rate, const struct peaks *peaks,
                        enum precision precision) {
    enum { RAMP_UP_NS = 3000 };
    double by_peaks = peaks->flops[PRECISION_FP32] / peaks->flops[precision];
    if (!rate)
        return fmax(by_peaks, precision == PRECISION_TF32 ? 1.0 / 3 : 1.0 / 4);
    double reached = rate->kind == OP_MATMUL ? 0.6 : 0.4; // of the roofline, by a library's kernel
    double bytes = precision == PRECISION_TF32 ? rate->bytes : rate->bytes / 2;
    double time =
        RAMP_UP_NS +
        1e9 * fmax(rate->flops / peaks->flops[precision], bytes / peaks->bandwidth) / reached;
    return fmin(fmax(time * (double)rate->calls / (double)rate->kernel_time, by_peaks), 1);
}

struct survey {
    struct gains gains;
    struct target target;
    int64_t time, bold_gain, all;
};

static void visit(struct advisor *advisor, struct survey *survey, row_id row, bool is_named) {
    const struct op_rates *rates = op_rates_of(advisor);
    const struct op_rate *rate =
        rate_of_work(rates, row) == NO_ROW ? NULL : &rates->list.items[rate_of_work(rates, row)];
    rate = rate && is_product(rate->kind) && rate->flops > 0 && rate->kernel_time > 0 ? rate : NULL;
    // Counters tell more than a name: see `unused_tensor_cores`.
    is_named &= !work_diagnosis(advisor, row);
    if (rate ? rate->precision != PRECISION_FP32 || isnan(rate->efficiency_pct) : !is_named)
        return;
    const struct target *target = &survey->target;
    double factor = factor_at(rate, &target->peaks, target->usual),
           bold = factor_at(rate, &target->peaks, target->fastest);

    gain_on_launch(advisor, &survey->gains, row, factor);
    scale_work(bold_change(advisor), row, bold);
    add_to(&survey->time, work_duration(advisor->profile, row));
    add_to(&survey->bold_gain,
           (int64_t)((double)work_duration(advisor->profile, row) * (1 - bold)));
}

static void describe(struct advisor *advisor, const struct survey *survey,
                     struct finding *finding) {
    const struct target *target = &survey->target;
    int64_t gain = 0;
    for (row_id kernel = 0; kernel < advisor->profile->kernels.count; kernel++)
        add_to(&gain, survey->gains.by_kernel[kernel].gain);
    blame_largest_gain(advisor, &survey->gains, advisor->rates.list.count ? "flops" : "kernels",
                       finding);
    finding->argument = NULL;
    finding->headline = "products run in FP32, and leave the tensor cores' speed unused";
    finding->evidence = say(
        advisor,
        "FP32 products and convolutions take %s, or %s of kernel time; %s. They would take %s in "
        "%s%s.",
        show_duration(survey->time).text, show_percent(percent_of(survey->time, survey->all)).text,
        largest_gain_time(advisor, &survey->gains), show_duration(survey->time - gain).text,
        precision_name(target->usual),
        target->usual == target->fastest
            ? ""
            : say(advisor, ", and %s in %s", show_duration(survey->time - survey->bold_gain).text,
                  precision_name(target->fastest)));
    finding->fix = target->usual == PRECISION_TF32
                       ? "Allow TF32 (torch.set_float32_matmul_precision(\"high\"), "
                         "CUBLAS_TF32_TENSOR_OP_MATH), or for the top of the range use "
                         "mixed precision (torch.autocast). Check the accuracy."
                       : "Use mixed precision (torch.autocast, with a GradScaler for FP16), and "
                         "channels_last for convolutions. Check the accuracy.";
}

bool find_fp32_math(struct advisor *advisor, struct finding *finding) {
    const struct profile *profile = advisor->profile;
    const struct selection *selection = advisor->selection;
    OWNED bool *is_named = NEW(bool, profile->kernels.count);
    for (row_id kernel = 0; kernel < profile->kernels.count; kernel++)
        is_named[kernel] = is_named_fp32(text_of(profile, profile->kernels.name[kernel]) ?: "");
    struct survey survey = {0};
    for (row_id device = 0; device < profile->devices.count; device++) {
        struct target target;
        if (selection->device_start[device] == selection->device_start[device + 1] ||
            !find_target(profile, device, &target))
            continue;
        survey.target = target;
        for (size_t i = selection->device_start[device]; i < selection->device_start[device + 1];
             i++) {
            row_id row = selection->work.items[i];
            enum family family = work_family(selection, row);
            if (profile->work.kernel[row] == NO_ROW || !is_in_time(advisor, row))
                continue;
            add_to(&survey.all, work_duration(profile, row));
            if (family == FAMILY_GEMM || family == FAMILY_CONVOLUTION)
                visit(advisor, &survey, row, is_named[profile->work.kernel[row]]);
        }
    }
    bool found = survey.gains.largest && survey.gains.largest->gain > 0;
    if (found)
        describe(advisor, &survey, finding);
    advisor->sureness = 0.6;
    gains_free(&survey.gains);
    return found;
}

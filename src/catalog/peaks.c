#include "catalog/peaks.h"

#include <ctype.h>
#include <strings.h>

#include "base/number.h"

#include "base/text.h"
#include <math.h>

struct data_sheet {
    const char *model;
    const char *word, *variant; // words of the device's name; the second may be NULL
    int least_gib;              // tells apart the models that share a name
    int multiprocessors;
    double teraflops[PRECISION_COUNT - 1]; // of matrix units where the type has them; 0 if none
    double gigabytes;
    const char *source;
    const char *architecture; // recognises a device whose driver gives it no useful name
};

#define V100_SHEET "NVIDIA V100 data sheet"
#define A100_SHEET "NVIDIA A100 data sheet"
#define HOPPER_PAPER "NVIDIA H100 architecture white paper"
#define H200_SHEET "NVIDIA H200 data sheet"
#define GH200_SHEET "NVIDIA GH200 data sheet"
#define BLACKWELL_SHEET "NVIDIA Blackwell data sheet"
#define CDNA2_PAPER "AMD CDNA 2 white paper"
#define CDNA3_PAPER "AMD CDNA 3 white paper"
#define CDNA4_PAPER "AMD CDNA 4 white paper"

// The first row that fits is taken. Each die of an MI250 is a device of its own.
// clang-format off
//                          fp64   fp32   tf32   fp16    bf16    fp8     int8
#define V100_RATES         {7.8,   15.7,  0,     125}
#define A100_RATES         {19.5,  19.5,  156,   312,    312,    0,      624}
#define H100_RATES         {66.9,  66.9,  494.7, 989.4,  989.4,  1978.9, 1978.9}
#define H100_PCIE_RATES    {51.2,  51.2,  378,   756,    756,    1513,   1513}
#define H100_NVL_RATES     {60,    60,    417.5, 835.5,  835.5,  1670.5, 1670.5}
#define B200_RATES         {37,    75,    1100,  2250,   2250,   4500,   4500}
#define GB200_RATES        {40,    80,    1250,  2500,   2500,   5000,   5000}
#define MI250_RATES        {45.3,  45.3,  0,     181,    181,    0,      181}
#define MI250X_RATES       {47.9,  47.9,  0,     191.5,  191.5,  0,      191.5}
#define MI300A_RATES       {122.6, 122.6, 490.3, 980.6,  980.6,  1961.2, 1961.2}
#define MI300X_RATES       {163.4, 163.4, 653.7, 1307.4, 1307.4, 2614.9, 2614.9}
#define MI350X_RATES       {72.1,  144.2, 0,     2306.9, 2306.9, 4613.7, 4613.7}
#define MI355X_RATES       {78.6,  157.3, 0,     2516.6, 2516.6, 5033.2, 5033.2}

static const struct data_sheet sheets[] = {
    {"V100S",           "V100S",  NULL,   0,   80,  {8.2, 16.4, 0, 130}, 1134, V100_SHEET},
    {"V100 PCIe",       "V100",   "PCIe", 0,   80,  {7, 14, 0, 112},     900,  V100_SHEET},
    {"V100 SXM2",       "V100",   NULL,   0,   80,  V100_RATES,          900,  V100_SHEET},
    {"T4",              "T4",     NULL,   0,   40,  {0, 8.1, 0, 65, 0, 0, 130},               320, "NVIDIA T4 data sheet"},
    {"A10",             "A10",    NULL,   0,   72,  {0, 31.2, 62.5, 125, 125, 0, 250},        600, "NVIDIA A10 data sheet"},
    {"A30",             "A30",    NULL,   0,   56,  {10.3, 10.3, 82, 165, 165, 0, 330},       933, "NVIDIA A30 data sheet"},
    {"A40",             "A40",    NULL,   0,   84,  {0, 37.4, 74.8, 149.7, 149.7, 0, 299.3},  696, "NVIDIA A40 data sheet"},
    {"L4",              "L4",     NULL,   0,   58,  {0, 30.3, 60, 121, 121, 242.5, 242.5},    300, "NVIDIA L4 data sheet"},
    {"L40S",            "L40S",   NULL,   0,   142, {0, 91.6, 183, 362, 362, 733, 733},       864, "NVIDIA L40S data sheet"},
    {"A100 PCIe 80 GB", "A100",   "PCIe", 60,  108, A100_RATES,          1935, A100_SHEET},
    {"A100 SXM 80 GB",  "A100",   NULL,   60,  108, A100_RATES,          2039, A100_SHEET},
    {"A100 SXM 80 GB",  "A100",   "80GB", 0,   108, A100_RATES,          2039, A100_SHEET},
    {"A100 40 GB",      "A100",   NULL,   0,   108, A100_RATES,          1555, A100_SHEET},
    {"H100 PCIe",       "H100",   "PCIe", 0,   114, H100_PCIE_RATES,     2039, HOPPER_PAPER},
    {"H100 NVL",        "H100",   "NVL",  0,   132, H100_NVL_RATES,      3900, "NVIDIA H100 data sheet"},
    {"H100 SXM",        "H100",   NULL,   0,   132, H100_RATES,          3352, HOPPER_PAPER},
    {"H200 NVL",        "H200",   "NVL",  0,   132, H100_NVL_RATES,      4800, H200_SHEET},
    {"H200 SXM",        "H200",   NULL,   0,   132, H100_RATES,          4800, H200_SHEET},
    {"GH200 144 GB",    "GH200",  NULL,   120, 132, H100_RATES,          4900, GH200_SHEET},
    {"GH200 96 GB",     "GH200",  NULL,   0,   132, H100_RATES,          4000, GH200_SHEET},
    {"B200",            "B200",   NULL,   0,   148, B200_RATES,          8000, BLACKWELL_SHEET},
    {"GB200",           "GB200",  NULL,   0,   152, GB200_RATES,         8000, BLACKWELL_SHEET},
    {"MI250X, one die", "MI250X", NULL,   0,   110, MI250X_RATES,        1638, CDNA2_PAPER, "gfx90"},
    {"MI250, one die",  "MI250",  NULL,   0,   104, MI250_RATES,         1638, CDNA2_PAPER, "gfx90"},
    {"MI210",           "MI210",  NULL,   0,   104, MI250_RATES,         1638, CDNA2_PAPER},
    {"MI300A",          "MI300A", NULL,   0,   228, MI300A_RATES,        5300, CDNA3_PAPER, "gfx94"},
    {"MI325X",          "MI325X", NULL,   220, 304, MI300X_RATES,        6000, CDNA3_PAPER, "gfx94"},
    {"MI325X",          "MI325X", NULL,   0,   304, MI300X_RATES,        6000, CDNA3_PAPER},
    {"MI300X",          "MI300X", NULL,   0,   304, MI300X_RATES,        5300, CDNA3_PAPER, "gfx94"},
    {"MI350X",          "MI350X", NULL,   0,   256, MI350X_RATES,        8000, CDNA4_PAPER},
    {"MI355X",          "MI355X", NULL,   0,   256, MI355X_RATES,        8000, CDNA4_PAPER},
};
// clang-format on

// As a whole word, so that an A100 is no A10.
static bool has_word(const char *name, const char *word) {
    size_t length = strlen(word);
    for (const char *at = name; *at; at++)
        if ((at == name || !isalnum((unsigned char)at[-1])) && strncasecmp(at, word, length) == 0 &&
            !isalnum((unsigned char)at[length]))
            return true;
    return false;
}

static const struct data_sheet *find_sheet(struct gpu_facts gpu) {
    enum { NO_MATCH, BY_ARCHITECTURE, BY_NAME, BY_NAME_AND_SIZE };
    const char *name = gpu.name, *architecture = gpu.architecture;
    const struct data_sheet *best = NULL;
    int best_match = NO_MATCH;
    for (const struct data_sheet *sheet = sheets; sheet < sheets + COUNT_OF(sheets); sheet++) {
        if (sheet->least_gib && gpu.memory_bytes < (int64_t)sheet->least_gib << 30)
            continue;
        bool same_size = gpu.multiprocessors == sheet->multiprocessors;
        int match = NO_MATCH;
        if (name && has_word(name, sheet->word) &&
            (!sheet->variant || has_word(name, sheet->variant)))
            match = same_size ? BY_NAME_AND_SIZE : BY_NAME;
        else if (same_size && architecture && sheet->architecture &&
                 starts_with(architecture, sheet->architecture))
            match = BY_ARCHITECTURE;
        if (match > best_match)
            best = sheet, best_match = match;
    }
    return best;
}

struct peaks peaks_of(struct gpu_facts gpu, struct stated_peaks stated) {
    static const double PARTITION_BELOW = 0.9;
    const struct data_sheet *sheet = find_sheet(gpu);
    int64_t multiprocessors = gpu.multiprocessors;
    int64_t recorded_bandwidth = gpu.memory_bandwidth;
    struct peaks peaks = {.bandwidth = recorded_bandwidth > 0 ? (double)recorded_bandwidth : NAN};
    double share = 1; // a partition has its share of the arithmetic, but not always of the memory
    if (sheet) {
        peaks.model = sheet->model;
        peaks.source = sheet->source;
        if (multiprocessors > 0 &&
            (double)multiprocessors < PARTITION_BELOW * sheet->multiprocessors)
            share = (double)multiprocessors / sheet->multiprocessors;
        else
            peaks.bandwidth = sheet->gigabytes * 1e9;
    }
    for (int precision = 0; precision < PRECISION_COUNT; precision++) {
        double listed = sheet && precision > 0 ? sheet->teraflops[precision - 1] * 1e12 * share : 0;
        peaks.flops[precision] = stated.flops > 0 ? stated.flops : listed > 0 ? listed : NAN;
    }
    if (stated.bandwidth > 0)
        peaks.bandwidth = stated.bandwidth;
    return peaks;
}

bool parse_peak(const char *string, const char *unit, double *rate) {
    static const char prefixes[] = "KMGTP";
    const char *end = string + strlen(string);
    int64_t value;
    const char *rest = parse_scaled(string, end, 0, &value);
    if (!rest)
        return false;
    rest += *rest == ' ';
    const char *prefix = *rest ? strchr(prefixes, toupper((unsigned char)*rest)) : NULL;
    if (prefix && !parse_scaled(string, end, 3 * (int)(prefix - prefixes + 1), &value))
        return false;
    rest += prefix != NULL;
    if (strncasecmp(rest, unit, strlen(unit)) == 0)
        rest += strlen(unit);
    *rate = (double)value;
    return !*rest || equals(rest, "/s") || strcasecmp(rest, "s") == 0;
}

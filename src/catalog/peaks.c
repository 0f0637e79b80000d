#include "catalog/peaks.h"

#include <ctype.h>
#include <strings.h>

#include "base/number.h"

#include "base/text.h"
#include <math.h>

struct data_sheet {
    const char *model;
    const char *word, *variant;            // words of the device's name; the second may be NULL
    int least_gib;                         // tells apart the models that share a name
    int multiprocessors;                   // as its runtime counts them; 0 where runtimes differ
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
#define ULTRA_SHEET "NVIDIA Blackwell Ultra data sheet"
#define A800_SHEET "NVIDIA A800 data sheet"
#define H800_SHEET "NVIDIA H800 data sheet"
#define H20_SHEET "NVIDIA H20 specifications, as resellers quote them"
#define GA102_PAPER "NVIDIA GA102 white paper"
#define ADA_PAPER "NVIDIA Ada white paper"
#define RTX_PAPER "NVIDIA RTX Blackwell white paper"
#define RTX_PRO_PAPER "NVIDIA RTX PRO Blackwell white paper"
#define RADEON_PAGE "AMD's product specifications"
#define INTEL_PAGE "Intel's product specifications"
#define DERIVED "derived from its units and clock"
#define CDNA2_PAPER "AMD CDNA 2 white paper"
#define CDNA3_PAPER "AMD CDNA 3 white paper"
#define CDNA4_PAPER "AMD CDNA 4 white paper"

// The first row that fits is taken. Each die of an MI250 is a device of its own. GeForce rates are
// those with FP32 accumulation, which PyTorch uses.
// clang-format off
//                          fp64   fp32   tf32   fp16    bf16    fp8     int8    fp4
#define V100_RATES         {7.8,   15.7,  0,     125}
#define A100_RATES         {19.5,  19.5,  156,   312,    312,    0,      624}
#define H100_RATES         {66.9,  66.9,  494.7, 989.4,  989.4,  1978.9, 1978.9}
#define H100_PCIE_RATES    {51.2,  51.2,  378,   756,    756,    1513,   1513}
#define H100_NVL_RATES     {60,    60,    417.5, 835.5,  835.5,  1670.5, 1670.5}
#define B200_RATES         {37,    75,    1100,  2250,   2250,   4500,   4500,   9000}
#define GB200_RATES        {40,    80,    1250,  2500,   2500,   5000,   5000,   10000}
#define B300_RATES         {1.2,   75,    1100,  2250,   2250,   4500,   150,    14000}
#define GB300_RATES        {1.3,   80,    1250,  2500,   2500,   5000,   165,    15000}
#define H800_RATES         {1,     66.9,  494.7, 989.4,  989.4,  1978.9, 1978.9}
#define H800_PCIE_RATES    {0.8,   51.2,  378,   756,    756,    1513,   1513}
#define H20_RATES          {1,     44,    74,    148,    148,    296,    296}
#define MI250_RATES        {45.3,  45.3,  0,     181,    181,    0,      181}
#define MI250X_RATES       {47.9,  47.9,  0,     191.5,  191.5,  0,      191.5}
#define MI300A_RATES       {122.6, 122.6, 490.3, 980.6,  980.6,  1961.2, 1961.2}
#define MI300X_RATES       {163.4, 163.4, 653.7, 1307.4, 1307.4, 2614.9, 2614.9}
#define MI350X_RATES       {72.1,  144.2, 0,     2306.9, 2306.9, 4613.7, 4613.7, 9227.5}
#define MI355X_RATES       {78.6,  157.3, 0,     2516.6, 2516.6, 5033.2, 5033.2, 10066.3}

static const struct data_sheet sheets[] = {
    {"V100S",           "V100S",  NULL,   0,   80,  {8.2, 16.4, 0, 130}, 1134, V100_SHEET},
    {"V100 PCIe",       "V100",   "PCIe", 0,   80,  {7, 14, 0, 112},     900,  V100_SHEET},
    {"V100 SXM2",       "V100",   NULL,   0,   80,  V100_RATES,          900,  V100_SHEET},
    {"T4",              "T4",     NULL,   0,   40,  {0, 8.1, 0, 65, 0, 0, 130},               320, "NVIDIA T4 data sheet"},
    {"A10",             "A10",    NULL,   0,   72,  {0, 31.2, 62.5, 125, 125, 0, 250},        600, "NVIDIA A10 data sheet"},
    {"A10G",            "A10G",   NULL,   0,   80,  {0, 35, 35, 70, 70, 0, 140}, 600, "NVIDIA A10G data sheet"},
    {"A30",             "A30",    NULL,   0,   56,  {10.3, 10.3, 82, 165, 165, 0, 330},       933, "NVIDIA A30 data sheet"},
    {"A40",             "A40",    NULL,   0,   84,  {0, 37.4, 74.8, 149.7, 149.7, 0, 299.3},  696, "NVIDIA A40 data sheet"},
    {"L4",              "L4",     NULL,   0,   58,  {0, 30.3, 60, 121, 121, 242.5, 242.5},    300, "NVIDIA L4 data sheet"},
    {"L20",             "L20",    NULL,   0,   92,  {0, 59.8, 59.8, 119.5, 119.5, 239, 239}, 864, "NVIDIA L20 specifications, as resellers quote them"},
    {"L40",             "L40",    NULL,   0,   142, {0, 90.5, 90.5, 181, 181, 362, 362}, 864, "NVIDIA L40 data sheet"},
    {"L40S",            "L40S",   NULL,   0,   142, {0, 91.6, 183, 362, 362, 733, 733},       864, "NVIDIA L40S data sheet"},
    {"A100 PCIe 80 GB", "A100",   "PCIe", 60,  108, A100_RATES,          1935, A100_SHEET},
    {"A100 SXM 80 GB",  "A100",   NULL,   60,  108, A100_RATES,          2039, A100_SHEET},
    {"A100 SXM 80 GB",  "A100",   "80GB", 0,   108, A100_RATES,          2039, A100_SHEET},
    {"A100 40 GB",      "A100",   NULL,   0,   108, A100_RATES,          1555, A100_SHEET},
    {"A800 PCIe 80 GB", "A800",   "PCIe", 60,  108, A100_RATES,          1935, A800_SHEET},
    {"A800 SXM 80 GB",  "A800",   NULL,   60,  108, A100_RATES,          2039, A800_SHEET},
    {"A800 SXM 80 GB",  "A800",   "80GB", 0,   108, A100_RATES,          2039, A800_SHEET},
    {"A800 40 GB",      "A800",   NULL,   0,   108, A100_RATES,          1555, A800_SHEET},
    {"H100 PCIe",       "H100",   "PCIe", 0,   114, H100_PCIE_RATES,     2039, HOPPER_PAPER},
    {"H100 NVL",        "H100",   "NVL",  0,   132, H100_NVL_RATES,      3900, "NVIDIA H100 data sheet"},
    {"H100 SXM",        "H100",   NULL,   0,   132, H100_RATES,          3352, HOPPER_PAPER},
    {"H800 PCIe",       "H800",   "PCIe", 0,   114, H800_PCIE_RATES,     2039, H800_SHEET},
    {"H800 SXM",        "H800",   NULL,   0,   132, H800_RATES,          3352, H800_SHEET},
    {"H20 141 GB",      "H20",    NULL,   120, 78,  H20_RATES,           4800, H20_SHEET},
    {"H20 96 GB",       "H20",    NULL,   0,   78,  H20_RATES,           4000, H20_SHEET},
    {"H200 NVL",        "H200",   "NVL",  0,   132, H100_NVL_RATES,      4800, H200_SHEET},
    {"H200 SXM",        "H200",   NULL,   0,   132, H100_RATES,          4800, H200_SHEET},
    {"GH200 144 GB",    "GH200",  NULL,   120, 132, H100_RATES,          4900, GH200_SHEET},
    {"GH200 96 GB",     "GH200",  NULL,   0,   132, H100_RATES,          4000, GH200_SHEET},
    {"B200",            "B200",   NULL,   0,   148, B200_RATES,          7700, BLACKWELL_SHEET},
    {"GB200",           "GB200",  NULL,   0,   152, GB200_RATES,         8000, BLACKWELL_SHEET},
    {"B300",            "B300",   NULL,   0,   148, B300_RATES,          7700, ULTRA_SHEET},
    {"GB300",           "GB300",  NULL,   0,   152, GB300_RATES,         8000, ULTRA_SHEET},
    {"GB10",            "GB10",   NULL,   0,   48,  {[PRECISION_FP4 - 1] = 500}, 273, "NVIDIA DGX Spark data sheet"},
    {"RTX 3090 Ti",     "3090",   "Ti",   0,   84,  {0, 40, 40, 80, 80, 0, 320}, 1008, ADA_PAPER},
    {"RTX 3090",        "3090",   NULL,   0,   82,  {0, 35.6, 35.6, 71, 71, 0, 284}, 936, GA102_PAPER},
    {"RTX A6000",       "A6000",  NULL,   0,   84,  {0, 38.7, 77.4, 154.8, 154.8, 0, 309.7}, 768, GA102_PAPER},
    {"RTX 4090 D",      "4090",   "D",    0,   114, {0, 73.5, 73.5, 147.1, 147.1, 294.2, 588.4}, 1008, DERIVED},
    {"RTX 4090",        "4090",   NULL,   0,   128, {0, 82.6, 82.6, 165.2, 165.2, 330.3, 660.6}, 1008, ADA_PAPER},
    {"RTX 6000 Ada",    "6000 Ada",NULL,   0,   142, {0, 91.1, 182.1, 364.2, 364.2, 728.5, 728.5}, 960, "NVIDIA RTX 6000 Ada data sheet"},
    {"RTX 5080",        "5080",   NULL,   0,   84,  {0, 56.3, 56.3, 112.6, 112.6, 225.1, 450.2, 900.4}, 960, RTX_PAPER},
    {"RTX 5090",        "5090",   NULL,   0,   170, {0, 104.8, 104.8, 209.5, 209.5, 419, 838, 1676}, 1792, RTX_PAPER},
    {"RTX PRO 6000 Max-Q","PRO 6000","Max-Q",0,   188, {0, 109.7, 219.5, 438.9, 438.9, 877.9, 877.9, 1755.7}, 1792, RTX_PRO_PAPER},
    {"RTX PRO 6000 Server","PRO 6000","Server",0,   188, {0, 117, 234, 468, 468, 936, 936, 1871}, 1597, DERIVED},
    {"RTX PRO 6000",    "PRO 6000",NULL,   0,   188, {0, 126, 251.9, 503.8, 503.8, 1007.6, 1007.6, 2015.2}, 1792, RTX_PRO_PAPER},
    {"MI250X, one die", "MI250X", NULL,   0,   110, MI250X_RATES,        1638, CDNA2_PAPER, "gfx90"},
    {"MI250, one die",  "MI250",  NULL,   0,   104, MI250_RATES,         1638, CDNA2_PAPER, "gfx90"},
    {"MI210",           "MI210",  NULL,   0,   104, MI250_RATES,         1638, CDNA2_PAPER},
    {"MI300A",          "MI300A", NULL,   0,   228, MI300A_RATES,        5300, CDNA3_PAPER, "gfx94"},
    {"MI325X",          "MI325X", NULL,   220, 304, MI300X_RATES,        6000, CDNA3_PAPER, "gfx94"},
    {"MI325X",          "MI325X", NULL,   0,   304, MI300X_RATES,        6000, CDNA3_PAPER},
    {"MI300X",          "MI300X", NULL,   0,   304, MI300X_RATES,        5300, CDNA3_PAPER, "gfx94"},
    {"MI308X",          "MI308X", NULL,   0,   80,  {0, 29.1, 116.3, 232.7, 232.7, 465.3, 465.3}, 5300, DERIVED},
    {"MI350X",          "MI350X", NULL,   0,   256, MI350X_RATES,        8000, CDNA4_PAPER},
    {"MI355X",          "MI355X", NULL,   0,   256, MI355X_RATES,        8000, CDNA4_PAPER},
    {"RX 7900 XTX",     "7900 XTX",NULL,   0,   48,  {0, 61.4, 0, 122.8, 122.8, 0, 122.8}, 960, RADEON_PAGE},
    {"RX 7900 XT",      "7900 XT",NULL,   0,   42,  {0, 51.6, 0, 103.2, 103.2, 0, 103.2}, 800, RADEON_PAGE},
    {"Radeon PRO W7900","W7900",  NULL,   0,   48,  {0, 61.3, 0, 122.6, 122.6, 0, 122.6}, 864, RADEON_PAGE},
    {"RX 9070 XT",      "9070 XT",NULL,   0,   32,  {0, 48.7, 0, 194.6, 194.6, 389.3, 389.3}, 640, RADEON_PAGE},
    {"Radeon AI PRO R9700","R9700",  NULL,   0,   32,  {0, 47.8, 0, 191.4, 191.4, 382.7, 382.7}, 640, RADEON_PAGE},
    {"Arc A770",        "A770",   NULL,   0,   0,   {0, 17.2, 0, 137.6, 137.6, 0, 275.3}, 560, DERIVED},
    {"Arc B580",        "B580",   NULL,   0,   0,   {0, 14.6, 0, 116.7, 116.7, 0, 233}, 456, INTEL_PAGE},
    {"Arc Pro B60",     "B60",    NULL,   0,   0,   {0, 12.3, 0, 98.3, 98.3, 0, 197}, 456, INTEL_PAGE},
    {"Max 1100",        "Max 1100",NULL,   0,   0,   {22.2, 22.2, 177.8, 355.5, 355.5, 0, 711.1}, 1229, DERIVED},
    {"Max 1550",        "Max 1550",NULL,   100, 0,   {52.4, 52.4, 419.4, 838.9, 838.9, 0, 1677.7}, 3277, INTEL_PAGE},
    {"Max 1550, one stack","Max 1550",NULL,   0,   0,   {26.2, 26.2, 209.7, 419.4, 419.4, 0, 838.9}, 1638, INTEL_PAGE},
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
    if (name && has_word(name, "Laptop")) // another chip, at whatever clock its maker cools
        return NULL;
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
        else if (recorded_bandwidth <= 0)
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

// What a picture shows, apart from how it is drawn. The strings and arrays are borrowed.
#pragma once

#include "base/vec.h"

// Sample i holds from times[i] to times[i + 1], so there is one more time than there are values.
struct series {
    const char *label, *group, *unit; // the unit may be NULL
    const int64_t *times;             // nanoseconds, rising
    const double *values;             // NAN where a sample failed, or is of other work
    size_t count;
    double peak; // NAN if every value is
};

// Series on one axis of time.
struct series_chart {
    const char *title, *subtitle;
    VEC(struct series) series; // those of a group stand together
    int64_t from, to;          // the part worth showing; from < to
    int64_t start, end;        // of the kernel, or UNKNOWN
    bool is_estimated;         // those two were not recorded
    const char *origin;        // what time 0 is, unless the kernel's start or the first sample
};

// The value at the top of a series' scale: 100 for a percentage, else its peak.
double series_top(const struct series *series);
// The highest sample in each of `count` equal parts of [from, to), or NAN where there is none.
void series_resample(const struct series *series, int64_t from, int64_t to, double *values,
                     size_t count);
void series_chart_free(struct series_chart *chart);

// Rates are per second.
struct roofline_point {
    const char *name;
    const char *pipe; // whose peak is its roof: "FP32", "BF16 tensor"
    double flops, bandwidth, peak_flops, peak_bandwidth;
    bool is_derived; // from shapes and a data sheet, not from counters
};

struct roofline_chart {
    const char *title, *subtitle;
    VEC(struct roofline_point) points; // the most important first
};

// Adds the point if all its rates are above 0, as logarithmic axes need. Says whether it did.
bool roofline_chart_add(struct roofline_chart *chart, struct roofline_point point);
void roofline_chart_free(struct roofline_chart *chart);

// "12.3%", "1.20 GB/s", "256 sectors"; "-" for NAN. `unit` may be NULL.
struct shown_amount {
    char text[96];
};
struct shown_amount show_amount(double value, const char *unit);

#include "engine/peak_options.h"

// A rate under a billion is a forgotten prefix.
static bool read_peak(const struct request *request, const char *name, const char *unit,
                      double *rate, struct error *error) {
    const char *value = request_option(request, name);
    return !value || (parse_peak(value, unit, rate) && *rate >= 1e9) ||
           error_usage(error, "%s takes a rate a second, such as 900G, 1.5T or 2e12, not '%s'",
                       name, value);
}

static bool read_peaks(const struct request *request, struct stated_peaks *peaks,
                       struct error *error) {
    *peaks = (struct stated_peaks){0};
    return read_peak(request, "--peak-flops", "FLOP", &peaks->flops, error) &&
           read_peak(request, "--peak-bandwidth", "B", &peaks->bandwidth, error);
}

bool check_peak_options(const struct request *request, struct error *error) {
    struct stated_peaks peaks;
    return read_peaks(request, &peaks, error);
}

struct stated_peaks request_peaks(const struct request *request) {
    struct stated_peaks peaks;
    struct error ignored;
    read_peaks(request, &peaks, &ignored);
    return peaks;
}

// What analyses take for granted of a whole profile, so that their sums cannot overflow.
#include "link/link.h"

#define LARGEST_TOTAL (INT64_C(1) << 60)

static bool total_fits(const int64_t *start, const int64_t *end, size_t count) {
    int64_t total = 0;
    for (size_t row = 0; row < count && total < LARGEST_TOTAL; row++)
        total += end[row] - start[row];
    return total < LARGEST_TOTAL;
}

// Causal questions add a device's clock offset to the times of its work.
static bool offsets_fit(const struct profile *profile) {
    for (row_id row = 0; row < profile->work.count; row++) {
        int64_t offset = profile->devices.clock_offset[work_device(profile, row)];
        if (offset >= LATEST_TIME - profile->work.start[row])
            return false;
    }
    return true;
}

bool check_limits(const struct profile *profile, struct error *error) {
#define TOTAL_FITS(set) total_fits(profile->set.start, profile->set.end, profile->set.count)
    if (!TOTAL_FITS(work) || !TOTAL_FITS(calls) || !TOTAL_FITS(ranges))
        return error_set(error, "its durations add up to more than 36 years, so its times are "
                                "corrupt; record it again");
    return offsets_fit(profile) ||
           error_set(error, "GPU work starts decades before its own launch, or before other work "
                            "of its device, so its times are corrupt; record it again");
}

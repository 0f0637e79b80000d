#include "model/readings.h"

#include "base/sort.h"

struct row_span rows_linking_to(const row_id *links, size_t count, row_id target) {
    row_id first = PARTITION_POINT(i, 0, count, links[i] < target);
    return (struct row_span){first, PARTITION_POINT(i, first, count, links[i] == target)};
}

struct readings readings_of(const struct profile *profile, row_id launch) {
    return (struct readings){
        profile, launch,
        rows_linking_to(profile->counters.measured, profile->counters.count, launch)};
}

row_id find_counter(const struct readings *readings, const char *metric) {
    const struct profile *profile = readings->profile;
    string_id name = pool_find(&profile->strings, metric, strlen(metric));
    for (row_id row = readings->rows.first; name && row < readings->rows.end; row++)
        if (profile->counters.metric[row] == name)
            return row;
    return NO_ROW;
}

double reading(const struct readings *readings, const char *metric) {
    row_id row = find_counter(readings, metric);
    return row == NO_ROW ? NAN : counter_number(readings->profile, row);
}

int64_t whole_reading(const struct readings *readings, const char *metric) {
    double value = reading(readings, metric);
    return value >= 0 && value <= 0x1p62 ? llround(value) : UNKNOWN;
}

// Dates and times of day, with the year first.
#pragma once

#include "base/common.h"

// Follows the wall clock of a log that names no time zone, through changes of daylight saving. A
// zeroed one has seen nothing.
struct wall_clock {
    bool is_running, lacks_date;
    int64_t last;         // as the log has it
    int64_t ahead;        // of UTC
    int64_t longest_step; // since the last pause
    int64_t changes;      // that were told from the log's own times
};

// "2026/07/03 22:11:09.763" or "20260703 22:11:09", which start in this machine's time zone, or ISO
// 8601 with its own. Gives nanoseconds since 1970.
bool parse_moment(struct wall_clock *clock, const char *text, int64_t *time);
// "22:11:09", as nanoseconds since the midnight before the first.
bool parse_time_of_day(struct wall_clock *clock, const char *text, int64_t *time);

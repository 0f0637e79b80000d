#include "read/telemetry/dates.h"

#include <string.h>
#include <time.h>

#include "model/profile.h"

#define SECOND INT64_C(1000000000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define PAUSE (10 * MINUTE)

// Up to `most` digits; -1 if there are none.
static int take_digits(const char **cursor, int most) {
    int value = -1;
    for (; most > 0 && **cursor >= '0' && **cursor <= '9'; most--)
        value = (value < 0 ? 0 : value * 10) + (*(*cursor)++ - '0');
    return value;
}

static bool take_any(const char **cursor, const char *characters) {
    bool found = **cursor && strchr(characters, **cursor);
    *cursor += found;
    return found;
}

static bool take_clock(const char **cursor, int64_t *since_midnight) {
    int hours = take_digits(cursor, 2);
    int minutes = take_any(cursor, ":") ? take_digits(cursor, 2) : -1;
    int seconds = take_any(cursor, ":") ? take_digits(cursor, 2) : -1;
    *since_midnight = hours * HOUR + minutes * MINUTE + seconds * SECOND;
    if (take_any(cursor, ".,"))
        for (int64_t worth = SECOND / 10; **cursor >= '0' && **cursor <= '9'; worth /= 10)
            *since_midnight += worth * (*(*cursor)++ - '0');
    return hours >= 0 && hours < 24 && minutes >= 0 && minutes < 60 && seconds >= 0 &&
           seconds <= 60;
}

// Minutes ahead of UTC, or UNKNOWN where the text names no zone.
static int64_t take_zone(const char **cursor) {
    int sign = **cursor == '-' ? -1 : 1;
    if (!take_any(cursor, "+-"))
        return take_any(cursor, "Zz") ? 0 : UNKNOWN;
    int hours = take_digits(cursor, 2);
    take_any(cursor, ":");
    return sign * (max_i64(hours, 0) * 60 + max_i64(take_digits(cursor, 2), 0));
}

static int64_t local_zone_at(int64_t time) {
    struct tm parts;
    return localtime_r(&(time_t){time / SECOND}, &parts) ? parts.tm_gmtoff * SECOND : 0;
}

// Of an hour that comes twice, the first that is not before `earliest`.
static int64_t local_zone_of(int64_t wall, int64_t earliest) {
    int64_t before = local_zone_at(wall - DAY), after = local_zone_at(wall + DAY);
    bool fits_before = local_zone_at(wall - before) == before && wall - before >= earliest;
    return fits_before || local_zone_at(wall - after) != after ? before : after;
}

// A log is often read in another zone than its own, so a change is told from the log: at a full
// hour of the night, its times jump by an hour beside their usual step. Returns that hour, or 0.
static int64_t change_of_clock(const struct wall_clock *clock, int64_t wall) {
    int64_t change = wall < clock->last ? -HOUR : HOUR, step = wall - clock->last - change;
    int64_t longest = change < 0 ? HOUR / 2 : 2 * clock->longest_step + 2 * SECOND;
    int64_t hour = (clock->last + step) / HOUR;
    return step >= 0 && step <= longest && hour != clock->last / HOUR && hour % 24 <= 4 ? change
                                                                                        : 0;
}

static int64_t follow(struct wall_clock *clock, int64_t wall) {
    int64_t step = wall - clock->last, last_time = clock->last - clock->ahead;
    int64_t change = clock->is_running ? change_of_clock(clock, wall) : 0;
    if (!clock->is_running) {
        tzset();
        clock->ahead = clock->lacks_date ? 0 : local_zone_of(wall, INT64_MIN);
    } else if (change) {
        clock->ahead += change;
        clock->changes++;
    } else if (step > PAUSE || step < -PAUSE) {
        clock->ahead += clock->lacks_date ? 0
                                          : local_zone_of(wall, step > 0 ? last_time : INT64_MIN) -
                                                local_zone_at(last_time);
        clock->longest_step = 0;
    } else {
        clock->longest_step = max_i64(clock->longest_step, step);
    }
    clock->is_running = true;
    clock->last = wall;
    return wall - clock->ahead;
}

bool parse_moment(struct wall_clock *clock, const char *text, int64_t *time) {
    int year = take_digits(&text, 4);
    take_any(&text, "/-");
    int month = take_digits(&text, 2);
    take_any(&text, "/-");
    int day = take_digits(&text, 2);
    if (year < 1970 || year > 2100 || month < 1 || month > 12 || day < 1 || day > 31 ||
        !take_any(&text, " Tt") || !take_clock(&text, time))
        return false;
    int64_t zone = take_zone(&text);
    if (*text)
        return false;
    *time +=
        timegm(&(struct tm){.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day}) * SECOND;
    *time = zone == UNKNOWN ? follow(clock, *time) : *time - zone * MINUTE;
    return true;
}

bool parse_time_of_day(struct wall_clock *clock, const char *text, int64_t *time) {
    if (!take_clock(&text, time) || *text || clock->last > LATEST_TIME - 3 * DAY)
        return false;
    *time += clock->last / DAY * DAY;
    clock->lacks_date = true;
    *time = follow(clock, *time < clock->last - DAY / 2 ? *time + DAY : *time);
    return true;
}

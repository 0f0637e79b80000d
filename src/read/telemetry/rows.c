#include "read/telemetry/rows.h"

#include <stdio.h>
#include <strings.h>

#include "base/number.h"

enum { BATCH_ROWS = 4096, MOST_GPUS_PER_ROUND = 32 };

unsigned header_dialect(const word_list *headings, unsigned dialects) {
    unsigned has_reading = 0, has_gpu = QUERY;
    VEC_EACH(heading, headings) {
        const struct field *field = find_field(*heading, dialects);
        if (is_reading(field))
            has_reading |= field->dialects;
        else if (field && (field->kind == FIELD_GPU || field->kind == FIELD_INDEX))
            has_gpu |= field->dialects;
        else if (strcasecmp(*heading, "pid") == 0) // a list of processes
            return 0;
    }
    return has_reading & has_gpu;
}

static int compare_bindings(const void *a, const void *b) {
    const struct binding *one = a, *other = b;
    return one->field == other->field ? compare_i64((int64_t)one->column, (int64_t)other->column)
                                      : compare_i64(one->field - other->field, 0);
}

void rows_bind(struct row_reader *reader, const word_list *headings, unsigned dialects) {
    reader->bindings.count = 0;
    reader->column_count = headings->count;
    while (reader->column_count > 0 && !*headings->items[reader->column_count - 1])
        reader->column_count--;
    for (size_t column = 0; column < reader->column_count; column++) {
        const struct field *first = find_field(headings->items[column], dialects);
        for (const struct field *field = first; field && same_text(field->name, first->name);
             field++)
            vec_push(&reader->bindings, (struct binding){field, column});
    }
    vec_sort(&reader->bindings, compare_bindings);
}

static string_id numbered_gpu(struct profile *profile, int64_t number) {
    char id[32];
    snprintf(id, sizeof id, "nv%lld", (long long)number);
    return profile_string(profile, id);
}

// nvidia-smi prints its GPUs one after another and then sleeps. So there are N of them if every
// Nth gap between rows, and no other, is long.
static void find_rounds(struct row_reader *reader) {
    const struct telemetry *rows = &reader->profile->telemetry;
    size_t count = min_size(rows->count, 4 * MOST_GPUS_PER_ROUND);
    reader->gpus_per_round = 1;
    reader->last_time = rows->time[0];
    for (size_t row = 0; row < count; row++)
        if (rows->time[row] == UNKNOWN)
            return;
    for (size_t gpus = 2; gpus <= MOST_GPUS_PER_ROUND && 2 * gpus <= count; gpus++) {
        int64_t longest_within = 0, shortest_between = INT64_MAX;
        for (size_t row = 1; row < count; row++) {
            int64_t gap = rows->time[row] - rows->time[row - 1];
            if (row % gpus)
                longest_within = max_i64(longest_within, gap);
            else
                shortest_between = min_i64(shortest_between, gap);
        }
        if (shortest_between / 3 > longest_within) {
            reader->gpus_per_round = gpus;
            reader->round_gap = shortest_between / 2;
            return;
        }
    }
}

static void name_the_nameless(struct row_reader *reader) {
    struct telemetry *rows = &reader->profile->telemetry;
    for (row_id row = 0; row < rows->count; row++) {
        if (rows->gpu[row])
            continue;
        if (!reader->gpus_per_round)
            find_rounds(reader);
        int64_t time = rows->time[row];
        bool has_slept = time != UNKNOWN && reader->last_time != UNKNOWN &&
                         time - reader->last_time > reader->round_gap;
        if (has_slept || reader->place_in_round == reader->gpus_per_round)
            reader->place_in_round = 0;
        rows->gpu[row] = numbered_gpu(reader->profile, (int64_t)reader->place_in_round++);
        reader->last_time = time;
    }
}

static void hand_over(struct row_reader *reader) {
    name_the_nameless(reader);
    reader->options->take_batch(reader->options->context, reader->profile);
    reader->profile->telemetry.count = 0;
}

// What a line's values add up to.
struct row_parts {
    struct gpuscope_sample sample;
    string_id gpu, name, uuid;
    const char *identity, *date, *time_of_day;
    bool is_indexed, is_untimed, is_nameless, has_error;
    size_t readings, unreadable;
    const struct binding *first_unreadable;
};

static bool take_state(struct gpuscope_sample *sample, const char *text) {
    for (int state = 0; gpuscope_state_name(state); state++)
        if (strcasecmp(text, gpuscope_state_name(state)) == 0) {
            sample->state = state;
            return true;
        }
    return false;
}

static bool take_value(struct row_reader *reader, const struct field *field, const char *text,
                       struct row_parts *parts) {
    struct profile *profile = reader->profile;
    int64_t number;
    switch (field->kind) {
    case FIELD_GPU:
        parts->gpu = profile_string(profile, text);
        return true;
    case FIELD_INDEX:
        parts->is_indexed = true;
        parts->is_nameless = !parse_integer(text, &number) || number < 0;
        parts->gpu = parts->is_nameless ? NO_STRING : numbered_gpu(profile, number);
        return true;
    case FIELD_UUID:
    case FIELD_IDENTITY:
        parts->uuid = field->kind == FIELD_UUID ? profile_string(profile, text) : parts->uuid;
        parts->identity = parts->identity ? parts->identity : text;
        return true;
    case FIELD_NAME:
        parts->name = profile_string(profile, text);
        return true;
    case FIELD_STATE:
        return take_state(&parts->sample, text);
    case FIELD_MOMENT:
        parts->is_untimed = !parse_moment(&reader->clock, text, &number);
        parts->sample.time_ns = parts->is_untimed ? UNKNOWN : number;
        return true;
    case FIELD_DATE:
    case FIELD_TIME_OF_DAY:
        *(field->kind == FIELD_DATE ? &parts->date : &parts->time_of_day) = text;
        return true;
    default:
        return parse_reading(field, text, &reader->numbers, &parts->sample);
    }
}

static int64_t join_date_and_time(struct row_reader *reader, const struct row_parts *parts) {
    char moment[64];
    int64_t time;
    if (!parts->date)
        return parse_time_of_day(&reader->clock, parts->time_of_day, &time) ? time : UNKNOWN;
    snprintf(moment, sizeof moment, "%s %s", parts->date, parts->time_of_day);
    return parse_moment(&reader->clock, moment, &time) ? time : UNKNOWN;
}

static void count_flaw(struct flaws *flaws, size_t count, int64_t line) {
    flaws->first_line = flaws->count ? flaws->first_line : line;
    flaws->count += (int64_t)count;
}

// When a GPU is gone, those after it may move up into its index.
static string_id first_id_of(struct row_reader *reader, string_id gpu, string_id uuid) {
    uint32_t *holder = map_at(&reader->uuid_of_gpu, gpu),
             *first = map_at(&reader->gpu_of_uuid, uuid);
    *holder = *holder == MAP_ABSENT ? uuid : *holder;
    *first = *first == MAP_ABSENT ? gpu : *first;
    return *holder == uuid ? gpu : *first;
}

static void complete_row(struct row_reader *reader, struct row_parts *parts) {
    if (parts->is_indexed && parts->uuid)
        parts->gpu = first_id_of(reader, parts->gpu, parts->uuid);
    if (!parts->gpu && parts->identity)
        parts->gpu = numbered_gpu(
            reader->profile,
            pool_intern(&reader->identities, parts->identity, strlen(parts->identity)) - 1);
    if (parts->has_error && parts->readings == 0)
        parts->sample.state = GPUSCOPE_STATE_LOST;
    if (parts->time_of_day)
        parts->is_untimed = (parts->sample.time_ns = join_date_and_time(reader, parts)) == UNKNOWN;
}

static string_id throttles_as_text(struct profile *profile, int64_t throttles) {
    SCOPED(text_free) struct text text = {0};
    const char *names[GPUSCOPE_THROTTLE_BITS];
    for (size_t i = 0, count = throttle_names(throttles, names); i < count; i++)
        text_format(&text, "%s%s", i ? "," : "", names[i]);
    return throttles == UNKNOWN ? NO_STRING : profile_string(profile, text_string(&text));
}

static string_id xids_as_text(struct profile *profile, const uint16_t *xids) {
    SCOPED(text_free) struct text text = {0};
    for (size_t i = 0; i < xid_count(xids); i++)
        text_format(&text, "%s%d", i ? "," : "", xids[i]);
    return profile_string(profile, text.bytes);
}

#define STORE(name) rows->name[row] = sample->name;
static void store_row(struct row_reader *reader, const struct row_parts *parts) {
    const struct gpuscope_sample *sample = &parts->sample;
    struct profile *profile = reader->profile;
    struct telemetry *rows = &profile->telemetry;
    row_id row = add_row(profile, telemetry), source = profile->sources.count - 1;
    rows->source[row] = source;
    rows->gpu[row] = parts->gpu;
    rows->name[row] = parts->name;
    rows->uuid[row] = parts->uuid;
    rows->time[row] = sample->time_ns;
    rows->state[row] = profile_string(profile, gpuscope_state_name(sample->state));
    rows->throttles[row] = throttles_as_text(profile, sample->throttles);
    rows->xids[row] = xids_as_text(profile, sample->xids);
    SAMPLE_READINGS(STORE, STORE)
    if (profile->sources.first_event[source] == UNKNOWN)
        profile->sources.first_event[source] = sample->time_ns;
    reader->has_several_gpus |= reader->rows++ > 0 && parts->gpu != reader->last_gpu;
    reader->last_gpu = parts->gpu;
    if (reader->options->take_batch && rows->count >= BATCH_ROWS)
        hand_over(reader);
}

static void count_flaws(struct row_reader *reader, struct row_parts *parts, const word_list *values,
                        int64_t line) {
    const struct binding *unreadable = parts->first_unreadable;
    const char *impossible = drop_impossible_readings(&parts->sample);
    if (unreadable && reader->unreadable.count == 0)
        snprintf(reader->unreadable.first, sizeof reader->unreadable.first, "'%.40s' for %s",
                 values->items[unreadable->column], unreadable->field->name);
    if (impossible && reader->impossible.count == 0)
        snprintf(reader->impossible.first, sizeof reader->impossible.first, "%s", impossible);
    count_flaw(&reader->unreadable, parts->unreadable, line);
    count_flaw(&reader->impossible, (size_t)parts->sample.impossible_readings, line);
    count_flaw(&reader->untimed, parts->is_untimed, line);
}

static bool fits_columns(const struct row_reader *reader, const word_list *values) {
    size_t count = values->count;
    while (count > reader->column_count && !*values->items[count - 1])
        count--;
    return count == reader->column_count && count > 0;
}

bool rows_add(struct row_reader *reader, const word_list *values, int64_t line, bool is_cut) {
    if (!fits_columns(reader, values))
        return false;
    struct row_parts parts = {blank_sample()};
    VEC_EACH(binding, &reader->bindings) {
        const char *text = values->items[binding->column];
        enum field_kind kind = binding->field->kind;
        if (says_unknown(text)) {
            parts.sample.state = says_lost(text) ? GPUSCOPE_STATE_LOST : parts.sample.state;
            parts.has_error |= is_reading(binding->field) && says_error(text);
            parts.is_nameless |= kind == FIELD_GPU || kind == FIELD_INDEX;
            parts.unreadable += is_cut && !*text && binding->column == reader->column_count - 1;
        } else if (take_value(reader, binding->field, text, &parts)) {
            parts.readings += is_reading(binding->field);
        } else if (parts.unreadable++ == 0) {
            parts.first_unreadable = binding;
        }
    }
    if (parts.is_nameless || (parts.unreadable > 0 && (is_cut || parts.readings == 0)))
        return false;
    complete_row(reader, &parts);
    count_flaws(reader, &parts, values, line);
    store_row(reader, &parts);
    return true;
}

// "Unable to determine the device handle for GPU1: 0000:0A:00.0: Unknown Error". Older drivers
// leave out the index, and then print nothing of the other GPUs either.
bool rows_add_complaint(struct row_reader *reader, const word_list *words, int64_t line) {
    static const char start[] = "Unable to determine the device handle for GPU";
    SCOPED(text_free) struct text text = {0};
    VEC_EACH(word, words)
        text_format(&text, "%s ", *word);
    if (strncasecmp(text_string(&text), start, strlen(start)) != 0)
        return false;
    const char *digits = text_string(&text) + strlen(start);
    char *end;
    long long index = strtoll(digits, &end, 10);
    bool has_index = end > digits && starts_with(end, ": ");
    bool is_indexed = false;
    VEC_EACH(binding, &reader->bindings)
        is_indexed |= binding->field->kind == FIELD_INDEX;
    struct row_parts parts = {blank_sample(),
                              has_index ? numbered_gpu(reader->profile, index) : reader->last_gpu};
    parts.sample.state = GPUSCOPE_STATE_LOST;
    if (has_index ? is_indexed : reader->last_gpu && !reader->has_several_gpus)
        store_row(reader, &parts);
    else
        count_flaw(&reader->unnamed_losses, 1, line);
    return true;
}

void rows_skip(struct row_reader *reader, int64_t line, bool is_cut) {
    count_flaw(is_cut ? &reader->cut : &reader->skipped, 1, line);
}

static void report_flaws(const struct row_reader *reader) {
    struct profile *profile = reader->profile;
    const struct flaws *skipped = &reader->skipped, *unreadable = &reader->unreadable;
    profile_loss(
        profile, LOSS_DAMAGE, 0, "repaired", skipped->count,
        "skipped %s %s not fit the columns, first line %lld", show_count(skipped->count).text,
        plural(skipped->count, "line that does", "lines that do"), (long long)skipped->first_line);
    profile_loss(profile, LOSS_DAMAGE, 0, "repaired", unreadable->count,
                 "%s %s unreadable and left unknown, first %s on line %lld",
                 show_count(unreadable->count).text,
                 plural(unreadable->count, "value is", "values are"), unreadable->first,
                 (long long)unreadable->first_line);
    profile_loss(profile, LOSS_DAMAGE, 0, "impossible_readings", reader->impossible.count,
                 "%s %s far beyond the GPU's limits and left unknown, first %s on line %lld",
                 show_count(reader->impossible.count).text,
                 plural(reader->impossible.count, "reading is", "readings are"),
                 reader->impossible.first, (long long)reader->impossible.first_line);
    profile_loss(profile, LOSS_DAMAGE, 0, "gpu_lost", reader->unnamed_losses.count,
                 "nvidia-smi could not reach a GPU, first on line %lld; see dmesg",
                 (long long)reader->unnamed_losses.first_line);
    profile_loss(profile, LOSS_DAMAGE, 0, "untimed", reader->untimed.count,
                 "%s %s no time like 2026/01/31 23:59:59, first on line %lld",
                 show_count(reader->untimed.count).text,
                 plural(reader->untimed.count, "sample has", "samples have"),
                 (long long)reader->untimed.first_line);
    profile_loss(profile, LOSS_DAMAGE, 0, "truncated", reader->cut.count,
                 "the log ends within line %lld; what came before it was read",
                 (long long)reader->cut.first_line);
}

void rows_finish(struct row_reader *reader) {
    struct profile *profile = reader->profile;
    name_the_nameless(reader);
    if (reader->options->take_batch)
        hand_over(reader);
    profile->sources.base_time[profile->sources.count - 1] = reader->clock.lacks_date ? UNKNOWN : 0;
    report_flaws(reader);
    profile_loss(
        profile, LOSS_NOTE, 0, "clock_change", reader->clock.changes,
        "The log's times jump by an hour at night; that was read as a change of daylight saving.");
    profile_loss(profile, LOSS_NOTE, 0, "unnamed_gpus", (int64_t)reader->gpus_per_round,
                 "The log does not say which GPU a row is; it was read as %zu %s. Add `index` to "
                 "nvidia-smi's --query-gpu to be sure.",
                 reader->gpus_per_round,
                 reader->gpus_per_round == 1 ? "GPU" : "GPUs, by the rhythm of its times");
}

void rows_free(struct row_reader *reader) {
    vec_free(&reader->bindings);
    pool_free(&reader->identities);
    map_free(&reader->gpu_of_uuid);
    map_free(&reader->uuid_of_gpu);
}

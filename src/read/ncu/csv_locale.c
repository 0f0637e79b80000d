#include "read/ncu/csv_locale.h"

#include <strings.h>

#include "codec/cell_number.h"
#include "read/ncu/csv_values.h"

static bool is_absent(const char *text) {
    static const char *const words[] = {"", "n/a", "nan", "-nan", "inf", "-inf", "no data"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return starts_with(text, "(!)");
}

// With --print-metric-instances, they follow the total: "12 (5; 7)" or "12 {2}".
static size_t length_of_total(const char *text) {
    size_t length = strcspn(text, "({");
    if (!text[length] || strcspn(text, "0123456789-(") > 0)
        return strlen(text);
    return length - (length > 0 && text[length - 1] == ' ');
}

void add_waiting_value(struct waiting_values *values, struct waiting_value value) {
    value.text = arena_copy(&values->arena, value.text, length_of_total(value.text));
    if (!is_absent(value.text))
        vec_push(&values->list, value);
}

void waiting_values_free(struct waiting_values *values) {
    vec_free(&values->list);
    arena_free(&values->arena);
}

// Whether a value is a count in base units, so that a mark in it can only group digits.
static bool must_be_whole(const struct profile *profile, const struct waiting_value *value) {
    const char *metric = text_of(profile, profile->counters.metric[value->counter]);
    if (value->exponent != 0)
        return false;
    if (starts_with(metric, "launch__") || starts_with(metric, "device__"))
        return !strstr(metric, "waves") && !ends_with(metric, "_pct");
    return ends_with(metric, ".sum") || ends_with(metric, ".min") || ends_with(metric, ".max");
}

static struct either_number read_value(const struct profile *profile,
                                       const struct waiting_value *value) {
    struct either_number both = read_either_way(value->text, value->exponent);
    if (both.is_ambiguous && must_be_whole(profile, value)) {
        both.is_valid[strchr(value->text, '.') ? DECIMAL_POINT : DECIMAL_COMMA] = false;
        both.is_ambiguous = false;
    }
    return both;
}

static void set_value(struct profile *profile, const struct waiting_value *value,
                      const struct either_number *both, enum decimal_mark mark) {
    struct counters *counters = &profile->counters;
    if (!both->is_valid[mark])
        counters->text[value->counter] = profile_string(profile, value->text);
    else if (both->number[mark].integer != UNKNOWN)
        counters->integer[value->counter] = both->number[mark].integer;
    else
        counters->real[value->counter] = both->number[mark].real;
}

bool settle_values(const struct waiting_values *values, struct profile *profile,
                   struct error *error) {
    enum { CLEAR_MAJORITY = 20 }; // a text such as a version may look like a number of either kind
    int64_t votes[2] = {0};
    OWNED size_t *ambiguous = allocate(values->list.count, sizeof *ambiguous);
    size_t count = 0;
    VEC_EACH(value, &values->list) {
        struct either_number both = read_value(profile, value);
        enum decimal_mark mark = both.is_valid[DECIMAL_POINT] ? DECIMAL_POINT : DECIMAL_COMMA;
        if (both.is_ambiguous)
            ambiguous[count++] = (size_t)(value - values->list.items);
        else
            set_value(profile, value, &both, mark);
        votes[mark] += both.is_valid[DECIMAL_POINT] != both.is_valid[DECIMAL_COMMA] &&
                       !is_printed_without_locale(value->text);
    }
    enum decimal_mark mark =
        votes[DECIMAL_COMMA] > votes[DECIMAL_POINT] ? DECIMAL_COMMA : DECIMAL_POINT;
    for (size_t i = 0; i < count; i++) {
        const struct waiting_value *value = &values->list.items[ambiguous[i]];
        if (votes[mark] <= CLEAR_MAJORITY * votes[!mark])
            return error_set(
                error,
                "line %lld: '%s' is ambiguous, as %s whether the locale's decimal mark "
                "is a point or a comma; export it again with `LC_ALL=C ncu --csv`, or "
                "read the report itself",
                (long long)value->line, value->text,
                votes[mark] ? "the file's numbers disagree on" : "no other number shows");
        struct either_number both = read_value(profile, value);
        set_value(profile, value, &both, mark);
    }
    return true;
}

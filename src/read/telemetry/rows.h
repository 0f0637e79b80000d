// From the values on a line of any telemetry log to a row of the model.
#pragma once

#include "base/map.h"
#include "read/telemetry/dates.h"
#include "read/telemetry/fields.h"
#include "read/telemetry/log.h"

struct binding {
    const struct field *field;
    size_t column;
};

struct flaws {
    int64_t count, first_line;
    char first[128]; // what was wrong there, for some kinds
};

// Start one with its first three members, and the others zeroed.
struct row_reader {
    struct profile *profile;
    const struct telemetry_options *options;
    struct number_style numbers;
    VEC(struct binding) bindings; // the better of two comes first
    size_t column_count;

    struct wall_clock clock;
    struct string_pool identities;
    struct map gpu_of_uuid, uuid_of_gpu; // as they first came together
    string_id last_gpu;
    bool has_several_gpus;
    // For rows that do not say which GPU they are.
    size_t gpus_per_round, place_in_round;
    int64_t last_time, round_gap;

    int64_t rows;
    struct flaws skipped, unreadable, impossible, untimed, cut, unnamed_losses;
};

// Whether these are a header of one of the dialects, and which one. 0 if not.
unsigned header_dialect(const word_list *headings, unsigned dialects);
void rows_bind(struct row_reader *reader, const word_list *headings, unsigned dialects);
// Adds a row, counting what is wrong with it. Adds and counts nothing, and returns false, if the
// values do not fit the columns.
bool rows_add(struct row_reader *reader, const word_list *values, int64_t line, bool is_cut);
// Takes nvidia-smi's complaint of a GPU that it cannot reach. False if the line is no such thing.
bool rows_add_complaint(struct row_reader *reader, const word_list *words, int64_t line);
// Counts a line that is no row.
void rows_skip(struct row_reader *reader, int64_t line, bool is_cut);
// Hands over the last rows, and reports the losses.
void rows_finish(struct row_reader *reader);
void rows_free(struct row_reader *reader);

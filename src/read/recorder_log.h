// What the readers of gpuscope's own logs share: the header, names, and the walk over records.
#pragma once

#include "base/map.h"
#include "model/registry.h"
#include "read/format.h"
#include "read/recorder_records.h"

// Start one as `SCOPED(recorder_log_free) struct recorder_log log = {{.profile = profile}};`.
struct recorder_log {
    struct registry registry;
    row_id process;
    struct map names;
};

// A NUL follows the record. Returns false if it makes no sense, which ends the log.
typedef bool record_reader(void *context, const struct log_record *record);

// Describes the source and its process, hands over every record but names, and counts what is lost.
bool recorder_log_read(struct recorder_log *log, struct input *input, const char *tool,
                       record_reader *add_record, void *context, struct error *error);
// NO_STRING if the log has none for that key.
string_id recorder_log_name(const struct recorder_log *log, uint64_t key);
void recorder_log_free(struct recorder_log *log);

// Recorders write 0 for an amount that they were not told.
static inline int64_t known_amount(uint64_t amount) {
    return amount > 0 && amount <= INT64_MAX ? (int64_t)amount : UNKNOWN;
}

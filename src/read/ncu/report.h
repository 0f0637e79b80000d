// The state of reading one .ncu-rep file. report.c reads its blocks, and results.c what is in them.
// Field numbers are those of the schema that Nsight Compute documents.
#pragma once

#include "base/map.h"
#include "codec/protobuf.h"
#include "read/ncu/launches.h"

struct metric_name {
    string_id name, unit;
    bool describes_launch, describes_sampling, counts_opcodes;
};

// The cubins of a report, kept until its end, when it is known which of their kernels ran.
struct module {
    struct text cubin;
    row_list launches;
    struct string_pool placed; // the functions whose address is stated,
    int_list addresses;        // and that, by id - 1
};

struct report {
    struct launches launches;
    unsigned parts;
    // The string table so far. A name can arrive after its use, so until the whole file is read
    // `counters.metric` holds positions in it.
    VEC(struct metric_name) names;
    int64_t pid; // of the current block
    string_id process_name;
    VEC(struct module) modules;
    struct map module_of_reference, known_files;
};

// Adds one launch, with its metrics, annotations and rule results.
void read_result(struct report *report, enum measured_kind kind, struct wire result);

// Takes in a module's cubin and source files, or more about one that is known.
void read_module(struct report *report, struct wire source);
// Notes that a launch ran code of the module that `source` refers to.
void note_module(struct report *report, row_id launch, struct wire source);
// Adds the functions and the line tables of what ran.
void finish_modules(struct report *report);
void modules_free(struct report *report);

static inline string_id wire_string(struct profile *profile, struct wire_field field) {
    return field.length ? profile_bytes(profile, field.bytes, field.length) : NO_STRING;
}

// The logs that gpuscope's own recorders write, one for each process: a header, then records.
// Numbers are little-endian. A record's size is a multiple of 8, and text in it ends with a NUL.
// opencl/records.h and cupti/records.h have the records of each.
#pragma once

#include <stdint.h>

enum { LOG_VERSION = 1, LOG_LONGEST_RECORD = 0xFFF8, LOG_NAME = 2 };

struct log_header {
    char magic[8];
    uint32_t version, pid;
    uint64_t used_bytes; // this header and the whole records; zeros may follow them
    uint64_t dropped;    // records for which there was no room
    int64_t base_time;   // add it to a host time to get nanoseconds since 1970
    char program[64];
};

struct log_record {
    uint16_t type, size;
};

// Followed by some text, such as a kernel's name. It comes before any record that uses the key.
struct log_name {
    struct log_record record;
    uint32_t unused;
    uint64_t key;
};

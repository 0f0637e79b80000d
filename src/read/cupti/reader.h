// What the parts of the reader of the CUPTI recorder's log share.
#pragma once

#include "read/cupti/records.h"
#include "read/recorder_log.h"

struct cupti_reader {
    struct profile *profile;
    unsigned parts;
    struct recorder_log log;
    struct cupti_process process;
    int64_t untimed;

    // For work.c.
    struct map streams, device_of_context;
    string_id transfer_names[2][COPY_PTOP + 1];
    VEC(struct cupti_device) devices;
    VEC(struct cupti_sync) syncs, events;

    // For host.c.
    struct map threads, call_names, known_inputs;
    row_list driver_calls;
    VEC(struct cupti_call) overheads;
    struct map innermost, started; // rows of open ranges, by thread and domain or by id
    row_list outer;                // by row of ranges
};

// Counts the event as untimed if not.
bool cupti_is_timed(struct cupti_reader *reader, int64_t start, int64_t end);

void cupti_add_kernel(struct cupti_reader *reader, const struct cupti_kernel *kernel);
void cupti_add_transfer(struct cupti_reader *reader, const struct cupti_transfer *transfer);
void cupti_add_allocation(struct cupti_reader *reader, const struct cupti_allocation *from);
// Adds the waits and describes the devices, once it is known which have work.
void cupti_finish_work(struct cupti_reader *reader);

void cupti_add_call(struct cupti_reader *reader, const struct cupti_call *call);
void cupti_add_range(struct cupti_reader *reader, const struct cupti_range *range);
void cupti_finish_host(struct cupti_reader *reader);

// The CUPTI recorder: a library that the CUDA driver and NVTX load into a program. It needs only
// libc and whichever libcupti is at hand, never prints, and never waits for the GPU.
#pragma once

#include "base/common.h"
#include "read/cupti/records.h"
#include "record/injected/cupti/api.h"
#include "record/injected/log.h"

// process.c

// False if nothing asks for a recording.
bool process_configure(void);
// The log's first record, which the first call appends. Call it in a turn, before any other append.
struct cupti_process *process_record(void);
// Says in the log why the recording ends here. Returns false.
bool stand_down(const char *format, ...) PRINTF_LIKE(1);
// Appends a record in a turn of its own, after setting `*key` to that of `name` if that is given.
void process_append(int type, struct log_record *record, size_t size, uint64_t *key,
                    const char *name);
uint32_t this_thread(void);

// library.c

extern struct cupti_api cupti;
// Fills `cupti`, or stands down.
bool library_load(uint32_t *version);
// For a function of CUPTI's that has failed. Returns false.
bool stand_down_for(int result, const char *function);
// A CUDA call that does nothing, but is traced. False if it failed.
bool library_call_driver(void);

// activities.c

// Enables the kinds of activity, or stands down. The caller's own calls will be left out.
bool activities_enable(uint32_t version, uint32_t own_thread);
void activities_disable(void);
// Has CUPTI describe the devices, if they have worked and it has not. Returns whether it asked.
bool activities_ask_for_devices(void);
// Logs the records of a buffer. False if one was invalid, which hides the rest.
bool activities_log(uint8_t *buffer, size_t used);

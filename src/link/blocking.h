// Which API calls make the host wait for the device.
#pragma once

#include "model/profile.h"

// Synchronizations, copies that return only when done, and frees, which synchronize too.
static inline bool call_blocks(const struct profile *profile, row_id call) {
    row_id work = profile->calls.work[call];
    switch (profile->calls.kind[call]) {
    case CALL_SYNC_DEVICE:
    case CALL_SYNC_STREAM:
    case CALL_SYNC_EVENT:
        return true;
    case CALL_COPY_BLOCKING:
        return work == NO_ROW || (profile->work.direction[work] != COPY_DTOD &&
                                  profile->work.direction[work] != COPY_PTOP);
    case CALL_COPY_ASYNC:
        return work != NO_ROW && profile->work.host_memory[work] == HOST_MEMORY_PAGEABLE;
    case CALL_FREE:
        return !strstr(text_of(profile, profile->calls.name[call]), "Async");
    default:
        return false;
    }
}

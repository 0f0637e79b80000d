// What CUPTI's and NVTX's events mean, whoever recorded them: Nsight Systems, or gpuscope itself.
#pragma once

#include "model/registry.h"

// A stream, context or event that does not apply.
#define NO_CUPTI_ID INT64_C(0xFFFFFFFF)

enum direction cuda_copy_direction(int64_t copy_kind);
enum sync_kind cuda_sync_kind(int64_t sync_type);
// cudaLaunchKernel_v7000 is cudaLaunchKernel; the _v2 of cuMemAlloc_v2 is part of its name.
string_id cuda_call_name(struct profile *profile, string_id recorded);
// Sets the graph of a row of work, from its node's id, which is 0 outside graphs.
void cuda_set_node(struct profile *profile, unsigned parts, row_id work, int64_t node);

bool nvtx_is_library_domain(const char *name);
// Where the start/end ranges of a thread's process go.
row_id nvtx_process_wide_thread(struct registry *registry, row_id thread);
// Ends these rows of `ranges` with the last event.
void nvtx_close_open_ranges(struct profile *profile, const row_list *open);

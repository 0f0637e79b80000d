// What the stand-ins for CUDA and CUPTI share. The records are those of NVIDIA's headers.
#pragma once

#include <cupti.h>

#include "record/window_bounds.h"

#if CUDA_VERSION >= 13000
typedef CUpti_ActivityKernel11 kernel_record;
typedef CUpti_ActivityMemcpy6 copy_record;
typedef CUpti_ActivityMemory4 memory_record;
typedef CUpti_ActivityDevice5 device_record;
typedef CUpti_ActivityOverhead3 overhead_record;
typedef CUpti_ActivityCudaEvent2 event_record;
typedef CUpti_ActivitySynchronization2 sync_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityMemcpy5 copy_record;
typedef CUpti_ActivityMemory3 memory_record;
typedef CUpti_ActivityDevice4 device_record;
typedef CUpti_ActivityOverhead overhead_record;
typedef CUpti_ActivityCudaEvent event_record;
typedef CUpti_ActivitySynchronization sync_record;
#endif

// The stand-in for CUPTI sets this. A record is complete from the time `end`.
typedef void record_observer(const void *record, size_t size, uint64_t end);
extern record_observer *_Atomic standin_observer;

// What nvcc's generated code calls to name a kernel.
void __cudaRegisterFunction(void **module, const char *function, char *stub, const char *name);

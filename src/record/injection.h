// The code that runs inside a user's program is carried in the executable, so that every kind of
// installation has it, and is unpacked into the cache when it is needed.
#pragma once

#include "base/error.h"

#define CUPTI_RECORDER_NAME "libgpuscope-cupti.so"

// False if the OpenCL headers were missing at build time.
bool has_opencl_layer(void);
// Each gives a path that the caller frees, or NULL.
char *unpack_opencl_layer(struct error *error);
char *unpack_cupti_recorder(struct error *error);
char *unpack_python_hook(struct error *error); // a folder for PYTHONPATH

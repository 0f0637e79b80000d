#include "fuzz.h"

extern const struct format cupti_log_format;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_format(&cupti_log_format, data, size);
}

// rocprofv3's Perfetto traces.
#include "fuzz_questions.h"

extern const struct format pftrace_format;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_analyses(&pftrace_format, data, size, ask_a_question);
}

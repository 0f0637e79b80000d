// rocprofv3's JSON.
#include "fuzz_questions.h"

extern const struct format rocprofv3_json_format;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_analyses(&rocprofv3_json_format, data, size, ask_a_question);
}

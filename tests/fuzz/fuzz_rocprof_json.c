// rocprof's results.json.
#include "fuzz_questions.h"

extern const struct format rocprof_json_format;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_analyses(&rocprof_json_format, data, size, ask_a_question);
}

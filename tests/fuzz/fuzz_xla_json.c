// XLA's JSON.
#include "fuzz_questions.h"

extern const struct format xla_json_format;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_analyses(&xla_json_format, data, size, ask_a_question);
}

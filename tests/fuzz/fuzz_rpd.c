// rpd databases.
#include "fuzz_questions.h"

extern const struct format rpd_format;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_analyses(&rpd_format, data, size, ask_a_question);
}

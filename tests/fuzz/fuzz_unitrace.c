// What unitrace prints.
#include "fuzz_questions.h"

extern const struct format unitrace_format;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_analyses(&unitrace_format, data, size, ask_a_question);
}

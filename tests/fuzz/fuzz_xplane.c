// XLA's protobuf.
#include "fuzz_questions.h"

extern const struct format xplane_format;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_analyses(&xplane_format, data, size, ask_a_question);
}

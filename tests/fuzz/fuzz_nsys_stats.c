// The CSV of nsys stats.
#include "fuzz_questions.h"

extern const struct format nsys_stats_format;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_analyses(&nsys_stats_format, data, size, ask_a_question);
}

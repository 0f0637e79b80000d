// Nsight Systems' SQLite exports. It needs one as a seed, best with pages of 512 bytes.
#include "fuzz_questions.h"

extern const struct format nsys_sqlite_format;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_analyses(&nsys_sqlite_format, data, size, ask_a_question);
}

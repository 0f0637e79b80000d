// PyTorch's memory snapshots.
#include "fuzz_questions.h"

extern const struct format memory_snapshot_format;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_analyses(&memory_snapshot_format, data, size, ask_a_question);
}

// A cubin's line table, which otherwise only a report leads to; and cubins and fatbins as files.
#include "fuzz_amd.h"
#include "read/cubin.h"

extern const struct format code_object_format;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    SCOPED(profile_free) struct profile profile = {0};
    SCOPED(cubin_free) struct cubin cubin;
    struct error error;
    if (cubin_open(&cubin, (struct bytes){(const char *)data, size}, &error)) {
        OWNED row_id *rows = NEW(row_id, cubin.functions.count);
        for (size_t i = 0; i < cubin.functions.count; i++)
            rows[i] = add_row(&profile, functions);
        read_line_table(&cubin, rows, &profile, &error);
    }
    return fuzz_analyses(&code_object_format, data, size, analyze_amd);
}

// Each byte is a kernel, and its high bits are how long it takes.
#include <stdlib.h>

#include "analysis/layers/repeats.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    OWNED uint32_t *symbols = NEW(uint32_t, size);
    OWNED int64_t *times = NEW(int64_t, size);
    OWNED bool *may_lead = NEW(bool, size);
    for (size_t i = 0; i < size; i++) {
        symbols[i] = data[i] & 31;
        times[i] = data[i] >> 5;
        may_lead[i] = symbols[i] == 1;
    }
    run_list runs = {0};
    find_runs(symbols, times, may_lead, size, &runs);
    int64_t last = -1; // runs come in order, and share no kernel
    VEC_EACH(run, &runs) {
        if (run->repeats < 3 || run->members.count != run->repeats * run->pattern.count)
            abort();
        for (size_t i = 0; i < run->members.count; i++) {
            row_id member = run->members.items[i];
            if (member == NO_ROW)
                continue;
            if (member <= last || symbols[member] != run->pattern.items[i % run->pattern.count])
                abort();
            last = member;
        }
    }
    run_list_free(&runs);
    return 0;
}

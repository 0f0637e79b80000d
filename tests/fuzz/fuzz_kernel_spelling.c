// The keys by which counters find a timeline's kernel.
#include "fuzz.h"
#include "link/measured.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    OWNED char *name = memcpy(allocate_zeroed(size + 1, 1), data, size);
    SCOPED(text_free) struct text key = {0};
    SCOPED(text_free) struct text namespaces = {0};
    kernel_spelling_key(&key, name);
    kernel_function_name(&key, name);
    kernel_namespaces(&namespaces, name);
    if (!namespaces_are_among(text_string(&namespaces), text_string(&namespaces)))
        abort();
    return 0;
}

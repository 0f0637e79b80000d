#include "monitor/backends.h"

#include "base/text.h"
#include "live/sample.h"

struct gpuscope *open_gpus(struct error *error) {
    struct gpuscope *scope;
    int status = gpuscope_open(NULL, &scope);
    if (status != GPUSCOPE_OK)
        error_set(error, "cannot look for GPUs: %s", gpuscope_status_text(status));
    return scope;
}

void close_gpus(struct gpuscope **scope) {
    gpuscope_close(*scope);
}

void add_backends_table(const struct gpuscope *scope, struct result *result) {
    static const struct column columns[] = {{"vendor", COLUMN_TEXT},
                                            {"gpus", COLUMN_COUNT, DATA_ONLY},
                                            {"looked_for", COLUMN_TEXT, WRAPS},
                                            {"problem", COLUMN_TEXT, WRAPS}};
    bool has_gpus = gpuscope_device_count(scope) > 0;
    struct table *table = result_table(result, "backends", "No GPU was found", columns);
    table->layout = has_gpus ? LAYOUT_HIDDEN : LAYOUT_GRID;
    table->title = has_gpus ? NULL : table->title;
    const struct gpuscope_backend *backend;
    for (size_t i = 0; (backend = gpuscope_get_backend(scope, i)); i++) {
        table_text(table, backend->vendor);
        table_int(table, (int64_t)backend->device_count);
        table_text(table, backend->looked_for);
        table_text(table, backend->problem);
        if (backend->problem && backend->device_count > 0)
            result_warn(result, "gpu_unreachable", 1, "%s: %s", backend->vendor, backend->problem);
    }
    if (!has_gpus)
        result_note(result, "A container needs the GPU passed in: --gpus all for NVIDIA, or the "
                            "host's /sys and /proc named by GPUSCOPE_SYSFS and GPUSCOPE_PROCFS.");
}

bool explain_no_gpu(const struct gpuscope *scope, struct error *error) {
    SCOPED(text_free) struct text causes = {0};
    const struct gpuscope_backend *backend;
    for (size_t i = 0; (backend = gpuscope_get_backend(scope, i)); i++)
        text_format(&causes, "%s%s: %s", i ? "; " : "", backend->vendor,
                    backend->problem ? backend->problem : "none");
    return error_set(error, "no GPU was found (%s); see `gpuscope devices`", text_string(&causes));
}

void table_throttles(struct table *table, int64_t throttles) {
    const char *names[GPUSCOPE_THROTTLE_BITS];
    if (throttles == UNKNOWN)
        table_null(table);
    else
        table_list(table, names, throttle_names(throttles, names));
}

void table_xids(struct table *table, const uint16_t xids[GPUSCOPE_MOST_XIDS], bool are_known) {
    const char *codes[GPUSCOPE_MOST_XIDS];
    size_t count = xid_count(xids);
    for (size_t i = 0; i < count; i++)
        codes[i] = arena_format(table->arena, "%d", xids[i]);
    if (are_known)
        table_list(table, codes, count);
    else
        table_null(table);
}

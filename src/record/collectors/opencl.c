// Our own layer, which the program's OpenCL loader puts before the driver.
#include "record/collector.h"
#include "record/injection.h"

static bool prepare(const struct recording *recording, const char *folder, struct launch *launch,
                    struct error *error) {
    (void)recording;
    OWNED char *layer = unpack_opencl_layer(error);
    launch_set(launch, "GPUSCOPE_RECORD_OPENCL=%s", folder);
    return layer && launch_prepend(launch, "OPENCL_LAYERS", layer, error);
}

static bool check(const struct recording *recording, const char *folder, struct text *message) {
    (void)recording;
    return check_own_logs(folder, message);
}

const struct collector opencl_collector = {
    .name = "opencl",
    .takes = TAKES_SIGNAL | TAKES_SIZE,
    .prepare = prepare,
    .check = check,
    .needs = "it calls OpenCL through a loader that takes layers",
};

// A collector records a program's timeline into a folder of its own, inside the raw folder.
#pragma once

#include "gpuscope.h"
#include "record/launch.h"

// What is to be recorded.
struct recording {
    const char *const *program;    // ends with NULL
    const char *folder;            // of the raw files; absolute
    int64_t delay_ns;              // 0 for none
    int64_t duration_ns;           // UNKNOWN for no end
    int signal;                    // opens and closes the window, or 0
    int64_t first_step, last_step; // 0 for no window by steps
    int64_t limit_bytes;           // 0 for each collector's own
    bool wants_stacks, wants_memory, wants_counters, locks_clocks;
    bool is_cuda_source;
    const char *nsys; // as the user named it, or NULL
    const struct gpuscope *gpus;
};

// The options that only some collectors can follow.
enum {
    TAKES_STACKS = 1 << 0,
    TAKES_MEMORY = 1 << 1,
    TAKES_STEPS = 1 << 2,
    TAKES_SIGNAL = 1 << 3,
    TAKES_SIZE = 1 << 4,
    TAKES_COUNTERS = 1 << 5,
};

struct collector {
    const char *name; // for --with, and of its folder
    // Those that subscribe to the GPU's tracing interface, which takes one subscriber at a time.
    bool is_exclusive;
    unsigned takes;
    // Whether to pick it unasked, for this program on this machine. NULL is never. If it would
    // suit but does not work, `obstacle` says why.
    bool (*suits)(const struct recording *recording, struct text *obstacle);
    // Adds its variables, or its tool's words. Runs nothing, and does not create `folder`.
    bool (*prepare)(const struct recording *recording, const char *folder, struct launch *launch,
                    struct error *error);
    // Optional, after the run: false if it failed. The message is the cause, or else a remark.
    bool (*check)(const struct recording *recording, const char *folder, struct text *message);
    const char *needs; // completes "it records a program only if"
};

extern const struct collector pytorch_collector, nsys_collector, rocprofv3_collector,
    cupti_collector, proton_collector, opencl_collector;

enum { COLLECTOR_COUNT = 6 };
// The best first.
struct collector_list {
    const struct collector *items[COLLECTOR_COUNT];
    size_t count;
};

// `names` are joined by commas. Fails with a usage error.
bool name_collectors(const char *names, struct collector_list *list, struct error *error);
// `passed_over` gets why a better one could not be had.
void choose_collectors(const struct recording *recording, struct collector_list *list,
                       struct text *passed_over);
// Fails with a usage error if an option asks for what the best of them cannot do.
bool check_options(const struct collector_list *list, const struct recording *recording,
                   struct error *error);
bool has_collector(const struct collector_list *list, const struct collector *collector);
// Fills `launch` with all that they need, and then the program.
bool prepare_collectors(const struct collector_list *list, const struct recording *recording,
                        struct launch *launch, struct error *error);

// The `check` of our own libraries, which leave an empty log where there was no room for one.
bool check_own_logs(const char *folder, struct text *message);
bool has_gpu_of(const struct gpuscope *gpus, const char *vendor);
// `path` as one of NVIDIA's tools must be given it, since they expand what follows a percent sign.
const char *escape_percent(struct arena *arena, const char *path);

/* libgpuscope: live telemetry of NVIDIA, AMD and Intel GPUs, and named ranges for profilers.
 *
 * Every function may be called from any thread, except that nothing may overlap or follow
 * gpuscope_close. None prints, exits or handles a signal. A handle does not survive fork.
 *
 * A reading that a device does not give is NAN, or GPUSCOPE_UNKNOWN for an integer. Times are
 * nanoseconds since 1970. Structs grow only at their end, so each one that the caller allocates
 * travels with its size, and what an older library does not know of it is zeroed. */
#ifndef GPUSCOPE_H
#define GPUSCOPE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GPUSCOPE_API __attribute__((visibility("default")))
#define GPUSCOPE_UNKNOWN INT64_MIN

/* A function that returns int gives one of these, or a count where it says so. */
enum gpuscope_status {
    GPUSCOPE_OK = 0,
    GPUSCOPE_BAD_ARGUMENT = -1,
    GPUSCOPE_NO_RESOURCES = -2, /* no memory, or no thread */
    GPUSCOPE_WRONG_STATE = -3,  /* such as a stop without a start, or a pop without a push */
    GPUSCOPE_FORKED = -4,       /* the handle belongs to the parent process */
    GPUSCOPE_UNAVAILABLE = -5   /* the device does not say */
};

enum gpuscope_state {
    GPUSCOPE_STATE_OK,
    GPUSCOPE_STATE_ASLEEP,  /* powered down, and left so: there are no readings */
    GPUSCOPE_STATE_STALLED, /* a driver call has not returned: its readings are missing */
    GPUSCOPE_STATE_LOST
};

/* What holds the clocks down. Being idle is never a reason. */
enum gpuscope_throttle {
    GPUSCOPE_THROTTLE_SW_POWER_CAP = 1 << 0,
    GPUSCOPE_THROTTLE_HW_SLOWDOWN = 1 << 1,
    GPUSCOPE_THROTTLE_SYNC_BOOST = 1 << 2,
    GPUSCOPE_THROTTLE_SW_THERMAL_SLOWDOWN = 1 << 3,
    GPUSCOPE_THROTTLE_HW_THERMAL_SLOWDOWN = 1 << 4,
    GPUSCOPE_THROTTLE_HW_POWER_BRAKE_SLOWDOWN = 1 << 5,
    GPUSCOPE_THROTTLE_CURRENT_LIMIT = 1 << 6
};
#define GPUSCOPE_THROTTLE_BITS 16 /* with room for more */

/* By peak utilization: busy from 80%, moderate from 30%. That of a GPU that ends lost is unknown.
 */
enum gpuscope_verdict {
    GPUSCOPE_VERDICT_UNKNOWN,
    GPUSCOPE_VERDICT_IDLE,
    GPUSCOPE_VERDICT_MODERATE,
    GPUSCOPE_VERDICT_BUSY
};

/* Each string is static. A name is NULL for a value that has none. */
GPUSCOPE_API const char *gpuscope_version(void);
GPUSCOPE_API const char *gpuscope_status_text(int status);
GPUSCOPE_API const char *gpuscope_state_name(int state);
GPUSCOPE_API const char *gpuscope_throttle_name(int bit_number);
GPUSCOPE_API const char *gpuscope_verdict_name(int verdict);

/* ---- Devices ---- */

struct gpuscope;

/* Zero it, and set `size` to its sizeof. A member that is 0 takes its default. */
struct gpuscope_options {
    size_t size;
    const char *sysfs;  /* $GPUSCOPE_SYSFS, else /sys */
    const char *procfs; /* $GPUSCOPE_PROCFS, else /proc */
    int64_t timeout_ns; /* the longest wait for a reading: 1 s. Opening waits 30 times as long. */
};

/* Strings are printable ASCII without quotes, commas or backslashes; NULL where unknown. */
struct gpuscope_device {
    const char *id;     /* nv0, nv0.mig1, amd0, amd0.xcp1, intel0 */
    const char *vendor; /* nvidia, amd or intel */
    const char *name;
    const char *uuid;
    const char *pci_address; /* 0000:03:00.0 */
    const char *driver;
    int32_t parent;    /* for a MIG instance or an AMD partition the index of its GPU, else -1 */
    int32_t has_rates; /* some readings are rates since the previous one, so the first lacks them */
    int32_t
        instance_id; /* with a parent, MIG's GPU instance id or the partition's number; else -1 */
    int32_t shares_memory; /* an APU, whose memory includes what it may take of the system's */
};

struct gpuscope_backend {
    const char *vendor;
    const char *looked_for;
    const char *problem; /* why it found no GPU, or not all; else NULL */
    size_t device_count;
};

#define GPUSCOPE_MOST_XIDS 8 /* in a list of XID codes, which ends at a 0 unless it is full */

struct gpuscope_sample {
    int64_t time_ns;
    int32_t device;         /* its index */
    int32_t state;          /* enum gpuscope_state */
    double util_pct;        /* the share of time in which anything ran */
    double memory_util_pct; /* the share of time in which memory was read or written */
    double sm_active_pct;   /* the share of SMs that had work */
    double tensor_active_pct;
    int64_t memory_used_bytes;
    int64_t memory_total_bytes;
    double temperature_c;
    double power_w;
    double power_limit_w;
    double energy_j; /* a counter, from an arbitrary start */
    double clock_mhz;
    double memory_clock_mhz;
    int64_t throttles;      /* enum gpuscope_throttle; GPUSCOPE_UNKNOWN has none of those bits */
    double instant_power_w; /* power_w is a mean over about a second on many GPUs */
    double pcie_tx_bytes_per_s; /* tx is from the GPU, and rx to it */
    double pcie_rx_bytes_per_s;
    double nvlink_tx_bytes_per_s; /* over all links */
    double nvlink_rx_bytes_per_s;
    int64_t ecc_corrected_errors; /* counters, since the driver was loaded */
    int64_t ecc_uncorrected_errors;
    int64_t xid_errors; /* a counter, since the handle was opened */
    uint16_t
        xids[GPUSCOPE_MOST_XIDS]; /* their codes since the handle's previous sample, each once */
    int64_t impossible_readings;  /* how many lay far beyond the device's limits, and are unknown */
};

struct gpuscope_process {
    int64_t pid;
    int64_t memory_used_bytes;
    char name[16]; /* empty if unknown */
};

/* Finding no GPU is no failure: the backends then say why. `options` may be NULL. */
GPUSCOPE_API int gpuscope_open(const struct gpuscope_options *options, struct gpuscope **scope);
/* Stops a recording first. Does not wait for a driver call that hangs. Takes NULL. */
GPUSCOPE_API void gpuscope_close(struct gpuscope *scope);

GPUSCOPE_API size_t gpuscope_device_count(const struct gpuscope *scope);
/* Each gives NULL past the last. What they give lives as long as the handle. */
GPUSCOPE_API const struct gpuscope_device *gpuscope_get_device(const struct gpuscope *scope,
                                                               size_t index);
GPUSCOPE_API const struct gpuscope_backend *gpuscope_get_backend(const struct gpuscope *scope,
                                                                 size_t index);

/* Reads the first `capacity` devices now, into an array. Returns how many were read. */
GPUSCOPE_API int gpuscope_read(struct gpuscope *scope, struct gpuscope_sample *samples,
                               size_t sample_size, size_t capacity);
/* Returns how many processes use the device, which may be more than `capacity`. */
GPUSCOPE_API int gpuscope_read_processes(struct gpuscope *scope, size_t device,
                                         struct gpuscope_process *processes, size_t process_size,
                                         size_t capacity);

/* ---- Recording ---- */

/* Zero it, and set `size` to its sizeof. A member that is 0 takes its default. */
struct gpuscope_recording_options {
    size_t size;
    int64_t interval_ns; /* 0.5 s; at least 1 ms */
    size_t capacity;     /* samples, and ranges, kept until fetched: 65,536. The oldest give way. */
    /* Called on the recording's thread with a sample of each device. It cannot start or stop. */
    void (*on_samples)(void *context, const struct gpuscope_sample *const *samples, size_t count);
    void *context;
    int64_t leave_profiler; /* if not 0, the profiler's capture range is left alone */
};

/* Of the whole recording, whatever was fetched or gave way. A sleeping GPU counts as 0% used. */
struct gpuscope_summary {
    int64_t samples; /* those with a reading, or that found the GPU asleep */
    int64_t stalled_samples;
    int64_t lost_samples;
    int64_t missed_samples;  /* never taken, because the recording fell behind */
    int64_t dropped_samples; /* gave way before they were fetched */
    int64_t duration_ns;
    double peak_util_pct;
    double mean_util_pct;
    double mean_sm_active_pct;
    double mean_tensor_active_pct;
    int64_t peak_memory_bytes;
    int64_t memory_total_bytes;
    double peak_temperature_c;
    double peak_power_w;
    double mean_power_w;
    double energy_j;
    int32_t energy_is_estimated;                 /* from power readings, for lack of a counter */
    int32_t verdict;                             /* enum gpuscope_verdict */
    int64_t throttles;                           /* all that were seen */
    double throttled_pct;                        /* the share of samples with any */
    double throttle_pct[GPUSCOPE_THROTTLE_BITS]; /* the same, by bit number */
    double peak_instant_power_w;
    double mean_pcie_tx_bytes_per_s;
    double mean_pcie_rx_bytes_per_s;
    double mean_nvlink_tx_bytes_per_s;
    double mean_nvlink_rx_bytes_per_s;
    double peak_pcie_tx_bytes_per_s;
    double peak_pcie_rx_bytes_per_s;
    double peak_nvlink_tx_bytes_per_s;
    double peak_nvlink_rx_bytes_per_s;
    int64_t ecc_corrected_errors; /* these three are the rise of each counter */
    int64_t ecc_uncorrected_errors;
    int64_t xid_errors;
    uint16_t xids[GPUSCOPE_MOST_XIDS]; /* the earliest first */
    int64_t impossible_readings;
    int64_t is_lost; /* it was lost, and has not come back */
};

/* Samples every device in the background, first after one interval, and opens the capture range
 * of a profiler that runs this process. Forgets the last recording. `options` may be NULL. */
GPUSCOPE_API int gpuscope_start(struct gpuscope *scope,
                                const struct gpuscope_recording_options *options);
GPUSCOPE_API int gpuscope_stop(struct gpuscope *scope);
/* These work during a recording and after it. Fetching takes the oldest away, and returns how
 * many it took. */
GPUSCOPE_API int gpuscope_fetch_samples(struct gpuscope *scope, struct gpuscope_sample *samples,
                                        size_t sample_size, size_t capacity);
GPUSCOPE_API int gpuscope_summarize(struct gpuscope *scope, size_t device,
                                    struct gpuscope_summary *summary, size_t summary_size);

/* ---- Ranges ---- */

struct gpuscope_range {
    int64_t start_ns;
    int64_t end_ns;
    int32_t thread; /* the kernel's id */
    int32_t depth;  /* from 0 */
    char name[104]; /* cut to fit, at a whole UTF-8 character */
};

/* Ranges nest on each thread. They reach NVTX and ROCTx where a tool listens, even with a NULL
 * `scope`. Those that end during a recording, up to 64 deep, are kept for fetching. */
GPUSCOPE_API int gpuscope_push(struct gpuscope *scope, const char *name);
GPUSCOPE_API int gpuscope_pop(struct gpuscope *scope);
GPUSCOPE_API int gpuscope_fetch_ranges(struct gpuscope *scope, struct gpuscope_range *ranges,
                                       size_t range_size, size_t capacity);

#ifdef __cplusplus
}
#endif
#endif

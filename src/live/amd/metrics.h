// amdgpu's gpu_metrics file: a binary table whose header says which of many layouts it has.
#pragma once

#include "live/sample.h"

enum { MOST_RESIDENCIES = 7, MOST_XCCS = 8 };

// Newer GPUs count how long each limit held, so a throttle shows only between two readings.
struct residencies {
    bool are_known;
    double counts[MOST_RESIDENCIES];
};

// One of the equal parts into which an MI300 can be split. An XCC is a compute die.
struct partition {
    size_t number, xcc_count;
};

// Each fills in what the table gives. A layout that we do not know gives nothing.
void decode_gpu_metrics(const uint8_t *bytes, size_t length, struct residencies *earlier,
                        struct gpuscope_sample *sample);
void decode_partition_metrics(const uint8_t *bytes, size_t length, struct partition partition,
                              struct gpuscope_sample *sample);
bool is_apu_metrics(const uint8_t *bytes, size_t length);

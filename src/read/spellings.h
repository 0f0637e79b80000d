// What several recorders write as text, each in its own way.
#pragma once

#include "model/profile.h"

// From any name of a copy: "Memcpy HtoD", "MemcpyH2D", "CopyHostToDevice" and so on.
enum direction direction_in_name(const char *name);

// Where only its name tells a transfer from a kernel. WORK_KERNEL for any other name.
enum work_kind work_kind_of_name(const char *name);

// What names have turned out to mean. A zeroed one is empty.
struct work_names {
    VEC(struct work_meaning) meanings; // by string id
};

// Gives a row of work its name, and the kind and direction that the name tells.
void name_work(struct profile *profile, struct work_names *known, row_id work, string_id name);

static inline void work_names_free(struct work_names *known) {
    vec_free(&known->meanings);
}

// "Memcpy HtoD" or "Memset", for a row of work whose kind and direction are set.
string_id transfer_name(struct profile *profile, row_id work);

// Reads up to three numbers, as in "[4,2,1]" or "{4; 2; 1}"; those left out after the first are 1.
// It stops at `end`.
void read_dimensions(const char *text, const char *end, int64_t *x, int64_t *y, int64_t *z);

// 7 from "Agent-7" or "GPU (7)": the last run of digits, or UNKNOWN.
int64_t last_number(const char *text, size_t length);

// "sm_90" or "gfx942" from CUDA's two version numbers, which ROCm fills with the start of its own
// target's name. `model` may be NULL. NO_STRING if they are no version.
string_id architecture_of_version(struct profile *profile, int64_t major, int64_t minor,
                                  bool is_amd, const char *model);

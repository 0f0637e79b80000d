#include "read/spellings.h"

#include <ctype.h>

#include "base/number.h"

// A is a CUDA array, and M is Level Zero's pageable host memory.
enum direction direction_in_name(const char *name) {
    static const char *const spellings[][10] = {
        [COPY_HTOD] = {"HOST_TO_DEVICE", "HtoD", "HtoA", "H2D", "M2D", "HostToDevice",
                       "Host-to-Device", "Host-to-Array", "clEnqueueWrite"},
        [COPY_DTOH] = {"DEVICE_TO_HOST", "DtoH", "AtoH", "D2H", "D2M", "DeviceToHost",
                       "Device-to-Host", "Array-to-Host", "clEnqueueRead"},
        [COPY_DTOD] = {"DEVICE_TO_DEVICE", "DtoD", "DtoA", "AtoD", "D2D", "DeviceToDevice",
                       "-to-Device", "-to-Array", "clEnqueueCopy"},
        [COPY_HTOH] = {"HOST_TO_HOST", "HtoH", "H2H", "M2M", "H2M", "M2H", "HostToHost",
                       "Host-to-Host"},
        [COPY_PTOP] = {"PtoP", "P2P", "Peer-to-Peer"}};
    for (size_t i = COPY_HTOD; i < COUNT_OF(spellings); i++)
        if (holds_any(name, spellings[i]))
            return (enum direction)i;
    return COPY_OTHER;
}

enum work_kind work_kind_of_name(const char *name) {
    static const struct {
        const char *start;
        enum work_kind kind;
    } commands[] = {{"[CUDA memcpy", WORK_COPY},
                    {"[CUDA Unified Memory memcpy", WORK_COPY},
                    {"[CUDA memset", WORK_MEMSET},
                    {"MemcpyOther", WORK_COPY},
                    {"CudaGraphExec:", WORK_GRAPH},
                    {"Graph exec", WORK_GRAPH},
                    {"zeCommandListAppendMemoryCopy", WORK_COPY},
                    {"zeCommandListAppendImageCopy", WORK_COPY},
                    {"zeCommandListAppendMemoryFill", WORK_MEMSET},
                    {"clEnqueueRead", WORK_COPY},
                    {"clEnqueueWrite", WORK_COPY},
                    {"clEnqueueCopy", WORK_COPY},
                    {"clEnqueueMemcpy", WORK_COPY},
                    {"clEnqueueSVMMemcpy", WORK_COPY},
                    {"clEnqueueFill", WORK_MEMSET},
                    {"clEnqueueMemFill", WORK_MEMSET},
                    {"clEnqueueMemset", WORK_MEMSET},
                    {"clEnqueueSVMMemFill", WORK_MEMSET}};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (starts_with(name, commands[i].start))
            return commands[i].kind;
    // A program's own kernel may be called MemsetKernel, or CopyHostToDevice(float*).
    if (strpbrk(name, "(<_"))
        return WORK_KERNEL;
    if (equals(name, "Memset") || starts_with(name, "Memset ") || equals(name, "FillBuffer"))
        return WORK_MEMSET;
    bool is_copy = starts_with(name, "Memcpy") || starts_with(name, "Copy");
    return is_copy && direction_in_name(name) != COPY_OTHER ? WORK_COPY : WORK_KERNEL;
}

struct work_meaning {
    uint8_t is_known, kind, direction;
};

void name_work(struct profile *profile, struct work_names *known, row_id work, string_id name) {
    while (UNLIKELY(name >= known->meanings.count))
        vec_push(&known->meanings, (struct work_meaning){0});
    struct work_meaning *meaning = &known->meanings.items[name];
    if (UNLIKELY(!meaning->is_known)) {
        const char *text = text_of(profile, name) ?: "";
        enum work_kind kind = work_kind_of_name(text);
        *meaning = (struct work_meaning){true, kind,
                                         kind == WORK_COPY ? direction_in_name(text) : COPY_OTHER};
    }
    profile->work.name[work] = name;
    profile->work.kind[work] = meaning->kind;
    profile->work.direction[work] = meaning->direction;
}

string_id transfer_name(struct profile *profile, row_id work) {
    char name[sizeof "Memcpy other"] = "Memcpy ";
    strncat(name, transfer_kind_name(profile, work), sizeof name - sizeof "Memcpy ");
    return profile_string(profile, profile->work.kind[work] == WORK_MEMSET ? "Memset" : name);
}

void read_dimensions(const char *text, const char *end, int64_t *x, int64_t *y, int64_t *z) {
    int64_t *sizes[] = {x, y, z};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        while (text < end && !isdigit((unsigned char)*text))
            text++;
        if (text == end && i > 0)
            *sizes[i] = 1;
        else if (!(text = parse_scaled(text, end, 0, sizes[i])))
            return;
    }
}

int64_t last_number(const char *text, size_t length) {
    const char *end = text + length;
    while (end > text && !isdigit((unsigned char)end[-1]))
        end--;
    const char *start = end;
    while (start > text && isdigit((unsigned char)start[-1]))
        start--;
    int64_t number;
    return parse_scaled(start, end, 0, &number) ? number : UNKNOWN;
}

string_id architecture_of_version(struct profile *profile, int64_t major, int64_t minor,
                                  bool is_amd, const char *model) {
    if (major <= 0 || major > 99 || minor < 0 || minor > 9)
        return NO_STRING;
    if (is_amd && major == 9 && minor == 0)
        return profile_string(profile, model && strstr(model, "MI100") ? "gfx908"
                                       : model && (strstr(model, "MI50") || strstr(model, "MI60"))
                                           ? "gfx906"
                                           : "gfx90a");
    OWNED char *name = is_amd ? format_string("gfx%d%d%d", (int)major, (int)minor,
                                              major == 9 && minor == 4 ? 2 : 0)
                              : format_string("sm_%d%d", (int)major, (int)minor);
    return profile_string(profile, name);
}

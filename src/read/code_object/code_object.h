// AMD code objects and NVIDIA cubins, and the containers that hold them. All add rows to the
// profile's `resources`.
#pragma once

#include "base/error.h"
#include "model/profile.h"

struct bytes {
    const char *start;
    size_t length;
};

// The field of a row of `resources` that a metadata key such as ".vgpr_count" names, or NULL.
int64_t *resource_field(struct profile *profile, row_id row, struct bytes key);
// Gives the rows from `first` on the architecture of a target such as
// "amdgcn-amd-amdhsa--gfx90a:xnack-", unless they have one.
void set_architecture(struct profile *profile, row_id first, struct bytes target);

// The MessagePack payload of an NT_AMDGPU_METADATA note.
bool read_metadata_note(struct profile *profile, struct bytes note, struct error *error);

bool is_code_object(struct bytes file);
bool read_code_object(struct profile *profile, struct bytes file, struct error *error);
// The sections of a host program (ELF or Windows) that hold its GPU code; of no length if absent.
struct embedded_code {
    struct bytes bundles, fatbins;
};
struct embedded_code find_embedded_code(struct bytes file);

// NULL unless it is a little-endian ELF file, which must be aligned to 8 bytes.
struct Elf *open_elf(struct bytes file);
void close_elf(struct Elf **elf);

bool is_bundle(struct bytes file);
// One or more offload bundles, each plain or compressed, with padding between them.
bool read_bundles(struct profile *profile, struct bytes bundles, struct error *error);

// libelf, msgpack-c and the decompressors fail for lack of memory as they do for damage. Clear
// errno before them, and pass their outcome through this.
bool unless_starved(bool done);

bool is_cubin(struct bytes file);
bool read_cubin(struct profile *profile, struct bytes file, struct error *error);

bool is_fatbin(struct bytes file);
// One or more fatbins, with padding between them.
bool read_fatbins(struct profile *profile, struct bytes fatbins, struct error *error);

// Gives the bytes of `data` that the frame took, or 0 if it does not fill `out` exactly.
size_t inflate_zstd(struct bytes data, char *out, size_t length);
// No method packs any tighter, so a larger length is damage, and is not allocated.
enum { BEST_RATIO = 1 << 15 };

static inline bool bytes_start_with(struct bytes bytes, const char *magic) {
    return bytes.length >= strlen(magic) && memcmp(bytes.start, magic, strlen(magic)) == 0;
}

// False, and `*part` is untouched, if the range is not wholly inside.
static inline bool bytes_slice(struct bytes bytes, uint64_t offset, uint64_t length,
                               struct bytes *part) {
    if (offset > bytes.length || length > bytes.length - offset)
        return false;
    *part = (struct bytes){bytes.start + offset, length};
    return true;
}

// A little-endian number of `size` bytes, or UINT64_MAX if it is not wholly inside.
static inline uint64_t bytes_number(struct bytes bytes, uint64_t offset, size_t size) {
    uint64_t number = 0;
    if (!bytes_slice(bytes, offset, size, &bytes))
        return UINT64_MAX;
    memcpy(&number, bytes.start, size);
    return number;
}

// The text that starts at an offset, or NULL if it does not end inside.
static inline const char *bytes_string(struct bytes bytes, uint64_t offset) {
    return offset < bytes.length && memchr(bytes.start + offset, '\0', bytes.length - offset)
               ? bytes.start + offset
               : NULL;
}

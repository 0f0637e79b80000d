// AMD code objects and NVIDIA cubins, and the containers that hold them. All add rows to the
// profile's `resources`.
#pragma once

#include "read/cubin.h"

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

bool is_bundle(struct bytes file);
// One or more offload bundles, each plain or compressed, with padding between them.
bool read_bundles(struct profile *profile, struct bytes bundles, struct error *error);

bool is_fatbin(struct bytes file);
// One or more fatbins, with padding between them.
bool read_fatbins(struct profile *profile, struct bytes fatbins, struct error *error);

// Gives the bytes of `data` that the frame took, or 0 if it does not fill `out` exactly.
size_t inflate_zstd(struct bytes data, char *out, size_t length);
// No method packs any tighter, so a larger length is damage, and is not allocated.
enum { BEST_RATIO = 1 << 15 };

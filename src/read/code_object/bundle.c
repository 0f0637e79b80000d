// Clang's offload bundles: a code object for each target, perhaps compressed as a whole.
#include <zlib.h>
#include <zstd.h>

#include "read/code_object/code_object.h"

static const char plain_magic[] = "__CLANG_OFFLOAD_BUNDLE__", compressed_magic[] = "CCOB";

bool is_bundle(struct bytes file) {
    return bytes_start_with(file, plain_magic) || bytes_start_with(file, compressed_magic);
}

static bool cut_off(struct error *error) {
    return error_set(error, "the offload bundle is cut off or damaged: a length in it is larger "
                            "than the file");
}

static bool read_entry(struct profile *profile, struct bytes target, struct bytes code,
                       struct error *error) {
    row_id first = profile->resources.count;
    if (code.length == 0 || bytes_start_with(target, "host"))
        return true;
    if (!is_code_object(code)) {
        if (!profile_has_loss(profile, "not_compiled"))
            profile_loss(profile, LOSS_WARNING, 0, "not_compiled", 1,
                         "entries of the bundle that are no AMD code objects (bitcode or SPIR-V) "
                         "have no registers yet, and are left out");
        return true;
    }
    // libelf reads headers in place, so they must be aligned.
    OWNED char *copy = (uintptr_t)code.start % sizeof(uint64_t) ? allocate(code.length, 1) : NULL;
    if (copy)
        code.start = memcpy(copy, code.start, code.length);
    if (!read_code_object(profile, code, error))
        return false;
    set_architecture(profile, first, target);
    return true;
}

// `*used` is how far the bundle reaches.
static bool read_plain(struct profile *profile, struct bytes bundle, size_t *used,
                       struct error *error) {
    enum { OFFSET = 0, SIZE = 8, TARGET_SIZE = 16, TARGET = 24 };
    uint64_t at = strlen(plain_magic), count = bytes_number(bundle, at, 8), total = 0;
    *used = at += 8;
    for (; count > 0; count--) {
        struct bytes target, code;
        if (!bytes_slice(bundle, at + TARGET, bytes_number(bundle, at + TARGET_SIZE, 8), &target) ||
            !bytes_slice(bundle, bytes_number(bundle, at + OFFSET, 8),
                         bytes_number(bundle, at + SIZE, 8), &code) ||
            (total += code.length) > bundle.length)
            return cut_off(error);
        at += TARGET + target.length;
        *used = max_size(max_size(*used, at), (size_t)(code.start - bundle.start) + code.length);
        if (!read_entry(profile, target, code, error))
            return false;
    }
    return true;
}

// As inflate_zstd.
static size_t inflate_zlib(struct bytes data, char *out, size_t length) {
    uLongf made = length;
    uLong taken = data.length;
    int status = uncompress2((Bytef *)out, &made, (const Bytef *)data.start, &taken);
    return status == Z_OK && made == length ? taken : 0;
}

size_t inflate_zstd(struct bytes data, char *out, size_t length) {
    size_t taken = ZSTD_findFrameCompressedSize(data.start, data.length);
    return !ZSTD_isError(taken) && ZSTD_decompress(out, length, data.start, taken) == length ? taken
                                                                                             : 0;
}

static bool read_compressed(struct profile *profile, struct bytes bundle, size_t *used,
                            struct error *error) {
    enum { VERSION = 4, METHOD = 6, SIZES = 8, HASH_BYTES = 8, NEWEST = 3 };
    enum { ZLIB, ZSTD };
    uint64_t version = bytes_number(bundle, VERSION, 2), method = bytes_number(bundle, METHOD, 2);
    if (method == UINT64_MAX)
        return cut_off(error);
    if (version == 0 || version > NEWEST || method > ZSTD)
        return error_set(error,
                         "the compressed bundle has version %u and method %u, which gpuscope does "
                         "not know; unpack it with clang-offload-bundler",
                         (unsigned)version, (unsigned)method);
    // From version 2 on the file's size comes first; from version 3 on both sizes have 8 bytes.
    size_t size_bytes = version < 3 ? 4 : 8, size_at = SIZES + (version > 1 ? size_bytes : 0);
    size_t header = size_at + size_bytes + HASH_BYTES;
    uint64_t length = bytes_number(bundle, size_at, size_bytes);
    struct bytes data;
    if (!bytes_slice(bundle, header, bundle.length - header, &data) ||
        length / BEST_RATIO > data.length)
        return cut_off(error);
    OWNED char *plain = allocate(length, 1);
    size_t taken = (method == ZLIB ? inflate_zlib : inflate_zstd)(data, plain, length), ignored;
    if (taken == 0 || !bytes_start_with((struct bytes){plain, length}, plain_magic))
        return error_set(error, "the compressed offload bundle is cut off or damaged");
    *used = header + taken;
    return read_plain(profile, (struct bytes){plain, length}, &ignored, error);
}

bool read_bundles(struct profile *profile, struct bytes bundles, struct error *error) {
    for (size_t at = 0, used; at < bundles.length; at += used) {
        struct bytes rest = {bundles.start + at, bundles.length - at};
        used = 1;
        if (*rest.start == '\0')
            continue;
        if (!is_bundle(rest))
            return error_set(error, "byte %zu of its GPU code starts no offload bundle", at);
        if (!(*rest.start == *plain_magic ? read_plain : read_compressed)(profile, rest, &used,
                                                                          error))
            return false;
    }
    return true;
}

// NVIDIA's fatbins: PTX or a cubin for each architecture, each perhaps compressed.
#include "base/number.h"
#include "read/code_object/code_object.h"

#include <lz4.h>

enum { FATBIN_HEADER_BYTES = 6, FATBIN_BYTES = 8, SHORTEST_FATBIN = 16 };
enum {
    KIND = 0,
    HEADER_BYTES = 4,
    PADDED_BYTES = 8,
    PACKED_BYTES = 16,
    FLAGS = 40,
    PLAIN_BYTES = 56
};
enum { KIND_CUBIN = 2, SHORTEST_ENTRY = 48 };
enum { PACKED_ZLIB = 0x1000, PACKED_LZ4 = 0x2000, PACKED_ZSTD = 0x8000, PACKINGS = 0xF000 };

bool is_fatbin(struct bytes file) {
    return bytes_start_with(file, "\x50\xED\x55\xBA");
}

static bool cut_off(struct error *error) {
    return error_set(error, "the fatbin is cut off or damaged: a length in it is wrong");
}

static bool inflate_lz4(struct bytes data, char *out, size_t length) {
    return data.length <= INT32_MAX && length <= INT32_MAX &&
           LZ4_decompress_safe(data.start, out, (int)data.length, (int)length) == (int)length;
}

static bool read_entry(struct profile *profile, struct bytes header, struct bytes data,
                       struct error *error) {
    uint64_t flags = bytes_number(header, FLAGS, 8), packing = flags & PACKINGS;
    uint64_t packed = bytes_number(header, PACKED_BYTES, 4),
             length = bytes_number(header, PLAIN_BYTES, 8);
    if (packing == 0 && packed == 0)
        return read_cubin(profile, data, error);
    if (packing != PACKED_LZ4 && packing != PACKED_ZSTD)
        return error_set(error,
                         "the fatbin's compression is %s (flags 0x%llx), and gpuscope knows only "
                         "LZ4 and zstd; unpack it with `cuobjdump -xelf all`",
                         packing == PACKED_ZLIB ? "that of old CUDA versions" : "unknown",
                         (unsigned long long)flags);
    if (!bytes_slice(data, 0, packed, &data) || length / BEST_RATIO > data.length)
        return cut_off(error);
    OWNED char *plain = allocate(length, 1);
    if (packing == PACKED_LZ4 ? !inflate_lz4(data, plain, length)
                              : !inflate_zstd(data, plain, length))
        return error_set(error, "a compressed cubin of the fatbin is cut off or damaged");
    return read_cubin(profile, (struct bytes){plain, length}, error);
}

// Counts the fatbin as `*uncompiled` if it has code, but no cubin.
static bool read_entries(struct profile *profile, struct bytes entries, int64_t *uncompiled,
                         struct error *error) {
    struct bytes header, data;
    bool has_cubin = false;
    for (uint64_t at = 0; at < entries.length; at += header.length + data.length) {
        if (!bytes_slice(entries, at, bytes_number(entries, at + HEADER_BYTES, 4), &header) ||
            header.length < SHORTEST_ENTRY ||
            !bytes_slice(entries, at + header.length, bytes_number(header, PADDED_BYTES, 8), &data))
            return cut_off(error);
        bool is_compiled = bytes_number(header, KIND, 2) == KIND_CUBIN;
        if (is_compiled && !read_entry(profile, header, data, error))
            return false;
        has_cubin |= is_compiled;
    }
    *uncompiled += entries.length > 0 && !has_cubin;
    return true;
}

bool read_fatbins(struct profile *profile, struct bytes fatbins, struct error *error) {
    int64_t uncompiled = 0;
    for (size_t at = 0, used; at < fatbins.length; at += used) {
        struct bytes rest = {fatbins.start + at, fatbins.length - at}, entries;
        uint64_t header = bytes_number(rest, FATBIN_HEADER_BYTES, 2);
        used = 1;
        if (*rest.start == '\0')
            continue;
        if (!is_fatbin(rest))
            return error_set(error, "byte %zu of its GPU code starts no fatbin", at);
        if (header < SHORTEST_FATBIN ||
            !bytes_slice(rest, header, bytes_number(rest, FATBIN_BYTES, 8), &entries))
            return cut_off(error);
        if (!read_entries(profile, entries, &uncompiled, error))
            return false;
        used = header + entries.length;
    }
    profile_loss(profile, LOSS_WARNING, 0, "not_compiled", uncompiled,
                 "%s %s only PTX or other code that has no registers yet, which is left out; "
                 "compile with `nvcc -arch=sm_XY`",
                 show_count(uncompiled).text, plural(uncompiled, "fatbin holds", "fatbins hold"));
    return true;
}

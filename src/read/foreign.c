// Files that users mistake for captures, so that the error can say what they are.
#include "base/file.h"
#include "read/dialects.h"
#include "read/format.h"

#define MAGIC(bytes) bytes, sizeof(bytes) - 1

static const struct {
    const char *magic;
    size_t length;
    const char *what;
    bool may_hide_a_capture;
} signatures[] = {
    {MAGIC("version https://git-lfs"),
     "this is a Git LFS pointer, not the capture itself; run `git lfs pull`", true},
    {MAGIC("U3w[END]NVIDIA Nsight Systems Stream"),
     "this is a .qdstrm, which nsys leaves when its importer cannot run; `QdstrmImporter -i FILE`, "
     "from the host folder of the same version of Nsight Systems, makes a report of it",
     true},
    {MAGIC("PK\3\4"), "this is a zip archive; unpack it first"}, // as checkpoints are
    {MAGIC("7z\274\257\47\34"), "this is a 7z archive; unpack it first", true},
    {MAGIC("Rar!\32\7"), "this is a RAR archive; unpack it first", true},
    {MAGIC("BZh"), "this is bzip2 data; unpack it, or pipe it in: bzcat FILE | gpuscope -", true},
    {MAGIC("\3757zXZ"), "this is xz data; unpack it, or pipe it in: xzcat FILE | gpuscope -", true},
    {MAGIC("\4\42M\30"), "this is LZ4 data; unpack it, or pipe it in: lz4cat FILE | gpuscope -",
     true},
    {MAGIC("<!DOCTYPE"), "this is a web page, not a capture; download the raw file"},
    {MAGIC("BC\xC0\xDE"), "this is LLVM bitcode, which has no registers yet; compile it for a GPU"},
    {MAGIC("\177ELF"),
     "this is a program or library that holds no AMD code objects; to profile it, "
     "use `gpuscope record -- PROGRAM`"},
    {MAGIC("SQLite format 3"), "this SQLite database is not a capture that gpuscope knows"},
};

static const char *describe_other_profiler(struct input *input) {
    static const char *const rocprof_headings[] = {"Start_Timestamp", "Kernel_Name", "BeginNs",
                                                   NULL};
    if (input_mentions(input, "Time (%)") && input_mentions(input, "StdDev"))
        return "this is a report of `nsys stats`, but no CSV of GPU work; give the .nsys-rep, or "
               "the output of `nsys stats --format csv -r cuda_gpu_trace` or `cuda_gpu_kern_sum`";
    if (input_mentions(input, "=== API Timing"))
        return "this is unitrace's timing of the host alone; record with `unitrace "
               "--device-timeline` or `--device-timing`";
    const char *first_line_end = input->head + strcspn(input->head, "\r\n");
    for (const char *const *heading = rocprof_headings; *heading; heading++)
        if (memmem(input->head, (size_t)(first_line_end - input->head), *heading, strlen(*heading)))
            return "this looks like rocprof's CSV with a column removed or renamed; it needs those "
                   "of the name, the agent and both timestamps, so use the file as it was written";
    return NULL;
}

bool is_tar_archive(const struct input *input) {
    enum { TAR_MAGIC_AT = 257 };
    return input->head_length > TAR_MAGIC_AT && starts_with(input->head + TAR_MAGIC_AT, "ustar") &&
           strlen(input->head) < TAR_MAGIC_AT;
}

const char *describe_foreign(struct input *input) {
    if (is_tar_archive(input))
        return "this is a tar archive; unpack it, and give the folder";
    const char *first = input->head + strspn(input->head, " \t\r\n");
    if (first == input->head + input->head_length)
        return "the file is empty; the recording may have been killed before it wrote anything";
    const char *other = unread_dialect(input) ?: describe_other_profiler(input);
    if (other)
        return other;
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (input_starts_with(input, signatures[i].magic, signatures[i].length))
            return signatures[i].what;
    return NULL;
}

bool may_hide_a_capture(struct input *input) {
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (signatures[i].may_hide_a_capture &&
            input_starts_with(input, signatures[i].magic, signatures[i].length))
            return true;
    return is_tar_archive(input) || plain_name_ends_with(input->path, ".zip") ||
           input->database_error.message[0] || stream_damage(input->stream);
}

size_t unpacked_name_length(const char *path) {
    static const char *const suffixes[] = {".xz",  ".bz2", ".lz4", ".lzma", ".br",
                                           ".zip", ".7z",  ".tmp", ".part"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (ends_with(path, suffixes[i]))
            return strlen(path) - strlen(suffixes[i]);
    return plain_name_length(path);
}

bool has_capture_name(const char *path) {
    static const char *const endings[] = {
        "trace.json", ".nsys-rep", ".qdrep",     ".qdstrm",          ".sqlite",
        ".ncu-rep",   ".ncu-repz", ".xplane.pb", ".pftrace",         ".rpd",
        ".hatchet",   ".gpuscope", "results.db", "kernel_trace.csv", "counter_collection.csv"};
    OWNED char *name = format_string("%.*s", (int)unpacked_name_length(path), path);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (plain_name_ends_with(name, endings[i]))
            return true;
    return false;
}

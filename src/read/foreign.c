// Files that users mistake for captures, so that the error can say what they are.
#include "base/file.h"
#include "read/dialects.h"
#include "read/format.h"

#define MAGIC(bytes) bytes, sizeof(bytes) - 1

static const struct {
    const char *magic;
    size_t length;
    const char *what;
} signatures[] = {
    {MAGIC("version https://git-lfs"),
     "this is a Git LFS pointer, not the capture itself; run `git lfs pull`"},
    {MAGIC("PK\3\4"), "this is a zip archive; unpack it first"},
    {MAGIC("BZh"), "this is bzip2 data; pipe it in: bzcat FILE | gpuscope -"},
    {MAGIC("\3757zXZ"), "this is xz data; pipe it in: xzcat FILE | gpuscope -"},
    {MAGIC("<!DOCTYPE"), "this is a web page, not a capture; download the raw file"},
    {MAGIC("BC\xC0\xDE"), "this is LLVM bitcode, which has no registers yet; compile it for a GPU"},
    {MAGIC("\177ELF"),
     "this is a program or library that holds no AMD code objects; to profile it, "
     "use `gpuscope record -- PROGRAM`"},
    {MAGIC("SQLite format 3"), "this SQLite database is not a capture that gpuscope knows"},
};

// Whether the head is a run of protobuf messages in field 1, which is how both XPlane's planes and
// Perfetto's packets are stored.
static bool repeats_first_field(const struct input *input) {
    const uint8_t *bytes = (const uint8_t *)input->head;
    size_t at = 0, count = 0;
    for (; at < input->head_length && bytes[at] == '\n'; count++) {
        size_t length = 0;
        for (int shift = 0; ++at < input->head_length && shift < 35; shift += 7) {
            length |= (size_t)(bytes[at] & 0x7F) << shift;
            if (bytes[at] < 0x80)
                break;
        }
        at += 1 + length;
    }
    return at == input->head_length || (at > input->head_length && count > 1);
}

static const char *describe_other_profiler(struct input *input) {
    static const char *const rocprof_headings[] = {"Start_Timestamp", "Kernel_Name", "BeginNs",
                                                   NULL};
    enum { PLANE_NAME_WITHIN = 40 };
    size_t start = *input->head == '\n' ? min_size(input->head_length, PLANE_NAME_WITHIN) : 0;
    if (input_has_table(input, "rocpd_op"))
        return "this is an rpd file (rocmProfileData), which gpuscope does not read; record with "
               "`rocprofv3 --runtime-trace`";
    if (memmem(input->head, start, "/device:", 8) || memmem(input->head, start, "/host:", 6) ||
        plain_name_ends_with(input->path, ".xplane.pb"))
        return "this is an XPlane profile (JAX, TensorFlow), which gpuscope does not read; record "
               "with nsys or rocprofv3";
    if (repeats_first_field(input) || plain_name_ends_with(input->path, ".pftrace") ||
        plain_name_ends_with(input->path, ".perfetto-trace"))
        return "this is a Perfetto trace, which gpuscope does not read; give rocprofv3's rocpd or "
               "CSV output, or PyTorch's JSON trace";
    if (input_mentions(input, "\"rocprofiler-sdk-tool\""))
        return "this is rocprofv3's JSON output, which gpuscope does not read; record with "
               "`--output-format rocpd` or `csv`";
    const char *first_line_end = input->head + strcspn(input->head, "\r\n");
    for (const char *const *heading = rocprof_headings; *heading; heading++)
        if (memmem(input->head, (size_t)(first_line_end - input->head), *heading, strlen(*heading)))
            return "this looks like rocprof's CSV with a column removed or renamed; it needs those "
                   "of the name, the agent and both timestamps, so use the file as it was written";
    return NULL;
}

const char *describe_foreign(struct input *input) {
    enum { TAR_MAGIC_AT = 257 };
    const char *first = input->head + strspn(input->head, " \t\r\n");
    if (first == input->head + input->head_length)
        return "the file is empty; the recording may have been killed before it wrote anything";
    const char *other = unread_dialect(input) ?: describe_other_profiler(input);
    if (other)
        return other;
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (input_starts_with(input, signatures[i].magic, signatures[i].length))
            return signatures[i].what;
    if (input->head_length > TAR_MAGIC_AT && starts_with(input->head + TAR_MAGIC_AT, "ustar"))
        return "this is a tar archive; unpack it, and give the folder";
    return NULL;
}

// Which files hold code objects: they themselves, bundles, fatbins, programs and libraries.
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "read/code_object/code_object.h"
#include "read/format.h"

// A library can have gigabytes, of which little is read. Of no length if it cannot be mapped.
static struct bytes map_input(const struct input *input) {
    struct stat status;
    void *start = MAP_FAILED;
    int file = stream_is_plain_file(input->stream) ? open(input->path, O_RDONLY | O_CLOEXEC) : -1;
    if (file >= 0 && fstat(file, &status) == 0)
        start = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (file >= 0)
        close(file);
    return start == MAP_FAILED ? (struct bytes){0} : (struct bytes){start, (size_t)status.st_size};
}

static void unmap(struct bytes *file) {
    if (file->length > 0)
        munmap((void *)file->start, file->length);
}

static bool recognize(struct input *input) {
    struct bytes head = {input->head, input->head_length};
    if (is_code_object(head) || is_bundle(head) || is_cubin(head) || is_fatbin(head))
        return true;
    if (bytes_start_with(head, "MZ"))
        return input_mentions(input, ".hip_fat") || input_mentions(input, ".nv_fatb");
    if (!bytes_start_with(head, ELFMAG))
        return false;
    SCOPED(unmap) struct bytes file = map_input(input);
    errno = 0;
    struct embedded_code code = find_embedded_code(file);
    return file.length > 0 ? unless_starved(code.bundles.length + code.fatbins.length > 0)
                           : !input->in_folder;
}

static bool read_bytes(struct profile *profile, struct bytes file, struct error *error) {
    if (is_code_object(file))
        return read_code_object(profile, file, error);
    if (is_cubin(file))
        return read_cubin(profile, file, error);
    struct embedded_code code = is_bundle(file)   ? (struct embedded_code){.bundles = file}
                                : is_fatbin(file) ? (struct embedded_code){.fatbins = file}
                                                  : find_embedded_code(file);
    if (code.bundles.length + code.fatbins.length == 0)
        return error_set(error, "this program holds no GPU code, or is cut off");
    return read_bundles(profile, code.bundles, error) && read_fatbins(profile, code.fatbins, error);
}

static bool read_file(struct input *input, const struct read_options *options,
                      struct profile *profile, struct error *error) {
    (void)options;
    SCOPED(unmap) struct bytes mapped = map_input(input);
    const struct text *whole = mapped.length > 0 ? NULL : input_whole(input);
    struct bytes file = whole ? (struct bytes){whole->bytes, whole->length} : mapped;
    if (is_cubin(file) || is_fatbin(file) || find_embedded_code(file).fatbins.length)
        profile->sources.format[0] = profile_string(profile, "NVIDIA code object");
    errno = 0;
    return unless_starved(read_bytes(profile, file, error));
}

const struct format code_object_format = {"AMD code object", recognize, read_file};

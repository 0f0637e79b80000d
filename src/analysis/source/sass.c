#include "analysis/source/sass.h"

#include "base/file.h"
#include "base/process.h"
#include "base/vendor_tools.h"

#include <ctype.h>
#include <sys/mman.h>
#include <unistd.h>

// Only the bare instructions are given to nvdisasm, which refuses cubins that the driver has
// loaded. They go in pieces, since run_program keeps a megabyte.
enum { PIECE_BYTES = 1 << 17 };

static void close_file(int *file) {
    if (*file >= 0)
        close(*file);
}

static bool write_piece(int file, const char *digits, size_t bytes) {
    OWNED uint8_t *piece = allocate(bytes, 1);
    for (size_t i = 0; i < bytes; i++)
        piece[i] = (uint8_t)strtoul((char[]){digits[2 * i], digits[2 * i + 1], '\0'}, NULL, 16);
    return write_all(file, piece, bytes);
}

static bool run_nvdisasm(const char *program, const struct profile *profile, row_id function,
                         int64_t from, struct text *output, struct error *error) {
    const char *architecture = text_of(profile, profile->functions.architecture[function]) ?: "";
    size_t bytes =
        pool_length(&profile->strings, profile->functions.code[function]) / 2 - (size_t)from;
    SCOPED(close_file) int file = memfd_create("instructions", MFD_CLOEXEC);
    if (file < 0 ||
        !write_piece(file, text_of(profile, profile->functions.code[function]) + 2 * from,
                     min_size(bytes, PIECE_BYTES)))
        return error_system(error, "cannot hand the instructions to nvdisasm");
    OWNED char *path = format_string("/proc/%d/fd/%d", getpid(), file);
    OWNED char *chip = format_string("SM%s", architecture + strcspn(architecture, "0123456789"));
    OWNED char *base = format_string("%lld", (long long)from);
    int status;
    return run_program(
               (const char *[]){program, "--binary", chip, "--base-address", base, path, NULL},
               output, &status, error) &&
           (status == 0 || error_set(error,
                                     "%s cannot read code for %s; use that of the CUDA toolkit "
                                     "which compiled it (%.200s)",
                                     program, architecture, last_line(output)));
}

// Its lines are like "/*00a0*/  @P0 LDG.E R2, [R4.64] ;". `instructions` are those of one piece.
static void take_lines(const char *output, const struct instruction *instructions, size_t count,
                       const char **sass, struct arena *arena) {
    size_t next = 0;
    for (const char *at = output; (at = strstr(at, " /*")); at++) {
        char *end;
        int64_t offset = strtoll(at + 3, &end, 16);
        if (!starts_with(end, "*/") || !isxdigit((unsigned char)at[3]))
            continue;
        while (next < count && instructions[next].offset_in_function < offset)
            next++;
        const char *text = end + 2 + strspn(end + 2, " ");
        size_t length = strcspn(text, ";\n");
        while (length > 0 && text[length - 1] == ' ')
            length--;
        if (next < count && instructions[next].offset_in_function == offset)
            sass[next] = arena_copy(arena, text, length);
    }
}

bool disassemble(const struct launch_code *code, const char **sass, struct arena *arena,
                 struct error *error) {
    const struct instruction *instructions = code->instructions.items;
    OWNED char *program = find_nvdisasm();
    if (!program)
        return error_set(error, "--sass needs nvdisasm, which comes with the CUDA toolkit and "
                                "needs no GPU; put it on PATH");
    for (size_t first = 0, end = 0; first < code->instructions.count; first = end) {
        row_id function = instructions[first].function;
        int64_t piece = instructions[first].offset_in_function / PIECE_BYTES;
        while (end < code->instructions.count && instructions[end].function == function &&
               instructions[end].offset_in_function / PIECE_BYTES == piece)
            end++;
        SCOPED(text_free) struct text output = {0};
        if (function != NO_ROW &&
            !run_nvdisasm(program, code->profile, function, piece * PIECE_BYTES, &output, error))
            return false;
        take_lines(text_string(&output), instructions + first, end - first, sass + first, arena);
    }
    return true;
}

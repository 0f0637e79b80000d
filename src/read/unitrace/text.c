// What Intel's unitrace prints: a line for each command (--device-timeline), or tables of totals
// (--device-timing). The program's own output may stand between them.
#include "base/number.h"
#include "codec/cell_number.h"
#include "model/registry.h"
#include "read/format.h"
#include "read/spellings.h"
#include "read/stated_totals.h"
#include "read/unread.h"

enum { MOST_COLUMNS = 16 };
enum { CALLS, TOTAL, SHORTEST, LONGEST, FIGURES };

// What a name with its suffix stands for.
struct command {
    string_id name;
    row_id config;
    int64_t bytes;
    bool is_work;
    bool is_garbled; // two threads that print at once leave one line with the start of another
};

struct text_reader {
    struct profile *profile;
    struct registry registry;
    struct work_names names;
    struct string_pool labels, handles;
    VEC(struct command) commands; // by label id - 1
    row_list streams;             // by handle id - 1
    struct unread unread;
    // The table of totals that is being read, if `columns` is not 0.
    int columns, place[FIGURES];
    bool is_timing, is_opencl;
    row_id stream;
    int64_t summaries, tables, stated_time, listed_time, lost;
};

static void reader_free(struct text_reader *reader) {
    registry_free(&reader->registry);
    work_names_free(&reader->names);
    pool_free(&reader->labels);
    pool_free(&reader->handles);
    vec_free(&reader->commands);
    vec_free(&reader->streams);
    unread_free(&reader->unread);
}

// "[SIMD32 {8; 1; 1} {256; 1; 1}]". The first are groups in Level Zero, and work-items in OpenCL.
static row_id parse_shape(struct profile *profile, const char *text, bool is_opencl) {
    const char *grid = strchr(text, '{'), *block = grid ? strchr(grid + 1, '{') : NULL;
    if (!block)
        return NO_ROW;
    struct config config = config_at(profile, NO_ROW);
    read_dimensions(grid, block, &config.grid_x, &config.grid_y, &config.grid_z);
    read_dimensions(block, block + strlen(block), &config.block_x, &config.block_y,
                    &config.block_z);
    if (is_opencl) {
        struct config sized = config;
        config = config_at(profile, NO_ROW);
        config.work_items = config_blocks(&sized);
        if (config_threads_per_block(&sized) > 0 && config.work_items > 0) {
            sized.work_items = config.work_items;
            sized.grid_x /= sized.block_x;
            sized.grid_y /= sized.block_y;
            sized.grid_z /= sized.block_z;
            config = sized;
        }
    }
    return profile_config(profile, &config);
}

static struct command parse_command(struct profile *profile, const char *label, bool is_opencl) {
    struct command command = {.config = NO_ROW, .bytes = UNKNOWN};
    const char *end = label + strlen(label);
    const char *suffix = ends_with(label, "]") ? strrchr(label, '[') : NULL;
    bool is_own = starts_with(label, "zeCommandList") || starts_with(label, "clEnqueue");
    if (suffix && is_own)
        command.bytes = last_number(suffix, (size_t)(end - suffix));
    else if (suffix && starts_with(suffix, "[SIMD"))
        command.config = parse_shape(profile, suffix, is_opencl);
    else
        suffix = NULL;
    command.name = profile_bytes(profile, label, (size_t)((suffix ?: end) - label));
    command.is_work = !is_own || work_kind_of_name(label) != WORK_KERNEL;
    command.is_garbled = strstr(label, "[ns]");
    return command;
}

static const struct command *command_of(struct text_reader *reader, const char *start,
                                        const char *end, bool is_opencl) {
    while (start < end && end[-1] == ' ')
        end--;
    if (end - start >= 2 && *start == '"' && end[-1] == '"')
        start++, end--;
    string_id label = pool_intern(&reader->labels, start, (size_t)(end - start));
    if (UNLIKELY(label > reader->commands.count))
        vec_push(&reader->commands,
                 parse_command(reader->profile, pool_string(&reader->labels, label), is_opencl));
    return &reader->commands.items[label - 1];
}

// For barriers and the like.
static bool leave_out(struct text_reader *reader, const struct command *command, int64_t count) {
    const char *name = text_of(reader->profile, command->name);
    unread_add(&reader->unread, name, strlen(name), count);
    return true;
}

static void describe_work(struct text_reader *reader, row_id row, const struct command *command) {
    struct work *work = &reader->profile->work;
    name_work(reader->profile, &reader->names, row, command->name);
    work->config[row] = command->config;
    if (command->bytes == UNKNOWN ||
        __builtin_mul_overflow(command->bytes, work_repeats(reader->profile, row),
                               &work->bytes[row]))
        work->bytes[row] = UNKNOWN;
}

static row_id stream_of_handle(struct text_reader *reader, const char *handle, size_t length) {
    string_id id = pool_intern(&reader->handles, handle, length);
    if (UNLIKELY(id > reader->streams.count)) {
        row_id process = registry_process(&reader->registry, UNKNOWN);
        row_id device = registry_device(&reader->registry, process, id - 1);
        vec_push(&reader->streams, registry_stream(&reader->registry, device, UNKNOWN));
    }
    return reader->streams.items[id - 1];
}

// Reads the number before `word`, which ends at `end`. Returns where the number starts, or NULL.
static inline const char *time_before(const char *line, const char *end, const char *word,
                                      int64_t *time) {
    size_t length = strlen(word);
    if (!end || (size_t)(end - line) < length || memcmp(end - length, word, length) != 0)
        return NULL;
    const char *start = memrchr(line, ' ', (size_t)((end -= length) - line));
    if (!start)
        return NULL;
    start++;
    // The quick way takes up to 18 digits, and a date has 19.
    struct csv_field digits = {(char *)start, (size_t)(end - start)};
    bool is_read = cell_integer(digits, &(struct number_style){0}, time) == NUMBER_READ ||
                   parse_scaled(start, end, 0, time) == end;
    return is_read ? start : NULL;
}

// "Thread T Device D : NAME [ns] a (append) b (submit) c (start) d (end)"
static bool read_launch(struct text_reader *reader, const char *line, const char *end) {
    int64_t start, finish;
    const char *times = time_before(line, end, " (end)", &finish);
    times = time_before(line, times, " (start) ", &start);
    const char *unit = times ? memrchr(line, '[', (size_t)(times - line)) : NULL;
    const char *handle = unit ? strchr(line, 'D') : NULL;
    if (handle && !starts_with(handle, "Device "))
        handle = strstr(handle, "Device ");
    const char *name = handle ? strchr(handle += strlen("Device "), ':') : NULL;
    if (!name || name + 2 > unit || !starts_with(unit, "[ns]") || start < 0 || finish < 0 ||
        !is_usable_time(start, finish - start))
        return false;
    const struct command *command = command_of(reader, name + 2, unit, handle[1] == 'x');
    if (command->is_garbled || !command->is_work)
        return !command->is_garbled && leave_out(reader, command, 1);
    row_id stream = stream_of_handle(reader, handle, (size_t)(name - handle));
    row_id row = add_row(reader->profile, work);
    reader->profile->work.start[row] = start;
    reader->profile->work.end[row] = finish;
    reader->profile->work.stream[row] = stream;
    describe_work(reader, row, command);
    return true;
}

// Each summary is a process's, and each of its tables a backend's. Neither says which GPU.
static void start_table(struct text_reader *reader, const char *header) {
    static const char *const headings[] = {"Calls", "Time (ns)", "Min (ns)", "Max (ns)"};
    int columns = 0;
    memset(reader->place, 0, sizeof reader->place);
    for (const char *at = header; (at = strchr(at, ',')); columns++) {
        at += 1 + strspn(at + 1, " \t");
        for (int figure = 0; figure < FIGURES; figure++)
            reader->place[figure] =
                starts_with(at, headings[figure]) ? columns + 1 : reader->place[figure];
    }
    reader->columns = reader->place[TOTAL] && columns < MOST_COLUMNS ? columns : 0;
    reader->stream = NO_ROW;
}

static row_id stream_of_table(struct text_reader *reader) {
    if (reader->stream == NO_ROW) {
        row_id process = registry_process(&reader->registry, reader->summaries);
        row_id device = registry_device(&reader->registry, process, reader->tables++);
        reader->profile->processes.pid[process] = reader->profile->devices.number[device] = UNKNOWN;
        reader->stream = registry_stream(&reader->registry, device, UNKNOWN);
    }
    return reader->stream;
}

// A name may hold commas, so the figures are taken from the right.
static bool read_total(struct text_reader *reader, const char *line, const char *end) {
    int64_t figures[MOST_COLUMNS] = {UNKNOWN};
    for (int column = reader->columns; column > 0; column--) {
        const char *comma = memrchr(line, ',', (size_t)(end - line));
        if (!comma ||
            parse_scaled(comma + 1 + strspn(comma + 1, " \t"), end, 0, &figures[column]) != end)
            return false;
        end = comma;
    }
    const int *place = reader->place;
    struct stated_total stated = {figures[place[CALLS]], figures[place[TOTAL]],
                                  figures[place[SHORTEST]], UNKNOWN, figures[place[LONGEST]]};
    if (stated.count <= 0 || stated.total < 0)
        return false;
    if (reader->streams.count > 0) // the launches were listed
        return true;
    add_to(&reader->listed_time, stated.total);
    const struct command *command = command_of(reader, line, end, reader->is_opencl);
    if (!command->is_work)
        return leave_out(reader, command, stated.count);
    row_id row = add_stated_total(reader->profile, stream_of_table(reader), stated);
    if (row != NO_ROW)
        describe_work(reader, row, command);
    return row != NO_ROW;
}

static void read_line(struct text_reader *reader, const char *line, const char *end, bool is_cut) {
    if (read_launch(reader, line, end))
        return;
    if (strstr(line, " (submit) ") || (starts_with(line, "Thread ") && strstr(line, " Device "))) {
        reader->lost++;
    } else if (starts_with(line, "==")) {
        reader->is_opencl = starts_with(line, "== CL");
        reader->is_timing =
            line[2] == '=' ? starts_with(line, "=== Device Timing") : reader->is_timing;
        reader->summaries += starts_with(line, "=== Device Timing");
        reader->columns = 0;
    } else if (!reader->is_timing || line == end) {
        return;
    } else if (starts_with(line, "Total Device Time")) {
        add_to(&reader->stated_time, max_i64(last_number(line, (size_t)(end - line)), 0));
    } else if (starts_with(line, "Kernel,") && strstr(line, "Calls,")) {
        start_table(reader, line);
    } else if (reader->columns && !read_total(reader, line, end)) {
        // What the program prints after the table has no such figures.
        reader->lost += *line == '"' || (is_cut && strchr(line, ','));
    }
}

static bool read_text(struct input *input, const struct read_options *options,
                      struct profile *profile, struct error *error) {
    (void)options;
    SCOPED(reader_free) struct text_reader reader = {profile, {.profile = profile}};
    SCOPED(lines_free) struct lines lines = {.stream = input->stream};
    while (lines_next(&lines)) {
        char *end = lines.text + lines.length;
        while (end > lines.text && (end[-1] == ' ' || end[-1] == '\t'))
            end--;
        *end = '\0';
        read_line(&reader, lines.text + strspn(lines.text, " \t"), end, lines.is_cut);
    }
    if (!lines_check(&lines, error))
        return false;
    if (profile->work.count == 0 && reader.lost > 0)
        return error_set(error, "none of unitrace's lines in it is whole; copy or record it again");
    settle_timing(profile);
    profile_loss(profile, LOSS_DAMAGE, 0, "repaired", reader.lost,
                 "%s %s cut off or mixed with other output, and skipped",
                 show_count(reader.lost).text, plural(reader.lost, "line is", "lines are"));
    profile_loss(profile, LOSS_DAMAGE, 0, "truncated",
                 reader.streams.count == 0 && reader.listed_time < reader.stated_time,
                 "the rows add up to %s of the %s that the summary states, so some are missing",
                 show_duration(reader.listed_time).text, show_duration(reader.stated_time).text);
    note_unread(profile, &reader.unread, "commands that are no kernel, copy or fill");
    return true;
}

static bool recognize(struct input *input) {
    return input_mentions(input, "=== Device Timing") ||
           (input_mentions(input, " (submit) ") && input_mentions(input, " (start) ") &&
            input_mentions(input, "Thread "));
}

const struct format unitrace_format = {"unitrace log", recognize, read_text};

// A workload of rocprof-compute: a folder with pmc_perf.csv and sysinfo.csv. Its kernels ran alone
// and once for each pass, so there are durations but no timeline.
#include "base/file.h"
#include "base/hash.h"
#include "base/number.h"
#include "base/stats.h"
#include "read/format.h"
#include "read/rocm/sheet_kinds.h"

#define COUNTERS_FILE "pmc_perf.csv"
#define SYSTEM_FILE "sysinfo.csv"

// NAN where it is not stated.
struct system {
    struct agent gpu;
    double hbm_bandwidth, dies, l2_channels;
};

struct dispatch {
    int_list durations; // one for each of its rows
};

struct workload {
    struct rocm_builder builder;
    struct system system;
    struct string_pool dispatch_keys;
    VEC(struct dispatch) dispatches; // by row of `measured`
    struct map pass_of_counter, known_gpus;
};

static void workload_free(struct workload *workload) {
    rocm_builder_free(&workload->builder);
    pool_free(&workload->dispatch_keys);
    VEC_EACH(dispatch, &workload->dispatches)
        vec_free(&dispatch->durations);
    vec_free(&workload->dispatches);
    map_free(&workload->pass_of_counter);
    map_free(&workload->known_gpus);
}

// The file of that name beside the input, compressed or not, or NULL. The caller frees it.
static char *find_beside(const struct input *input, const char *name) {
    static const char *const endings[] = {"", ".gz", ".zst"};
    OWNED char *folder = path_folder(input->path);
    for (size_t i = 0; input->is_file && i < COUNT_OF(endings); i++) {
        char *path = format_string("%s/%s%s", folder, name, endings[i]);
        if (written_bytes(path) != UNKNOWN)
            return path;
        free(path);
    }
    return NULL;
}

// The second heading is that of Omniperf, as the tool was first called.
static struct csv_field stated(const struct csv *csv, const char *heading, const char *older) {
    int column = csv_column(csv, heading);
    return csv_field(csv, column < 0 && older ? csv_column(csv, older) : column);
}

static double stated_number(const struct csv *csv, const char *heading, const char *older) {
    double value = NAN;
    cell_real(stated(csv, heading, older), &(struct number_style){csv->delimiter}, &value);
    return value >= 1 && value < 1e7 ? value : NAN;
}

static int64_t stated_count(const struct csv *csv, const char *heading, const char *older) {
    double value = stated_number(csv, heading, older);
    return isnan(value) ? UNKNOWN : llround(value);
}

static string_id stated_text(struct profile *profile, struct csv_field cell) {
    return cell.length ? profile_bytes(profile, cell.text, cell.length) : NO_STRING;
}

static struct system read_system(const struct input *counters, struct profile *profile) {
    OWNED char *path = find_beside(counters, SYSTEM_FILE);
    SCOPED(input_close) struct input input = {0};
    struct error unused; // the note says what is lost
    bool is_open = path && input_open(&input, path, &unused);
    SCOPED(csv_free) struct csv csv = csv_start(input.stream);
    bool is_read = is_open && csv_find_header(&csv, (const char *const[]){"workload_name", NULL}) &&
                   csv_next(&csv) && csv.fields.count >= csv.header.count;
    profile_loss(profile, path ? LOSS_DAMAGE : LOSS_NOTE, PART_COUNTERS,
                 path ? "unreadable_file" : "no_system_file", !is_read,
                 path ? SYSTEM_FILE " cannot be read, so the GPU and its peaks are unknown"
                      : "Without its " SYSTEM_FILE ", the GPU and its peaks are unknown.");
    if (!is_read)
        return (struct system){
            {0, true, NO_STRING, NO_STRING, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN},
            NAN,
            NAN,
            NAN};
    double gigabytes = stated_number(&csv, "hbm_bw", "hbmBW");
    if (isnan(gigabytes))
        gigabytes = 0.032 * stated_number(&csv, "max_mclk", NULL) *
                    stated_number(&csv, "num_hbm_channels", NULL);
    return (struct system){
        {.is_gpu = true,
         .name = stated_text(profile, stated(&csv, "gpu_model", "name")),
         .architecture = stated_text(profile, stated(&csv, "gpu_arch", "gpu_soc")),
         .compute_units = stated_count(&csv, "cu_per_gpu", "numCU"),
         .wavefront_size = stated_count(&csv, "wave_size", "waveSize"),
         .waves_per_unit = stated_count(&csv, "max_waves_per_cu", "maxWavesPerCU"),
         .lds_kib = UNKNOWN,
         .clock_mhz = stated_count(&csv, "max_sclk", "sclk")},
        gigabytes < 1e7 ? gigabytes * 1e9 : NAN,
        stated_number(&csv, "num_xcd", NULL),
        stated_number(&csv, "total_l2_chan", "L2Banks")};
}

// The mean of the passes' timestamps can have a fraction, which is dropped.
static void drop_fraction(struct sheet *sheet, enum field field) {
    enum { LONGER_THAN_ROUNDED = 12 };
    struct csv_field cell = sheet_cell(sheet, field);
    size_t digits = strspn(cell.text, "0123456789");
    if (digits < LONGER_THAN_ROUNDED || (cell.text[digits] != '.' && cell.text[digits] != ',') ||
        digits + 1 + strspn(cell.text + digits + 1, "0123456789") != cell.length)
        return;
    cell.text[digits] = '\0';
    sheet->csv.fields.items[sheet->columns[field]].length = digits;
}

static void start_launch(struct workload *workload, struct sheet *sheet, row_id launch) {
    struct rocm_builder *builder = &workload->builder;
    struct profile *profile = builder->profile;
    const struct system *system = &workload->system;
    struct dispatch_shape shape = read_dispatch_shape(sheet);
    profile->measured.name[launch] = sheet_string(sheet, FIELD_NAME);
    profile->measured.config[launch] = rocm_config(builder, &shape);
    vec_push(&workload->dispatches, (struct dispatch){0});
    struct agent gpu = system->gpu;
    gpu.number = sheet_agent(sheet, FIELD_AGENT);
    uint32_t *is_known = map_at(&workload->known_gpus, (uint64_t)gpu.number);
    if (*is_known == MAP_ABSENT)
        vec_push(&builder->agents, gpu);
    *is_known = 1;
    if (builder->parts & PART_COUNTERS && !isnan(system->dies))
        rocm_add_counter(builder, launch, profile_string(profile, "device__num_xcd"), system->dies);
    if (builder->parts & PART_COUNTERS && !isnan(system->l2_channels))
        rocm_add_counter(builder, launch, profile_string(profile, "device__total_l2_chan"),
                         system->l2_channels);
}

static row_id launch_of_row(struct workload *workload, struct sheet *sheet, int64_t dispatch,
                            struct interval when) {
    struct lane lane = {UNKNOWN, UNKNOWN, sheet_agent(sheet, FIELD_AGENT), UNKNOWN};
    const int64_t key[] = {lane.agent, dispatch, sheet_string(sheet, FIELD_NAME)};
    bool is_new;
    row_id launch = rocm_measured(&workload->builder, &lane,
                                  pool_intern(&workload->dispatch_keys, key, sizeof key),
                                  (struct interval){0}, &is_new);
    if (is_new)
        start_launch(workload, sheet, launch);
    if (when.start >= 0 && when.end > 0 && is_usable_time(when.start, when.end - when.start))
        vec_push(&workload->dispatches.items[launch].durations, when.end - when.start);
    return launch;
}

// By column: its counter, or NO_STRING. Each pass repeats the launch's facts, as `obj_1` and so on.
static string_id *find_counters(const struct sheet *sheet) {
    const word_list *header = &sheet->csv.header;
    string_id *names = NEW(string_id, header->count);
    SCOPED(map_free) struct map seen = {0};
    for (size_t i = 0; i < header->count; i++) {
        const char *heading = header->items[i], *number = strrchr(heading, '_');
        bool is_numbered = number && number[1] && !number[1 + strspn(number + 1, "0123456789")];
        OWNED char *plain = format_string(
            "%.*s", (int)(is_numbered ? (size_t)(number - heading) : strlen(heading)), heading);
        if (!is_counter_heading(plain) || starts_with(plain, "Unnamed") || equals(plain, "Node"))
            continue;
        string_id name = profile_string(sheet->builder->profile, heading);
        uint32_t *column = map_at(&seen, name);
        names[i] = *column == MAP_ABSENT ? name : NO_STRING;
        *column = (uint32_t)i;
    }
    return names;
}

// Rows of one pass are the parts of a counter. Another pass may count it all again.
static void read_long_row(struct workload *workload, struct sheet *sheet, struct interval when) {
    int64_t dispatch = sheet_integer(sheet, FIELD_DISPATCH);
    string_id name = sheet_string(sheet, FIELD_COUNTER);
    if (dispatch == UNKNOWN || !name) {
        sheet_skip(sheet);
        return;
    }
    row_id launch = launch_of_row(workload, sheet, dispatch, when);
    if (!(workload->builder.parts & PART_COUNTERS))
        return;
    uint32_t *first = map_at(&workload->pass_of_counter, (uint64_t)launch << 32 | name),
             pass = (uint32_t)hash_mix(when.start, when.end) / 2;
    *first = *first == MAP_ABSENT ? pass : *first;
    if (*first == pass)
        rocm_add_counter(&workload->builder, launch, name,
                         sheet_real(sheet, sheet->columns[FIELD_VALUE]));
}

static void read_wide_row(struct workload *workload, struct sheet *sheet, struct interval when,
                          const string_id *names) {
    row_id launch = launch_of_row(workload, sheet, sheet->csv.line, when);
    for (size_t i = 0; workload->builder.parts & PART_COUNTERS && i < sheet->csv.header.count;
         i++) {
        double value = names[i] ? sheet_real(sheet, (int)i) : NAN;
        if (!isnan(value))
            rocm_add_counter(&workload->builder, launch, names[i], value);
    }
}

static void set_durations(struct workload *workload) {
    struct measured *measured = &workload->builder.profile->measured;
    for (row_id launch = 0; launch < measured->count; launch++) {
        int_list *durations = &workload->dispatches.items[launch].durations;
        workload->builder.untimed += durations->count == 0;
        if (durations->count > 0)
            measured->duration[launch] = spread_of(durations->items, durations->count).median;
    }
}

static bool has_dispatches(const struct sheet_kind *kind) {
    return kind && (kind->role == SHEET_COUNTERS || starts_with(kind->headings[0], "Kernel"));
}

static bool read_counters(struct input *input, const char *label, unsigned parts,
                          struct profile *profile, struct error *error) {
    const struct sheet_kind *kind = find_sheet_kind(input);
    if (!has_dispatches(kind))
        return error_set(error, "%sit has no header with Kernel_Name and GPU_ID", label);
    SCOPED(workload_free)
    struct workload workload = {rocm_builder_start(profile, parts), read_system(input, profile)};
    SCOPED(sheet_free) struct sheet sheet = {&workload.builder, csv_start(input->stream), error};
    if (!sheet_start(&sheet, kind->headings))
        return false;
    sheet.was_saved_again = sheet.csv.delimiter != ','; // this tool quotes no heading
    OWNED string_id *names = find_counters(&sheet);
    for (struct interval when; sheet_next(&sheet);) {
        drop_fraction(&sheet, FIELD_START);
        drop_fraction(&sheet, FIELD_END);
        if (sheet.csv.fields.count < sheet.csv.header.count)
            sheet_skip(&sheet);
        else if (!sheet_interval(&sheet, &when))
            continue;
        else if (kind->role == SHEET_COUNTERS)
            read_long_row(&workload, &sheet, when);
        else
            read_wide_row(&workload, &sheet, when, names);
    }
    if (!sheet_finish(&sheet, label))
        return false;
    if (profile->measured.count == 0)
        return error_set(error, "%sit holds no dispatch", label);
    set_durations(&workload);
    rocm_builder_finish(&workload.builder);
    for (row_id row = 0; !isnan(workload.system.hbm_bandwidth) && row < profile->devices.count;
         row++)
        profile->devices.memory_bandwidth[row] = llround(workload.system.hbm_bandwidth);
    return true;
}

static bool is_named(const struct input *input, const char *name) {
    const char *own = path_name(input->path);
    return plain_name_length(own) == strlen(name) && starts_with(own, name);
}

// By its name, or by the columns that only a join of passes has.
static bool holds_all_passes(const struct input *input) {
    static const char *const wide[] = {"obj_1", NULL};
    static const char *const tall[] = {"GPU_ID", "Kernel_ID", "Counter_Name", NULL};
    return is_named(input, COUNTERS_FILE) ||
           csv_holds_header(input->head, input->head_length, wide) ||
           csv_holds_header(input->head, input->head_length, tall);
}

// The other tables of the folder repeat the same dispatches, and so stand for pmc_perf.csv.
static char *stands_for(const struct input *input) {
    bool is_part =
        is_named(input, SYSTEM_FILE) || (input->in_folder && !is_named(input, COUNTERS_FILE) &&
                                         has_dispatches(find_sheet_kind(input)));
    return is_part ? find_beside(input, COUNTERS_FILE) : NULL;
}

static bool recognize(struct input *input) {
    OWNED char *whole = stands_for(input);
    return whole || (has_dispatches(find_sheet_kind(input)) && holds_all_passes(input));
}

static char *set_name(struct input *input) {
    return stands_for(input) ?: find_beside(input, path_name(input->path));
}

static bool read_workload(struct input *input, const struct read_options *options,
                          struct profile *profile, struct error *error) {
    OWNED char *path = stands_for(input);
    if (!path)
        return read_counters(input, "", options->parts, profile, error);
    SCOPED(input_close) struct input whole = {0};
    profile->sources.path[0] = profile_string(profile, path);
    return input_open(&whole, path, error) &&
           read_counters(&whole, COUNTERS_FILE ": ", options->parts, profile, error);
}

const struct format rocprof_compute_format = {"rocprof-compute workload", recognize, read_workload,
                                              set_name};

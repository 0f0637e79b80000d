#include "analysis/stages/stages_json.h"

#include "base/json_text.h"

struct writer {
    struct text *out;
    size_t depth;
    bool is_empty; // the innermost object or array has nothing in it yet
};

static void start_line(struct writer *writer) {
    text_add_char(writer->out, '\n');
    text_repeat(writer->out, "  ", writer->depth);
}

// `key` is NULL in an array.
static void start_member(struct writer *writer, const char *key) {
    text_add(writer->out, writer->is_empty ? "" : ",");
    writer->is_empty = false;
    start_line(writer);
    if (key) {
        add_json_string(writer->out, key);
        text_add(writer->out, ": ");
    }
}

static void open_member(struct writer *writer, const char *key, char bracket) {
    start_member(writer, key);
    text_add_char(writer->out, bracket);
    writer->depth++;
    writer->is_empty = true;
}

static void close_member(struct writer *writer, char bracket) {
    writer->depth--;
    if (!writer->is_empty)
        start_line(writer);
    text_add_char(writer->out, bracket);
    writer->is_empty = false;
}

// What is unknown is left out.
static void add_text(struct writer *writer, const char *key, const char *text) {
    if (!text)
        return;
    start_member(writer, key);
    add_json_string(writer->out, text);
}

static void add_integer(struct writer *writer, const char *key, int64_t value) {
    if (value == UNKNOWN)
        return;
    start_member(writer, key);
    text_format(writer->out, "%lld", (long long)value);
}

static void add_milliseconds(struct writer *writer, const char *key, double nanoseconds) {
    start_member(writer, key);
    add_exact_real(writer->out, nanoseconds / 1e6);
}

static void add_timings(struct writer *writer, const char *key, const struct timings *timings) {
    const struct spread *spread = &timings->spread;
    open_member(writer, key, '{');
    add_integer(writer, "samples", spread->count);
    add_milliseconds(writer, "total", (double)spread->total);
    add_milliseconds(writer, "mean", (double)spread->total / (double)spread->count);
    add_milliseconds(writer, "median", timings->median);
    add_milliseconds(writer, "p95", timings->p95);
    add_milliseconds(writer, "maximum", (double)spread->max);
    close_member(writer, '}');
}

static void add_configuration(struct writer *writer, const struct profile *profile, row_id setup) {
    open_member(writer, NULL, '{');
#define ADD_SETUP_FIELD(field)                                                                     \
    add_text(writer, #field, text_of(profile, profile->launch_setups.field[setup]));
    SETUP_FIELDS(ADD_SETUP_FIELD)
    close_member(writer, '}');
}

static void add_metadata(struct writer *writer, const struct resources *resources, row_id row) {
    open_member(writer, "elfMetadata", '{');
    if (row != NO_ROW) {
        add_integer(writer, "wavefront_size", resources->wavefront_size[row]);
        add_integer(writer, "vgpr_count", resources->vgpr_count[row]);
        add_integer(writer, "agpr_count", resources->agpr_count[row]);
        add_integer(writer, "sgpr_count", resources->sgpr_count[row]);
        add_integer(writer, "vgpr_spill_count", resources->vgpr_spill_count[row]);
        add_integer(writer, "sgpr_spill_count", resources->sgpr_spill_count[row]);
        add_integer(writer, "group_segment_fixed_size", resources->group_segment_fixed_size[row]);
        add_integer(writer, "private_segment_fixed_size",
                    resources->private_segment_fixed_size[row]);
    }
    close_member(writer, '}');
}

static void add_kernel(struct writer *writer, const struct profile *profile,
                       const struct launch_group *group, bool states_sampling,
                       const struct profile *metadata) {
    const struct launch_setups *setups = &profile->launch_setups;
    open_member(writer, NULL, '{');
    add_text(writer, "kernel", text_of(profile, setups->name[group->setup]));
    add_text(writer, "backend", text_of(profile, setups->backend[group->setup]));
    add_text(writer, "phase", text_of(profile, setups->phase[group->setup]));
    if (states_sampling) {
        start_member(writer, "serializing");
        text_add(writer->out,
                 setups->serializing[group->setup] == SERIALIZING_NO ? "false" : "true");
    }
    add_timings(writer, "gpuMs", &group->gpu);
    add_timings(writer, "enqueueMs", &group->enqueue);
    add_timings(writer, "completionMs", &group->completion);
    open_member(writer, "configurations", '[');
    VEC_EACH(setup, &group->configurations)
        add_configuration(writer, profile, *setup);
    close_member(writer, ']');
    if (setups->symbol[group->setup])
        add_metadata(writer, &metadata->resources,
                     find_logged_resource(profile, group->setup, metadata));
    close_member(writer, '}');
}

void add_stages_json(struct text *out, const struct profile *profile,
                     const struct stage_summary *summary, const struct profile *metadata) {
    struct writer writer = {out, 1, true};
    text_add_char(out, '{');
    open_member(&writer, "cpuStages", '{');
    VEC_EACH(stage, &summary->stages)
        add_timings(&writer, text_of(profile, stage->name), &stage->cpu);
    close_member(&writer, '}');
    open_member(&writer, "kernels", '[');
    VEC_EACH(group, &summary->launches)
        add_kernel(&writer, profile, group, summary->mixes_sampling, metadata);
    close_member(&writer, ']');
    open_member(&writer, "notes", '[');
    for (const char *const *caveat = stage_caveats; *caveat; caveat++)
        add_text(&writer, NULL, *caveat);
    close_member(&writer, ']');
    close_member(&writer, '}');
    text_add_char(out, '\n');
}

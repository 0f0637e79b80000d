#include "cli/option_values.h"

#include "base/number.h"

enum { MOST_THREADS = 1024 };

bool check_choice(const struct option_spec *spec, const char *value, struct error *error) {
    return !spec->choices || choice_index(spec->choices, value) >= 0 ||
           error_usage(error, "%s takes %s, not '%s'", spec->name, spec->choices, value);
}

static bool apply_filter(struct filter *filter, const char *name, const char *value,
                         struct error *error) {
    if (equals(name, "--from") || equals(name, "--to")) {
        bool is_from = equals(name, "--from");
        *(is_from ? &filter->has_from : &filter->has_to) = true;
        if (!read_duration(name, value, is_from ? &filter->from : &filter->to, error))
            return false;
        return !filter->has_from || !filter->has_to || filter->from < filter->to ||
               error_usage(error, "--to must be later than --from");
    }
    number_set *numbers = equals(name, "--step")     ? &filter->steps
                          : equals(name, "--device") ? &filter->devices
                          : equals(name, "--rank")   ? &filter->ranks
                          : equals(name, "--stream") ? &filter->streams
                                                     : NULL;
    if (numbers)
        return number_set_parse(numbers, value) ||
               error_usage(error, "%s takes numbers such as 3, 3,5 or 3-5, not '%s'", name, value);
    word_list *patterns = equals(name, "--kernel")   ? &filter->kernels
                          : equals(name, "--ignore") ? &filter->ignored
                          : equals(name, "--region") ? &filter->regions
                                                     : &filter->communication;
    vec_push(patterns, value);
    return true;
}

static bool apply_threads(struct request *request, const char *value, struct error *error) {
    int64_t threads;
    if (!parse_integer(value, &threads) || threads < 1 || threads > MOST_THREADS)
        return error_usage(error, "--threads takes 1 to %d, not '%s'", MOST_THREADS, value);
    request->read.threads = (unsigned)threads;
    return true;
}

bool apply_shared_option(struct request *request, const struct option_spec *spec, const char *value,
                         struct error *error) {
    const char *name = spec->name;
    if (equals(name, "--format"))
        request->format = (enum output_format)choice_index(spec->choices, value);
    else if (equals(name, "--table"))
        request->table = value;
    else if (equals(name, "--columns"))
        vec_push(&request->columns, value);
    else if (equals(name, "--sort"))
        request->sort = value;
    else if (equals(name, "--limit"))
        return read_count(name, value, &request->limit, error);
    else if (equals(name, "--strict"))
        request->strict = true;
    else if (equals(name, "--threads"))
        return apply_threads(request, value, error);
    else if (equals(name, "--no-cache"))
        request->no_cache = true;
    else if (equals(name, "--origins"))
        vec_push(&request->origins, value);
    else if (equals(name, "--phase"))
        request->filter.phases |= 1U << (PHASE_PREFILL + choice_index(spec->choices, value));
    else if (equals(name, "--nsys"))
        request->read.nsys = value;
    else
        return apply_filter(&request->filter, name, value, error);
    return true;
}

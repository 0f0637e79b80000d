#include "engine/measured_options.h"

#include "render/plot/plot.h"

bool check_measured_options(const struct request *request, struct error *error) {
    const char *picture = request_option(request, "--output");
    int64_t launch;
    return request_count(request, "--launch", &launch, error) &&
           (!picture || check_picture_path(picture, error));
}

bool requested_launches(const struct request *request, const struct selection *selection,
                        struct measured_list *list, struct error *error) {
    int64_t only = UNKNOWN;
    return request_count(request, "--launch", &only, error) &&
           select_measured(selection, only, list, error);
}

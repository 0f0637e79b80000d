// What goes on a page: the answers of the verbs, and outlines for the pictures.
#pragma once

#include "engine/capture_list.h"
#include "engine/engine.h"
#include "render/page/page.h"

// The tables that are about all ranks come from one aggregate, so a job need not fit in memory.
void reduce_totals(const struct request *request, const struct selection *selection,
                   struct aggregate *aggregate);
// Leaves the answer of `advise` in `advice`, which must be empty.
// Returns the rank that is most worth drawing: that of the first finding, or else the lowest.
int64_t add_totals(struct page *page, const struct request *request, struct aggregate *aggregate,
                   bool is_job, struct result *advice);
// The rest of a report, of a capture or of one rank of a job. Needs PARTS_USUAL.
void add_details(struct page *page, const struct request *request,
                 const struct selection *selection, const struct table *findings);
// The time split, steps and timeline of one side of a diff. Needs PARTS_ORIGIN.
void add_side(struct page *page, const struct request *request, const struct selection *selection,
              const char *side);
// Says what the page leaves out: the filters in force, and the losses that `losses` holds.
void add_scope(struct page *page, const struct request *request, struct result *losses);
// Adds as many rows of each table as a page has room for.
void add_result(struct page *page, const char *name, const char *subject,
                const struct result *result);

// The lowest rank that the files seem to have and the filters admit, without reading them.
int64_t first_rank_of(const struct request *request, const struct capture_list *list);
// Narrows a copy of a request to one rank, which `room` holds.
void keep_rank(struct request *copy, struct number_span *room, int64_t rank);
// What `diff --output` does.
bool diff_with_page(const struct request *request, struct result *result, struct error *error);

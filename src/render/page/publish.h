// Writing a page to its file, and showing it.
#pragma once

#include "render/page/page.h"

// "run.sqlite and 2 more". The caller frees it.
char *page_title(const word_list *captures);
// Refuses to replace a file that is no page, such as a capture that was named by mistake.
bool check_page_path(const char *path, struct error *error);
// "-" is standard output. Otherwise the result gets a note that says where the page is; with
// `opens`, the user's browser is started on it, if there is one.
bool publish_page(const struct page *page, const char *layout, const char *title, const char *path,
                  bool opens, struct result *result, struct error *error);

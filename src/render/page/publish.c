#include "render/page/publish.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/process.h"

char *page_title(const word_list *captures) {
    if (captures->count == 0)
        return copy_string("capture");
    OWNED char *whole = path_resolve(captures->items[0]);
    const char *given = captures->items[0];
    const char *name = equals(given, "-")               ? "standard input"
                       : whole && path_is_folder(whole) ? path_name(whole)
                                                        : path_name(given);
    return captures->count == 1 ? copy_string(name)
                                : format_string("%s and %zu more", name, captures->count - 1);
}

bool check_page_path(const char *path, struct error *error) {
    return ends_with(path, ".html") || ends_with(path, ".htm") || starts_with(path, "/dev/") ||
           written_bytes(path) <= 0 ||
           error_usage(error, "%s exists and is no page; give --output a name that ends in .html",
                       path);
}

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value;
}

// The first program of $BROWSER, which is a list like $PATH; else the desktop's opener, if there
// is a desktop. The caller frees it.
static char *find_browser(void) {
    for (const char *list = getenv("BROWSER"); list && *list;) {
        size_t length = strcspn(list, ":");
        OWNED char *name = format_string("%.*s", (int)length, list);
        if (strchr(name, '/') && access(name, X_OK) == 0)
            return copy_string(name);
        name[strcspn(name, " ")] = '\0';
        char *found = !strchr(name, '/')        ? find_program(name, NULL)
                      : access(name, X_OK) == 0 ? copy_string(name)
                                                : NULL;
        if (found)
            return found;
        list += length + (list[length] == ':');
    }
    return is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") ? find_program("xdg-open", NULL) : NULL;
}

// It is not waited for, and shares neither our terminal nor our pipes, since it may run for days.
static bool start_browser(const char *absolute_path) {
    OWNED char *browser = find_browser();
    if (!browser)
        return false;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        posix_spawn_file_actions_addopen(&actions, descriptor, "/dev/null", O_RDWR, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    const char *argv[] = {browser, absolute_path, NULL};
    pid_t child;
    int failure = posix_spawn(&child, browser, &actions, &attributes, (char *const *)argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure == 0;
}

bool publish_page(const struct page *page, const char *layout, const char *title, const char *path,
                  bool opens, struct result *result, struct error *error) {
    if (equals(path, "-")) {
        render_page(stdout, page, layout, title);
        result->took_stdout = true;
        return flush_all(stdout) || error_system(error, "cannot write the page");
    }
    SCOPED(output_discard) struct output_file file = {0};
    if (!output_open(&file, path, error))
        return false;
    bool is_file = file.temporary_path != NULL;
    result->took_stdout = !is_file; // it may be /dev/stdout
    render_page(file.stream, page, layout, title);
    if (!output_commit(&file, error))
        return false;
    OWNED char *absolute = opens && is_file ? path_resolve(path) : NULL;
    if (absolute && start_browser(absolute))
        result_note(result, "Opened the page in the browser: %s", absolute);
    else if (absolute)
        result_note(result, "There is no browser here. The page is %s", absolute);
    else if (is_file)
        result_note(result, "Saved the page as %s (%s).", path,
                    show_bytes(written_bytes(path)).text);
    return true;
}

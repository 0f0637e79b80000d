#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

enum { MOST_OUTPUT_BYTES = 1 << 20 };

static bool is_program(const char *path) {
    return access(path, X_OK) == 0 && !path_is_folder(path);
}

static char *find_on_path(const char *name) {
    const char *folders = getenv("PATH");
    while (folders && *folders) {
        size_t length = strcspn(folders, ":");
        char *path = format_string("%.*s/%s", (int)length, folders, name);
        if (length > 0 && is_program(path))
            return path;
        free(path);
        folders += length + (folders[length] == ':');
    }
    return NULL;
}

char *find_program(const char *name, const char *const *patterns) {
    char *found = find_on_path(name);
    for (; !found && patterns && *patterns; patterns++) {
        glob_t matches = {0};
        const char *newest = NULL;
        if (glob(*patterns, GLOB_TILDE, NULL, &matches) == 0)
            for (size_t i = 0; i < matches.gl_pathc; i++)
                if (is_program(matches.gl_pathv[i]) &&
                    (!newest || strverscmp(matches.gl_pathv[i], newest) > 0))
                    newest = matches.gl_pathv[i];
        found = newest ? copy_string(newest) : NULL;
        globfree(&matches);
    }
    return found;
}

static void collect_output(int descriptor, struct text *output,
                           void (*watch)(void *context, const struct text *output), void *context) {
    char buffer[4096];
    for (ssize_t length; (length = read(descriptor, buffer, sizeof buffer)) != 0;) {
        if (length < 0 && errno != EINTR)
            return;
        if (length > 0 && output->length < MOST_OUTPUT_BYTES)
            text_append(output, buffer, (size_t)length);
        if (watch)
            watch(context, output);
    }
}

bool run_program(const char *const *argv, struct text *output, int *status, struct error *error) {
    return run_watched_program(argv, output, status, NULL, NULL, error);
}

bool run_watched_program(const char *const *argv, struct text *output, int *status,
                         void (*watch)(void *context, const struct text *output), void *context,
                         struct error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_system(error, "cannot run %s", argv[0]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t child;
    int failure = posix_spawnp(&child, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (failure == 0)
        collect_output(ends[0], output, watch, context);
    close(ends[0]);
    if (failure != 0) {
        errno = failure;
        return error_system(error, "cannot run %s", argv[0]);
    }
    int raw = 0;
    while (waitpid(child, &raw, 0) < 0 && errno == EINTR)
        continue;
    *status = WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
    return true;
}

const char *last_line(struct text *output) {
    while (output->length > 0 && strchr(" \r\n", output->bytes[output->length - 1]))
        text_truncate(output, output->length - 1);
    const char *line = text_string(output) + output->length;
    while (line > text_string(output) && !strchr("\r\n", line[-1]))
        line--;
    return *line ? line : "it gave no reason";
}

#include "cli/shell/line_editor.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/shell/libedit.h"
#include "render/terminal.h"

struct line_editor {
    struct libedit *libedit; // NULL for plain lines
    FILE *screen;
    char *line;
    size_t room;
};

struct line_editor *line_editor_open(const struct profile *profile) {
    struct line_editor *editor = NEW(struct line_editor, 1);
    // Where the answers go to a file, the prompt does not.
    editor->screen = isatty(STDOUT_FILENO) ? stdout : stderr;
    editor->libedit = libedit_open(editor->screen, profile);
    if (!editor->libedit)
        print_message("note", "there is no history or completion without libedit; install it "
                              "(libedit-dev), and build gpuscope with it");
    return editor;
}

static const char *read_plainly(struct line_editor *editor, const char *prompt) {
    fputs(prompt, editor->screen);
    fflush(editor->screen);
    clearerr(stdin);
    errno = 0;
    return getline(&editor->line, &editor->room, stdin) < 0 ? NULL : editor->line;
}

const char *line_editor_read(struct line_editor *editor, const char *prompt) {
    fflush(stdout);
    const char *line =
        editor->libedit ? libedit_read(editor->libedit, prompt) : read_plainly(editor, prompt);
    if (line)
        return line;
    bool was_interrupted = errno == EINTR;
    fputs("\n", editor->screen);
    return was_interrupted ? "" : NULL;
}

void line_editor_close(struct line_editor *editor) {
    if (editor->libedit)
        libedit_close(editor->libedit);
    free(editor->line);
    free(editor);
}

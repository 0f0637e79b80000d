#include "cli/shell/libedit.h"

#ifdef HAVE_LIBEDIT

#include <dlfcn.h>
#include <errno.h>
#include <histedit.h>
#include <locale.h>

#include "base/file.h"
#include "base/utf8.h"
#include "cli/shell/completion.h"
#include "render/fit.h"
#include "render/terminal.h"

// clang-format off
#define FUNCTIONS(X)                                                                               \
    X(el_init) X(el_end) X(el_set) X(el_source) X(el_gets) X(el_line) X(el_insertstr)              \
    X(el_deletestr) X(el_reset) X(el_resize) X(history_init) X(history_end) X(history)
// clang-format on

enum { HISTORY_LINES = 1000, MOST_LISTED = 100 };

#define DECLARE(name) __typeof__(name) *name;
struct libedit {
    FUNCTIONS(DECLARE)
    EditLine *line;
    History *lines;
    char *history_path;
    FILE *screen;
    const struct profile *profile;
    const char *prompt;
    struct text typed;
};

// A process has one terminal, and libedit's callbacks carry no context of ours.
static struct libedit only;

// libedit needs the user's encoding, and everything else the "C" locale.
static void use_own_encoding(bool is_editing) {
    if (!is_editing || !setlocale(LC_CTYPE, "") || MB_CUR_MAX == 1)
        setlocale(LC_CTYPE, is_editing ? "C.UTF-8" : "C");
}

static char *give_prompt(EditLine *line) {
    (void)line;
    return (char *)only.prompt;
}

static void list_matches(const word_list *matches) {
    size_t count = min_size(matches->count, MOST_LISTED), screen = terminal_width(), width = 0;
    for (size_t i = 0; i < count; i++)
        width = min_size(max_size(width, utf8_width(matches->items[i])), screen - 2);
    size_t across = screen / (width + 2);
    SCOPED(text_free) struct text list = {0};
    for (size_t i = 0, previous = 0; i < count; i++) {
        text_repeat(&list, i % across ? " " : "\n", i % across ? width + 2 - previous : 1);
        size_t start = list.length;
        add_cut(&list, matches->items[i], width, 0.5);
        previous = utf8_width(list.bytes + start);
    }
    if (count < matches->count)
        text_format(&list, "\n… and %zu more", matches->count - count);
    fprintf(only.screen, "%s\n", list.bytes);
}

static int count_characters(const char *text) {
    int count = 0;
    for (; *text; text++)
        count += ((uint8_t)*text & 0xC0) != 0x80;
    return count;
}

static unsigned char complete(EditLine *line, int key) {
    (void)key;
    const LineInfo *info = only.el_line(line);
    OWNED char *typed = format_string("%.*s", (int)(info->cursor - info->buffer), info->buffer);
    SCOPED(completion_free) struct completion completion;
    SCOPED(text_free) struct text word = {0};
    complete_line(&completion, typed, only.profile);
    add_completed_word(&word, &completion);
    if (word.length > 0) {
        only.el_deletestr(line, count_characters(typed + completion.word.start));
        only.el_insertstr(line, word.bytes);
        return CC_REFRESH;
    }
    if (completion.matches.count == 0)
        return CC_REFRESH_BEEP;
    list_matches(&completion.matches);
    return CC_REDISPLAY;
}

static bool load_functions(struct libedit *edit) {
    // Debian's name, then everyone else's.
    void *library = dlopen("libedit.so.2", RTLD_NOW);
    if (!library && !(library = dlopen("libedit.so.0", RTLD_NOW)))
        return false;
    bool has_all = true;
#define LOAD(name) has_all &= (edit->name = dlsym(library, #name)) != NULL;
    FUNCTIONS(LOAD)
    return has_all;
}

static void load_history(struct libedit *edit) {
    HistEvent event;
    struct error ignored;
    OWNED char *folder = cache_folder("shell", &ignored);
    edit->history(edit->lines, &event, H_SETSIZE, HISTORY_LINES);
    edit->history(edit->lines, &event, H_SETUNIQUE, 1);
    edit->history_path = folder ? format_string("%s/history", folder) : NULL;
    if (edit->history_path)
        edit->history(edit->lines, &event, H_LOAD, edit->history_path);
}

struct libedit *libedit_open(FILE *screen, const struct profile *profile) {
    struct libedit *edit = &only;
    *edit = (struct libedit){.screen = screen, .profile = profile};
    if (!load_functions(edit))
        return NULL;
    use_own_encoding(true);
    edit->line = edit->el_init("gpuscope", stdin, screen, stderr);
    edit->lines = edit->history_init();
    if (!edit->line || !edit->lines)
        out_of_memory();
    load_history(edit);
    edit->el_set(edit->line, EL_EDITOR, "emacs");
    edit->el_set(edit->line, EL_SIGNAL, 1);
    edit->el_set(edit->line, EL_PROMPT, give_prompt);
    edit->el_set(edit->line, EL_HIST, edit->history, edit->lines);
    edit->el_set(edit->line, EL_ADDFN, "complete", "Complete the word", complete);
    edit->el_set(edit->line, EL_BIND, "^I", "complete", NULL);
    edit->el_set(edit->line, EL_BIND, "^R", "em-inc-search-prev", NULL);
    edit->el_set(edit->line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    edit->el_set(edit->line, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
    edit->el_source(edit->line, NULL);
    use_own_encoding(false);
    return edit;
}

// Saved at once, so that a shell that is killed loses nothing.
static void remember(struct libedit *edit, const char *line) {
    HistEvent event;
    if (!line[strspn(line, " \t")])
        return;
    edit->history(edit->lines, &event, H_ENTER, line);
    if (edit->history_path)
        edit->history(edit->lines, &event, H_SAVE, edit->history_path);
}

const char *libedit_read(struct libedit *edit, const char *prompt) {
    int count;
    edit->prompt = prompt;
    use_own_encoding(true);
    edit->el_resize(edit->line); // the window may have changed during a command
    errno = 0;
    const char *line = edit->el_gets(edit->line, &count);
    int cause = count < 0 ? errno : 0;
    text_truncate(&edit->typed, 0);
    if (line) {
        text_append(&edit->typed, line, strlen(line) - ends_with(line, "\n"));
        remember(edit, edit->typed.bytes);
    } else {
        edit->el_reset(edit->line);
    }
    use_own_encoding(false);
    errno = cause;
    return line ? edit->typed.bytes : NULL;
}

void libedit_close(struct libedit *edit) {
    edit->el_end(edit->line);
    edit->history_end(edit->lines);
    free(edit->history_path);
    text_free(&edit->typed);
}

#else

struct libedit *libedit_open(FILE *screen, const struct profile *profile) {
    (void)screen, (void)profile;
    return NULL;
}

const char *libedit_read(struct libedit *edit, const char *prompt) {
    (void)edit, (void)prompt;
    return NULL;
}

void libedit_close(struct libedit *edit) {
    (void)edit;
}

#endif

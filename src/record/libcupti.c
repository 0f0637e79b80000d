#include "record/libcupti.h"

#include <glob.h>

#include "base/file.h"
#include "base/process.h"
#include "base/vendor_tools.h"

// `patterns` follow the `length` bytes of `prefix`, and may have braces.
static void add_matches(const char *prefix, size_t length, const char *patterns,
                        struct arena *arena, word_list *paths) {
    SCOPED(text_free) struct text pattern = {0};
    for (size_t i = 0; i < length; i++)
        text_format(&pattern, "%s%c", strchr("*?[]{},\\", prefix[i]) ? "\\" : "", prefix[i]);
    text_format(&pattern, "%s/libcupti.so.{13,13.[0-9],12,12.[0-9],11.8}", patterns);
    glob_t matches = {0};
    glob(text_string(&pattern), GLOB_BRACE | GLOB_TILDE, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++)
        if (*matches.gl_pathv[i] == '/' && !strchr(matches.gl_pathv[i], ':'))
            vec_push(paths, arena_string(arena, matches.gl_pathv[i]));
    globfree(&matches);
}

// Takes `program`, which may be NULL.
static void add_beside(char *program, const char *patterns, struct arena *arena, word_list *paths) {
    if (program)
        add_matches(program, (size_t)(path_name(program) - program), patterns, arena, paths);
    free(program);
}

#define IN_A_TOOLKIT "{lib64,lib,extras/CUPTI/lib64}"
#define IN_A_WHEEL "lib/python3*/*-packages/nvidia/{cu13,cuda_cupti}/lib"

void find_libcupti(struct arena *arena, word_list *paths) {
    for (const char *list = getenv("LD_LIBRARY_PATH"); list && *list;) {
        size_t length = strcspn(list, ":");
        add_matches(list, length, "", arena, paths);
        list += length + (list[length] == ':');
    }
    const char *home = getenv("CUDA_HOME") ?: getenv("CUDA_PATH");
    if (home)
        add_matches(home, strlen(home), "/" IN_A_TOOLKIT, arena, paths);
    add_beside(find_nvcc(), "../" IN_A_TOOLKIT, arena, paths);
    add_beside(find_program("python3", NULL), "../{lib," IN_A_WHEEL "}", arena, paths);
    add_matches("", 0,
                "{/usr/local/cuda*/" IN_A_TOOLKIT
                ",/usr/lib/*-linux-gnu,{~/.local,/usr/local}/" IN_A_WHEEL "}",
                arena, paths);
    add_beside(find_nsys(), ".", arena, paths);
}

#include "record/framework.h"

#include <ctype.h>
#include <stdio.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/process.h"
#include "base/words.h"

enum { MOST_FILES = 200, MOST_BYTES = 256 << 10 };

// Packages and commands. JAX and its like often import torch too, but only to load data.
static const char pytorch_names[] = "torch|torchrun|torchvision|torchtitan|accelerate|deepspeed|"
                                    "vllm|sglang|tensorrt_llm|trtllm-serve|"
                                    "transformers|diffusers|sentence_transformers|lightning|"
                                    "pytorch_lightning|megatron|timm|ultralytics";
static const char rival_names[] = "jax|flax|equinox|tensorflow";
static const char other_cuda_names[] = "cupy|numba|pycuda|warp|taichi|cudf|onnxruntime|tensorrt";
static const char python_commands[] = "pytest|py.test|ipython|jupyter|uvicorn|gunicorn";

struct evidence {
    bool has_pytorch, has_rival, has_other_cuda;
    bool has_python, bypasses_the_hook;
    bool has_shell_script, has_source;
    const char *interpreter; // where it is certain
    struct string_pool files;
    struct arena arena;
};

static void evidence_free(struct evidence *evidence) {
    pool_free(&evidence->files);
    arena_free(&evidence->arena);
}

static bool is_among(const char *names, const char *name, size_t length) {
    for (size_t step; *names; names += step + (names[step] == '|'))
        if ((step = strcspn(names, "|")) == length && memcmp(names, name, length) == 0)
            return true;
    return false;
}

static bool is_interpreter(const char *name) {
    return starts_with(name, "python") && name[6 + strspn(name + 6, "0123456789.t")] == '\0';
}

static void note_name(struct evidence *evidence, const char *name, size_t length) {
    evidence->has_pytorch |= is_among(pytorch_names, name, length);
    evidence->has_rival |= is_among(rival_names, name, length);
    evidence->has_other_cuda |= is_among(other_cuda_names, name, length);
}

// NULL for a file that was read before. Only a regular one can be read without taking it away.
static const char *read_start(struct evidence *evidence, const char *path) {
    size_t before = evidence->files.entries.count;
    if (before >= MOST_FILES || written_bytes(path) == UNKNOWN ||
        pool_intern(&evidence->files, path, strlen(path)) <= before)
        return NULL;
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    OWNED char *text = NEW(char, MOST_BYTES + 1);
    (void)!fread(text, 1, MOST_BYTES, file);
    fclose(file);
    return arena_string(&evidence->arena, text);
}

static void read_python(struct evidence *evidence, const char *text, const char *folder);

// `name` has dots. The program's own modules are followed, since the import may be in any of them.
static void note_module(struct evidence *evidence, const char *name, size_t length,
                        const char *folder) {
    static const char *const endings[] = {".py", "/__init__.py", "/__main__.py"};
    note_name(evidence, name, min_size(strcspn(name, "."), length));
    OWNED char *relative = format_string("%.*s", (int)length, name);
    for (char *dot = relative; (dot = strchr(dot, '.'));)
        *dot = '/';
    for (size_t i = 0; length > 0 && i < COUNT_OF(endings); i++) {
        OWNED char *path = format_string("%s/%s%s", folder, relative, endings[i]);
        const char *text = read_start(evidence, path);
        if (text)
            read_python(evidence, text, folder);
    }
}

static size_t module_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '.')
        length++;
    return length;
}

// An indented import of a rival is likely to be optional, and so counts only without PyTorch.
static void read_python(struct evidence *evidence, const char *text, const char *folder) {
    for (const char *at = text; *at; at += strcspn(at, "\n;"), at += *at != '\0') {
        bool is_indented = at > text && at[-1] == '\n' && isblank((unsigned char)*at);
        bool had_rival = evidence->has_rival;
        at += strspn(at, " \t");
        bool is_list = starts_with(at, "import ");
        if (!is_list && !starts_with(at, "from "))
            continue;
        for (const char *name = at + strcspn(at, " "); name;) {
            name += strspn(name, " ,");
            note_module(evidence, name, module_length(name), folder);
            name += strcspn(name, ",;#\n");
            name = is_list && *name == ',' ? name : NULL;
        }
        evidence->has_other_cuda |= evidence->has_rival;
        evidence->has_rival = is_indented ? had_rival : evidence->has_rival;
    }
}

static void read_words(struct evidence *evidence, const char *const *words, size_t count);

// Expands nothing, and looks at every word, which is enough to see what a script runs.
static void read_shell(struct evidence *evidence, const char *text) {
    evidence->has_shell_script = true;
    for (size_t length; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");
        OWNED char *line = format_string("%.*s", (int)length, text);
        for (char *mark = line; (mark = strpbrk(mark, ";&|()<>"));)
            *mark = ' ';
        word_list words = {0};
        const char *last = split_partial_words(line, &evidence->arena, &words).text;
        vec_push(&words, last);
        read_words(evidence, words.items, words.count);
        vec_free(&words);
    }
}

// The interpreter that a script's first line names, or "".
static const char *shebang_of(struct evidence *evidence, const char *text) {
    if (!starts_with(text, "#!"))
        return "";
    const char *word = text + 2 + strspn(text + 2, " ");
    size_t length = strcspn(word, " \r\n");
    if (length >= 4 && memcmp(word + length - 4, "/env", 4) == 0) {
        word += length + strspn(word + length, " ");
        length = strcspn(word, " \r\n");
    }
    return arena_format(&evidence->arena, "%.*s", (int)length, word);
}

// Returns the Python that its first line names, or NULL.
static const char *read_script(struct evidence *evidence, const char *path) {
    const char *text = read_start(evidence, path);
    const char *shebang = text ? shebang_of(evidence, text) : "";
    bool names_python = is_interpreter(path_name(shebang));
    if (text && (names_python || ends_with(path, ".py"))) {
        OWNED char *folder = path_folder(path);
        evidence->has_python = evidence->has_source = true;
        read_python(evidence, text, folder);
    } else if (text && (ends_with(shebang, "sh") || ends_with(path, ".sh"))) {
        read_shell(evidence, text);
    }
    return names_python ? shebang : NULL;
}

static void read_words(struct evidence *evidence, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *word = words[i], *name = path_name(word), *before = i ? words[i - 1] : "";
        if (is_interpreter(name) || is_among(python_commands, name, strlen(name))) {
            evidence->has_python = true;
        } else if (is_interpreter(path_name(before)) && is_among("-I|-E|-S", word, strlen(word))) {
            evidence->bypasses_the_hook = true;
        } else if (equals(before, "-m")) {
            note_module(evidence, word, strlen(word), ".");
        } else if (*before == '-' && ends_with(before, "c") && strchr(word, ' ')) {
            read_python(evidence, word, ".");
            if (i < 2 || !is_interpreter(path_name(words[i - 2])))
                read_shell(evidence, word);
        } else {
            evidence->has_python |= ends_with(word, ".py");
            evidence->has_pytorch |=
                (i == 0 || name == word) && is_among(pytorch_names, name, strlen(name));
            read_script(evidence, word);
        }
    }
}

static bool has_torch(const char *interpreter) {
    const char *const argv[] = {
        interpreter, "-c", "import importlib.util as u, sys; sys.exit(not u.find_spec('torch'))",
        NULL};
    SCOPED(text_free) struct text output = {0};
    struct error ignored;
    int status;
    return run_program(argv, &output, &status, &ignored) && status == 0;
}

static void read_command(struct evidence *evidence, const char *const *program) {
    OWNED char *found =
        strchr(*program, '/') ? copy_string(*program) : find_program(*program, NULL);
    if (is_interpreter(path_name(*program)))
        evidence->interpreter = *program;
    else if (found)
        evidence->interpreter = read_script(evidence, found);
    size_t count = 0;
    while (program[count])
        count++;
    read_words(evidence, program, count);
}

// In doubt it is the vendors' tools that see all GPU work, and the hook that sees the most.
bool runs_on_pytorch(const char *const *program) {
    SCOPED(evidence_free) struct evidence evidence = {0};
    read_command(&evidence, program);
    if (evidence.has_rival || evidence.bypasses_the_hook)
        return false;
    if (!evidence.has_pytorch && (evidence.has_other_cuda || !evidence.has_python))
        return false;
    if (evidence.interpreter)
        return has_torch(evidence.interpreter);
    // A script may well run Python beside its real program, to prepare or to plot.
    if (!evidence.has_pytorch && evidence.has_shell_script)
        return !evidence.has_source && has_torch("python3");
    return true; // behind a launcher, such as srun or `uv run`, no interpreter can be asked
}

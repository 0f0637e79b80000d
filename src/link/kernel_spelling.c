// Tools demangle one symbol differently:
//     PyTorch  void ns::(anonymous namespace)::add<4, true>(float const*, F::{lambda()#1})
//     nsys     void ns::<unnamed>::add<(int)4, (bool)1>(const float *, T3)
//     ncu      void unnamed>::add<4, 1>(const float *, T3)
// They agree on the words and numbers that are left without return type, namespaces, casts and
// qualifiers, and without the parameters of a template, which some replace by placeholders.
#include <ctype.h>

#include "link/kernel_name.h"
#include "link/measured.h"

static bool is_word_character(char character) {
    return isalnum((unsigned char)character) || character == '_' || character == '$' ||
           (unsigned char)character >= 0x80;
}

static size_t word_length(const char *at) {
    size_t length = 0;
    while (is_word_character(at[length]))
        length++;
    return length;
}

// Steps over a namespace, named or not, if one starts here.
static const char *after_namespace(const char *at) {
    static const char *const anonymous[] = {"(anonymous namespace)::", "<unnamed>::", "unnamed>::"};
    for (size_t i = 0; i < COUNT_OF(anonymous); i++)
        if (starts_with(at, anonymous[i]))
            return at + strlen(anonymous[i]);
    size_t length = word_length(at);
    return length && starts_with(at + length, "::") ? at + length + 2 : at;
}

static const char *after_group(const char *at, char opener, char closer) {
    size_t depth = 0;
    do
        depth += (size_t)(*at == opener) - (size_t)(*at == closer);
    while (*++at && depth > 0);
    return at;
}

static void add_word(struct text *out, const char *word, size_t length) {
    if (equals_bytes("const", word, length) || equals_bytes("void", word, length))
        return;
    if (equals_bytes("true", word, length) || equals_bytes("false", word, length))
        text_add(out, *word == 't' ? "1" : "0");
    else if (isdigit((unsigned char)*word))
        text_append(out, word, strspn(word, "0123456789")); // 4ul is 4
    else
        text_append(out, word, length);
    text_add_char(out, ' ');
}

void kernel_spelling_key(struct text *out, const char *whole_name) {
    bool is_template = false;
    for (const char *at = kernel_function_start(whole_name); *at;) {
        size_t length = word_length(at);
        if (after_namespace(at) != at) {
            at = after_namespace(at);
        } else if (starts_with(at, "(instance ")) {
            at += strlen("(instance ");
        } else if (starts_with(at, "[abi:")) {
            at = after_group(at, '[', ']');
        } else if (*at == '(' && is_template) {
            at = after_group(at, '(', ')');
        } else if (length > 0) {
            add_word(out, at, length);
            at += length;
        } else {
            is_template |= *at == '<';
            if (*at == '*' || *at == '-')
                text_add_char(out, *at);
            at++;
        }
    }
}

bool kernel_function_name(struct text *out, const char *whole_name) {
    const char *at = kernel_function_start(whole_name);
    size_t length = strcspn(at, "<(");
    text_append(out, at, length);
    return at[length] == '\0';
}

void kernel_namespaces(struct text *out, const char *whole_name) {
    const char *function = kernel_function_start(whole_name);
    size_t start = out->length;
    for (const char *at = whole_name; at < function;) {
        const char *next = after_namespace(at);
        size_t length = word_length(at);
        if (next == at) // all so far was the return type
            text_truncate(out, start);
        else if (starts_with(at + length, "::") && !starts_with(at, "_GLOBAL__N"))
            text_format(out, "%.*s ", (int)length, at);
        at = next == at ? at + max_size(length, 1) : next;
    }
}

bool namespaces_are_among(const char *few, const char *many) {
    for (; *few && *many; many += word_length(many) + 1)
        if (strncmp(few, many, word_length(few) + 1) == 0)
            few += word_length(few) + 1;
    return !*few;
}

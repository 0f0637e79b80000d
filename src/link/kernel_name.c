#include "link/kernel_name.h"

#include <ctype.h>
#include <libiberty/demangle.h>

#include "base/memory.h"
#include "catalog/data_types.h"

// The demangler keeps its work on the stack, in proportion to the name.
enum { LONGEST_MANGLED = 16 * 1024, LONGEST_DEMANGLED = 1 << 20 };

struct span {
    const char *start;
    size_t length;
};

static void collect_demangled(const char *piece, size_t length, void *context) {
    struct text *out = context;
    if (out->length < LONGEST_DEMANGLED)
        text_append(out, piece, length);
}

void kernel_whole_name(struct text *out, const char *recorded) {
    static const char *const suffixes[] = {" [clone .kd]", " (.kd)", ".kd"};
    size_t length = strlen(recorded);
    for (size_t i = 0; i < COUNT_OF(suffixes) && !recorded[length]; i++)
        if (ends_with(recorded, suffixes[i]))
            length -= strlen(suffixes[i]);
    OWNED char *name = format_string("%.*s", (int)length, recorded);
    SCOPED(text_free) struct text demangled = {0};
    int options = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
    bool worked = starts_with(name, "_Z") && length <= LONGEST_MANGLED &&
                  cplus_demangle_v3_callback(name, options, collect_demangled, &demangled) &&
                  demangled.length < LONGEST_DEMANGLED;
    // A SYCL kernel is named after a type.
    static const char of_type[] = "typeinfo name for ";
    size_t skipped = starts_with(text_string(&demangled), of_type) ? strlen(of_type) : 0;
    text_add(out, worked ? text_string(&demangled) + skipped : name);
}

static bool is_word_character(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

static bool span_is(struct span span, const char *word) {
    return strlen(word) == span.length && memcmp(span.start, word, span.length) == 0;
}

static bool span_is_any(struct span span, const char *const *words) {
    for (; *words; words++)
        if (span_is(span, *words))
            return true;
    return false;
}

// The next identifier that is not a namespace; of no length at the end.
static struct span next_identifier(const char **cursor, const char *end) {
    while (*cursor < end) {
        const char *start = *cursor;
        while (*cursor < end && is_word_character(**cursor))
            ++*cursor;
        if (*cursor == start)
            ++*cursor;
        else if (!isdigit((unsigned char)*start) && !starts_with(*cursor, "::"))
            return (struct span){start, (size_t)(*cursor - start)};
    }
    return (struct span){end, 0};
}

// Splits "void ns::f<T>(args)" into f and <T>. False if the name is no C++ signature.
static bool split_signature(const char *name, struct span *function, struct span *arguments) {
    static const char anonymous[] = "(anonymous namespace)";
    *function = *arguments = (struct span){name, 0};
    int depth = 0;
    for (const char *at = name; *at; at++) {
        if (starts_with(at, anonymous)) {
            at += strlen(anonymous) - 1;
        } else if (*at == '(' && depth == 0 && function->length > 0) {
            break;
        } else if (*at == '<' || *at == '(') {
            if (depth++ == 0)
                arguments->start = at;
        } else if ((*at == '>' || *at == ')') && depth > 0) {
            if (--depth == 0)
                arguments->length = (size_t)(at - arguments->start);
        } else if (depth == 0 && is_word_character(*at)) {
            if (at != function->start + function->length)
                *function = *arguments = (struct span){at, 0};
            function->length++;
        }
    }
    return function->length > 0 && (strpbrk(name, "(<") || strstr(name, "::"));
}

const char *kernel_function_start(const char *whole_name) {
    struct span function, arguments;
    return split_signature(whole_name, &function, &arguments) ? function.start : whole_name;
}

static bool is_generic(struct span function) {
    static const char *const names[] = {"Kernel",
                                        "Kernel2",
                                        "kernel",
                                        "device_kernel",
                                        "kentry",
                                        "reduce_kernel",
                                        "multi_tensor_apply_kernel",
                                        "gpu_kernel",
                                        "static_kernel",
                                        "_kernel_agent",
                                        NULL};
    return span_is_any(function, names) ||
           memmem(function.start, function.length, "elementwise", strlen("elementwise"));
}

// Most integers in a kernel's name are its indexes, and say nothing about its data.
static const char *element_type(struct span word) {
    const struct data_type *type = find_data_type(word.start, word.length);
    if (!type || !(type->precision || equals(type->name, "i64") || equals(type->name, "bool")))
        return NULL;
    return type->precision == PRECISION_FP8 ? "f8" : type->name;
}

// Words of C++, and wrappers that every elementwise or reduction kernel has.
static bool says_nothing(struct span word) {
    static const char *const words[] = {"void",
                                        "int",
                                        "unsigned",
                                        "signed",
                                        "char",
                                        "short",
                                        "const",
                                        "true",
                                        "false",
                                        "lambda",
                                        "instance",
                                        "operator",
                                        "anonymous",
                                        "namespace",
                                        "unnamed",
                                        "array",
                                        "Array",
                                        "T1",
                                        "T2",
                                        "T3",
                                        "gpu_kernel_impl",
                                        "gpu_kernel_impl_nocast",
                                        "gpu_kernel",
                                        "gpu_index_kernel",
                                        "TensorIterator",
                                        "TensorIteratorBase",
                                        "AUnaryFunctor",
                                        "BUnaryFunctor",
                                        "BinaryFunctor",
                                        "ReduceOp",
                                        "func_wrapper_t",
                                        "TensorListMetadata",
                                        "TensorListScalarListMetadata",
                                        "FusedOptimizerTensorListMetadata",
                                        "OpaqueType",
                                        "ArrayRef",
                                        "Scalar",
                                        "complex",
                                        "enable_sm90_or_later",
                                        "enable_sm80_to_sm89",
                                        NULL};
    return element_type(word) || span_is_any(word, words);
}

static struct span without_suffixes(struct span word) {
    static const char *const suffixes[] = {"_cuda", "_impl", "_kernel", "CUDAKernelImpl"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        size_t length = strlen(suffixes[i]);
        if (word.length > length &&
            memcmp(word.start + word.length - length, suffixes[i], length) == 0)
            word.length -= length;
    }
    return word;
}

static bool is_bare_wrapper(struct span function) {
    static const char *const names[] = {"Kernel", "Kernel2", "device_kernel", "kentry", NULL};
    return span_is_any(function, names);
}

static void add_generic_label(struct text *out, struct span function, struct span arguments) {
    const char *cursor = arguments.start, *end = cursor + arguments.length, *type = NULL;
    struct span functor = {cursor, 0}, previous = functor;
    for (struct span word; (word = next_identifier(&cursor, end)).length; previous = word) {
        // A cast such as (bool)1 or (unsigned long)2 is a constant, not the element type.
        bool is_cast = word.start[word.length] == ')' && isdigit((unsigned char)cursor[1]);
        if (!type && !is_cast && !span_is(previous, "unsigned"))
            type = element_type(word);
        if (!functor.length && !says_nothing(word))
            functor = without_suffixes(word);
    }
    if (functor.length && is_bare_wrapper(function)) {
        text_append(out, functor.start, functor.length);
        return;
    }
    struct span own = functor.length ? without_suffixes(function) : function;
    text_append(out, own.start, own.length);
    if (functor.length)
        text_format(out, "<%.*s%s%s>", (int)functor.length, functor.start, type ? "," : "",
                    type ? type : "");
}

void kernel_label(struct text *out, const char *whole_name) {
    struct span function, arguments;
    if (!split_signature(whole_name, &function, &arguments)) {
        text_add(out, whole_name);
    } else if (span_is(function, "kernel") && function.start - whole_name > 2 &&
               function.start[-1] == ':') {
        const char *scope = function.start - 2; // only the namespace names it: gemvx::kernel
        while (scope > whole_name && is_word_character(scope[-1]))
            scope--;
        text_append(out, scope, (size_t)(function.start - scope) + function.length);
    } else if (is_generic(function)) {
        add_generic_label(out, function, arguments);
    } else {
        text_append(out, function.start, function.length);
    }
}

#include "bench/builtin/builtin_kernels.h"

#include "lib/libc.h"
#include "lib/parse.h"

/*
 * The portrait's patterns, in running order. Each group starts with its most commonly needed
 * figures.
 */
// clang-format off
static const char *const portrait[] = {
    "memory/latency", "memory/ways-*", "memory/line", "memory/large-page", "memory/tlb-*",
    "memory/page-walk", "memory/read", "memory/write*", "memory/copy*", "memory/p*", "memory",
    "frontend",
    "branch",
    "core/rename", "core/reorder-buffer", "core",
    "system",
};
// clang-format on

/* A group's name, such as `selftest`, matches all of its members. */
static bool is_match(const char *pattern, const char *name)
{
    size_t length = strlen(pattern);
    return glob_match(pattern, name) ||
           (!strncasecmp(pattern, name, length) && name[length] == '/');
}

/* Returns the index of the first of `count` `patterns` that matches `name`, or `count`. */
static size_t find_first_match(const char *const *patterns, size_t count, const char *name)
{
    size_t first = 0;
    while (first < count && !is_match(patterns[first], name))
        first++;
    return first;
}

bool builtin_has_kernel(const struct kernel *kernel)
{
    const struct builtin *builtin;
    for (size_t i = 0; (builtin = builtin_kernel(kernel->arch, i)); i++)
        if (strcmp(builtin->name, kernel->name) == 0)
            return true;
    return false;
}

bool builtin_is_in_portrait(const char *name)
{
    return find_first_match(portrait, ARRAY_SIZE(portrait), name) < ARRAY_SIZE(portrait);
}

const char *builtin_get_portrait_values(const struct param *param)
{
    if (param->is_vector_width)
        return VECTOR_WIDTHS;
    return strcmp(param->name, "prefetch") == 0 ? "0,1" : param->values;
}

static bool reject_pattern(const char *arch, const char *pattern, struct error *error)
{
    struct nearest nearest = {.name = pattern};
    const struct builtin *builtin;
    nearest_update(&nearest, PORTRAIT);
    for (size_t i = 0; (builtin = builtin_kernel(arch, i)); i++)
        nearest_update(&nearest, builtin->name);
    if (nearest.best)
        return fail(error, "there is no built-in kernel '%s'; did you mean %s?", pattern,
                    nearest.best);
    return fail(error,
                "there is no built-in kernel '%s'; `barecount list kernels` shows them, and a "
                "kernel file ends in .s, .S, .asm, .c or .bin",
                pattern);
}

bool builtin_find_kernels(struct arena *arena, const char *arch, const char *pattern,
                          struct builtin_list *matches, struct error *error)
{
    bool is_portrait = strcasecmp(pattern, PORTRAIT) == 0;
    const char *const *patterns = is_portrait ? portrait : &pattern;
    size_t count = is_portrait ? ARRAY_SIZE(portrait) : 1;
    const struct builtin *builtin;
    *matches = (struct builtin_list){};
    for (size_t index = 0; index < count; index++)
        for (size_t i = 0; (builtin = builtin_kernel(arch, i)); i++)
            if (find_first_match(patterns, count, builtin->name) == index)
                ARENA_PUSH(arena, matches->items, matches->count, builtin);
    return matches->count > 0 || reject_pattern(arch, pattern, error);
}

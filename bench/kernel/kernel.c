#include "bench/kernel/kernel.h"

#include "bench/syntax/sweep.h"
#include "lib/libc.h"

const char *stage_get_name(enum stage stage)
{
    static const char *const names[STAGE_COUNT] = {"once",   "init",  "late_init", "body",
                                                   "finish", "check", "text",      "data"};
    return names[stage];
}

/*
 * Returns the index of the first constant parameter that differs from `params`, or `param_count`.
 */
static size_t find_mismatch(const struct kernel *variant, const struct binding *params)
{
    for (size_t i = 0; i < variant->param_count; i++) {
        const struct param *param = &variant->params[i];
        if (param->is_constant && param->value != params[i].value &&
            (!param->is_vector_width || params[i].value))
            return i;
    }
    return variant->param_count;
}

bool kernel_select_variant(const struct kernel **kernel, const struct binding *params,
                           struct error *error)
{
    size_t missing = 0;
    for (size_t i = 0; i < (*kernel)->variant_count; i++) {
        const struct kernel *variant = &(*kernel)->variants[i];
        size_t mismatch = find_mismatch(variant, params);
        if (mismatch == variant->param_count) {
            *kernel = variant;
            return true;
        }
        missing = MAX(missing, mismatch);
    }
    if (!(*kernel)->variants)
        return true;
    struct text value = {};
    binding_append(&params[missing], &value);
    error_set(error,
              "the source needs parameter %s as a constant, and was not assembled for%s; give "
              "that value to -p in the barecount command that compiles it",
              params[missing].name, value.data);
    text_free(&value);
    return false;
}

size_t kernel_find_buffer(const struct kernel *kernel, const char *name)
{
    size_t index = 0;
    while (index < kernel->buffer_count && strcmp(kernel->buffers[index].name, name) != 0)
        index++;
    return index;
}

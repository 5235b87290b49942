#include "bench/plan/plan_params.h"

#include "bench/record/params.h"
#include "lib/json.h"

#define MAX_BINDINGS (KERNEL_MAX_PARAMS + SWEPT_OPTION_COUNT)

static size_t list_bindings(const struct plan_item *item, struct binding bindings[MAX_BINDINGS])
{
    size_t count = 0;
    for (size_t i = 0; i < item->kernel->param_count; i++)
        bindings[count++] = item->params[i];
    for (size_t i = 0; i < SWEPT_OPTION_COUNT; i++)
        if (item->options[i].name)
            bindings[count++] = item->options[i];
    return count;
}

void plan_write_params(const struct plan_item *item, struct text *out)
{
    struct binding bindings[MAX_BINDINGS];
    json_open(out, "params");
    for (size_t i = 0, count = list_bindings(item, bindings); i < count; i++) {
        if (bindings[i].word)
            json_put_string(out, bindings[i].name, bindings[i].word);
        else
            json_put_integer(out, bindings[i].name, bindings[i].value);
    }
    json_close(out);
}

void plan_append_params(const struct plan_item *item, struct text *out)
{
    struct binding bindings[MAX_BINDINGS];
    for (size_t i = 0, count = list_bindings(item, bindings); i < count; i++)
        binding_append(&bindings[i], out);
}

void plan_write_param_names(const struct plan *plan, struct text *out)
{
    struct param_names names = {};
    for (size_t index = 0; index < plan->item_count; index++) {
        struct binding bindings[MAX_BINDINGS];
        for (size_t i = 0, count = list_bindings(&plan->items[index], bindings); i < count; i++)
            param_names_add(&names, bindings[i].name);
    }
    for (size_t i = 0; plan->corunner && i < plan->corunner->kernel->param_count; i++)
        param_names_add(&names, arena_printf(&names.arena, PARAM_CORUNNER_PREFIX "%s",
                                             plan->corunner->params[i].name));
    if (names.count > 0) {
        json_open_array(out, "param_names");
        for (size_t i = 0; i < names.count; i++)
            json_put_string(out, nullptr, names.items[i]);
        json_close_array(out);
    }
    arena_free(&names.arena);
}

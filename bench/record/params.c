#include "bench/record/params.h"

#include "lib/libc.h"

void param_names_add(struct param_names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0)
            return;
    if (names->count < PARAM_MAX_NAMES)
        ARENA_PUSH(&names->arena, names->items, names->count,
                   arena_copy(&names->arena, name, strlen(name)));
}

void param_write_value(struct text *out, const char *key, const struct json *param)
{
    if (param && param->type == JSON_STRING)
        json_put_string(out, key, param->string);
    else
        json_put_integer(
            out, key, param && __builtin_fabs(param->number) < 0x1p63 ? (int64_t)param->number : 0);
}

void param_write_members(struct text *out, const struct json *params)
{
    JSON_EACH (param, params)
        param_write_value(out, param->key, param);
}

void param_append_value(struct text *out, const struct json *param)
{
    if (param->type == JSON_STRING)
        text_add(out, param->string);
    else
        text_printf(out, "%.0f", param->number);
}

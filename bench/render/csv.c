#include "bench/render/csv.h"

#include "bench/record/params.h"
#include "lib/libc.h"

/*
 * Encloses the text of `out` from offset `start` in quotation marks, and doubles those inside it.
 */
static void quote_cell(struct text *out, size_t start)
{
    struct text cell = {};
    text_add(&cell, out->data + start);
    text_truncate(out, start);
    text_add(out, "\"");
    const char *rest = cell.data;
    for (const char *mark; (mark = strchr(rest, '"')); rest = mark + 1)
        text_printf(out, "%.*s\"\"", (int)(mark - rest), rest);
    text_add(out, rest);
    text_add(out, "\"");
    text_free(&cell);
}

/* A spreadsheet evaluates a cell that starts like a formula, unless an apostrophe precedes it. */
void csv_put_text(struct text *out, const char *string)
{
    text_add(out, ",");
    if (!*string)
        return;
    size_t start = out->length;
    const char *first = string + strspn(string, " \t\r\n");
    text_add(out, *first && strchr("=+-@", *first) ? "'" : "");
    text_add_printable(out, string);
    if (string[strcspn(string, "\",;")])
        quote_cell(out, start);
}

void csv_put_fields(struct text *out, const struct json *object, const char *const *keys)
{
    for (; *keys; keys++) {
        const struct json *field = json_get(object, *keys);
        if (field && field->type == JSON_NUMBER && field->string)
            text_printf(out, ",%s", field->string);
        else if (field && field->type == JSON_NUMBER)
            json_put_real(out, nullptr, field->number);
        else
            csv_put_text(out, field && field->type == JSON_STRING ? field->string : "");
    }
}

void csv_put_bool(struct text *out, const struct json *object, const char *key)
{
    text_add(out, json_get_bool(object, key) ? ",yes" : ",no");
}

static void add_param(const char *prefix, const struct json *param, struct text *params)
{
    text_printf(params, "%s%s%s=", params->length ? " " : "", prefix, param->key);
    param_append_value(params, param);
}

/* A co-runner's parameter is listed as -p names it, unless the kernel's has the same value. */
static void add_corunner_params(const struct json *result, struct text *params)
{
    JSON_EACH (param, json_get(json_get(result, "with"), "params")) {
        const struct json *own = json_get(json_get(result, "params"), param->key);
        if (!own || own->number != param->number ||
            strcmp(own->string ?: "", param->string ?: "") != 0)
            add_param(PARAM_CORUNNER_PREFIX, param, params);
    }
}

void csv_put_kernel(struct text *out, const struct json *result)
{
    struct text params = {};
    JSON_EACH (param, json_get(result, "params"))
        add_param("", param, &params);
    add_corunner_params(result, &params);
    CSV_PUT(out, result, "kernel");
    csv_put_text(out, text_string(&params));
    text_free(&params);
}

void csv_write_prefix(struct text *out, size_t run_number, const char *target,
                      const struct json *record)
{
    text_printf(out, "%zu", run_number);
    csv_put_text(out, target);
    text_printf(out, json_get_bool(record, "total") ? ",total" : ",%ld",
                json_get_integer(record, "cpu"));
}

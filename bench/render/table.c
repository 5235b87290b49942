#include "bench/render/table.h"

#include "bench/job/cpu_list.h"
#include "lib/decimal.h"
#include "lib/libc.h"
#include "lib/unicode.h"

void table_end_line(struct text *out)
{
    while (out->length > 0 && out->data[out->length - 1] == ' ')
        text_truncate(out, out->length - 1);
    text_add(out, "\n");
}

void table_pad_field(struct text *out, size_t width, size_t used)
{
    text_repeat(out, ' ', width > used ? width - used : 0);
}

void table_add_bar_cell(struct text *out, double height, size_t row)
{
    double filled = height - (double)row;
    if (filled >= 0.25)
        text_add(out, filled >= 0.75 ? "#" : ":");
    else
        text_add(out, row == 0 && height > 0 ? "." : " ");
}

void table_start_line(struct text *out, const char *label, size_t width)
{
    size_t used = utf8_columns(label);
    if (used > width)
        table_wrap(out, label, 4);
    else
        text_add(out, label);
    table_pad_field(out, width, used > width ? 0 : used);
}

bool table_set_heading(struct table *table, const char *heading)
{
    if (strcmp(text_string(&table->heading), heading) == 0)
        return false;
    text_truncate(&table->heading, 0);
    text_add(&table->heading, heading);
    return true;
}

int table_choose_precision(double value, bool is_fine)
{
    if (__builtin_fabs(value) >= 1e5)
        return 0;
    return is_fine ? 4 : 2;
}

struct cell table_format_number(struct table *table, const struct quantity *quantity, int precision)
{
    if (quantity->is_estimate && !table->has_estimate_note)
        table_add_note(table, "~ is an estimate from the clock, not a count");
    if (quantity->is_emulated && !table->has_emulated_note)
        table_add_note(table, "( ) comes from the emulator, and says nothing about a real CPU");
    table->has_estimate_note |= quantity->is_estimate;
    table->has_emulated_note |= quantity->is_emulated;

    struct cell cell = {""};
    char *end = cell.text;
    if (quantity->is_emulated)
        *end++ = '(';
    if (quantity->is_estimate)
        *end++ = '~';
    bool is_zero = precision == 2 && __builtin_fabs(quantity->value) < 0.005;
    end = decimal_write(end, is_zero ? 0 : quantity->value, precision);
    if (quantity->is_noisy)
        *end++ = '?';
    if (quantity->is_emulated || !quantity->is_noisy)
        *end = quantity->is_emulated ? ')' : ' ';
    return cell;
}

bool table_check_value(struct table *table, const struct json *count)
{
    if (!json_get(count, "value"))
        table_add_missing(table, count->key, json_get_string(count, "reason"));
    return json_get(count, "value");
}

struct cell table_format_value(struct table *table, const struct json *record,
                               const struct json *count, const char *key)
{
    const struct json *number = json_get(count, key);
    if (!number || number->type != JSON_NUMBER) {
        table_add_missing(table, *count->key ? count->key : json_get_string(count, "name"),
                          json_get_string(count, "reason"));
        return (struct cell){"- "};
    }
    struct quantity quantity = quantity_read_count(record, count, count->key);
    quantity.value = number->number;
    /* A cost per byte is often a small fraction of a cycle. */
    bool is_fine = __builtin_fabs(quantity.value) < 1 && strcmp(key, "per_work") == 0;
    return table_format_number(table, &quantity, table_choose_precision(quantity.value, is_fine));
}

const char *cell_trim(struct cell *cell)
{
    cell->text[strcspn(cell->text, " ")] = '\0';
    return cell->text;
}

const char *table_copy_printable(struct arena *arena, const char *string)
{
    struct text text = {};
    text_add_printable(&text, string);
    const char *copy = arena_copy(arena, text_string(&text), text.length);
    text_free(&text);
    return copy;
}

void table_append_param_value(struct text *out, const struct json *param)
{
    if (param->type == JSON_STRING)
        text_add_printable(out, param->string);
    else
        text_add_size(out, __builtin_fabs(param->number) < 0x1p63 ? (int64_t)param->number : 0);
}

void table_append_kernel(struct text *out, const char *kernel, const struct json *params)
{
    text_add_printable(out, kernel);
    JSON_EACH (param, params) {
        text_add(out, " ");
        text_add_printable(out, param->key);
        text_add(out, "=");
        table_append_param_value(out, param);
    }
}

void table_append_name(struct text *out, const struct json *record)
{
    table_append_kernel(out, json_get_string(record, "kernel"), json_get(record, "params"));
    if (!json_get(record, "variant"))
        return;
    text_add(out, " [");
    text_add_printable(out, json_get_string(record, "variant"));
    text_add(out, "]");
}

static double get_cpu_number(const struct json *item)
{
    return item->type == JSON_NUMBER ? item->number : json_get_real(item, "cpu");
}

void table_append_cpus(struct text *out, const struct json *first, const struct json *end)
{
    for (const struct json *item = first; item != end;) {
        const struct json *last = item;
        while (last->next != end && get_cpu_number(last->next) == get_cpu_number(last) + 1)
            last = last->next;
        text_printf(out, item == first ? "%.0f" : ",%.0f", get_cpu_number(item));
        if (last != item)
            text_printf(out, "-%.0f", get_cpu_number(last));
        item = last->next;
    }
}

double table_get_corunner_cpu(const struct json *result)
{
    const struct json *corunner = json_first(json_get(json_get(result, "with"), "cpus"));
    return corunner ? MIN(MAX(corunner->number, 0), MAX_CPUS) : 0;
}

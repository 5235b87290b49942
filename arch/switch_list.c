#include "arch/switch_list.h"

#include "lib/libc.h"
#include "lib/text.h"

static bool is_keyword(const char *start, size_t length, const char *word)
{
    return strlen(word) == length && strncasecmp(start, word, length) == 0;
}

static bool find_name(const char *name, size_t length, const struct switch_names *names,
                      unsigned *mask, struct error *error)
{
    for (unsigned i = 0; i < names->count; i++) {
        *mask = 1U << i;
        if (is_keyword(name, length, names->items[i]))
            return true;
    }
    struct text choices = {};
    for (unsigned i = 0; i < names->count; i++)
        text_printf(&choices, "%s%s", i ? ", " : "", names->items[i]);
    error_set(error, "no %s is called '%.*s'; the names are %s", names->noun, (int)MIN(length, 40),
              name, text_string(&choices));
    text_free(&choices);
    return false;
}

static bool parse_item(const char *item, size_t length, const struct switch_names *names,
                       struct switch_list *list, struct error *error)
{
    unsigned mask = (1U << names->count) - 1;
    const char *equals = memchr(item, '=', length);
    if (equals) {
        if (!find_name(item, (size_t)(equals - item), names, &mask, error))
            return false;
        list->required |= mask;
    }
    const char *value = equals ? equals + 1 : item;
    size_t value_length = length - (size_t)(value - item);
    bool on = is_keyword(value, value_length, "on");
    if ((!on && !is_keyword(value, value_length, "off")) || (!equals && !names->has_wildcard))
        return fail(error, "'%.*s' is not %sNAME=on or NAME=off, such as %s=on",
                    (int)MIN(length, 40), item, names->has_wildcard ? "on, off, " : "",
                    names->items[0]);
    list->on = on ? list->on | mask : list->on & ~mask;
    list->off = on ? list->off & ~mask : list->off | mask;
    return true;
}

bool switch_list_parse(const char *text, const struct switch_names *names, struct switch_list *list,
                       struct error *error)
{
    for (;;) {
        size_t length = strcspn(text, ",");
        if (!parse_item(text, length, names, list, error))
            return false;
        if (!text[length])
            return true;
        text += length + 1;
    }
}

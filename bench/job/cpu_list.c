#include "bench/job/cpu_list.h"

#include "lib/json.h"
#include "lib/libc.h"
#include "lib/parse.h"

#define SEPARATORS ", \t"

const char *core_type_get_name(enum core_type type)
{
    static const char *const names[] = {"uniform", "performance", "efficiency"};
    return names[type];
}

void cpu_location_write(const struct cpu_location *location, struct text *out)
{
    json_put_integer(out, "socket", location->socket);
    json_put_integer(out, "core", location->core);
    json_put_integer(out, "thread", location->thread);
    json_put_string(out, "type", core_type_get_name(location->type));
}

static bool is_keyword(const char *token, size_t length, const char *keyword)
{
    return length == strlen(keyword) && strncasecmp(token, keyword, length) == 0;
}

static bool add_range(struct cpu_list *list, const char *start, size_t length, struct error *error)
{
    const char *cursor = start;
    uint64_t low = 0;
    bool ok = scan_digits(&cursor, 10, &low);
    uint64_t high = low;
    if (ok && *cursor == '-') {
        cursor++;
        ok = scan_digits(&cursor, 10, &high);
    }
    int shown_length = (int)MIN(length, 40);
    if (!ok || cursor != start + length)
        return fail(error,
                    "'%.*s' is not a number, a range such as 4-7, all, performance or efficiency",
                    shown_length, start);
    if (low > high)
        return fail(error, "the range %.*s runs backwards; put the lower number first",
                    shown_length, start);
    if (high >= MAX_CPUS)
        return fail(error, "there is no core %lu: the highest supported number is %d", high,
                    MAX_CPUS - 1);
    list->lowest = list->end ? MIN(list->lowest, (unsigned)low) : (unsigned)low;
    list->end = MAX(list->end, (unsigned)high + 1);
    for (uint64_t word = low / 64; word <= high / 64; word++)
        list->numbers[word] |= GENMASK(MIN(high - 64 * word, 63), MAX(low, 64 * word) % 64);
    return true;
}

bool cpu_list_parse(const char *text, struct cpu_list *list, struct error *error)
{
    *list = (struct cpu_list){};
    for (size_t length; *(text += strspn(text, SEPARATORS)); text += length) {
        length = strcspn(text, SEPARATORS);
        if (is_keyword(text, length, "all"))
            list->has_all = true;
        else if (is_keyword(text, length, core_type_get_name(CORE_PERFORMANCE)))
            list->types |= 1U << CORE_PERFORMANCE;
        else if (is_keyword(text, length, core_type_get_name(CORE_EFFICIENCY)))
            list->types |= 1U << CORE_EFFICIENCY;
        else if (!add_range(list, text, length, error))
            return false;
    }
    return list->end || list->types || list->has_all || fail(error, "the list is empty");
}

bool cpu_list_has_number(const struct cpu_list *list, unsigned number)
{
    return number < list->end && list->numbers[number / 64] & BIT(number % 64);
}

bool cpu_list_contains(const struct cpu_list *list, const struct cpu_location *location)
{
    return list->has_all || list->types & 1U << location->type ||
           cpu_list_has_number(list, location->number);
}

void cpu_map_format(const struct cpu_location *locations, size_t count, struct text *out)
{
    for (const struct cpu_location *location = locations; location < locations + count; location++)
        text_printf(out, "%u:%u:%u:%u,", location->number, location->socket, location->core,
                    location->thread);
}

bool cpu_map_parse(struct arena *arena, const char *text, struct cpu_map *map, struct error *error)
{
    *map = (struct cpu_map){.text = text};
    for (const char *cursor = text; *cursor; cursor += *cursor == ',') {
        struct cpu_location host = {};
        unsigned *fields[] = {&host.number, &host.socket, &host.core, &host.thread};
        for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
            uint64_t value;
            if ((i > 0 && *cursor++ != ':') || !scan_digits(&cursor, 10, &value))
                return fail(error, "'%s' is not a list of NUMBER:SOCKET:CORE:THREAD", text);
            *fields[i] = (unsigned)(value % MAX_CPUS);
        }
        ARENA_PUSH(arena, map->host_cpus, map->count, host);
    }
    return true;
}

void cpu_map_translate(const struct cpu_map *map, struct cpu_location *location)
{
    enum core_type type = location->type;
    if (location->number < map->count)
        *location = map->host_cpus[location->number];
    location->type = type;
}

#include "host/serve/request.h"

#include "lib/json.h"
#include "lib/libc.h"

#define EXAMPLE "{\"id\":1,\"args\":[\"-a\",\"nop\"]}"
/* A larger integer may have been rounded by the JSON parser. */
#define MAX_INTEGER (0x1p53 - 1)

/* Returns the decimal digits of `value` if it is an integer that was parsed exactly, or null. */
static const char *format_integer(struct arena *arena, const struct json *value)
{
    if (value->type != JSON_NUMBER || !(__builtin_fabs(value->number) <= MAX_INTEGER) ||
        value->number != (double)(int64_t)value->number)
        return nullptr;
    return arena_printf(arena, "%ld", (int64_t)value->number);
}

static const char *format_id(struct arena *arena, const struct json *id)
{
    if (!id || id->type == JSON_NULL)
        return "null";
    if (id->type != JSON_STRING)
        return format_integer(arena, id);
    struct text quoted = {};
    json_put_string(&quoted, nullptr, id->string);
    const char *copy = arena_copy(arena, quoted.data, quoted.length);
    text_free(&quoted);
    return copy;
}

static bool check_members(const struct json *object, struct error *error)
{
    JSON_EACH (member, object) {
        if (strcmp(member->key, "id") != 0 && strcmp(member->key, "args") != 0)
            return fail(error, "a request has only \"id\" and \"args\", and this has \"%.60s\"",
                        member->key);
        if (json_get(object, member->key) != member)
            return fail(error, "the request has \"%s\" twice", member->key);
    }
    return true;
}

bool request_parse(struct arena *arena, const char *line, size_t length,
                   struct serve_request *request, struct error *error)
{
    *request = (struct serve_request){.id = "null"};
    if (length > REQUEST_MAX_LENGTH)
        return fail(error, "a request may have at most %lu MiB", REQUEST_MAX_LENGTH / MiB);
    const struct json *object = json_parse(arena, line, length);
    if (!object || object->type != JSON_OBJECT)
        return fail(error, "the request is not one JSON object on one line, such as " EXAMPLE);
    const char *id = format_id(arena, json_get(object, "id"));
    if (!id)
        return fail(error, "\"id\" must be a string, or an integer of at most 53 bits");
    request->id = id;
    if (!check_members(object, error))
        return false;
    const struct json *arguments = json_get(object, "args");
    if (!arguments || arguments->type != JSON_ARRAY)
        return fail(error, "\"args\" must be an array of arguments, as in " EXAMPLE);
    struct string_list *list = &request->arguments;
    JSON_EACH (argument, arguments) {
        const char *text =
            argument->type == JSON_STRING ? argument->string : format_integer(arena, argument);
        if (!text)
            return fail(error, "args[%zu] must be a string, or an integer of at most 53 bits",
                        list->count);
        ARENA_PUSH(arena, list->items, list->count, text);
    }
    return true;
}

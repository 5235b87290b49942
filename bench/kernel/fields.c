#include "bench/kernel/fields.h"

#include "bench/kernel/kernel.h"
#include "lib/encode.h"
#include "lib/libc.h"
#include "lib/parse.h"

static void write_text(const char *key, const char *value, struct text *out)
{
    if (value && *value)
        json_put_string(out, key, value);
}

static void write_array(const struct field *field, const char *items, size_t count,
                        struct text *out)
{
    if (count == 0)
        return;
    json_open_array(out, field->key);
    for (size_t i = 0; i < count; i++)
        fields_write_object(field->item_fields, items + i * field->item_size, out);
    json_close_array(out);
}

/* Writes one field of the struct at `base`. */
static void write_field(const struct field *field, const char *base, struct text *out)
{
    const void *member = base + field->offset, *auxiliary = base + field->auxiliary_offset;
    struct text encoded = {};
    switch (field->type) {
    case TYPE_TEXT:
    case TYPE_TEXT_OR_EMPTY:
    case TYPE_REQUIRED_TEXT:
        write_text(field->key, *(const char *const *)member, out);
        break;
    case TYPE_SIZE:
        if (*(const size_t *)member)
            json_put_integer(out, field->key, *(const int64_t *)member);
        break;
    case TYPE_ENUM:
    case TYPE_REGISTER:
        if (*(const int *)member >= (field->type == TYPE_ENUM ? 1 : 0))
            json_put_integer(out, field->key, *(const int *)member);
        break;
    case TYPE_BOOL:
        json_put_flag(out, field->key, *(const bool *)member);
        break;
    case TYPE_REAL:
        json_put_real(out, field->key, *(const double *)member);
        break;
    case TYPE_HEX:
    case TYPE_OPTIONAL_HEX:
        if (field->type == TYPE_HEX ? *(const uint64_t *)member : *(const bool *)auxiliary)
            json_put_hex(out, field->key, *(const uint64_t *)member);
        break;
    case TYPE_STAGE:
        write_text(field->key, stage_get_name(*(const enum stage *)member), out);
        break;
    case TYPE_BYTES:
        base64_append(&encoded, *(const uint8_t *const *)member, *(const size_t *)auxiliary);
        write_text(field->key, encoded.data, out);
        text_free(&encoded);
        break;
    case TYPE_ARRAY:
        write_array(field, *(const void *const *)member, *(const size_t *)auxiliary, out);
        break;
    }
}

void fields_write_object(const struct field *fields, const char *base, struct text *out)
{
    json_open(out, nullptr);
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the analyzer misses the terminator */
    for (const struct field *field = fields; field->key; field++)
        write_field(field, base, out);
    json_close(out);
}

static bool read_array(struct field_reader *reader, const struct field *field,
                       const struct json *array, void **items, size_t *count)
{
    if (array->type != JSON_ARRAY || json_count(array) > field->max)
        return false;
    char *base = *items = arena_alloc(reader->arena, json_count(array) * field->item_size);
    JSON_EACH (item, array)
        if (!fields_read_object(reader, field->item_fields, item,
                                base + (*count)++ * field->item_size))
            return false;
    return true;
}

static bool is_integer_up_to(const struct json *value, size_t max)
{
    return value->type == JSON_NUMBER && value->number >= 0 && value->number <= (double)max &&
           value->number == (double)(size_t)value->number;
}

/* Reads one field of `object` into the zeroed struct at `base`. Returns false if it is invalid. */
static bool read_field(struct field_reader *reader, const struct field *field,
                       const struct json *object, char *base)
{
    void *member = base + field->offset, *auxiliary = base + field->auxiliary_offset;
    const struct json *value = json_get(object, field->key);
    bool is_text = value && value->type == JSON_STRING;
    const char *text = is_text ? value->string : "";
    switch (field->type) {
    case TYPE_TEXT:
    case TYPE_TEXT_OR_EMPTY:
    case TYPE_REQUIRED_TEXT:
        if (*text || field->type == TYPE_TEXT_OR_EMPTY)
            *(const char **)member = arena_copy(reader->arena, text, strlen(text));
        return field->type == TYPE_REQUIRED_TEXT ? *text != '\0' : !value || is_text;
    case TYPE_SIZE:
    case TYPE_ENUM:
    case TYPE_REGISTER:
        if (value && !is_integer_up_to(value, field->max))
            return false;
        if (value && field->type == TYPE_SIZE)
            *(size_t *)member = (size_t)value->number;
        else if (value || field->type == TYPE_REGISTER)
            *(int *)member = value ? (int)value->number : -1;
        return true;
    case TYPE_BOOL:
        *(bool *)member = json_get_bool(object, field->key);
        return true;
    case TYPE_REAL:
        *(double *)member = json_get_real(object, field->key);
        return true;
    case TYPE_OPTIONAL_HEX:
        *(bool *)auxiliary = value != nullptr;
        [[fallthrough]];
    case TYPE_HEX:
        return !value || parse_unsigned(text, member);
    case TYPE_STAGE:
        for (enum stage *stage = member; *stage < STAGE_COUNT; ++*stage)
            if (strcmp(stage_get_name(*stage), text) == 0)
                return true;
        return false;
    case TYPE_BYTES:
        *(const uint8_t **)member = base64_decode(reader->arena, text, auxiliary);
        return *(const uint8_t **)member && (!value || is_text);
    default:
        return !value || read_array(reader, field, value, member, auxiliary);
    }
}

bool fields_read_object(struct field_reader *reader, const struct field *fields,
                        const struct json *object, char *base)
{
    if (!object || object->type != JSON_OBJECT)
        return false;
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the analyzer misses the terminator */
    for (const struct field *field = fields; field->key && !reader->invalid_key; field++)
        if (!read_field(reader, field, object, base) && !reader->invalid_key)
            reader->invalid_key = field->key;
    return !reader->invalid_key;
}

/*
 * Writes a struct as JSON and reads it back, both from one table of its fields. A field that has
 * its default value is omitted, since jobs cross slow serial lines.
 */
#pragma once

#include "lib/json.h"

enum field_type {
    TYPE_TEXT,          /* const char *: null by default */
    TYPE_TEXT_OR_EMPTY, /* const char *: "" by default */
    TYPE_REQUIRED_TEXT, /* const char *: never empty */
    TYPE_SIZE,          /* size_t, up to `max` */
    TYPE_ENUM,          /* an enum, up to `max` */
    TYPE_REGISTER,      /* int, up to `max`: -1 by default */
    TYPE_BOOL,
    TYPE_REAL,
    TYPE_HEX,          /* int64_t */
    TYPE_OPTIONAL_HEX, /* int64_t; the auxiliary member is a bool that says whether it is present */
    TYPE_STAGE,        /* enum stage, by name */
    TYPE_BYTES,        /* const uint8_t *, in base64; the auxiliary member is the size */
    TYPE_ARRAY,        /* a pointer to up to `max` structs; the auxiliary member is their count */
};

/* Maps a JSON key to a member of a struct. A table of fields ends with a null `key`. */
struct field {
    const char *key;
    enum field_type type;
    size_t offset, auxiliary_offset, max;
    const struct field *item_fields;
    size_t item_size;
};

#define FIELD(tag, member, name, field_type, ...)                                                  \
    {.key = name, .type = field_type, .offset = offsetof(struct tag, member), __VA_ARGS__}
#define AUXILIARY(tag, member) .auxiliary_offset = offsetof(struct tag, member)

/* An array of struct `item`: the members are `item`s and `item`_count, the table `item`_fields. */
#define ARRAY(tag, item, name, max_count)                                                          \
    FIELD(tag, item##s, name, TYPE_ARRAY, AUXILIARY(tag, item##_count), .max = max_count,          \
          .item_fields = item##_fields, .item_size = sizeof(struct item))

/* Appends the `fields` of the struct at `base` to `out`, as an object. */
void fields_write_object(const struct field *fields, const char *base, struct text *out);

struct field_reader {
    struct arena *arena;
    const char *invalid_key; /* of the innermost field that could not be read, or null */
};

/* Reads the `fields` of `object` into the zeroed struct at `base`. Returns false if it is invalid.
 */
bool fields_read_object(struct field_reader *reader, const struct field *fields,
                        const struct json *object, char *base);

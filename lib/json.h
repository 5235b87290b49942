/* JSON writer and parser. The image uses both, since it renders tables from its own records. */
#pragma once

#include "lib/arena.h"
#include "lib/text.h"

/*
 * Writing. Each function appends to `out`, with a comma where one is needed. `key` is the member
 * name, or null in an array and at the top level. The output is one line of 7-bit ASCII.
 */

/* Starts an object. */
void json_open(struct text *out, const char *key);

/* Ends the object that json_open() started. */
void json_close(struct text *out);

/* Starts an array. */
void json_open_array(struct text *out, const char *key);

/* Ends the array that json_open_array() started. */
void json_close_array(struct text *out);

/* Writes the UTF-8 string `value`. */
void json_put_string(struct text *out, const char *key, const char *value);

/* Writes `value` in decimal. */
void json_put_integer(struct text *out, const char *key, int64_t value);
/* Writes `value` with up to six decimals, or null if it is NaN or its magnitude is 2^64 or more. */
void json_put_real(struct text *out, const char *key, double value);

/* Writes `value` as true or false. */
void json_put_bool(struct text *out, const char *key, bool value);

/* Writes true if `value` is true, and otherwise omits the member. */
void json_put_flag(struct text *out, const char *key, bool value);

/* Writes an array of the `count` `values`, each as json_put_real() does. */
void json_put_reals(struct text *out, const char *key, const double *values, size_t count);
/* Writes `value` as the string "0x...", because many parsers cannot hold 64 bits in a number. */
void json_put_hex(struct text *out, const char *key, uint64_t value);
/* Appends the JSON escape sequence of the code point `code`. */
void json_add_escape(struct text *out, uint32_t code);

/* Reading. */
enum json_type { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

struct json {
    enum json_type type;
    const char *key;    /* "" outside an object */
    const char *string; /* of a JSON_STRING */
    double number;      /* of a JSON_NUMBER or JSON_BOOL */
    const struct json *first, *next;
};

/* Parses `length` bytes of `text` into `arena`. Returns null unless they are one JSON value. */
const struct json *json_parse(struct arena *arena, const char *text, size_t length);

/*
 * Returns the member `key` of `object`, or null. Here and below, `object` and `container` may be
 * null or of another type, and then count as empty.
 */
const struct json *json_get(const struct json *object, const char *key);

/* Returns the first element or member of `container`, or null. */
const struct json *json_first(const struct json *container);

/* Returns the number of elements or members in `container`. */
size_t json_count(const struct json *container);

/* Returns the string member `key` of `object`, or "". */
const char *json_get_string(const struct json *object, const char *key);

/* Returns the numeric member `key` of `object`, or 0. */
double json_get_real(const struct json *object, const char *key);

/* Like json_get_real(), truncated to an integer. Returns 0 if the value is out of range. */
int64_t json_get_integer(const struct json *object, const char *key);

/* Returns true if the member `key` of `object` is true or a nonzero number. */
bool json_get_bool(const struct json *object, const char *key);

/* Iterates `item` over the elements or members of `container`. */
#define JSON_EACH(item, container)                                                                 \
    for (const struct json *item = json_first(container); item; item = item->next)

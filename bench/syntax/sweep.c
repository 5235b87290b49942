#include "bench/syntax/sweep.h"

#include "lib/encode.h"
#include "lib/libc.h"
#include "lib/parse.h"

#define WORD_PUNCTUATION "_.:%$+-"

static bool scan_value(const char **cursor, int64_t *value, struct error *error)
{
    bool is_negative = expression_accept_char(cursor, "-");
    uint64_t size;
    if (!scan_size(cursor, &size) || size > INT64_MAX)
        return fail(error, "expected an integer such as 100 or 16K at '%s'", *cursor);
    *value = is_negative ? -(int64_t)size : (int64_t)size;
    return true;
}

struct range {
    int64_t first, last, step;
    char symbol;
};

static bool scan_range(const char **cursor, struct range *range, struct error *error)
{
    *range = (struct range){.step = 1, .symbol = '+'};
    if (!scan_value(cursor, &range->first, error))
        return false;
    range->last = range->first;
    *cursor += strspn(*cursor, " \t");
    if (strncmp(*cursor, "..", 2) != 0)
        return true;
    *cursor += 2;
    if (!scan_value(cursor, &range->last, error))
        return false;
    char symbol = expression_accept_char(cursor, "+*?");
    if (symbol) {
        range->symbol = symbol;
        if (!scan_value(cursor, &range->step, error))
            return false;
    }
    if (range->last < range->first)
        return fail(error, "a range must go from the smaller value to the larger");
    if (range->symbol == '*' ? range->step < 2 || range->first < 1 : range->step < 1)
        return fail(error,
                    "step %c%ld would never reach the end of the range: + and ? need a step of at "
                    "least 1; * needs a factor of at least 2 and a start of at least 1",
                    range->symbol, range->step);
    return true;
}

/* Moves `value` to the next one of `range`. Returns false if there is none. */
static bool advance_value(const struct range *range, int64_t *value)
{
    bool overflow = range->symbol == '*' ? ckd_mul(value, *value, range->step)
                                         : ckd_add(value, *value, range->step);
    return !overflow && *value <= range->last;
}

static bool set_search_range(struct arena *arena, const struct range *range, bool is_only_range,
                             struct sweep *sweep, struct error *error)
{
    if (!is_only_range)
        return fail(error,
                    "a searched range must be the only range of its sweep, as in 16..1024?1");
    if (range->first < 0)
        return fail(error, "a searched range cannot start below 0");
    sweep->resolution = range->step;
    ARENA_PUSH(arena, sweep->values, sweep->count, range->first);
    ARENA_PUSH(arena, sweep->values, sweep->count,
               range->last - (range->last - range->first) % range->step);
    return true;
}

bool sweep_parse(struct arena *arena, const char *text, struct sweep *sweep, struct error *error)
{
    *sweep = (struct sweep){.text = text};
    do {
        struct range range;
        if (!scan_range(&text, &range, error))
            return false;
        if (range.symbol == '?')
            return set_search_range(arena, &range, sweep->count == 0 && !text[strspn(text, " \t")],
                                    sweep, error);
        int64_t value = range.first;
        do {
            if (sweep->count == SWEEP_MAX_VALUES)
                return fail(error, "a sweep may have at most %d values", SWEEP_MAX_VALUES);
            ARENA_PUSH(arena, sweep->values, sweep->count, value);
        } while (advance_value(&range, &value));
    } while (expression_accept_char(&text, ","));
    return !*text ||
           fail(error, "'%s' is unexpected; write 16K,1M or 4K..256M*2 or 1..600+4 or 16..1024?1",
                text);
}

static size_t get_word_length(const char *text)
{
    size_t length = 0;
    while (digit_value(text[length]) < 36 ||
           (text[length] && strchr(WORD_PUNCTUATION, text[length])))
        length++;
    return length;
}

static bool parse_words(struct arena *arena, const char *text, struct sweep *sweep,
                        struct error *error)
{
    *sweep = (struct sweep){.text = text};
    size_t word_count = 0;
    do {
        text += strspn(text, " \t");
        size_t length = get_word_length(text);
        if (length == 0 || length > SWEEP_MAX_WORD_LENGTH)
            return fail(error, "expected a word of 1 to %d letters, digits or %s at '%.70s'",
                        SWEEP_MAX_WORD_LENGTH, WORD_PUNCTUATION, text);
        if (sweep->count == SWEEP_MAX_VALUES)
            return fail(error, "a sweep may have at most %d values", SWEEP_MAX_VALUES);
        ARENA_PUSH(arena, sweep->words, word_count, arena_copy(arena, text, length));
        ARENA_PUSH(arena, sweep->values, sweep->count,
                   (int64_t)(hash_add(HASH_START, text, length) >> 1));
        text += length;
    } while (expression_accept_char(&text, ","));
    return !*text || fail(error, "'%.70s' is unexpected; write words as add,sub", text);
}

/* A mistake in a range or in a list of numbers must not turn it into a list of words. */
static bool has_word(const char *text)
{
    if (strstr(text, ".."))
        return false;
    while (*text) {
        uint64_t number;
        if (digit_value(*text) >= 10 && digit_value(*text) < 36)
            return true;
        if (digit_value(*text) < 10 && !scan_size(&text, &number))
            return false;
        text += *text && digit_value(*text) >= 36;
    }
    return false;
}

bool sweep_parse_any(struct arena *arena, const char *text, struct sweep *sweep,
                     struct error *error)
{
    return (has_word(text) ? parse_words : sweep_parse)(arena, text, sweep, error);
}

bool sweep_select(struct arena *arena, const char *declared, const struct sweep *given,
                  struct sweep *sweep, struct error *error)
{
    if (!given)
        return sweep_parse_any(arena, declared, sweep, error);
    *sweep = *given;
    if (has_word(declared) == (given->words != nullptr))
        return true;
    if (given->words)
        return fail(error, "expected integers such as 100 or 16K, not '%.70s'", given->text);
    if (strstr(given->text, ".."))
        return fail(error, "expected words such as %.70s, not a range", declared);
    return parse_words(arena, given->text, sweep, error);
}

void binding_append(const struct binding *binding, struct text *out)
{
    if (binding->word)
        text_printf(out, " %s=%s", binding->name, binding->word);
    else
        text_printf(out, " %s=%ld", binding->name, binding->value);
}

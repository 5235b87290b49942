#include "bench/syntax/access_sequence.h"

#include "lib/libc.h"
#include "lib/parse.h"

#define SPACES " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define FLUSH_ALL "<wbinvd>"

static bool find_block(struct arena *arena, struct access_sequence *sequence, const char *name,
                       size_t length, uint8_t *block, struct error *error)
{
    size_t index = 0;
    while (
        index < sequence->block_count &&
        (strncasecmp(sequence->names[index], name, length) != 0 || sequence->names[index][length]))
        index++;
    if (index == SEQUENCE_MAX_BLOCKS)
        return fail(error, "a sequence may have at most %d blocks", SEQUENCE_MAX_BLOCKS);
    if (index == sequence->block_count)
        ARENA_PUSH(arena, sequence->names, sequence->block_count, arena_copy(arena, name, length));
    *block = (uint8_t)index;
    return true;
}

static bool scan_set_number(const char **cursor, uint32_t *number, struct error *error)
{
    uint64_t value;
    if (!scan_unsigned(cursor, &value) || value > SET_MAX_NUMBER)
        return fail(error, "expected a set number from 0 to %d", SET_MAX_NUMBER);
    *number = (uint32_t)value;
    return true;
}

/* Parses the `length` bytes at `word` as NAME[_SET][?|!], or as FLUSH_ALL. */
static bool parse_access(struct arena *arena, struct access_sequence *sequence, const char *word,
                         size_t length, struct block_access *access, struct error *error)
{
    *access = (struct block_access){.kind = ACCESS_FLUSH_ALL};
    if (length == strlen(FLUSH_ALL) && strncasecmp(word, FLUSH_ALL, length) == 0)
        return true;
    const char *cursor = word;
    while (digit_value(*cursor) < 36)
        cursor++;
    size_t name_length = (size_t)(cursor - word);
    if (name_length == 0 || name_length > SEQUENCE_MAX_NAME)
        return fail(error, "expected " FLUSH_ALL ", or a block name of 1 to %d letters and digits",
                    SEQUENCE_MAX_NAME);
    access->has_set = *cursor == '_';
    cursor += access->has_set;
    if (access->has_set && !scan_set_number(&cursor, &access->set, error))
        return false;
    access->kind = *cursor == '?' ? ACCESS_MEASURE : *cursor == '!' ? ACCESS_FLUSH : ACCESS_LOAD;
    if (cursor + (access->kind != ACCESS_LOAD) != word + length)
        return fail(error, "expected NAME or NAME_SET, then at most one ? or !, then a space");
    return find_block(arena, sequence, word, name_length, &access->block, error);
}

bool sequence_parse(struct arena *arena, const char *text, struct access_sequence *sequence,
                    struct error *error)
{
    *sequence = (struct access_sequence){};
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    for (text += strspn(text, SPACES); *text; text += strspn(text, SPACES)) {
        size_t length = strcspn(text, SPACES);
        struct block_access access;
        if (sequence->count == SEQUENCE_MAX_ACCESSES)
            return fail(error, "a sequence may have at most %d accesses", SEQUENCE_MAX_ACCESSES);
        if (!parse_access(arena, sequence, text, length, &access, error))
            return fail_in(error, "access %zu, '%.*s'", sequence->count + 1, (int)MIN(length, 48),
                           text);
        ARENA_PUSH(arena, sequence->accesses, sequence->count, access);
        text += length;
    }
    return sequence->count > 0 || fail(error, "the access sequence is empty");
}

void sequence_format_block(const struct access_sequence *sequence, size_t block, struct text *out)
{
    if (sequence->names)
        text_add(out, sequence->names[block]);
    else
        text_printf(out, "B%zu", block);
}

void sequence_format(const struct access_sequence *sequence, struct text *out)
{
    static const char *const suffixes[] = {"", "?", "!", FLUSH_ALL};
    for (size_t i = 0; i < sequence->count; i++) {
        const struct block_access *access = &sequence->accesses[i];
        text_add(out, i ? " " : "");
        if (access->kind != ACCESS_FLUSH_ALL)
            sequence_format_block(sequence, access->block, out);
        if (access->has_set)
            text_printf(out, "_%u", access->set);
        text_add(out, suffixes[access->kind]);
    }
}

/* Returns the index of the first number of `list` that is not below `number`. */
static size_t find_lower_bound(const struct set_list *list, uint32_t number)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (list->numbers[middle] < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool set_list_contains(const struct set_list *list, uint32_t number)
{
    size_t index = find_lower_bound(list, number);
    return index < list->count && list->numbers[index] == number;
}

void set_list_insert(struct arena *arena, struct set_list *list, uint32_t number)
{
    if (set_list_contains(list, number))
        return;
    size_t index = find_lower_bound(list, number);
    ARENA_PUSH(arena, list->numbers, list->count, 0);
    memmove(&list->numbers[index + 1], &list->numbers[index],
            (list->count - 1 - index) * sizeof(*list->numbers));
    list->numbers[index] = number;
}

static bool scan_range(const char **cursor, uint32_t *first, uint32_t *last, struct error *error)
{
    *cursor += strspn(*cursor, SPACES);
    if (!scan_set_number(cursor, first, error))
        return false;
    *last = *first;
    size_t separator_length = strncmp(*cursor, "..", 2) == 0 ? 2 : **cursor == '-';
    *cursor += separator_length;
    if (separator_length && !scan_set_number(cursor, last, error))
        return false;
    *cursor += strspn(*cursor, SPACES);
    return *first <= *last || fail(error, "the range %u-%u is descending", *first, *last);
}

bool set_list_parse(struct arena *arena, const char *text, struct set_list *list,
                    struct error *error)
{
    *list = (struct set_list){};
    size_t listed_count = 0;
    do {
        uint32_t first, last;
        if (!scan_range(&text, &first, &last, error))
            return false;
        listed_count += last - first + 1;
        if (listed_count > SET_LIST_MAX_COUNT)
            return fail(error, "a list may have at most %d sets", SET_LIST_MAX_COUNT);
        for (uint32_t number = first; number <= last; number++)
            set_list_insert(arena, list, number);
    } while (*text++ == ',');
    return !text[-1] || fail(error, "expected a list such as 10-14,20,35");
}

void set_list_format(const struct set_list *list, struct text *out)
{
    for (size_t first = 0, last = 0; first < list->count; first = ++last) {
        while (last + 1 < list->count && list->numbers[last + 1] == list->numbers[last] + 1)
            last++;
        text_printf(out, "%s%u", first ? "," : "", list->numbers[first]);
        if (last > first)
            text_printf(out, "-%u", list->numbers[last]);
    }
}

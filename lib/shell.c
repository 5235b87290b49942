#include "lib/shell.h"

#include "lib/libc.h"

#define UNQUOTED_CHARACTERS                                                                        \
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./,:@%"

void shell_add_word(struct text *out, const char *word)
{
    if (*word && !word[strspn(word, UNQUOTED_CHARACTERS)]) {
        text_add(out, word);
        return;
    }
    struct text escaped = {};
    text_add_printable(&escaped, word);
    bool printable = strcmp(text_string(&escaped), word) == 0;
    text_free(&escaped);

    text_add(out, printable ? "'" : "$'");
    for (; *word; word++) {
        if (!printable && !strchr(UNQUOTED_CHARACTERS " ", *word))
            text_printf(out, "\\%d%d%d", (uint8_t)*word >> 6, (uint8_t)*word >> 3 & 7, *word & 7);
        else if (*word == '\'')
            text_add(out, "'\\''");
        else
            text_append(out, word, 1);
    }
    text_add(out, "'");
}

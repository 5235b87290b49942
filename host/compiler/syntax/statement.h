/* Lexical helpers for source text: words, and the statements of GNU as and NASM. */
#pragma once

#include "lib/arena.h"

#include <regex.h>

/* A null-terminated array of strings. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, nullptr})

/* Returns the length of the word at `text`, which consists of letters, digits, '_', '.' and '$'. */
size_t word_get_length(const char *text);

/* Returns the first occurrence of `word` as a complete word in `text`, or null. */
const char *word_find(const char *text, const char *word);

/* Returns true if the word at `text` is in the null-terminated array `words`, in any letter case.
 */
bool word_is_one_of(const char *text, const char *const *words);

/* Returns `text` after any leading spaces and tabs. */
const char *word_skip_blanks(const char *text);

/*
 * Returns true if the extended regular expression `pattern` matches within `text`, ignoring case,
 * and fills in `count` `groups`. '^' and '$' match at every line.
 */
bool word_match_pattern(const char *pattern, const char *text, size_t count, regmatch_t *groups);

/* Returns true if `text` has the word `name` directly after a match of `pattern`. */
bool word_follows_pattern(const char *pattern, const char *text, const char *name);

/* Returns the length of the comment, string or character constant of GNU as at `text`, or 0. */
size_t statement_get_span_length(const char *text);

/* Returns a copy of `text` with its comments and quoted text replaced by spaces. */
char *statement_mask_comments(struct arena *arena, const char *text, bool is_nasm);

/* Pointers into the result of statement_mask_comments(). */
struct statement {
    const char *start;    /* at its labels */
    const char *mnemonic; /* or the name of a directive or macro */
    const char *end;      /* at the ';', newline or NUL after it */
};

/* Reads `statement` at `*cursor` and advances past it. Returns false at the end of the text. */
bool statement_read_next(const char **cursor, struct statement *statement);

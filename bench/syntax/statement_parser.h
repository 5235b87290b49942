/* Tokenizes measurement files and rule files, which have one statement per line. */
#pragma once

#include "bench/syntax/formula.h"

#define STATEMENT_FILE_MAX_BYTES (256 * KiB)

struct statement_parser {
    struct arena *arena;
    struct error *error;
    const char *source;               /* the file name */
    char *unread;                     /* the lines after the current statement */
    unsigned line_number, lines_read; /* `line_number` is where the statement starts */
    char *cursor; /* the rest of the statement, without its comment or trailing spaces */
};

/*
 * Initializes `parser` with a copy, in `arena`, of the `size` bytes of file `source`: UTF-8 or
 * UTF-16, with any line ends. Returns false if they are binary or too many. This and all later
 * errors go to `error`.
 */
bool statement_parser_init(struct statement_parser *parser, struct arena *arena, const char *source,
                           const void *bytes, size_t size, struct error *error);

/*
 * Moves to the next statement. Returns false at the end of the file. A formula that ends in an
 * operator or a comma continues on the next line.
 */
bool statement_parser_next(struct statement_parser *parser);

/*
 * Consumes `token`, a keyword in any letter case or punctuation. Returns false if it is not next.
 */
bool statement_accept(struct statement_parser *parser, const char *token);

/* Skips commas, then returns the next word, which also ends at any of `delimiters`. May be "". */
const char *statement_parse_word(struct statement_parser *parser, const char *delimiters);

/* Returns the next word if it is a name (letters, digits, _ and .), or null after an error. */
const char *statement_parse_name(struct statement_parser *parser);

/* Returns the rest of the statement, or null after an error if that is empty or too long. */
const char *statement_parse_text(struct statement_parser *parser);

/* Returns the rest of the statement parsed as a formula, or null after an error. */
const struct formula *statement_parse_formula(struct statement_parser *parser);

/* Returns true if the statement is fully consumed, and otherwise sets the error. */
bool statement_expect_end(const struct statement_parser *parser);

/* Prefixes the error with the file name and line number. Always returns false. */
bool statement_add_error_location(const struct statement_parser *parser);

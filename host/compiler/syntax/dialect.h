/*
 * Translates assembly text as people paste it into what GNU as reads, preserving line numbers. It
 * selects AT&T or Intel syntax, and replaces the spellings and directives that only LLVM knows.
 */
#pragma once

#include "lib/arena.h"
#include "lib/error.h"
#include "lib/text.h"

/*
 * Statements that the command inserts. The text from each to the next gets the syntax that it is
 * evidently in. After DIALECT_DETECT, an earlier syntax directive stays in effect.
 */
#define DIALECT_DETECT "bc.detect"
#define DIALECT_RESET "bc.reset"

#define DIALECT_ATT ".att_syntax"
#define DIALECT_INTEL ".intel_syntax noprefix"

enum syntax { SYNTAX_UNKNOWN, SYNTAX_INTEL, SYNTAX_ATT, SYNTAX_MIXED };

struct syntax_evidence {
    enum syntax syntax;
    const char *att_word, *intel_word; /* the first register of each syntax, or null */
};

struct dialect {
    struct arena *arena;
    struct error *error;
    bool is_x86;
    bool prefers_att; /* for text whose syntax is unknown */

    /* Accumulated over all the texts translated so far. */
    bool is_att;
    bool has_directive; /* a directive has selected the syntax */
    bool has_unknown_syntax;
    bool has_frame, has_file_table; /* .cfi_startproc, and a numbered .file */
    const char *error_token;        /* the source word that `error` refers to, or null */
};

/*
 * Examines the x86 statements of `masked`, a result of statement_mask_comments(), up to the first
 * that selects a syntax.
 */
struct syntax_evidence dialect_detect_syntax(const char *masked);

/*
 * Appends the translation of `text` to `out`. If `detects_syntax` is true, `text` may be in AT&T
 * syntax without a directive. Fails if it mixes the two syntaxes.
 */
bool dialect_translate_text(struct dialect *dialect, const char *text, bool detects_syntax,
                            struct text *out);

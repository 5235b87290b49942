/*
 * Rewrites x86 assembly before the assembler reads it, preserving line numbers. It adds the `ptr`
 * without which GNU as reads a size word such as `qword` as a number, and marks code whose size
 * must not change.
 */
#pragma once

#include "lib/arena.h"
#include "lib/error.h"
#include "lib/text.h"

/* Macros of the preludes, each of which defines a symbol that contains its name. */
#define MARK_NEAR "bc.near" /* the source requests this jump's near form */
#define MARK_PIN "bc.pin"   /* this statement depends on the size of the code before it */
/* A symbol that is defined if `subtracts_labels` is true. */
#define MARK_DISTANCE "bc.distance"

struct rewriter {
    struct arena *arena;
    struct error *error;
    bool is_nasm;
    bool completes_arguments; /* treat a macro argument before a '[' as a size word */
    /* May replace `*path`, an included file, by the path of a rewritten copy. May be null. */
    bool (*redirect_include)(struct rewriter *rewriter, const char **path);

    /* Accumulated over all the texts rewritten so far. */
    bool att_syntax;
    bool subtracts_labels;
    bool passes_size_word; /* to a macro, whose expansion may then lack `ptr` */
    size_t added_ptr_count;
    void *labels, *macros; /* for tsearch() */
};

/* Appends the rewritten `text` to `out`. Fails if a size word is ambiguous or an include fails. */
bool rewrite_assembly(struct rewriter *rewriter, const char *text, struct text *out);

/* Frees the search trees of `rewriter`. */
void rewriter_free(struct rewriter *rewriter);

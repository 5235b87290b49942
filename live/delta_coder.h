/* The format of live/delta.h. One set of functions both writes and reads it. */
#pragma once

#include "lib/bytes.h"
#include "lib/text.h"

#define DELTA_RECENT_COUNT 3

/* Produces the next `length` bytes of the window, which holds the base and then the target. */
struct delta_operation {
    enum delta_kind {
        DELTA_LITERAL, /* one byte */
        DELTA_COPY,    /* the bytes from `distance` earlier */
        DELTA_PATCH,   /* the same, with a difference for each */
        DELTA_KIND_COUNT,
    } kind;
    uint32_t length, distance;
};

struct delta_coder {
    uint8_t *window;
    size_t position, end;
    uint32_t recent_distances[DELTA_RECENT_COUNT]; /* the latest first */

    struct text *out;   /* null when decoding */
    struct bytes input; /* the unread part, when decoding */
    bool is_truncated;
    uint32_t low, high, code; /* of the arithmetic coder */
    enum delta_kind last_kind;
    uint8_t last_difference; /* the latest that followed an unchanged byte */
    struct delta_model *model;
};

/*
 * Prepares `coder` for the `size` bytes after `base`. If `out` is not null, it encodes `data` and
 * appends to `out`. Otherwise it decodes `data`.
 */
void delta_coder_open(struct delta_coder *coder, struct bytes base, size_t size, struct bytes data,
                      struct text *out);

/*
 * Encodes `operation`, or ignores it and decodes the next. Advances `position`. Returns false if
 * the input is malformed.
 */
bool delta_coder_process(struct delta_coder *coder, struct delta_operation operation);

/* Completes the output of an encoder, and frees the memory of `coder`. */
void delta_coder_close(struct delta_coder *coder);

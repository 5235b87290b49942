/* Parses the access sequences and the lists of cache sets of `barecount cache`. */
#pragma once

#include "lib/arena.h"
#include "lib/error.h"
#include "lib/text.h"

#define CACHE_MAX_LEVEL 3
#define SEQUENCE_MAX_ACCESSES 1024
#define SEQUENCE_MAX_BLOCKS 128
#define SEQUENCE_MAX_NAME 32
#define SET_LIST_MAX_COUNT 4096
#define SET_MAX_NUMBER 0xfffff

enum access_kind : uint8_t {
    ACCESS_LOAD,     /* A */
    ACCESS_MEASURE,  /* A? */
    ACCESS_FLUSH,    /* A! */
    ACCESS_FLUSH_ALL /* <wbinvd> */
};

struct block_access {
    enum access_kind kind;
    uint8_t block;
    bool has_set; /* it is written as A_SET, and applies to that set alone */
    uint32_t set;
};

struct access_sequence {
    struct block_access *accesses;
    size_t count;
    const char **names; /* by block; null in a generated sequence, whose blocks are B0, B1... */
    size_t block_count;
};

/* Distinct set numbers, in ascending order. */
struct set_list {
    uint32_t *numbers;
    size_t count;
};

/*
 * Parses `text`, such as "A B C A? B! B_3? <wbinvd>", into `sequence`, allocating from `arena`.
 * Returns false with `error` set if it is invalid or empty.
 */
bool sequence_parse(struct arena *arena, const char *text, struct access_sequence *sequence,
                    struct error *error);

/* Appends the name of `block` of `sequence` to `out`. */
void sequence_format_block(const struct access_sequence *sequence, size_t block, struct text *out);

/* Appends `sequence` to `out`, in the notation that sequence_parse() reads. */
void sequence_format(const struct access_sequence *sequence, struct text *out);

/* Parses `text`, such as "10-14,20,35", into `list`. Returns false with `error` set on failure. */
bool set_list_parse(struct arena *arena, const char *text, struct set_list *list,
                    struct error *error);

/* Returns whether `list` contains `number`. */
bool set_list_contains(const struct set_list *list, uint32_t number);

/* Inserts `number` into `list`, unless it is there. */
void set_list_insert(struct arena *arena, struct set_list *list, uint32_t number);

/* Appends `list` to `out`, in the notation that set_list_parse() reads. */
void set_list_format(const struct set_list *list, struct text *out);

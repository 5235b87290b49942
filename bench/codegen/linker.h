/*
 * Assigns addresses to a kernel's fragments for one set of parameters, and applies their fixups.
 *
 * A function that takes `error` returns false and sets it on failure.
 */
#pragma once

#include "arch/emit.h"
#include "bench/plan/plan.h"
#include "bench/platform/address_map.h"

/* A CPU's rank in the group that runs a kernel concurrently, and that group's size, for bc_rank. */
struct group_rank {
    uint64_t rank, group_size;
};

/* The position of a fragment. `address` and `savings` describe the repetition placed last. */
struct fragment_layout {
    uint64_t address, align;
    /* Each fragment starts a group: itself, then the groups that its repeat encloses, if any. */
    uint64_t repeat_count;   /* of its group */
    uint64_t instance_count; /* the product of that and the counts of the enclosing groups */
    size_t group_end;        /* the index after the last fragment of its group */
    bool group_has_jumps;
    uint64_t fixed_address, fixed_size; /* of the run of fixed fragments that it starts, or 0 */
    uint32_t code_offset;               /* the total size of the preceding fragments */
    /* Bytes saved by short jumps before each fixup, then in total. Null if there are no jumps. */
    uint32_t *savings;
    size_t jump_count, first_jump; /* `first_jump` is a bit index in `near_jumps` */
};

struct linker {
    const struct kernel *kernel;
    const struct binding *params;
    struct group_rank group_rank;
    struct fragment_layout *layouts;        /* one for each fragment */
    size_t first_fragment[STAGE_COUNT + 1]; /* of each stage, then the fragment count */
    size_t first_fixed;  /* the first fixed fragment, or else the end of STAGE_TEXT */
    uint8_t *near_jumps; /* a bit for each repetition of each relaxable jump: set if near */
    unsigned address_shift;
    uint64_t code_shift, buffer_shifts[KERNEL_MAX_BUFFERS]; /* byte offsets of this placement */
    uint64_t buffer_addresses[KERNEL_MAX_BUFFERS];          /* of the mapped buffers; otherwise 0 */
    uint64_t physical_addresses[KERNEL_MAX_BUFFERS];
    uint64_t data_address, data_size; /* of STAGE_DATA */
    /* Of one copy of the body. */
    uint64_t body_size, body_instruction_count;
    uint64_t body_align; /* the largest alignment of a fragment between the readings */
    bool has_markers;    /* of pauses or resumes */
};

/* What the linker records while it emits code. */
struct emit_info {
    struct arena arena;
    struct marker {
        uint64_t address;
        bool is_pause;
        size_t array_number; /* as in struct program_marker */
    } *markers;
    size_t marker_count;

    /* If a byte of a kernel is emitted at `watch_address`, the next three members identify it. */
    uint64_t watch_address;
    const struct kernel *watched_kernel;
    enum stage stage;
    size_t offset; /* within the stage, as --show-code prints it */

    /* Optional output for each emitted byte of STAGE_BODY and STAGE_TEXT: its code offset + 1. */
    uint32_t *code_offsets;
};

/*
 * Evaluates `expression` over the kernel's parameters into `*value`, which must be from `min` to
 * `max`. `description` names the value in an error.
 */
bool linker_evaluate(const struct linker *linker, const char *description, const char *expression,
                     uint64_t min, uint64_t max, uint64_t *value, struct error *error);
/* Evaluates `expression` into `*value`, which must be a power of two. Null gives 1. */
bool linker_evaluate_alignment(const struct linker *linker, const char *expression, uint64_t *value,
                               struct error *error);

/*
 * Initializes `linker` for `item`: evaluates repeat counts and alignments, and computes the sizes
 * of the body and the data. Allocates from `arena`.
 */
bool linker_init(struct arena *arena, struct linker *linker, const struct plan_item *item,
                 struct error *error);

/* Returns the code's byte offset in `placement`: another quarter line, and other cache sets. */
static inline uint64_t linker_get_code_shift(unsigned placement)
{
    return placement * (17 * UINT64_C(64) + 16);
}

/* Moves the code of `linker` to the offset of `placement`. */
void linker_set_placement(struct linker *linker, unsigned placement);

/*
 * Appends one copy of `stage` to `code`, and updates `info`. STAGE_TEXT must be emitted first, at
 * CODE_ADDRESS + `code_shift`.
 */
bool linker_emit_stage(struct linker *linker, enum stage stage, struct code *code,
                       struct emit_info *info, struct error *error);
/* Appends `copies` copies of STAGE_BODY to `code`, and updates `info`. */
bool linker_emit_copies(struct linker *linker, uint64_t copies, struct code *code,
                        struct emit_info *info, struct error *error);

/*
 * Appends the run of fixed fragments that starts at index `first` to `code`, whose next address
 * must be that of the run. STAGE_TEXT must have been placed.
 */
bool linker_emit_fixed(struct linker *linker, size_t first, struct code *code,
                       struct emit_info *info, struct error *error);

/* Returns the value of the target of `fixup`, plus its addend. */
uint64_t linker_resolve_fixup(const struct linker *linker, const struct fixup *fixup);

/* Writes STAGE_DATA into `data`, which must be `data_size` zero bytes. */
bool linker_fill_data(struct linker *linker, uint8_t *data, struct error *error);

/* Overwrites the marker at `bytes`, which runs at `address` on `cpu`, with a jump to `target`. */
void marker_patch(uint8_t *bytes, uint64_t address, uint64_t target, const struct cpu_info *cpu);

/* Returns true if the kernel has a fragment in `stage`. */
bool linker_has_stage(const struct linker *linker, enum stage stage);

/* Computes the addresses of fragments, and chooses which jumps are short. Private to linker.c. */
#pragma once

#include "bench/codegen/linker.h"

/*
 * Allocates the jump tables of `linker` from `arena`, once the repeat counts are known. Returns
 * false if the jumps alone exceed CODE_LIMIT.
 */
bool layout_count_jumps(struct arena *arena, struct linker *linker);

/*
 * Chooses the form of each jump of `stage`, starting at `address`, and places the first repetition
 * of each fragment. Returns the end address, apart from fixed fragments, capped at 4 GiB.
 */
uint64_t layout_place_stage(struct linker *linker, enum stage stage, uint64_t address);

/* Returns the index after the run of fixed fragments that starts at index `first`. */
size_t layout_find_run_end(const struct linker *linker, size_t first);

struct layout_visitor {
    /* `instance` numbers the repetitions of fragment `index`. False ends the traversal. */
    bool (*visit)(struct linker *linker, size_t index, uint64_t instance, void *context);
    void *context;
    bool needs_jumps; /* skip each group that has no jump to shorten */
};

/*
 * Places and visits each repetition of the fragments from index `first` to before `end`, in order
 * of address. Their stage must have been placed. Returns false if a visit did.
 */
bool layout_visit_range(struct linker *linker, size_t first, size_t end,
                        const struct layout_visitor *visitor);

/* Returns true if that fixup of fragment `index` is a short jump in the repetition placed last. */
bool layout_is_short(const struct linker *linker, size_t index, size_t fixup_index);

/* Returns the offset of that fixup's field in fragment `index`, in the repetition placed last. */
size_t layout_get_field_offset(const struct linker *linker, size_t index, size_t fixup_index);

/* Returns the address of the target fragment of `fixup`, less the bytes saved before the target. */
uint64_t layout_get_target_base(const struct linker *linker, const struct fixup *fixup);

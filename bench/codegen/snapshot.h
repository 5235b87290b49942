/* Saves parts of a kernel's memory, so that the engine or emitted code can restore them. */
#pragma once

#include "arch/emit.h"
#include "bench/platform/platform.h"

#define SNAPSHOT_MAX_SPANS (59 + SESSION_MAX_BUFFERS)
#define SNAPSHOT_MAX_BYTES (128 * MiB)
#define SNAPSHOT_CHECKPOINT_SLOT 2

struct kernel_memory;

/* A range of one region. Its offset is from the address that the kernel sees, in any placement. */
struct span {
    size_t region_index;
    uint64_t offset, size; /* multiples of 8 */
    uint64_t saved_offset; /* of its copy in the snapshot's region */
};

struct snapshot {
    struct span spans[SNAPSHOT_MAX_SPANS];
    size_t span_count;
    struct region region; /* its size is 0 while it is not mapped */
};

/*
 * Sets the spans of `snapshot` to the static data and the ordinary buffers of `memory`, and to the
 * used part of each area but the stack if `with_areas` is set. For a hosted kernel the last span is
 * the used part of the heap. Returns their total size.
 */
uint64_t snapshot_select_all(struct snapshot *snapshot, const struct kernel_memory *memory,
                             bool with_areas);

/*
 * Maps `snapshot` at the address of `slot`, from 0 to 2, and copies its spans from `memory`.
 * Returns false with `error` set if it cannot be mapped.
 */
bool snapshot_capture(struct snapshot *snapshot, const struct kernel_memory *memory, unsigned slot,
                      struct error *error);

/* Unmaps `snapshot`, if it is mapped, and removes its spans. */
void snapshot_close(struct snapshot *snapshot, const struct kernel_memory *memory);

/* Reduces the spans of `snapshot` to the parts in which `memory` now differs from it. */
void snapshot_keep_changes(struct snapshot *snapshot, const struct kernel_memory *memory);

/* Returns the first byte of `span` in the kernel's `memory`. */
uint8_t *snapshot_get_live(const struct kernel_memory *memory, const struct span *span);

/* Returns the first byte of the copy of `span` in `snapshot`. */
uint8_t *snapshot_get_saved(const struct snapshot *snapshot, const struct span *span);

/* Copies the spans of `snapshot` back into `memory`. */
void snapshot_restore(const struct snapshot *snapshot, const struct kernel_memory *memory);

/* Like snapshot_restore() for the session's buffers alone. `saved` is a copy of the region. */
void snapshot_restore_persistent(const struct snapshot *snapshot, const uint8_t *saved,
                                 const struct kernel_memory *memory);

/* Appends to `code` the equivalent of snapshot_restore(). It clobbers the scratch registers. */
void snapshot_emit_restore(const struct snapshot *snapshot, const struct kernel_memory *memory,
                           struct code *code);

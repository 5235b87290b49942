/*
 * The program of a hosted kernel: a static Linux executable, as a job carries it. It contains the
 * user's code, its libraries and barecount's runtime. Several kernels may share one program.
 */
#pragma once

#include "lib/arena.h"
#include "lib/error.h"
#include "lib/text.h"

/* Above the harness, and within reach of its calls on AArch64. */
#define PROGRAM_ADDRESS (328 * MiB)
#define PROGRAM_LIMIT (640 * MiB) /* of the address range, including zeroed data */
#define PROGRAM_MAX_BYTES (48 * MiB)
#define PROGRAM_MAX_SEGMENTS 8
#define PROGRAM_MAX_MARKERS 4096

/* A range of the program's memory. `address` and `size` are multiples of 4 KiB. */
struct segment {
    size_t address, size;
    const uint8_t *bytes; /* the initial content; zeros follow, except in code */
    size_t byte_count;
    bool is_code;
    bool is_writable; /* the program may change it */
};

/* A BC_PAUSE() or BC_RESUME() in the program's code. */
struct program_marker {
    size_t address;
    bool is_pause;
    size_t array_number; /* for a bc_append, the index of its array plus 1; otherwise 0 */
};

struct program {
    int64_t hash;           /* of its content; kernels refer to it by this */
    int64_t code_hash;      /* of its segments alone */
    const char *debug_info; /* for debug_info_parse() */
    /* Like a fragment's, for the user's own code, with offsets from PROGRAM_ADDRESS. */
    const char *feature_map;
    const struct segment *segments; /* in ascending order */
    const struct program_marker *program_markers;
    size_t segment_count, program_marker_count;
    /* The addresses of the runtime's symbols; see bench/kernel/runtime_state.h. */
    size_t state_address, service_address, system_call_address;
};

/* Returns the segment of `program` that contains all `size` bytes at `address`, or null. */
const struct segment *program_find_segment(const struct program *program, uint64_t address,
                                           uint64_t size);

/* Appends `program` to `out` as one JSON object. */
void program_write(const struct program *program, struct text *out);

/*
 * Parses the JSON in `text` into `program`, allocating from `arena`. Returns false with `error` set
 * if any field, address or size is invalid.
 */
bool program_read(struct arena *arena, const char *text, struct program *program,
                  struct error *error);

/* For program_read(): returns the JSON key of an inconsistent part of `program`, or null. */
const char *program_find_invalid_key(const struct program *program);

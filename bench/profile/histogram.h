/* Accumulates the samples of a profile, in memory that does not grow with their number. */
#pragma once

#include "bench/profile/unwind.h"

#define HISTOGRAM_MAX_FRAMES 8192

struct histogram {
    const struct kernel *kernel;
    const struct debug_info *info;
    uint64_t sample_count;
    uint64_t broken_stack_count; /* samples whose callers were not all found */
    uint32_t *offset_samples;    /* for each of the `code_size` code offsets */
    uint32_t code_size;
    struct function_samples {
        uint64_t self, total;
        uint64_t last_sample;   /* `sample_count` when `total` last grew: recursion counts once */
        uint64_t without_frame; /* the part of `self` whose stack did not fit in `frames` */
    } *functions;

    /* The call tree. The first two frames are the roots of complete and of partial stacks. */
    struct call_frame {
        uint32_t parent, function;
        uint64_t samples;
    } *frames;
    uint32_t frame_count;
    uint16_t *slots; /* a hash table of frames */
};

/* Initializes an empty `histogram` for `kernel` and its debug `info`, allocating from `arena`. */
void histogram_init(struct histogram *histogram, struct arena *arena, const struct kernel *kernel,
                    const struct debug_info *info);

/* Adds one sample with `stack` to `histogram`. Allocates nothing. */
void histogram_add_sample(struct histogram *histogram, const struct call_stack *stack);

/* Appends the members that identify line `index` of the kernel of `histogram` to `out`. */
void histogram_describe_line(const struct histogram *histogram, uint32_t index, struct text *out);

/* Appends the members that identify the instruction at the code `offset` to `out`. */
void histogram_describe_instruction(const struct histogram *histogram, uint32_t offset,
                                    struct text *out);

/* Appends "functions", "lines", "instructions" and "stacks" to `out`, most samples first. */
void histogram_write(const struct histogram *histogram, struct text *out);

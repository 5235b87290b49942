/*
 * Interleaves the builds of one kernel. A round measures each build briefly at the same placement,
 * so whatever changes slowly, such as the clock or the load of an SMT sibling, cancels in the ratio
 * of its values. Only one build is mapped at a time, since all are linked at the same addresses.
 */
#pragma once

#include "bench/validate/placements.h"

/* One build, and its measurements. */
struct build_run {
    struct measurement *m; /* its first placement, whose memory is unmapped */
    struct placements placements;
    bool is_interleaved;    /* `m` is complete, and takes part in the rounds */
    struct quantity *costs; /* one for each round */
    size_t cost_count;
    struct quantity ratio; /* to the first build; it has a reason if there were too few rounds */
    size_t round_count;    /* that `ratio` is based on */
};

/* Returns the name of the event whose ratio is taken. */
static inline const char *rounds_get_event_name(bool is_emulated)
{
    return is_emulated ? "instructions" : "cycles";
}

/*
 * Runs rounds of the `count` `builds` until their ratios are precise and decide the job's gate, or
 * time runs out. Then sets each `ratio`, and combines the placements of each build.
 */
void rounds_measure(struct build_run *builds, size_t count);

/* Appends the field "ratio" of the result of `build` to `out`, if it has a paired ratio. */
void rounds_write_ratio(const struct build_run *build, struct text *out);

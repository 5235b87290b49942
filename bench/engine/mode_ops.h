/* The table of modes: how the engine runs each one. bench/plan/plan_modes.h has their planners. */
#pragma once

#include "bench/measure/measurement.h"
#include "bench/plan/schedule.h"

struct mode_ops {
    /* Fails if the mode cannot run on the newly opened `cpu`. May be null. */
    bool (*check_cpu)(const struct cpu_context *cpu, struct error *error);

    /*
     * Runs the next part of what precedes the first item on `cpu`, and appends its records to
     * `out`. Returns false if no part is left. `*state` starts as null. May be null.
     */
    bool (*run_prelude)(void **state, struct schedule *schedule, struct cpu_context *cpu,
                        struct text *out);

    /*
     * Runs the part of `step` that belongs to the CPU of `m`, and appends its records to `out`. If
     * `m` is already stopped, it runs nothing and appends only the record of that failure.
     */
    void (*run_step)(struct measurement *m, const struct schedule *schedule,
                     const struct step *step, struct text *out);

    /* Samples the measured kernel for the records that follow its result. May be null. */
    bool (*collect_samples)(struct measurement *m, struct text *out);

    bool varies_placement; /* --placements applies */
};

/* Returns the table entry of the mode of `job`. */
const struct mode_ops *mode_get_ops(const struct job *job);

/* Runs jobs on a machine that has booted with --then prompt, over one transport. */
#pragma once

#include "host/target/live_connection.h"
#include "host/target/target.h"

/*
 * Zero-initialize it, and set `connection.transport`. Set the timeouts of `connection` before each
 * job.
 */
struct live_machine {
    struct connection connection;
    const char *cache_path;    /* of the machine's cached base record, or null */
    const char *extra_options; /* option lines that precede each job's own, or null */
    bool was_reset;            /* during the last job, it rebooted or accepted another client */
};

/*
 * Measures `plan` on `machine`, and writes its records to `sink`. Leaves the transport open.
 * Returns an exit status, which does not depend on the status of the results.
 */
int live_run_plan(struct live_machine *machine, const struct plan *plan, struct sink *sink,
                  struct error *error);

/* The targets of --on, each of which measures a plan on one kind of machine. */
#pragma once

#include "bench/plan/plan.h"
#include "bench/record/record.h"
#include "host/os/exit_status.h"
#include "host/target/transport.h"

/*
 * Measures `plan` on this machine, and writes its records to `sink`. Returns an exit status, and
 * may set `error` unless that is EXIT_MEASURED.
 */
int target_host(const struct plan *plan, struct sink *sink, struct error *error);

/* Compiles `job` for its target, and builds the zeroed `plan`. Call plan_free() in either case. */
bool target_build_plan(struct job *job, struct plan *plan, struct error *error);

/* Compiles `job`, and runs it on its target with `sink`. Returns an exit status. */
int target_run_job(struct job *job, struct sink *sink, struct error *error);

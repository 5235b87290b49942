/* Arranges the items of a plan for --variant. */
#pragma once

#include "bench/plan/plan.h"

/*
 * Reorders the items of `plan` so that the builds of each kernel and parameter set are consecutive,
 * and sets their `build_count` and `baseline_name`. Fails if a kernel's builds cannot be paired.
 */
bool plan_group_builds(struct plan *plan, struct error *error);

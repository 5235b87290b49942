/* Executes a step whose item is a search: a loop over the points that adaptive_search chooses. */
#pragma once

#include "bench/engine/step.h"
#include "bench/record/quantity.h"

/* Calls step_execute() for each point of `step`, and appends the results by rising value. */
void search_execute_step(const struct step_context *context, const struct step *step,
                         size_t first_index, struct text *out);

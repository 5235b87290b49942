/* Executes a step whose item has several builds, from --variant. */
#pragma once

#include "bench/engine/step.h"

/*
 * Like step_execute(), for all builds of the item of `step`. They are interleaved if the step has
 * one CPU and its mode varies the placement; otherwise they run one after the other.
 */
void build_execute_step(const struct step_context *context, const struct step *step,
                        size_t first_index, struct text *out);

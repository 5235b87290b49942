/* Writes the parameters of a plan's items. A swept option counts as a parameter. */
#pragma once

#include "bench/plan/plan.h"

/* Appends the member "params" of `item` to the JSON object in `out`. */
void plan_write_params(const struct plan_item *item, struct text *out);

/* Appends " NAME=VALUE" for each parameter of `item` to `out`. */
void plan_append_params(const struct plan_item *item, struct text *out);

/* Appends the member "param_names" to the JSON object in `out`, if `plan` has any parameter. */
void plan_write_param_names(const struct plan *plan, struct text *out);

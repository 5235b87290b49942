/* The options that multiply or label the results of a job: -p, swept options and --name. */
#pragma once

#include "bench/options/option_table.h"

/* Adds the sweep "NAME=VALUES" in `text` to `job`. It replaces an earlier sweep of that name. */
bool sweep_options_add_param(struct job *job, const char *text, struct error *error);

/*
 * Parses `text` as the values of `option`, which is --unroll or --align-offset. The member of `job`
 * that the option sets gets the largest value.
 */
bool sweep_options_set_values(struct job *job, const struct option *option, const char *text,
                              struct error *error);

/* Gives `name` to the last request of `job`. */
bool sweep_options_name_request(struct job *job, const char *name, struct error *error);

/* Tests whether sets replace a uniformly random way, which predicts only the rates of hits. */
#pragma once

#include "bench/cache/identify.h"

/*
 * Runs fresh sequences in `group`, and returns POLICY_IDENTIFIED with the score in `result` if
 * their hit rates are those of POLICY_RANDOM. Returns POLICY_UNDECIDED if `probe` stopped.
 */
enum policy_verdict random_fit_check(struct cache_probe *probe, struct set_group group,
                                     struct policy_result *result);

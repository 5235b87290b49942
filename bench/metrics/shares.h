/*
 * A share is a metric that must lie from 0 to 100%: a top-down node, or a percentage of a built-in
 * measurement or of a vendor. A user's own percentage, such as an overhead, may have any value.
 */
#pragma once

#include "bench/record/record.h"

/*
 * If `record` is a result, clamps each share that is within SHARE_TOLERANCE of its range, and
 * replaces the value of any other with a reason. The top-down nodes below such a share lose their
 * values too, and all nodes do if it is at level 1, or if that level adds up to far over 100%. The
 * formula's value is kept as "computed".
 */
void shares_enforce_range(struct record *record);

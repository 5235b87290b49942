/* Compares two machine records, to decide whether a run may continue across a reboot. */
#pragma once

#include "lib/json.h"

/*
 * Returns true if the machine records `first` and `second` differ, and then appends the path of the
 * first such field, such as "state.prefetchers", to `path`. Ignores fields that vary between boots.
 */
bool machine_find_difference(const struct json *first, const struct json *second,
                             struct text *path);

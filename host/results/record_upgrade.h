/* Converts a saved record of an earlier version to what this version writes. */
#pragma once

#include "bench/record/record.h"

/*
 * Gives a built-in figure in the intact `record` its current name and unit, and removes impossible
 * shares from a result. A record that this version wrote is unchanged.
 */
void record_upgrade(struct record *record);

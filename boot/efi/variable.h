/*
 * The image's own UEFI variables. They lack runtime access, so an operating system cannot see them.
 */
#pragma once

#include "lib/base.h"

/*
 * Copies the variable `name` to `value`. Returns false unless it exists with exactly `size` bytes.
 */
bool variable_read(const uint16_t *name, void *value, size_t size);

/*
 * Sets the variable `name` to the `size` bytes at `value`. Unless `persistent`, a reset deletes it.
 * Returns false on failure.
 */
bool variable_write(const uint16_t *name, bool persistent, const void *value, size_t size);

/* Deletes the variable `name`, if it exists. */
void variable_delete(const uint16_t *name);

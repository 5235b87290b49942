/*
 * Prevents the command from overwriting a file that it reads. Files are identified by inode, which
 * covers links. Anything but a regular file with a directory entry is ignored.
 */
#pragma once

#include "lib/error.h"

#include <sys/stat.h>

/* Registers the file with `status` as an input. Fails, naming `name`, if it is also an output. */
bool file_guard_add_input(const char *name, const struct stat *status, struct error *error);

/* Registers the file with `status` as an output. Fails, naming `name`, if it is also an input. */
bool file_guard_add_output(const char *name, const struct stat *status, struct error *error);

/* Returns true if `before` and `after` have the same inode, size and modification time. */
bool file_is_unchanged(const struct stat *before, const struct stat *after);

/* Forgets all inputs and outputs. */
void file_guard_clear(void);

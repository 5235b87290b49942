/* Replaces files atomically, so that a reader sees either the old content or the new. */
#pragma once

#include "host/os/file.h"

/* Succeeds if `path` does not exist, or resolves to a writable regular file. */
bool file_is_replaceable(const char *path, struct error *error);

/*
 * Creates the file `path` + `suffix`, or if that exists `path` + ".2" + `suffix` and so on, with
 * the permissions of `path` if that exists. Stores its name in `sibling_path`. Returns a descriptor
 * for writing, or -1 with errno set.
 */
int file_create_sibling(const char *path, const char *suffix, struct text *sibling_path);

/*
 * Replaces the file at `path` by `content`. Preserves holes and the old file's permissions, and
 * writes through a symbolic link. On failure the old file is unchanged.
 */
bool file_replace(const char *path, const struct memory_file *content, struct error *error);

/* File I/O, and anonymous files in memory. */
#pragma once

#include "lib/arena.h"
#include "lib/bytes.h"
#include "lib/error.h"
#include "lib/text.h"

/*
 * Appends the file at `path` to `content`, and registers it as an input (host/os/file_guard.h).
 * Fails if it is unreadable, is also an output, or exceeds `max_bytes`.
 */
bool file_read(const char *path, size_t max_bytes, struct text *content, struct error *error);

/*
 * Appends the rest of `descriptor` to `content`. Returns false with errno set on a read error, or
 * with EFBIG as soon as more than `max_bytes` have been appended.
 */
bool file_read_descriptor(int descriptor, size_t max_bytes, struct text *content);

/* Writes all `size` `bytes` to `descriptor`, or returns false with errno set. Async-signal-safe. */
bool file_write_descriptor(int descriptor, const char *bytes, size_t size);

#define MEMORY_FILE_DIRECTORY "/proc/self/fd/"

/* A memfd, which leaves nothing on disk however the command exits. Subprocesses inherit it. */
struct memory_file {
    int descriptor;
    char path[32]; /* /proc/self/fd/N, valid in subprocesses too */
};

/* Creates `file` with `size` `bytes` as its content. Calls die() on failure. */
void memory_file_create(struct memory_file *file, const void *bytes, size_t size);

/* Returns a new, empty file. Calls die() on failure. */
struct memory_file memory_file_create_empty(void);

/* Returns the content of `file`, followed by a NUL, from `arena`. Calls die() on failure. */
struct bytes memory_file_read(struct arena *arena, const struct memory_file *file);

/* Closes `file`, which frees its content. */
void memory_file_close(struct memory_file *file);

/*
 * The destination of a command's output. A regular file is buffered in memory, and replaces the old
 * one only in output_file_commit(). Standard output, /dev/fd/N, FIFOs and character devices are
 * streamed.
 */
#pragma once

#include "host/os/file.h"
#include "lib/arena.h"
#include "lib/libc.h"

#include <sys/stat.h>

struct output_file {
    struct arena arena;
    const char *name; /* for messages */
    FILE *stream;

    /* The path of a regular file, with symbolic links resolved. Null if the output is streamed. */
    const char *target_path;
    struct stat old_status; /* zeroed if the file did not exist */
    struct memory_file content;
};

/*
 * Opens `path`, or standard output if it is null. Fails for a file that is an input, or that is
 * neither empty nor barecount's output. Call output_file_close() even after a failure.
 */
bool output_file_open(struct output_file *file, const char *path, struct error *error);

/* Sets `error` to a write error on `file` from errno. Returns false. */
bool output_file_fail(const struct output_file *file, struct error *error);

/* Replaces `file->target_path` with the output. Fails if it was modified since it was opened. */
bool output_file_commit(struct output_file *file, struct error *error);

/* Closes and frees `file`, discarding output that was not committed. */
void output_file_close(struct output_file *file);

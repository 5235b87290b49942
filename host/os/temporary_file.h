/* A temporary directory of files, which is removed even if the command is killed. */
#pragma once

#include "lib/error.h"

#include <limits.h>
#include <sys/types.h>

struct temporary_directory {
    char path[PATH_MAX];
    pid_t cleanup_pid; /* a process that removes the directory when `cleanup_pipe` closes */
    int cleanup_pipe;
};

struct temporary_file {
    const char *name; /* a relative path; null ends an array */
    const char *content;
};

/*
 * Creates `directory` under $TMPDIR, with `files` and their parent directories. If this fails,
 * nothing is left to remove.
 */
bool temporary_directory_create(struct temporary_directory *directory,
                                const struct temporary_file *files, struct error *error);

/* Removes `directory` and its files. */
void temporary_directory_remove(const struct temporary_directory *directory);

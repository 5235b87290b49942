/*
 * Runs other programs, without a shell. The kernel kills a subprocess when the command exits,
 * however that happens.
 */
#pragma once

#include "host/os/file.h"
#include "lib/arena.h"
#include "lib/string_list.h"

#include <sys/types.h>

struct subprocess_options {
    const char *name;       /* for messages; null for the base name of the program */
    const char *input_path; /* standard input; null for /dev/null */
    bool merges_stderr;     /* send standard error to the same pipe as standard output */
    bool searches_sbin;     /* append /usr/sbin and /sbin to PATH: Debian omits them for users */
    /*
     * If positive, the wall-clock limit of subprocess_execute(). The subprocess then also gets
     * limits on memory and file size, and its own process group, so it cannot prompt on the
     * terminal.
     */
    double timeout_seconds;
};

/* For a tool whose output is only diagnostics. */
constexpr struct subprocess_options SUBPROCESS_MERGED = {.merges_stderr = true};

/* For a tool that processes the user's source, and may hang or exhaust memory. */
constexpr struct subprocess_options SUBPROCESS_LIMITED = {.merges_stderr = true,
                                                          .timeout_seconds = 60};

struct subprocess {
    char name[64]; /* the program's base name, for messages */
    pid_t pid;
    int output;       /* the read end of a pipe from its standard output */
    int kill_pipe[2]; /* closing it sends SIGKILL to the subprocess */
    struct memory_file stderr_file;
};

/* Appends the null-terminated array `words` to `arguments`, and leaves a null after the last item.
 */
void subprocess_add_arguments(struct arena *arena, struct string_list *arguments,
                              const char *const *words);

/* The same for a list of strings, which ends at the first null. */
#define ADD_ARGUMENTS(arena, arguments, ...)                                                       \
    subprocess_add_arguments(arena, arguments, (const char *const[]){__VA_ARGS__, nullptr})

/*
 * Starts the null-terminated command line `arguments` as `process`. Returns false if the program
 * cannot be executed; otherwise release `process` with subprocess_wait() or subprocess_kill().
 */
bool subprocess_spawn(struct subprocess *process, const char *const arguments[],
                      struct subprocess_options options, struct error *error);

/* Copies the start of the standard error of `process` into `buffer`, a string of `size` bytes. */
void subprocess_get_stderr(const struct subprocess *process, char *buffer, size_t size);

/* Waits for `process` and releases it. Returns true if its exit status is 0. */
bool subprocess_wait(struct subprocess *process, struct error *error);

/* Kills `process` and releases it. */
void subprocess_kill(struct subprocess *process);

/*
 * Runs the command line `arguments` to completion, and appends its standard output to `output` even
 * if it fails. Returns true if its exit status is 0.
 */
bool subprocess_execute(const char *const arguments[], struct subprocess_options options,
                        struct text *output, struct error *error);

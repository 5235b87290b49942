/*
 * The named buffers of the current session. They outlive the jobs that use them, and keep their
 * virtual addresses and physical pages. Only the task that runs between jobs may change the set.
 */
#pragma once

#include "bench/platform/platform.h"

struct session_buffer {
    char name[SESSION_MAX_NAME + 1]; /* empty in an unused slot */
    uint64_t size;                   /* as requested; `region` has whole pages */
    struct region region;            /* for platform_map(), which then allocates nothing */
};

/* Returns the buffer in the slot `index`, which is below SESSION_MAX_BUFFERS, or null. */
struct session_buffer *session_buffer_get(size_t index);

/* Returns the buffer `name`, or null. */
struct session_buffer *session_buffer_find(const char *name);

/*
 * Allocates the zeroed buffer that `operation` describes, on the node of `cpu`. Returns null with
 * `error` set on failure.
 */
struct session_buffer *session_buffer_create(struct cpu_context *cpu,
                                             const struct buffer_operation *operation,
                                             struct error *error);

/* Frees the memory and the slot of `buffer`, which no kernel may have mapped. */
void session_buffer_free(struct session_buffer *buffer);

/* Frees all buffers. */
void session_buffer_free_all(void);

/* The options that tie a job to a session of `barecount serve`, and act on its named buffers. */
#pragma once

#include "lib/arena.h"
#include "lib/error.h"
#include "lib/string_list.h"

#define SESSION_MAX_BUFFERS 8
#define SESSION_MAX_NAME 31
/* The bytes that one job may read, and those that it may write. */
#define SESSION_MAX_TRANSFER (4 * MiB)

/* A target rejects a job with this message if the job's session no longer has its buffers. */
#define SESSION_LOST_MESSAGE                                                                       \
    "the machine has rebooted, or has run another command's job, since the last request"

enum buffer_action { BUFFER_CREATE, BUFFER_WRITE, BUFFER_READ, BUFFER_FREE };

struct buffer_operation {
    enum buffer_action action;
    const char *name;
    uint64_t offset, size; /* of the range; `size` is that of the buffer for BUFFER_CREATE */
    uint64_t page_size;    /* for BUFFER_CREATE; 0 to choose it by the size */
    const uint8_t *bytes;  /* for BUFFER_WRITE */
};

struct session_options {
    uint64_t id;          /* 0 outside a session */
    bool expects_buffers; /* earlier jobs of the session have left buffers on the target */
    struct buffer_operation *operations;
    size_t operation_count;
    uint64_t read_size, written_size; /* the totals of `operations` */
    struct string_list buffer_names;  /* for the compiler: the buffers that the kernels will have */
};

/*
 * Parses `text`, the value of the option for `action`, and appends the operation to `session`.
 * Allocates from `arena`. Fails if `text` is malformed or exceeds a limit.
 */
bool session_add_operation(struct session_options *session, struct arena *arena,
                           enum buffer_action action, const char *text, struct error *error);

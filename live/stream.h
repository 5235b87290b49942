/*
 * Reliable transfer of a request or a reply, each a stream of compressed messages, over frames that
 * may be lost. The receiver lists the missing byte ranges, and the sender retransmits them.
 */
#pragma once

#include "live/frame.h"

/* The largest uncompressed message, in bytes. */
#define MESSAGE_MAX (64 * MiB)

enum message_kind {
    MESSAGE_JOB = 'J',        /* the CRC of the client's cached base, a space, and the options */
    MESSAGE_PACKED_JOB = 'P', /* that CRC in 4 bytes, and the output of packed_job_encode() */
    MESSAGE_BASE = 'B',       /* a machine record that the client may cache for its next job */
    MESSAGE_MACHINE = 'M',    /* this job's machine record, compressed with the base */
    MESSAGE_RECORD = 'R',
    MESSAGE_REJECTION = 'X', /* the final message: why the job did not run */
    MESSAGE_END = 'E',       /* the final message: "", or why the job was stopped */
};

/*
 * The payload of FRAME_STATUS is a phase, the reply's length, a space, and the request's gap list.
 */
enum server_phase {
    PHASE_IDLE = 'i',
    PHASE_RECEIVING = 'r',
    PHASE_RUNNING = 'g',
    PHASE_BUSY = 'o', /* running a job from the boot options or the prompt */
};

/* Appends the program and protocol version to `out`. Both ends must have the same one. */
void stream_write_version(struct text *out);

/* The compression dictionaries that both ends share. */
struct stream_context {
    struct text base;   /* an earlier machine record of the server */
    struct text record; /* the start of the last MESSAGE_RECORD, other than an end record */
    struct text job;    /* the start of the last MESSAGE_JOB */
};

/*
 * Returns the connection ID with which the client of connection `id` may send its next job, without
 * a hello and with the same dictionaries.
 */
uint32_t stream_get_next_id(uint32_t id);

/* Frees the dictionaries of `context`. */
void stream_free_context(struct stream_context *context);

/* Compresses `size` bytes as a message of `kind`, appends it to `stream`, and updates `context`. */
void stream_add_message(struct text *stream, enum message_kind kind, struct stream_context *context,
                        const char *bytes, size_t size);

/*
 * Appends frames to `out` for the `size` bytes at `offset` of `stream`. Each has the kind and
 * connection ID of `header`, and is followed by `separator`.
 */
void stream_send(const struct text *stream, size_t offset, size_t size, struct frame header,
                 const char *separator, struct text *out);

/*
 * Like stream_send(), for the ranges in `gaps`, a list from reassembly_list_gaps(). Sends at most
 * 30 frames' worth of bytes, after which the receiver must send a new list.
 */
void stream_resend(const struct text *stream, const char *gaps, struct frame header,
                   const char *separator, struct text *out);

/* A stream as it is received. Zero-initialize it. */
struct reassembly_buffer {
    struct text bytes;      /* a NUL marks each missing byte */
    size_t contiguous_size; /* bytes before the first gap */
    size_t search_offset;   /* how far the search for a message terminator has come */
    size_t read_offset;     /* the start of the next unread message */
};

/* Stores the payload of `frame` in `buffer`, unless it lies outside the receive window. */
void reassembly_add_frame(struct reassembly_buffer *buffer, const struct frame *frame);

/* Appends the first missing ranges of a stream of `length` bytes to `out`, as "OFFSET+SIZE,". */
void reassembly_list_gaps(const struct reassembly_buffer *buffer, size_t length, struct text *out);

/* Returns true if `buffer` holds a complete unread message. */
bool reassembly_has_message(struct reassembly_buffer *buffer);

/*
 * Decompresses the message that reassembly_has_message() found into `out`, replacing its content,
 * and updates `context`. Returns the message's kind, or 0 if it is malformed.
 */
enum message_kind reassembly_read_message(struct reassembly_buffer *buffer,
                                          struct stream_context *context, struct text *out);

/* Frees `buffer`, which is then empty and can be reused. */
void reassembly_free(struct reassembly_buffer *buffer);

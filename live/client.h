/* The command's end of the serial protocol, for one job. The caller does the I/O and timing. */
#pragma once

#include "live/packed_job.h"
#include "live/stream.h"

enum client_state {
    CLIENT_CONNECTING,
    CLIENT_QUERYING, /* only for a large job */
    CLIENT_SENDING,
    CLIENT_RECEIVING, /* the job has started */
    /* Final states. A normal run instead ends with the reply's last message. */
    CLIENT_STOPPED,    /* before the job started */
    CLIENT_MISMATCHED, /* the server has another `version` */
    CLIENT_REBOOTED,
    CLIENT_PREEMPTED, /* another client has connected */
};

struct client {
    struct text out; /* bytes to transmit; the caller removes those that it has sent */
    enum client_state state;
    enum server_phase phase; /* from the server's last status */
    size_t acked_size;       /* bytes of `request` that the server has acknowledged */
    struct text version;     /* the server's */
    struct stream_context context;
    bool stop_requested; /* set by the caller to stop the job */
    /* A large job, which the caller may save. It then sets `load_job` for later ones. */
    struct packed_job job;
    packed_job_load_fn *load_job;

    uint32_t connection_id, previous_id; /* of this job, and of one that it continues or 0 */
    uint64_t poll_number; /* identifies the current poll, so that stale answers are ignored */
    struct frame_parser parser;
    struct text request;
    struct reassembly_buffer reply;
    size_t reply_length;
};

/*
 * Initializes `client` to run the job `options`, and queues the hello. `id` is a random nonzero
 * connection ID. `base` is the machine record cached from an earlier job, or "".
 */
void client_start(struct client *client, uint32_t id, const char *base, const struct text *options);

/* Like client_start() for the next job of `client`, which may be zeroed. Keeps its base. */
void client_restart(struct client *client, uint32_t id, const struct text *options);

/*
 * Starts the job `options` on `client`, which has read the whole reply to its last job. It sends no
 * hello, so it fails if the server has since rebooted or had another client.
 */
void client_continue(struct client *client, const struct text *options);

/* Processes the received `byte`. Returns PARSED_FRAME if it completes a frame from the server. */
enum parser_status client_receive_byte(struct client *client, char byte);

/* Returns true if `client` awaits the answer to a poll, rather than just the next result. */
bool client_is_polling(const struct client *client);

/* Queues the hello, query or poll again. Call it after a timeout; an early call is harmless. */
void client_retransmit(struct client *client);

/*
 * Reads the next message of the reply into `kind` and `message`. `kind` is 0 if it is malformed.
 * Returns false if no message is complete.
 */
bool client_read_message(struct client *client, enum message_kind *kind, struct text *message);

/* Frees the buffers of `client`. */
void client_free(struct client *client);

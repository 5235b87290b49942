/*
 * The image's end of the serial protocol. It does no I/O and has no timers: it transmits only to
 * answer a frame or to deliver records.
 *
 * It has one connection at a time, which runs at most one job. Only a hello opens a connection, or
 * a frame with the ID that follows that of a finished one. The client sends no hello after the
 * welcome. Therefore neither a retransmission nor a reboot runs a job twice.
 */
#pragma once

#include "live/packed_job.h"
#include "live/stream.h"

/* Zero-initialize it. */
struct server {
    struct text out;     /* bytes to transmit; the caller sends and clears them after each call */
    bool is_busy;        /* set by the caller while a local job runs */
    bool stop_requested; /* the caller should stop the running job */
    bool is_receiving, is_running;

    uint32_t connection_id;
    struct frame_parser parser;
    struct reassembly_buffer request;
    struct text reply;
    struct stream_context context;
    uint64_t client_base_crc; /* the CRC of the base that the client has cached */
    struct job_cache cache;   /* changes only when a connection's one job is read */
};

enum receive_status {
    RECEIVED_OTHER, /* the byte is outside any frame */
    RECEIVED_PARTIAL,
    RECEIVED_FRAME,
    RECEIVED_RESEND_REQUEST, /* the client lacks part of the reply, and will soon poll again */
    RECEIVED_JOB, /* call server_read_job(), server_send_record() and server_finish_job() */
};

/*
 * Processes the received `byte`, queues any answer in `server->out`, and returns what it completed.
 */
enum receive_status server_receive_byte(struct server *server, char byte);

/* Appends the received job's options to `options`. Returns false if the request is malformed or has
 * the wrong digest. */
bool server_read_job(struct server *server, struct text *options);

/* Queues the record `line`, whose `length` excludes the newline. */
void server_send_record(struct server *server, const char *line, size_t length);

/* Ends the job with the final `message`, whose `kind` is MESSAGE_END or MESSAGE_REJECTION. */
void server_finish_job(struct server *server, enum message_kind kind, const char *message);

/* Queues an unsolicited status, which tells the client that the server is now reading the port. */
void server_send_heartbeat(struct server *server);

/* Frees the buffers of `server`. */
void server_free(struct server *server);

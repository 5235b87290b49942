/* Drives a protocol client over a transport, with timeouts, retransmission and reconnection. */
#pragma once

#include "host/results/log_reader.h"
#include "host/target/transport.h"
#include "live/client.h"

/* Set `transport`, `timeout_seconds` and `is_persistent`, and start a job. */
struct connection {
    struct transport *transport;
    struct client client;
    double timeout_seconds; /* how long the machine may be silent, or the transport closed */
    double extra_seconds;   /* additional silence allowed while the machine measures */
    bool is_persistent;     /* also retry a transport that has never worked */
    bool is_single_use;     /* never open the transport again, as that would boot another machine */
    void (*on_text)(void *context, const char *line); /* receives the console's lines; or null */
    void *context;

    bool has_answered;
    double finish_seconds; /* the caller sets it to the clock when a job has finished normally */
    double idle_seconds,
        retransmit_age;     /* seconds since the last frame; since that or a retransmission */
    double stalled_seconds; /* since `progress` last increased while the client was polling */
    size_t progress;
    unsigned retransmit_count;
    size_t received_bytes;
    struct log_reader console_log;
    char last_line[120];
};

/* Starts the client of `connection` on the job `options`, and resets the timers of the last job. */
void connection_start_job(struct connection *connection, const struct text *options);

/* Transfers bytes for up to 0.1 s. Fails on a timeout, or if the transport cannot be reopened. */
bool connection_poll(struct connection *connection, struct error *error);

/* Closes the transport of `connection`, and frees its client. */
void connection_close(struct connection *connection);

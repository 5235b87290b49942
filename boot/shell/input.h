/* Polls the serial port and the keyboard, and separates typed keys from protocol frames. */
#pragma once

#include "live/server.h"

struct input {
    struct server server;
    bool can_sleep;      /* the port is virtual, so it buffers bytes instead of overrunning */
    uint64_t idle_us;    /* approximate time since the last byte from the port */
    bool ignores_keys;   /* a job is arriving, and a corrupt frame must not become a typed line */
    char previous_byte;  /* from the port */
    char bytes[8 * KiB]; /* holds a complete burst of frames */
    size_t byte_count, read_offset;
};

enum input_event {
    INPUT_KEY,
    INPUT_FRAME, /* keys just before it came from a corrupt frame */
    INPUT_JOB,
    INPUT_NONE,
};

/* Transmits the bytes that `input->server` has queued. */
void input_flush(struct input *input);

/*
 * Serves the protocol until an event occurs, and returns it. Sets `key` for INPUT_KEY. Unless
 * `blocking`, returns INPUT_NONE if the port has no data.
 */
enum input_event input_get_event(struct input *input, bool blocking, char *key);

/* Polls the port and the keyboard during a job. Returns the reason to cancel it, or null. */
const char *input_poll_cancel(struct input *input);

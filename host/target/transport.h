/*
 * The byte stream to a live machine's serial port: a device, a TCP connection or another program.
 */
#pragma once

#include "host/os/subprocess.h"
#include "lib/arena.h"

struct transport {
    struct arena arena;
    /* as in --on, but without a program's arguments, which may include a password */
    const char *name;
    bool (*open)(struct transport *transport, struct error *error);
    const char *address, *port; /* a device or a host, and a host's port */
    uint64_t baud;
    const char **argv;
    /* For a program: starts `process` with `input_path` as its standard input. Otherwise null. */
    bool (*start_program)(struct transport *transport, const char *input_path, struct error *error);
    void *context; /* for `start_program` */

    bool is_open;
    int input, output; /* non-blocking descriptors */
    struct subprocess process;
};

/*
 * Sets up the zeroed `transport` from `detail`, the text after the colon in --on. Fails if that is
 * invalid. Free `transport->arena` afterwards.
 */
typedef bool transport_parse_fn(struct transport *transport, const char *detail,
                                struct error *error);
transport_parse_fn transport_parse_serial, transport_parse_tcp, transport_parse_exec;

/* The `open` function of a transport that has a `start_program`. */
bool transport_open_program(struct transport *transport, struct error *error);

/* Opens `transport`. Fails if the device, host or program is unavailable. */
bool transport_open(struct transport *transport, struct error *error);

/*
 * Reads up to `size` `bytes`. Returns their number, which may be 0, or -1 if `transport` has
 * closed.
 */
ssize_t transport_read(struct transport *transport, char *bytes, size_t size);

/*
 * Writes up to `size` `bytes`. Returns their number, which may be 0, or -1 if `transport` has
 * closed.
 */
ssize_t transport_write(struct transport *transport, const char *bytes, size_t size);

/*
 * Closes `transport` if it is open. Sets `stderr_text` to its program's standard error, or to "".
 */
void transport_close(struct transport *transport, struct error *stderr_text);

/*
 * Framing of the serial protocol: ` KIND CONNECTION_ID NUMBER : PAYLOAD CRC |, with hexadecimal
 * numbers.
 *
 * The client (the command) may be connected to a boot menu, a login prompt or another version
 * instead of the server (the image). Its frames therefore contain no control character, not even a
 * newline, and its first frames contain no lowercase letter. The layout, FRAME_HELLO and
 * FRAME_WELCOME must never change.
 */
#pragma once

#include "lib/text.h"

#define FRAME_START '`'
#define FRAME_END '|'
/* Maximizes throughput at an error rate of one byte in 1,000. */
#define FRAME_MAX_PAYLOAD 136
#define FRAME_MAX (FRAME_MAX_PAYLOAD + 32)

enum frame_kind {
    /* From the client. */
    FRAME_HELLO = 'H',   /* opens a connection, whose frames all carry `connection_id` */
    FRAME_REQUEST = 'D', /* the request's bytes from offset `number` */
    FRAME_POLL = 'A',    /* requests a status, and the ranges of the reply listed in the payload */
    FRAME_STOP = 'S',    /* like FRAME_POLL, and also stops the job */
    FRAME_QUERY = 'Q',   /* requests FRAME_INVENTORY */
    /* From the server. */
    FRAME_INVENTORY = 'i', /* the payload lists the jobs in the server's cache */
    FRAME_WELCOME = 'w',   /* the payload is the server's version */
    FRAME_REPLY = 'd',     /* the reply's bytes from offset `number` */
    FRAME_STATUS = 's',    /* `number` is that of the poll, or 0 for a heartbeat */
};

struct frame {
    enum frame_kind kind;
    uint32_t connection_id;
    uint64_t number;
    const char *payload; /* printable ASCII; NUL-terminated in a parsed frame */
    size_t size;
};

/*
 * Appends a frame to `out`, with the kind, connection ID and number of `header`, and `size` bytes
 * of `payload`.
 */
void frame_write(struct frame header, const char *payload, size_t size, struct text *out);

/* Extracts frames from a byte stream that also contains other data. Zero-initialize it. */
struct frame_parser {
    char bytes[FRAME_MAX + 1];
    size_t length;
    bool in_frame;
};

enum parser_status {
    PARSED_OTHER,   /* the byte is outside any frame */
    PARSED_PARTIAL, /* the byte belongs to an incomplete or corrupt frame */
    PARSED_FRAME,   /* the byte completed a frame with a valid CRC */
};

/* Feeds `byte` to `parser`. For PARSED_FRAME, sets `frame`, which is valid until the next call. */
enum parser_status frame_parse_byte(struct frame_parser *parser, char byte, struct frame *frame);

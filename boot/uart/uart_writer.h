/* Buffered UART output with a timeout. Calls no firmware. */
#pragma once

#include "boot/uart/uart.h"
#include "lib/text.h"

/* Longer than a full FIFO takes to drain at the lowest baud rate. */
#define UART_WRITE_TIMEOUT_US 250000

struct uart_writer {
    struct uart uart;
    void (*delay)(uint64_t microseconds);
    struct text backlog;
    size_t sent_size; /* bytes of `backlog` already sent */
    bool is_stalled;  /* a write timed out, so writes do not wait until the port recovers */
    bool
        ignores_cts; /* CTS stayed low, as on a three-wire cable, so it is ignored until it rises */
};

/* Sends `string`, with CR LF line ends. Bytes that a stalled port rejects stay in the backlog. */
void uart_write(struct uart_writer *writer, const char *string);

/*
 * Retries and frees the backlog, and waits until the port is idle. Returns false if bytes were
 * lost.
 */
bool uart_flush(struct uart_writer *writer);

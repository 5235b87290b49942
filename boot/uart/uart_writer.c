#include "boot/uart/uart_writer.h"

#include "lib/libc.h"

#define POLL_US 50
#define MAX_BACKLOG (16 * MiB)

/* Returns the number of bytes that the port accepts, or 0 after a timeout. */
static size_t wait_for_tx_space(struct uart_writer *writer)
{
    const struct uart *uart = &writer->uart;
    for (uint64_t waited_us = 0;; waited_us += POLL_US) {
        struct uart_state state = uart->driver->poll(uart);
        bool is_blocked = uart->rtscts && !state.clear_to_send;
        if (state.tx_space > 0 &&
            (!is_blocked || writer->ignores_cts || waited_us >= UART_WRITE_TIMEOUT_US)) {
            writer->ignores_cts = is_blocked;
            return state.tx_space;
        }
        if (writer->is_stalled || waited_us >= UART_WRITE_TIMEOUT_US)
            return 0;
        writer->delay(POLL_US);
    }
}

static void drain_backlog(struct uart_writer *writer)
{
    const struct uart *uart = &writer->uart;
    while (writer->sent_size < writer->backlog.length) {
        size_t tx_space = wait_for_tx_space(writer);
        writer->is_stalled = tx_space == 0;
        if (writer->is_stalled)
            return;
        for (; tx_space > 0 && writer->sent_size < writer->backlog.length; tx_space--)
            uart->driver->send(uart, (uint8_t)writer->backlog.data[writer->sent_size++]);
    }
    text_truncate(&writer->backlog, 0);
    writer->sent_size = 0;
}

void uart_write(struct uart_writer *writer, const char *string)
{
    bool is_full = writer->backlog.length > MAX_BACKLOG;
    while (*string && !is_full) {
        size_t length = strcspn(string, "\r\n");
        text_append(&writer->backlog, string, length);
        string += length;
        if (*string == '\n')
            text_add(&writer->backlog, "\r\n");
        else if (*string && string[1] != '\n')
            text_add(&writer->backlog, "\r");
        string += *string != '\0';
    }
    drain_backlog(writer);
}

bool uart_flush(struct uart_writer *writer)
{
    const struct uart *uart = &writer->uart;
    writer->is_stalled = false;
    drain_backlog(writer);
    for (uint64_t waited_us = 0; !writer->is_stalled && !uart->driver->poll(uart).is_idle;
         waited_us += POLL_US) {
        writer->delay(POLL_US);
        writer->is_stalled = waited_us >= UART_WRITE_TIMEOUT_US;
    }
    text_free(&writer->backlog);
    writer->sent_size = 0;
    return !writer->is_stalled;
}

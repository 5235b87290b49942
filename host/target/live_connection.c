#include "host/target/live_connection.h"

#include "host/os/clock.h"
#include "host/os/log.h"
#include "lib/libc.h"

#include <poll.h>
#include <sys/random.h>
#include <unistd.h>

#define TICK_MILLISECONDS 100
#define REOPEN_MILLISECONDS 250
#define MIN_RETRANSMIT_SECONDS 0.1
/* A running machine sends a frame twice a second, unless one sample lasts longer. */
#define MAX_RETRANSMIT_SECONDS 1.0
/* After a longer pause, a hello must check that the image is still what reads the port. */
#define CONTINUE_SECONDS 0.25
/* An emulator writes one byte at a time, and would spend most of that time waking this process. */
#define MID_FRAME_MICROSECONDS 100

static void save_last_line(struct log_reader *reader, const char *line)
{
    struct connection *connection = reader->context;
    snprintf(connection->last_line, sizeof(connection->last_line), "%s", line);
    if (connection->on_text)
        connection->on_text(connection->context, line);
}

static uint32_t create_connection_id(void)
{
    uint32_t id = 0;
    while (id == 0)
        if (getrandom(&id, sizeof(id), 0) < 0)
            die("cannot get random bytes");
    return id;
}

void connection_start_job(struct connection *connection, const struct text *options)
{
    if (connection->finish_seconds > 0 &&
        clock_get_seconds() - connection->finish_seconds < CONTINUE_SECONDS)
        client_continue(&connection->client, options);
    else
        client_restart(&connection->client, create_connection_id(), options);
    connection->finish_seconds = 0;
    connection->idle_seconds = connection->retransmit_age = connection->stalled_seconds = 0;
    connection->progress = connection->retransmit_count = 0;
}

static void receive_bytes(struct connection *connection, const char *bytes, size_t size)
{
    connection->received_bytes += size;
    for (size_t i = 0; i < size; i++) {
        enum parser_status status = client_receive_byte(&connection->client, bytes[i]);
        if (status == PARSED_OTHER)
            log_reader_feed(&connection->console_log, bytes + i, 1);
        if (status != PARSED_FRAME)
            continue;
        connection->has_answered = true;
        connection->idle_seconds = connection->retransmit_age = 0;
        connection->retransmit_count = connection->client.phase == PHASE_BUSY ? UINT8_MAX : 0;
        connection->received_bytes = 0;
        connection->last_line[0] = '\0';
    }
}

/*
 * Adds the time since `start` to the timers. Over a second means that the user suspended the
 * command.
 */
static void update_timers(struct connection *connection, double start)
{
    double elapsed = clock_get_seconds() - start;
    connection->idle_seconds += MIN(elapsed, 1);
    connection->retransmit_age += elapsed;

    const struct client *client = &connection->client;
    size_t progress = client->state + client->acked_size + client->reply.contiguous_size;
    bool is_busy = client->phase == PHASE_RUNNING || client->phase == PHASE_BUSY;
    connection->stalled_seconds += MIN(elapsed, 1);
    if (is_busy || progress > connection->progress)
        connection->stalled_seconds = 0;
    connection->progress = progress;
}

static double get_retransmit_delay(const struct connection *connection)
{
    if (!client_is_polling(&connection->client))
        return MAX_RETRANSMIT_SECONDS;
    return MIN(MIN_RETRANSMIT_SECONDS * (1 + connection->retransmit_count), MAX_RETRANSMIT_SECONDS);
}

/* Sends and receives what is ready. Returns false if the transport has closed. */
static bool transfer_bytes(struct connection *connection)
{
    struct text *out = &connection->client.out;
    if (out->length == 0 && connection->retransmit_age >= get_retransmit_delay(connection)) {
        client_retransmit(&connection->client);
        connection->retransmit_age = 0;
        connection->retransmit_count++;
    }
    ssize_t sent =
        out->length > 0 ? transport_write(connection->transport, out->data, out->length) : 0;
    if (sent > 0) {
        memmove(out->data, out->data + sent, out->length - (size_t)sent);
        text_truncate(out, out->length - (size_t)sent);
    }
    struct pollfd ends[] = {{.fd = connection->transport->input, .events = POLLIN},
                            {.fd = connection->transport->output, .events = POLLOUT}};
    double start = clock_get_seconds();
    if (out->length == 0 && connection->client.parser.in_frame)
        usleep(MID_FRAME_MICROSECONDS);
    poll(ends, out->length > 0 ? 2 : 1, TICK_MILLISECONDS);
    update_timers(connection, start);
    char bytes[4 * KiB];
    ssize_t size = transport_read(connection->transport, bytes, sizeof(bytes));
    receive_bytes(connection, bytes, (size_t)MAX(size, 0));
    return size > 0 || (size == 0 && sent >= 0);
}

static bool fail_timeout(const struct connection *connection, struct error *error)
{
    char last_output[sizeof(connection->last_line) + 64] = "";
    if (connection->last_line[0])
        snprintf(last_output, sizeof(last_output), ", and the last line from it was \"%s\"",
                 connection->last_line);
    if (connection->has_answered)
        return fail(error, "the machine has been silent for %.0f s%s; it may have hung or rebooted",
                    connection->idle_seconds, last_output);
    return fail(error,
                "no answer in %.0f s%s. Check %s, and that the image was made with --then prompt; "
                "--wait allows more time",
                connection->idle_seconds,
                connection->received_bytes ? last_output : ", and not a byte came",
                connection->received_bytes ? "the speed" : "the cable and the port");
}

/* The protocol state survives a closed transport, so the job continues after reconnecting. */
static bool poll_or_reconnect(struct connection *connection, struct error *error)
{
    bool was_open = connection->transport->is_open;
    if ((was_open || transport_open(connection->transport, error)) && transfer_bytes(connection))
        return true;
    if (connection->transport->is_open) {
        struct error stderr_text;
        transport_close(connection->transport, &stderr_text);
        error_set(error, "%s%s%s",
                  connection->is_single_use ? "the machine reset or turned itself off"
                                            : "the connection was closed",
                  stderr_text.message[0] ? ": " : "", stderr_text.message);
    }
    if (connection->is_single_use || !(connection->has_answered || connection->is_persistent) ||
        connection->client.stop_requested || connection->idle_seconds > connection->timeout_seconds)
        return false;
    if (was_open && connection->has_answered && connection->idle_seconds < MAX_RETRANSMIT_SECONDS)
        log_message("%s: %s; reconnecting", connection->transport->name, error->message);
    error->message[0] = '\0';
    double start = clock_get_seconds();
    poll(nullptr, 0, REOPEN_MILLISECONDS);
    update_timers(connection, start);
    return true;
}

bool connection_poll(struct connection *connection, struct error *error)
{
    connection->console_log.on_text = save_last_line;
    connection->console_log.context = connection;
    if (!poll_or_reconnect(connection, error))
        return false;
    if (connection->progress > 0 && connection->stalled_seconds > 2 * connection->timeout_seconds &&
        connection->idle_seconds < connection->timeout_seconds)
        return fail(error, "the machine answers, but the connection corrupts all longer frames; "
                           "try a lower speed");
    return !connection->transport->is_open ||
           connection->idle_seconds <= connection->timeout_seconds + connection->extra_seconds ||
           fail_timeout(connection, error);
}

void connection_close(struct connection *connection)
{
    transport_close(connection->transport, &(struct error){});
    log_reader_finish(&connection->console_log);
    client_free(&connection->client);
}

#include "live/server.h"

#include "bench/record/record.h"
#include "lib/encode.h"
#include "lib/libc.h"
#include "lib/parse.h"

/* Each frame gets its own line, for console servers and their logs. */
#define SEPARATOR "\n"
/* Compression can expand one byte to three. */
#define MAX_REQUEST_SIZE (3 * MESSAGE_MAX + 2)

static struct frame make_header(const struct server *server, enum frame_kind kind, uint64_t number)
{
    return (struct frame){.kind = kind, .connection_id = server->connection_id, .number = number};
}

/* Queues a frame, and frees `payload`. */
static void send_frame(struct server *server, struct frame header, struct text *payload)
{
    frame_write(header, payload->data, payload->length, &server->out);
    text_add(&server->out, SEPARATOR);
    text_free(payload);
}

static enum server_phase get_phase(const struct server *server)
{
    if (server->is_running)
        return PHASE_RUNNING;
    if (server->is_busy)
        return PHASE_BUSY;
    return server->is_receiving ? PHASE_RECEIVING : PHASE_IDLE;
}

static void send_status(struct server *server, uint64_t number)
{
    struct text status = {};
    text_printf(&status, "%c%zX ", get_phase(server), server->reply.length);
    if (server->is_receiving)
        reassembly_list_gaps(&server->request, MAX_REQUEST_SIZE, &status);
    send_frame(server, make_header(server, FRAME_STATUS, number), &status);
}

void server_send_heartbeat(struct server *server)
{
    send_status(server, 0);
}

static void open_connection(struct server *server, uint32_t id)
{
    reassembly_free(&server->request);
    text_free(&server->reply);
    server->connection_id = id;
    server->is_receiving = true;
}

static enum receive_status handle_hello(struct server *server, const struct frame *frame)
{
    bool is_new = frame->connection_id != server->connection_id;
    if (is_new && (server->is_running || server->is_busy)) {
        server->stop_requested = server->is_running;
        send_status(server, frame->number);
        return RECEIVED_FRAME;
    }
    if (is_new) {
        open_connection(server, frame->connection_id);
        text_free(&server->context.record);
        text_free(&server->context.job);
    }
    struct text version = {};
    stream_write_version(&version);
    send_frame(server, make_header(server, FRAME_WELCOME, 0), &version);
    return RECEIVED_FRAME;
}

/*
 * A job starts at a poll rather than at the request's last byte, so that no bytes are in flight
 * when the server stops reading the port.
 */
static enum receive_status handle_poll(struct server *server, const struct frame *frame)
{
    enum receive_status status = RECEIVED_FRAME;
    if (frame->connection_id == server->connection_id) {
        if (frame->kind == FRAME_STOP) {
            server->stop_requested = server->is_running;
            server->is_receiving = false;
        } else if (server->is_receiving && !server->is_busy &&
                   reassembly_has_message(&server->request)) {
            server->is_receiving = false;
            server->is_running = true;
            status = RECEIVED_JOB;
        }
        if (frame->size > 0 && status != RECEIVED_JOB)
            status = RECEIVED_RESEND_REQUEST;
        stream_resend(&server->reply, frame->payload, make_header(server, FRAME_REPLY, 0),
                      SEPARATOR, &server->out);
    }
    send_status(server, frame->number);
    return status;
}

/* A status tells a client that has lost its connection. */
static void handle_query(struct server *server, const struct frame *frame)
{
    if (frame->connection_id != server->connection_id) {
        send_status(server, frame->number);
        return;
    }
    struct text ids = {};
    job_cache_list_ids(&server->cache, &ids);
    send_frame(server, make_header(server, FRAME_INVENTORY, 0), &ids);
}

enum receive_status server_receive_byte(struct server *server, char byte)
{
    struct frame frame;
    enum parser_status parsed = frame_parse_byte(&server->parser, byte, &frame);
    if (parsed != PARSED_FRAME)
        return parsed == PARSED_PARTIAL ? RECEIVED_PARTIAL : RECEIVED_OTHER;
    if (frame.kind == FRAME_HELLO)
        return handle_hello(server, &frame);
    if (server->reply.length > 0 && get_phase(server) == PHASE_IDLE &&
        frame.connection_id == stream_get_next_id(server->connection_id))
        open_connection(server, frame.connection_id);
    if (frame.kind == FRAME_POLL || frame.kind == FRAME_STOP)
        return handle_poll(server, &frame);
    if (frame.kind == FRAME_QUERY)
        handle_query(server, &frame);
    if (frame.kind == FRAME_REQUEST && frame.connection_id == server->connection_id &&
        server->is_receiving && frame.number < MAX_REQUEST_SIZE)
        reassembly_add_frame(&server->request, &frame);
    return RECEIVED_FRAME;
}

static bool read_packed_job(struct server *server, const struct text *message, struct text *options)
{
    struct bytes bytes = {(const uint8_t *)message->data, message->length};
    server->client_base_crc = bytes_read_le(bytes, 0, sizeof(uint32_t));
    return job_cache_decode(&server->cache, bytes_slice(bytes, sizeof(uint32_t), SIZE_MAX),
                            MESSAGE_MAX, options);
}

bool server_read_job(struct server *server, struct text *options)
{
    struct text message = {};
    auto kind = reassembly_read_message(&server->request, &server->context, &message);
    reassembly_free(&server->request);
    const char *at = text_string(&message);
    bool valid =
        kind == MESSAGE_JOB && scan_digits(&at, 16, &server->client_base_crc) && *at++ == ' ';
    if (valid)
        text_append(options, at, message.length - (size_t)(at - message.data));
    else if (kind == MESSAGE_PACKED_JOB)
        valid = read_packed_job(server, &message, options);
    text_free(&message);
    return valid;
}

static void add_message(struct server *server, enum message_kind kind, const char *bytes,
                        size_t size)
{
    size_t start = server->reply.length;
    stream_add_message(&server->reply, kind, &server->context, bytes, size);
    stream_send(&server->reply, start, server->reply.length - start,
                make_header(server, FRAME_REPLY, 0), SEPARATOR, &server->out);
}

void server_send_record(struct server *server, const char *line, size_t length)
{
    if (record_from_line(line, length).type != RECORD_MACHINE) {
        add_message(server, MESSAGE_RECORD, line, length);
        return;
    }
    struct text *base = &server->context.base;
    if (base->length == 0)
        text_append(base, line, length);
    uint64_t crc = crc32_add(0, base->data, base->length);
    if (server->client_base_crc != crc)
        add_message(server, MESSAGE_BASE, base->data, base->length);
    server->client_base_crc = crc;
    add_message(server, MESSAGE_MACHINE, line, length);
}

/* The heartbeat lets the client detect at once that it has lost the last frames. */
void server_finish_job(struct server *server, enum message_kind kind, const char *message)
{
    add_message(server, kind, message, strlen(message));
    server->is_running = server->stop_requested = false;
    server_send_heartbeat(server);
}

void server_free(struct server *server)
{
    reassembly_free(&server->request);
    text_free(&server->out);
    text_free(&server->reply);
    stream_free_context(&server->context);
    job_cache_free(&server->cache);
}

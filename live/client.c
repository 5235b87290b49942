#include "live/client.h"

#include "lib/encode.h"
#include "lib/libc.h"
#include "lib/parse.h"

#define FULL_RANGE "0+FFFF,"

static uint32_t get_base_crc(const struct client *client)
{
    return crc32_add(0, client->context.base.data, client->context.base.length);
}

/* Frees `message`. */
static void set_request(struct client *client, enum message_kind kind, struct text *message)
{
    stream_add_message(&client->request, kind, &client->context, message->data, message->length);
    text_free(message);
}

/* The request for a large job is made once the server has listed its cache. */
static void add_job(struct client *client, const struct text *options)
{
    if (options->length >= PACKED_JOB_MIN_SIZE) {
        client->job = packed_job_create(options);
        return;
    }
    struct text message = {};
    text_printf(&message, "%X ", get_base_crc(client));
    text_append(&message, options->data, options->length);
    set_request(client, MESSAGE_JOB, &message);
}

void client_start(struct client *client, uint32_t id, const char *base, const struct text *options)
{
    *client = (struct client){.connection_id = id, .poll_number = 1, .phase = PHASE_IDLE};
    text_add(&client->context.base, base);
    add_job(client, options);
    client_retransmit(client);
}

void client_restart(struct client *client, uint32_t id, const struct text *options)
{
    struct client previous = *client;
    client_start(client, id, text_string(&previous.context.base), options);
    client_free(&previous);
}

bool client_is_polling(const struct client *client)
{
    return client->state < CLIENT_RECEIVING ||
           client->reply.contiguous_size < client->reply_length ||
           (client->stop_requested && client->phase == PHASE_RUNNING);
}

void client_retransmit(struct client *client)
{
    if (client->state == CLIENT_CONNECTING && client->stop_requested)
        client->state = CLIENT_STOPPED;
    if (client->state > CLIENT_RECEIVING)
        return;
    struct frame header = {.kind = client->stop_requested ? FRAME_STOP : FRAME_POLL,
                           .connection_id = client->connection_id,
                           .number = client->poll_number};
    if (client->state == CLIENT_CONNECTING)
        header.kind = FRAME_HELLO;
    if (client->state == CLIENT_QUERYING && !client->stop_requested)
        header.kind = FRAME_QUERY;
    struct text gaps = {};
    reassembly_list_gaps(&client->reply, client->reply_length, &gaps);
    frame_write(header, gaps.data, gaps.length, &client->out);
    text_free(&gaps);
}

static void send_new_poll(struct client *client)
{
    client->poll_number++;
    client_retransmit(client);
}

static void send_request(struct client *client, const char *gaps)
{
    struct frame header = {.kind = FRAME_REQUEST, .connection_id = client->connection_id};
    if (!client->stop_requested)
        stream_resend(&client->request, gaps, header, "", &client->out);
    send_new_poll(client);
}

static void begin_transfer(struct client *client)
{
    client->state = client->job.bytes.data ? CLIENT_QUERYING : CLIENT_SENDING;
    if (client->state == CLIENT_QUERYING)
        send_new_poll(client);
    else
        send_request(client, FULL_RANGE);
}

void client_continue(struct client *client, const struct text *options)
{
    struct client previous = *client;
    *client = (struct client){.phase = PHASE_RECEIVING,
                              .context = previous.context,
                              .connection_id = stream_get_next_id(previous.connection_id),
                              .previous_id = previous.connection_id,
                              .parser = previous.parser};
    previous.context = (struct stream_context){};
    client_free(&previous);
    add_job(client, options);
    begin_transfer(client);
}

static void handle_welcome(struct client *client, const struct frame *frame)
{
    struct text expected = {};
    stream_write_version(&expected);
    text_add(&client->version, frame->payload);
    client->phase = PHASE_RECEIVING;
    if (strcmp(expected.data, frame->payload) == 0)
        begin_transfer(client);
    else
        client->state = CLIENT_MISMATCHED;
    text_free(&expected);
}

static void handle_inventory(struct client *client, const struct frame *frame)
{
    struct text message = {};
    text_append(&message, &(uint32_t){get_base_crc(client)}, sizeof(uint32_t));
    packed_job_encode(&client->job, frame->payload, client->load_job, &message);
    set_request(client, MESSAGE_PACKED_JOB, &message);
    client->state = CLIENT_SENDING;
    send_request(client, FULL_RANGE);
}

static void handle_status(struct client *client, const struct frame *frame)
{
    uint64_t length, acked_size;
    const char *gaps = frame->payload + 1;
    if (frame->size == 0 || !scan_digits(&gaps, 16, &length) || *gaps++ != ' ')
        return;
    client->phase = (enum server_phase)frame->payload[0];
    bool is_unsolicited = frame->number == 0, is_current = frame->number == client->poll_number;
    if (client->state == CLIENT_CONNECTING) {
        if (is_unsolicited)
            client_retransmit(client);
    } else if (frame->connection_id != client->connection_id) {
        client->state = frame->connection_id ? CLIENT_PREEMPTED : CLIENT_REBOOTED;
    } else if (client->phase == PHASE_RECEIVING) {
        if (scan_digits(&(const char *){gaps}, 16, &acked_size))
            client->acked_size = MIN(acked_size, client->request.length);
        if (is_current && client->state == CLIENT_SENDING)
            send_request(client, gaps);
    } else if (client->phase == PHASE_RUNNING || length > 0) {
        client->state = CLIENT_RECEIVING;
        client->reply_length = MAX(client->reply_length, length);
        if ((is_unsolicited || is_current) && client_is_polling(client))
            send_new_poll(client);
    } else if (client->stop_requested) {
        client->state = CLIENT_STOPPED;
    }
}

static void handle_frame(struct client *client, const struct frame *frame)
{
    bool is_own = frame->connection_id == client->connection_id;
    /* The last frames of the previous job may have been in flight. */
    if (client->previous_id && frame->connection_id == client->previous_id)
        return;
    if (frame->kind == FRAME_STATUS) {
        handle_status(client, frame);
    } else if (frame->kind == FRAME_WELCOME && is_own && client->state == CLIENT_CONNECTING) {
        handle_welcome(client, frame);
    } else if (frame->kind == FRAME_INVENTORY && is_own && client->state == CLIENT_QUERYING) {
        handle_inventory(client, frame);
    } else if (frame->kind == FRAME_REPLY && is_own && client->state != CLIENT_CONNECTING) {
        client->state = CLIENT_RECEIVING;
        reassembly_add_frame(&client->reply, frame);
        client->reply_length = MAX(client->reply_length, client->reply.bytes.length);
    }
}

enum parser_status client_receive_byte(struct client *client, char byte)
{
    struct frame frame;
    enum parser_status status = frame_parse_byte(&client->parser, byte, &frame);
    if (status != PARSED_FRAME)
        return status;
    /*
     * A login prompt or a loopback plug echoes the client's own frames, whose kinds are uppercase.
     */
    if (frame.kind < 'a')
        return PARSED_PARTIAL;
    if (client->state <= CLIENT_RECEIVING)
        handle_frame(client, &frame);
    return PARSED_FRAME;
}

bool client_read_message(struct client *client, enum message_kind *kind, struct text *message)
{
    if (!reassembly_has_message(&client->reply))
        return false;
    *kind = reassembly_read_message(&client->reply, &client->context, message);
    if (*kind == MESSAGE_BASE) {
        text_truncate(&client->context.base, 0);
        text_add(&client->context.base, text_string(message));
    }
    return true;
}

void client_free(struct client *client)
{
    text_free(&client->out);
    text_free(&client->version);
    stream_free_context(&client->context);
    text_free(&client->job.bytes);
    text_free(&client->request);
    reassembly_free(&client->reply);
}

/*
 * Fuzzes the server, the client and the line editor. Each input line is received verbatim, and then
 * as a frame with a valid CRC: KIND NUMBER PAYLOAD.
 */
#include "boot/console/line_editor.h"
#include "lib/parse.h"
#include "live/client.h"
#include "live/server.h"
#include "tests/fuzz/fuzz.h"

#define CONNECTION_ID 1

struct endpoints {
    struct server server;
    struct client client;
    struct editor editor;
    struct text scratch;
    size_t job_count;
};

static void receive_bytes(struct endpoints *endpoints, const struct text *bytes)
{
    for (size_t i = 0; i < bytes->length; i++) {
        if (server_receive_byte(&endpoints->server, bytes->data[i]) == RECEIVED_JOB) {
            endpoints->job_count++;
            server_read_job(&endpoints->server, &endpoints->scratch);
            server_finish_job(&endpoints->server, MESSAGE_END, text_string(&endpoints->scratch));
        }
        client_receive_byte(&endpoints->client, bytes->data[i]);
        if (editor_handle_key(&endpoints->editor, bytes->data[i]))
            editor_reset(&endpoints->editor);
    }
    for (enum message_kind kind;
         client_read_message(&endpoints->client, &kind, &endpoints->scratch);)
        continue;
    editor_draw(&endpoints->editor, &endpoints->scratch);
    text_truncate(&endpoints->scratch, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct endpoints endpoints = {};
    struct text input = {}, bytes = {};
    text_append(&input, data, size);
    client_start(&endpoints.client, CONNECTION_ID, "", &input);
    endpoints.client.state = (enum client_state)(size % (CLIENT_RECEIVING + 1));
    for (char *rest = input.data, *line; (line = strsep(&rest, "\n")) && *line;) {
        struct frame frame = {(enum frame_kind)line[0], CONNECTION_ID, .payload = line + 1};
        scan_digits(&frame.payload, 16, &frame.number);
        frame.payload += frame.payload[0] == ' ';
        text_truncate(&bytes, 0);
        text_add(&bytes, line);
        frame_write(frame, frame.payload, strlen(frame.payload), &bytes);
        receive_bytes(&endpoints, &bytes);
    }
    assert(endpoints.job_count <= 1 || memchr(data, FRAME_START, size));
    server_free(&endpoints.server);
    client_free(&endpoints.client);
    editor_free(&endpoints.editor);
    text_free(&endpoints.scratch);
    text_free(&input);
    text_free(&bytes);
    return 0;
}

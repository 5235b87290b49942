#include "boot/shell/input.h"

#include "boot/console/console.h"
#include "boot/console/keyboard.h"
#include "boot/console/line_editor.h"
#include "boot/efi/screen.h"

/* At 921,600 baud, a 16-byte FIFO fills in 170 microseconds. */
#define POLL_US 20
#define BURST_GAP_US 1200        /* the longest gap within a burst, down to 9600 baud */
#define KEYBOARD_PERIOD_US 10000 /* a multiple of POLL_US */
#define SLEEP_AFTER_US 200000
#define REQUEST_TIMEOUT_US 5000000
/* The firmware polls a USB keyboard from its timer, which must tick during this time. */
#define CANCEL_POLL_US 25000
#define RESPONSE_TIMEOUT_US 300000 /* for the client to answer over serial-over-LAN */
#define MAX_CANCEL_POLL_US 1000000

/* During one poll, a corrupt frame leaves more bytes than this, or one of its delimiters. */
#define MAX_TYPED_KEYS 8

void input_flush(struct input *input)
{
    if (input->server.out.length == 0)
        return;
    serial_write(input->server.out.data);
    text_truncate(&input->server.out, 0);
}

/* Returns whether the bytes end with a hello or a poll, after which the client awaits an answer. */
static bool ends_with_query(const struct input *input)
{
    size_t start = input->byte_count - 1;
    if (input->bytes[start] != FRAME_END)
        return false;
    while (start > 0 && input->bytes[start] != FRAME_START)
        start--;
    return input->bytes[start] == FRAME_START && input->bytes[start + 1] != FRAME_REQUEST;
}

/*
 * Reads one burst of bytes. A firmware timer callback can run long enough for the FIFO to overrun,
 * so callbacks are blocked, and processing is deferred, until the burst ends.
 */
static void fill_buffer(struct input *input)
{
    input->byte_count = input->read_offset = 0;
    EFI_TPL old_tpl = boot_services->RaiseTPL(TPL_NOTIFY);
    while (input->byte_count < sizeof(input->bytes)) {
        if (serial_read(&input->bytes[input->byte_count])) {
            input->byte_count++;
            input->idle_us = 0;
        } else if (input->byte_count > 0 && input->idle_us < BURST_GAP_US &&
                   !ends_with_query(input)) {
            firmware_stall(POLL_US);
            input->idle_us += POLL_US;
        } else {
            break;
        }
    }
    boot_services->RestoreTPL(old_tpl);
}

static bool read_byte(struct input *input, char *byte)
{
    if (input->read_offset == input->byte_count)
        fill_buffer(input);
    if (input->read_offset == input->byte_count)
        return false;
    *byte = input->bytes[input->read_offset++];
    return true;
}

/* If the firmware's console is the image's own port, a key request would consume its bytes. */
static char read_keyboard(void)
{
    return screen_is_own_port() ? '\0' : keyboard_read();
}

static enum receive_status receive_byte(struct input *input, char byte)
{
    enum receive_status status = server_receive_byte(&input->server, byte);
    input_flush(input);
    return status;
}

static void wait_one_interval(struct input *input)
{
    bool slept = input->can_sleep && input->idle_us >= SLEEP_AFTER_US &&
                 firmware_sleep(KEYBOARD_PERIOD_US / 2);
    if (!slept)
        firmware_stall(POLL_US);
    input->idle_us += slept ? KEYBOARD_PERIOD_US - input->idle_us % KEYBOARD_PERIOD_US : POLL_US;
}

enum input_event input_get_event(struct input *input, bool blocking, char *key)
{
    for (;;) {
        input->ignores_keys &= input->idle_us < REQUEST_TIMEOUT_US;
        if (read_byte(input, key)) {
            enum receive_status status = receive_byte(input, *key);
            if (status >= RECEIVED_FRAME) {
                input->ignores_keys = input->server.is_receiving;
                return status == RECEIVED_JOB ? INPUT_JOB : INPUT_FRAME;
            }
            if (status == RECEIVED_OTHER && !input->ignores_keys)
                return INPUT_KEY;
        } else if (!blocking) {
            return INPUT_NONE;
        } else if (input->idle_us % KEYBOARD_PERIOD_US == 0 && (*key = read_keyboard())) {
            return INPUT_KEY;
        } else {
            wait_one_interval(input);
        }
    }
}

/* What arrived on the port during one input_poll_cancel(). */
struct poll_state {
    size_t key_count;
    bool saw_frame;    /* a frame or part of one */
    bool cancelled;    /* two consecutive Ctrl-C, which line noise does not produce */
    bool expects_more; /* the client will send more, which would be lost once the job resumes */
};

static void classify_byte(struct input *input, char byte, struct poll_state *state)
{
    enum receive_status status = receive_byte(input, byte);
    state->saw_frame |= status != RECEIVED_OTHER || byte == FRAME_END;
    state->key_count += status == RECEIVED_OTHER && byte != '\n' && byte != '\0';
    state->cancelled |= byte == KEY_CANCEL && input->previous_byte == KEY_CANCEL;
    state->expects_more = status == RECEIVED_PARTIAL || status == RECEIVED_RESEND_REQUEST;
    input->previous_byte = byte;
}

const char *input_poll_cancel(struct input *input)
{
    struct server *server = &input->server;
    struct poll_state state = {};
    bool sent_heartbeat = false;
    input->idle_us = 0;
    for (uint64_t elapsed_us = 0; elapsed_us < MAX_CANCEL_POLL_US && !server->stop_requested;
         elapsed_us += POLL_US) {
        char byte;
        if (read_byte(input, &byte)) {
            classify_byte(input, byte, &state);
        } else if (!sent_heartbeat && (server->is_running || state.expects_more)) {
            sent_heartbeat = true;
            server_send_heartbeat(server);
            input_flush(input);
        } else if (input->idle_us < (state.expects_more ? RESPONSE_TIMEOUT_US : CANCEL_POLL_US)) {
            wait_one_interval(input);
        } else {
            break;
        }
    }
    /*
     * During the job the FIFO keeps only the start of a frame, so later bytes do not continue it.
     */
    server->parser.in_frame = false;
    bool typed = !server->is_running && !state.saw_frame && state.key_count > 0 &&
                 state.key_count <= MAX_TYPED_KEYS;
    if (read_keyboard() || state.cancelled || typed)
        return "stopped by a key press";
    return server->stop_requested ? "stopped by a command on the serial line" : nullptr;
}

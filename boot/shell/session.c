#include "boot/shell/session.h"

#include "arch/arch.h"
#include "bench/options/option_parser.h"
#include "boot/console/console.h"
#include "boot/console/line_editor.h"
#include "boot/console/startup_log.h"
#include "boot/efi/screen.h"
#include "boot/run/run.h"
#include "boot/shell/commands.h"
#include "boot/shell/input.h"

#define PROMPT "barecount> "

static struct input input;
static struct editor editor;
static const char *stop_reason;

static const char *poll_cancel(void)
{
    if (!stop_reason)
        stop_reason = input_poll_cancel(&input);
    return stop_reason;
}

void session_open(struct job *boot_job)
{
    struct cpu_info cpu;
    cpu_identify(&cpu);
    input.can_sleep = cpu_is_guest(&cpu) || cpu.is_emulated;
    input.server.is_busy = true;
    boot_job->measure.poll_cancel = poll_cancel;
    console_acquire_input();
}

static void send_record(const char *line, size_t length)
{
    server_send_record(&input.server, line, length);
    input_flush(&input);
}

static void serve_job(const struct job *defaults)
{
    struct job job;
    struct text options = {};
    struct error error;
    shell_init_job(&job, CONTEXT_TARGET, defaults);
    stop_reason = nullptr;
    struct option_parser parser = {.job = &job};
    bool ok = server_read_job(&input.server, &options) ||
              fail(&error, "the job is malformed or has the wrong digest; send it again");
    if (ok)
        ok = option_parse_text(&parser, "job", text_string(&options), options.length, &error);
    text_free(&options);
    struct output_mode mode = {.send = send_record};
    if (ok && shell_check_job(&job, &error) && boot_run_job(&job, mode, &error) != JOB_STOPPED)
        server_finish_job(&input.server, MESSAGE_END, stop_reason ? stop_reason : "");
    else
        server_finish_job(&input.server, MESSAGE_REJECTION, error.message);
    input_flush(&input);
    job_free(&job);
}

static void draw_line(void)
{
    struct text changes = {};
    editor_draw(&editor, &changes);
    if (changes.length > 0)
        console_write(changes.data);
    text_free(&changes);
}

static void report_stop(void)
{
    if (stop_reason)
        console_log("%s", stop_reason);
    stop_reason = nullptr;
}

static enum exit_action execute_line(const struct job *defaults)
{
    enum exit_action action = EXIT_ACTION_PROMPT;
    draw_line();
    console_write("\n");
    stop_reason = nullptr;
    input.server.is_busy = true;
    if (editor.overflowed)
        console_log("a line may have at most %d characters", EDITOR_MAX_LINE);
    else
        action = shell_execute_line(text_string(&editor.line), defaults);
    input.server.is_busy = false;
    report_stop();
    editor_reset(&editor);
    console_write(action == EXIT_ACTION_PROMPT ? PROMPT : "");
    return action;
}

/* A screen is too slow for pasted text, so the line is redrawn only when input pauses. */
enum exit_action session_run(const struct job *boot_job)
{
    enum exit_action action = EXIT_ACTION_PROMPT;
    input.server.is_busy = false;
    report_stop();
    startup_leave_serial_port();
    if (console_has_port())
        console_log("ready for `help`, other commands, and jobs from `barecount run`");
    else
        console_log(
            "ready for `help` and other commands. Jobs from `barecount run` cannot arrive, since "
            "no serial port is in use; --serial can name one");
    screen_show_cursor();
    console_write(PROMPT);
    for (bool is_drawn = true; action == EXIT_ACTION_PROMPT;) {
        char key;
        enum input_event event = input_get_event(&input, is_drawn, &key);
        is_drawn = event != INPUT_KEY;
        if (event == INPUT_KEY && editor_handle_key(&editor, key))
            action = execute_line(boot_job);
        if (event == INPUT_FRAME && editor.line.length > 0)
            editor_handle_key(&editor, KEY_CANCEL);
        if (event == INPUT_NONE || event == INPUT_FRAME)
            draw_line();
        if (event == INPUT_JOB)
            serve_job(boot_job);
    }
    editor_free(&editor);
    server_free(&input.server);
    return action;
}

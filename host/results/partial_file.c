#include "host/results/partial_file.h"

#include "host/os/atomic_write.h"
#include "host/os/log.h"
#include "host/os/scoped.h"
#include "lib/libc.h"
#include "lib/shell.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define SUFFIX ".partial"

/* Formatted in advance, since a signal handler prints it. */
static struct text notice;
/* The process that prints `notice`, or 0. Worker processes inherit the handler, and must not. */
static volatile sig_atomic_t notice_pid;

static void print_notice(void)
{
    if (notice_pid == getpid())
        file_write_descriptor(STDERR_FILENO, notice.data, notice.length);
    notice_pid = 0;
}

static void handle_fatal_signal(int number)
{
    print_notice();
    signal(number, SIG_DFL);
    raise(number);
}

void partial_init(struct partial_file *partial, const char *output_path)
{
    *partial = (struct partial_file){.output_path = output_path};
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = handle_fatal_signal}, previous;
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        if (sigaction(numbers[i], nullptr, &previous) == 0 && previous.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, nullptr);
}

static void prepare_notice(const struct partial_file *partial)
{
    SCOPED_TEXT argument = {}, message = {};
    const char *path = partial->path.data;
    text_printf(&argument, "%s%s", strchr("-@", path[0]) ? "./" : "", path);
    text_printf(&message,
                "%s is not written. To see what this run measured:\n    barecount report ",
                partial->output_path);
    shell_add_word(&message, argument.data);
    log_format_message(message.data, &notice);
    notice_pid = getpid();
}

static bool create_file(struct partial_file *partial, struct error *error)
{
    SCOPED_TEXT first_path = {};
    text_printf(&first_path, "%s" SUFFIX, partial->output_path);
    if (access(first_path.data, F_OK) == 0)
        log_message("%s holds the records of another run, and is left as it is", first_path.data);

    partial->descriptor = file_create_sibling(partial->output_path, SUFFIX, &partial->path);
    if (partial->descriptor < 0) {
        error_set(error, "cannot create %s: %s", partial->path.data, strerror(errno));
        text_free(&partial->path);
        return false;
    }
    prepare_notice(partial);
    return true;
}

bool partial_add_record(struct partial_file *partial, const struct record *record,
                        struct error *error)
{
    record_append(record, &partial->pending);
    if (partial->path.length == 0 && record->type == RECORD_MACHINE)
        return true;
    if (partial->path.length == 0 && !create_file(partial, error))
        return false;
    bool written =
        file_write_descriptor(partial->descriptor, partial->pending.data, partial->pending.length);
    text_truncate(&partial->pending, 0);
    return written || fail(error, "cannot write to %s: %s", partial->path.data, strerror(errno));
}

void partial_close(struct partial_file *partial, bool keep)
{
    if (keep)
        print_notice();
    notice_pid = 0;
    if (partial->path.length > 0) {
        close(partial->descriptor);
        if (!keep)
            unlink(partial->path.data);
    }
    text_free(&notice);
    text_free(&partial->path);
    text_free(&partial->pending);
}

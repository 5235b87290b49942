/*
 * A session on `qemu` or `kvm`: the guest boots to its prompt, and is then a live machine on QEMU's
 * standard input and output. After a reset or a hang, the next plan boots a new guest.
 */
#include "host/target/live.h"
#include "host/target/target_session.h"
#include "lib/libc.h"

#include <signal.h>

/* An emulated second can last several real ones. The live protocol adds two more timeouts. */
#define TIMEOUT_FACTOR 4
#define BASE_TIMEOUT_SECONDS 15

struct guest_session {
    struct target_session base;
    struct arena arena;
    struct guest guest;
    const struct plan *defaults;
    struct transport transport;
    struct live_machine machine;
    struct sink *sink; /* of the current plan */
    bool is_untrusted; /* sim.efi found a fault during the current plan */
};

static bool start_qemu(struct transport *transport, const char *input_path, struct error *error)
{
    struct guest_session *session = transport->context;
    session->guest.input_path = input_path;
    return guest_start(&session->guest, session->defaults, 0, &transport->process, error);
}

static void handle_text(void *context, const char *line)
{
    struct guest_session *session = context;
    session->is_untrusted |= guest_is_fault_message(line);
    if (session->is_untrusted)
        guest_print_message(&session->guest, line);
}

static bool handle_record(void *context, struct record *record, struct error *error)
{
    struct guest_session *session = context;
    if (record->type == RECORD_MACHINE && !guest_adopt_machine(&session->guest, record, error))
        return false;
    return sink_write(session->sink, record, error);
}

static void stop_guest(struct guest_session *session)
{
    if (session->transport.is_open)
        kill(session->transport.process.pid, SIGKILL);
    connection_close(&session->machine.connection);
}

static int run_plan(struct target_session *base, const struct plan *plan, struct sink *sink,
                    struct error *error)
{
    struct guest_session *session = (struct guest_session *)base;
    struct connection *connection = &session->machine.connection;
    if (!session->transport.is_open)
        *connection = (struct connection){.transport = &session->transport,
                                          .is_single_use = true,
                                          .on_text = handle_text,
                                          .context = session};
    connection->timeout_seconds =
        session->transport.is_open
            ? BASE_TIMEOUT_SECONDS + TIMEOUT_FACTOR * plan->job->measure.timeout_seconds
            : session->guest.boot_seconds;
    session->sink = sink;
    session->is_untrusted = false;
    int status =
        live_run_plan(&session->machine, plan, &(struct sink){handle_record, session}, error);
    if (status == EXIT_MEASURED && session->is_untrusted) {
        error_set(error, "the results are not to be trusted: the PMU model reported a fault");
        status = EXIT_FAILED;
    }
    if (status == EXIT_FAILED) {
        stop_guest(session);
        base->was_reset = true;
    }
    return status;
}

static void close_session(struct target_session *base)
{
    struct guest_session *session = (struct guest_session *)base;
    stop_guest(session);
    arena_free(&session->arena);
    free(session);
}

struct target_session *guest_open_session(const struct guest *guest, struct arena arena,
                                          const struct plan *defaults)
{
    struct guest_session *session = xrealloc(nullptr, sizeof(*session));
    *session = (struct guest_session){
        .base = {.run_plan = run_plan, .close = close_session},
        .arena = arena,
        .guest = *guest,
        .defaults = defaults,
        .transport = {.name = guest->target,
                      .open = transport_open_program,
                      .start_program = start_qemu,
                      .context = session},
        .machine = {.connection.transport = &session->transport,
                    .extra_options = guest->image_options},
    };
    return &session->base;
}

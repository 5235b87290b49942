/* Reads records from a guest's serial port, and boots a new guest when a kernel crashes one. */
#include "host/target/guest.h"

#include "bench/engine/run.h"
#include "host/os/clock.h"
#include "host/os/log.h"
#include "host/os/scoped.h"
#include "host/results/log_reader.h"
#include "lib/libc.h"

#include <poll.h>
#include <time.h>
#include <unistd.h>

#define TICK_MILLISECONDS 100
/* The time to load and decode a hosted kernel's program, under emulation on a busy host. */
#define PROGRAM_SECONDS_PER_MIB 10
#define SHUTDOWN_SECONDS 15

/* In QEMU's CPU time, and well above what the firmware needs to reach the serial port. */
#define STALL_SECONDS 20
#define STALL_SECONDS_PER_THREAD 1

enum guest_exit {
    GUEST_EXITED,  /* QEMU closed the serial port */
    GUEST_HUNG,    /* no record arrived before the timeout */
    GUEST_ABORTED, /* QEMU is still running, but the guest or the sink cannot continue */
};

struct session {
    const struct guest *guest;
    const struct plan *plan;
    struct run run;
    struct schedule schedule; /* rebuilt from the first boot's machine record */
    size_t boot_count;
    bool is_untrusted; /* sim.efi found a fault, or a record was lost */

    /* Of the current boot. */
    bool has_booted;     /* its machine record has arrived */
    bool has_output;     /* it has sent a byte */
    bool has_message;    /* a message from it has been printed */
    double idle_seconds; /* since the last byte of a record */
    struct error cause;  /* why it ended, as words that can follow "the machine" */
};

static bool starts_with(const char *line, const char *start)
{
    return !strncmp(line, start, strlen(start));
}

static struct cpu_location read_location(const struct json *entry)
{
    struct cpu_location location = {(unsigned)json_get_integer(entry, "cpu"),
                                    (unsigned)json_get_integer(entry, "socket"),
                                    (unsigned)json_get_integer(entry, "core"),
                                    (unsigned)json_get_integer(entry, "thread"), CORE_UNIFORM};
    for (enum core_type type = CORE_PERFORMANCE; type <= CORE_EFFICIENCY; type++)
        if (strcmp(json_get_string(entry, "type"), core_type_get_name(type)) == 0)
            location.type = type;
    return location;
}

/* Rebuilds the guest's schedule: `machine` lists the CPUs that it uses, which determine it. */
static bool read_schedule(struct session *session, const struct json *machine)
{
    SCOPED_ARENA arena = {};
    const struct json *cpus = json_get(machine, "cpus");
    struct cpu_location *locations =
        arena_alloc(&arena, (json_count(cpus) + 1) * sizeof(*locations));
    size_t count = 0;
    JSON_EACH (entry, cpus)
        locations[count++] = read_location(entry);
    unsigned default_cpu = locations[MIN(session->guest->default_pin, count)].number;
    if (!schedule_build(&session->schedule, session->plan, locations, MAX(count, 1), default_cpu,
                        session->run.error))
        return false;
    if (json_get_bool(machine, "emulated"))
        schedule_limit_for_emulation(&session->schedule);
    return true;
}

bool guest_adopt_machine(const struct guest *guest, struct record *machine, struct error *error)
{
    const struct json *pmu = guest->needs_pmu ? json_get(record_get_json(machine), "pmu") : nullptr;
    if (guest->needs_pmu &&
        json_get_integer(pmu, "programmable") + json_get_integer(pmu, "fixed") <= 0)
        return fail(error, "--on kvm: the guest booted, but has no working counters");
    record_set_target(machine, guest->target);
    if (guest->pins)
        record_set_integer(machine, "host_cpu", guest->pins[guest->default_pin].number);
    return true;
}

static bool handle_machine(struct session *session, struct record *machine)
{
    session->has_booted = true;
    if (!guest_adopt_machine(session->guest, machine, session->run.error))
        return false;
    return session->boot_count > 1 || (read_schedule(session, record_get_json(machine)) &&
                                       run_add_record(&session->run, machine));
}

static bool handle_record(struct log_reader *reader, struct record *record)
{
    struct session *session = reader->context;
    session->idle_seconds = 0;
    if (record->type == RECORD_MACHINE)
        return handle_machine(session, record);
    /* The end record of a later boot counts only that boot's results. */
    if (record->type == RECORD_END && session->boot_count > 1)
        return run_finish(&session->run);
    return run_add_record(&session->run, record);
}

static void handle_dropped(struct log_reader *reader, size_t line_number, const char *reason)
{
    struct session *session = reader->context;
    log_message("line %zu from the guest's serial port: %s", line_number, reason);
    session->is_untrusted = true;
}

bool guest_is_fault_message(const char *line)
{
    return starts_with(line, "sim: violation") || starts_with(line, "sim: not restored") ||
           starts_with(line, "sim: error");
}

bool guest_print_message(const struct guest *guest, const char *line)
{
    if (!starts_with(line, "barecount: ") && !starts_with(line, "sim: "))
        return false;
    if (starts_with(line, "sim: restored") && !guest->show_restored)
        return false;
    SCOPED_TEXT shown = {};
    text_add_printable(&shown, line);
    fprintf(stderr, "%s\n", shown.data);
    return true;
}

static void handle_text(struct log_reader *reader, const char *line)
{
    struct session *session = reader->context;
    session->is_untrusted |= guest_is_fault_message(line);
    session->has_message |= guest_print_message(session->guest, line);
}

/* An emulated second can last several real ones, and clearing a large buffer is slow too. */
static double get_timeout_seconds(const struct session *session)
{
    const struct string_list *programs = &session->plan->job->programs;
    double boot_seconds = session->guest->boot_seconds;
    for (size_t i = 0; !session->has_booted && i < programs->count; i++)
        boot_seconds += PROGRAM_SECONDS_PER_MIB * (double)strlen(programs->items[i]) / MiB;
    if (!session->has_booted)
        return boot_seconds;
    if (run_has_all_results(&session->run))
        return SHUTDOWN_SECONDS;
    SCOPED_ARENA arena = {};
    struct step step = schedule_get_step(&session->schedule, session->run.next_index, &arena);
    size_t item = (size_t)(step.item - session->plan->items);
    double gibibytes = (double)guest_get_buffer_bytes(session->plan, item) / GiB;
    return 15 + (double)step.value_count * (6 * session->plan->job->measure.timeout_seconds +
                                            (double)step.member_count * 120 * MIN(gibibytes, 1024) +
                                            (double)(step.member_count - 1));
}

/*
 * Returns true, and sets the cause, after a KVM error on which QEMU pauses the guest and does not
 * exit.
 */
static bool has_kvm_failed(struct session *session, const struct subprocess *qemu)
{
    char messages[16 * KiB];
    subprocess_get_stderr(qemu, messages, sizeof(messages));
    const char *report =
        strstr(messages, "KVM internal error") ?: strstr(messages, "KVM: entry failed");
    if (report)
        error_set(&session->cause, "stopped with \"%.*s\"", (int)strcspn(report, "\n"), report);
    return report;
}

/*
 * Returns true, and sets the cause, if the firmware has stalled. Under -icount, a spinning CPU can
 * starve the next one. OVMF spins while it waits for the other CPUs, and stalls if one is preempted
 * just then.
 */
static bool has_stalled(struct session *session, const struct subprocess *qemu)
{
    double threads = (double)guest_count_threads(&session->guest->topology);
    clockid_t clock;
    struct timespec used;
    bool stalled = !session->has_output && session->guest->sim_options && threads > 1 &&
                   clock_getcpuclockid(qemu->pid, &clock) == 0 &&
                   clock_gettime(clock, &used) == 0 &&
                   (double)used.tv_sec >= STALL_SECONDS + STALL_SECONDS_PER_THREAD * threads;
    if (stalled)
        error_set(
            &session->cause,
            "stalled in its firmware, as QEMU does with some numbers of cores; try a power of two");
    return stalled;
}

/* Passes the output of `qemu` to `reader` until the guest stops, and returns how it did. */
static enum guest_exit read_serial_port(struct session *session, const struct subprocess *qemu,
                                        struct log_reader *reader)
{
    char chunk[16 * KiB];
    while (session->idle_seconds < get_timeout_seconds(session)) {
        struct pollfd port = {.fd = qemu->output, .events = POLLIN};
        double start = clock_get_seconds();
        int ready = poll(&port, 1, TICK_MILLISECONDS);
        /* A wait of over a second means that the user suspended the command. */
        double waited = clock_get_seconds() - start;
        session->idle_seconds += MIN(waited, 1);
        if (ready <= 0) {
            if (has_stalled(session, qemu) || has_kvm_failed(session, qemu))
                return GUEST_ABORTED;
            continue;
        }
        session->has_output = true;
        ssize_t size = read(qemu->output, chunk, sizeof(chunk));
        if (size <= 0 || !log_reader_feed(reader, chunk, (size_t)size))
            return size <= 0 ? GUEST_EXITED : GUEST_ABORTED;
        /* An emulated UART takes minutes to send a result that has large arrays. */
        if (starts_with(text_string(&reader->line), RECORD_START))
            session->idle_seconds = 0;
    }
    error_set(&session->cause, "hung for %.0f s", get_timeout_seconds(session));
    return GUEST_HUNG;
}

/* Boots a guest, and fails the step that it stopped in. Returns false if the run must end. */
static bool boot_once(struct session *session)
{
    struct subprocess qemu;
    if (!guest_start(session->guest, session->plan, session->run.next_index, &qemu,
                     session->run.error))
        return false;
    session->boot_count++;
    session->has_booted = session->has_message = session->has_output = false;
    session->idle_seconds = 0;
    struct log_reader reader = {.on_record = handle_record,
                                .on_dropped = handle_dropped,
                                .on_text = handle_text,
                                .context = session};
    struct error failure;
    enum guest_exit guest_exit = read_serial_port(session, &qemu, &reader);
    if (guest_exit != GUEST_EXITED)
        subprocess_kill(&qemu);
    else if (subprocess_wait(&qemu, &failure))
        error_set(&session->cause, "reset or turned itself off");
    else
        error_set(&session->cause, "ended, as %.850s", failure.message);
    if (!log_reader_finish(&reader))
        return false;
    if (!session->has_booted && session->has_message)
        return fail(session->run.error, "--on %s: the guest stopped, for the reason above",
                    session->guest->target);
    if (!session->has_booted)
        return fail(session->run.error, "--on %s: the guest did not boot: it %s",
                    session->guest->target, session->cause.message);
    if (session->run.has_ended || run_has_all_results(&session->run))
        return true;
    error_set(&failure, "the machine %s while this kernel ran", session->cause.message);
    return run_fail_step(&session->run, guest_exit == GUEST_HUNG ? STATUS_TIMEOUT : STATUS_FAULT,
                         failure.message);
}

int guest_run(const struct guest *guest, const struct plan *plan, struct sink *sink,
              struct error *error)
{
    struct session session = {.guest = guest, .plan = plan};
    struct run *run = &session.run;
    *run = (struct run){.schedule = &session.schedule, .sink = *sink, .error = error};
    bool ok = boot_once(&session);
    while (ok && !run->has_ended)
        ok = run_has_all_results(run) ? run_finish(run) : boot_once(&session);
    size_t planned_count = session.schedule.result_count;
    schedule_free(&session.schedule);
    if (!ok)
        return EXIT_FAILED;
    error->message[0] = '\0';
    if (session.is_untrusted)
        error_set(error, "the run is not to be trusted, for the reason above");
    else if (run->result_count < planned_count)
        error_set(error, "the guest gave %zu of %zu results", run->result_count, planned_count);
    return error->message[0] || run->has_failed ? EXIT_FAILED : EXIT_MEASURED;
}

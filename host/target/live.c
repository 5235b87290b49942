/*
 * `--on serial:`, `tcp:` and `exec:`: runs a job on a machine that has booted with --then prompt.
 */
#include "host/target/live.h"
#include "host/os/cache.h"

#include "host/os/clock.h"
#include "host/os/log.h"
#include "host/os/scoped.h"
#include "host/target/target_session.h"
#include "lib/encode.h"
#include "lib/libc.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOTICE_SECONDS 3
#define STOP_SECONDS 2
#define LARGE_REQUEST (8 * KiB)

struct remote_run {
    struct connection *connection;
    const struct plan *plan;
    struct sink *sink;
    const char *cache_path; /* of the machine's cached base record, or null */
    size_t result_count, planned_count;
    bool has_ended, has_warned, shows_progress;
    int status;
};

static volatile sig_atomic_t pending_signal;

static void handle_signal(int number)
{
    if (number != SIGPIPE)
        pending_signal = number;
}

static const int handled_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

static const char *get_cache_path(struct transport *transport)
{
    const char *directory = cache_get_directory(&transport->arena);
    uint64_t key = hash_add(HASH_START, transport->name, strlen(transport->name));
    for (const char **argument = transport->argv; argument && *argument; argument++)
        key = hash_add(key, *argument, strlen(*argument));
    /*
     * 16 bits reveal nothing about a password in the arguments. A collision costs one
     * retransmission.
     */
    return directory ? arena_printf(&transport->arena, "%s/machine-%04lx", directory,
                                    key >> 32 & UINT16_MAX)
                     : nullptr;
}

/* The machine verifies the cached record, so a failure here only costs a retransmission. */
static void save_base_record(const char *path, const struct text *base)
{
    cache_create_parents(path);
    FILE *file = fopen(path, "we");
    if (file) {
        fputs(text_string(base), file);
        fclose(file);
    }
}

static struct cache_key get_job_key(uint64_t id)
{
    struct cache_key key = {};
    cache_key_add_string(&key, "live job");
    cache_key_add(&key, &id, sizeof(id));
    return key;
}

static bool load_job(uint64_t id, struct text *bytes)
{
    SCOPED_ARENA arena = {};
    struct cache_entry entry = {};
    if (!cache_load(&arena, get_job_key(id), &entry))
        return false;
    text_append(bytes, entry.values[0].data, entry.values[0].size);
    return true;
}

/* A later job can then be sent as its difference from `job`. */
static void save_job(const struct packed_job *job)
{
    struct cache_entry entry = {.values = {{(const uint8_t *)job->bytes.data, job->bytes.length}},
                                .start_time = cache_get_time()};
    if (job->bytes.data)
        cache_store(get_job_key(packed_job_get_id(job)), &entry);
}

static bool handle_record(struct remote_run *run, const struct text *message, struct error *error)
{
    const char *line = text_string(message);
    if (!record_is_intact(line, message->length))
        return fail(error, "the machine sent a damaged record");
    [[gnu::cleanup(record_free)]] struct record record = record_from_line(line, message->length);
    run->result_count += record_is_planned(&record);
    if (record.type == RECORD_MACHINE) {
        run->planned_count = (size_t)json_get_integer(record_get_json(&record), "planned");
        record_set_target(&record, run->connection->transport->name);
    }
    return sink_write(run->sink, &record, error);
}

static bool handle_message(struct remote_run *run, enum message_kind kind,
                           const struct text *message, struct error *error)
{
    if (kind == MESSAGE_MACHINE || kind == MESSAGE_RECORD)
        return handle_record(run, message, error);
    if (kind == MESSAGE_BASE && run->cache_path)
        save_base_record(run->cache_path, message);
    if (kind == MESSAGE_BASE)
        return true;
    if (kind != MESSAGE_END && kind != MESSAGE_REJECTION)
        return fail(error, "the machine sent a malformed message");
    run->has_ended = true;
    run->status = kind == MESSAGE_REJECTION ? EXIT_USAGE : EXIT_FAILED;
    return (kind == MESSAGE_END && message->length == 0) || fail(error, "%s", text_string(message));
}

static bool check_client(const struct client *client, struct error *error)
{
    if (client->state == CLIENT_MISMATCHED) {
        SCOPED_TEXT local_version = {};
        stream_write_version(&local_version);
        return fail(
            error,
            "the machine runs barecount %s, and this is %s; boot it with an image that this "
            "command has made",
            text_string(&client->version), local_version.data);
    }
    if (client->state == CLIENT_REBOOTED)
        return fail(error, "the machine has rebooted; the job is not sent again");
    if (client->state == CLIENT_PREEMPTED)
        return fail(error, "another command has taken the machine over");
    return client->state <= CLIENT_RECEIVING;
}

static void show_progress(struct remote_run *run)
{
    const struct client *client = &run->connection->client;
    const char *name = run->connection->transport->name;
    bool is_busy = client->phase == PHASE_BUSY;
    if (client->state == CLIENT_CONNECTING && !run->has_warned && !run->connection->is_single_use &&
        (is_busy || run->connection->idle_seconds > NOTICE_SECONDS)) {
        log_message("%s: waiting for the machine to %s", name,
                    is_busy ? "finish a plan of its own" : "answer");
        run->has_warned = true;
    }
    bool shows_progress = client->state == CLIENT_SENDING &&
                          client->request.length > LARGE_REQUEST && isatty(STDERR_FILENO);
    if (shows_progress)
        fprintf(stderr, "sent %zu of %zu KiB\r", client->acked_size / KiB,
                client->request.length / KiB);
    else if (run->shows_progress)
        fputs("\033[K", stderr);
    run->shows_progress = shows_progress;
}

/*
 * Returns the seconds for which the machine may be silent during one sample or while clearing a
 * buffer.
 */
static double get_extra_timeout(const struct plan *plan)
{
    uint64_t max_bytes = 0;
    for (size_t i = 0; i < plan->item_count; i++) {
        uint64_t bytes = guest_get_buffer_bytes(plan, i);
        max_bytes = MAX(max_bytes, bytes);
    }
    return 2 * plan->job->measure.timeout_seconds + 30 * MIN((double)max_bytes / GiB, 1024);
}

static bool receive_results(struct remote_run *run, struct error *error)
{
    struct connection *connection = run->connection;
    double extra_timeout = get_extra_timeout(run->plan);
    while (!run->has_ended) {
        connection->extra_seconds =
            connection->client.state == CLIENT_RECEIVING ? extra_timeout : 0;
        bool ok = !pending_signal && connection_poll(connection, error);
        show_progress(run);
        SCOPED_TEXT message = {};
        enum message_kind kind;
        while (ok && !run->has_ended && client_read_message(&connection->client, &kind, &message))
            ok = handle_message(run, kind, &message, error);
        if (!ok)
            return false;
        if (!run->has_ended && !check_client(&connection->client, error))
            return false;
    }
    return true;
}

/* Cancels the job now, although the next command to connect would cancel it too. */
static void stop_job(struct connection *connection)
{
    struct client *client = &connection->client;
    client->stop_requested = true;
    client_retransmit(client);
    double deadline = clock_get_seconds() + STOP_SECONDS;
    while (connection->transport->is_open && client->state <= CLIENT_RECEIVING &&
           client->phase != PHASE_IDLE && clock_get_seconds() < deadline &&
           connection_poll(connection, &(struct error){}))
        continue;
}

int live_run_plan(struct live_machine *machine, const struct plan *plan, struct sink *sink,
                  struct error *error)
{
    struct connection *connection = &machine->connection;
    struct remote_run run = {
        .connection = connection,
        .plan = plan,
        .sink = sink,
        .cache_path = machine->cache_path,
        .planned_count = plan->value_count,
        .status = EXIT_FAILED,
    };
    SCOPED_TEXT options = {};
    text_add(&options, machine->extra_options ?: "");
    job_serialize(plan->job, &options);
    if (options.length > MESSAGE_MAX - KiB) {
        error_set(error, "a live job may have at most %lu MiB of code", MESSAGE_MAX / MiB * 3 / 4);
        return EXIT_USAGE;
    }
    connection_start_job(connection, &options);
    connection->client.load_job = load_job;
    save_job(&connection->client.job);
    sighandler_t previous_handlers[ARRAY_SIZE(handled_signals)];
    for (size_t i = 0; i < ARRAY_SIZE(handled_signals); i++) {
        previous_handlers[i] = signal(handled_signals[i], handle_signal);
        if (previous_handlers[i] == SIG_IGN)
            signal(handled_signals[i], SIG_IGN);
    }
    bool ok = receive_results(&run, error);
    if (!run.has_ended)
        stop_job(connection);
    bool started = connection->client.state == CLIENT_RECEIVING || run.result_count > 0;
    machine->was_reset =
        connection->client.state == CLIENT_REBOOTED || connection->client.state == CLIENT_PREEMPTED;
    if (pending_signal)
        connection_close(connection);
    for (size_t i = 0; i < ARRAY_SIZE(handled_signals); i++)
        signal(handled_signals[i], previous_handlers[i]);
    if (pending_signal)
        raise(pending_signal);
    if (ok) {
        connection->finish_seconds = clock_get_seconds();
        return EXIT_MEASURED;
    }
    if (started && run.status != EXIT_USAGE)
        error_prefix(error, "after %zu of %zu results", run.result_count, run.planned_count);
    error_prefix(error, "%s", connection->transport->name);
    return run.status;
}

struct live_session {
    struct target_session base;
    struct transport transport;
    struct live_machine machine;
};

/* A connection that has failed is opened again for the next plan. */
static int run_session_plan(struct target_session *base, const struct plan *plan, struct sink *sink,
                            struct error *error)
{
    struct live_machine *machine = &((struct live_session *)base)->machine;
    machine->connection.timeout_seconds = (double)plan->job->command.wait_seconds;
    machine->connection.is_persistent = job_has_option(plan->job, OPTION_WAIT);
    int status = live_run_plan(machine, plan, sink, error);
    base->was_reset = machine->was_reset;
    if (status == EXIT_FAILED)
        transport_close(machine->connection.transport, &(struct error){});
    return status;
}

static void close_session(struct target_session *base)
{
    struct live_session *session = (struct live_session *)base;
    connection_close(&session->machine.connection);
    arena_free(&session->transport.arena);
    free(session);
}

struct target_session *live_open_session(transport_parse_fn *parse, const char *detail,
                                         struct error *error)
{
    struct live_session *session = xrealloc(nullptr, sizeof(*session));
    *session = (struct live_session){.base = {.run_plan = run_session_plan, .close = close_session},
                                     .machine.connection.transport = &session->transport};
    if (!parse(&session->transport, detail, error)) {
        close_session(&session->base);
        error_prefix(error, "--on");
        return nullptr;
    }
    struct live_machine *machine = &session->machine;
    machine->cache_path = get_cache_path(&session->transport);
    if (machine->cache_path)
        file_read(machine->cache_path, MiB, &machine->connection.client.context.base,
                  &(struct error){});
    return &session->base;
}

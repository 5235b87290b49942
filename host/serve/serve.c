#include "host/serve/serve.h"

#include "bench/advisor/advice.h"
#include "bench/options/option_parser.h"
#include "host/nanobench/nanobench.h"
#include "host/os/file_guard.h"
#include "host/os/scoped.h"
#include "host/serve/request.h"
#include "host/target/target_session.h"
#include "lib/libc.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct server {
    const struct job *defaults;
    struct target_session *target;
    char session_id[24];
    FILE *input;
    int output;
    /* Of the buffers on the target, as its records have reported them. An unused one is empty. */
    char buffer_names[SESSION_MAX_BUFFERS][SESSION_MAX_NAME + 1];
};

/* The answer to one request. */
struct reply {
    struct server *server;
    struct text pending; /* records that are not yet written */
    size_t result_count, failed_count, planned_count;
    struct nanobench *bench; /* of a nanobench request, or null */
};

static bool has_buffers(const struct server *server)
{
    for (size_t i = 0; i < SESSION_MAX_BUFFERS; i++)
        if (server->buffer_names[i][0])
            return true;
    return false;
}

static char *find_buffer_name(struct server *server, const char *name)
{
    for (size_t i = 0; i < SESSION_MAX_BUFFERS; i++)
        if (strcmp(server->buffer_names[i], name) == 0)
            return server->buffer_names[i];
    return nullptr;
}

static void track_buffer(struct server *server, const struct json *record)
{
    const char *name = json_get_string(record, "name"), *action = json_get_string(record, "action");
    char *slot = find_buffer_name(server, name) ?: find_buffer_name(server, "");
    if (slot && strcmp(action, "read") != 0)
        snprintf(slot, SESSION_MAX_NAME + 1, "%s", strcmp(action, "create") == 0 ? name : "");
}

static bool flush_reply(struct reply *reply, struct error *error)
{
    struct text *pending = &reply->pending;
    bool ok = file_write_descriptor(reply->server->output, text_string(pending), pending->length);
    text_truncate(pending, 0);
    return ok || fail(error, "cannot write to standard output: %s", strerror(errno));
}

/* The last result waits for the end record, so that a short request takes one write. */
static bool add_record(void *context, struct record *record, struct error *error)
{
    struct reply *reply = context;
    if (record->type == RECORD_END)
        return true;
    if (record->type == RECORD_BUFFER)
        track_buffer(reply->server, record_get_json(record));
    if (record->type == RECORD_MACHINE && reply->bench)
        nanobench_detect_vendor(reply->bench, record_get_json(record));
    record_append(record, &reply->pending);
    if (!record_is_planned(record))
        return true;
    reply->result_count++;
    reply->failed_count += status_is_failure(record_get_status(record));
    return reply->result_count == reply->planned_count || flush_reply(reply, error);
}

static bool check_common_options(const struct job *job, struct error *error)
{
    const char *name = option_find_given(job, BIT(OPTION_FAIL_ABOVE) | BIT(OPTION_ONLY));
    if (job->output.path || job->command.watch)
        name = job->output.path ? "output" : "watch";
    if (job->command.help || job->command.version)
        name = job->command.help ? "help" : "version";
    if (job_has_option(job, OPTION_FORMAT) && job->output.format != FORMAT_JSON)
        name = "format";
    return !name ||
           fail(error, "--%s has no meaning in a session, which answers with records", name);
}

static bool check_request(const struct job *job, const struct job *defaults, struct error *error)
{
    if (strcmp(job->command.target ?: "host", defaults->command.target ?: "host") != 0 ||
        strcmp(job_get_arch(job), job_get_arch(defaults)) != 0)
        return fail(error, "a request cannot change --on or --arch; start another `serve`");
    return check_common_options(job, error);
}

/* Gives `job` the session's own options, and then the defaults. */
static bool start_job(const struct server *server, struct option_parser *parser,
                      struct error *error)
{
    const char *const session[] = {"--session", server->session_id, "--expect-buffers"};
    const struct string_list *defaults = &server->defaults->command.arguments;
    parser->job->read_file = server->defaults->read_file;
    if (!option_parse_argv(parser, session, ARRAY_SIZE(session) - !has_buffers(server), error) ||
        !option_parse_argv(parser, defaults->items, defaults->count, error))
        return false;
    option_end_layer(parser);
    return true;
}

static void list_buffer_names(const struct server *server, struct job *job)
{
    struct string_list *names = &job->session.buffer_names;
    for (size_t i = 0; i < SESSION_MAX_BUFFERS; i++)
        if (server->buffer_names[i][0])
            ARENA_PUSH(&job->arena, names->items, names->count, server->buffer_names[i]);
    for (size_t i = 0; i < job->session.operation_count; i++)
        if (job->session.operations[i].action == BUFFER_CREATE)
            ARENA_PUSH(&job->arena, names->items, names->count, job->session.operations[i].name);
}

/* Compiles and measures `job`. Returns an exit status, as a target session does. */
static int run_job(struct reply *reply, struct job *job, struct error *error)
{
    struct server *server = reply->server;
    [[gnu::cleanup(plan_free)]] struct plan plan = {};
    list_buffer_names(server, job);
    if (!check_request(job, server->defaults, error) || !target_build_plan(job, &plan, error))
        return EXIT_USAGE;
    reply->planned_count = plan.value_count;
    struct advisor advisor;
    struct sink sink = advisor_init(&advisor, job, (struct sink){add_record, reply});
    int status = server->target->run_plan(server->target, &plan, &sink, error);
    return advisor_finish(&advisor, error) ? status : EXIT_FAILED;
}

/* `bench` has the request's job, whether or not the request is in nanoBench's syntax. */
static int run_request(struct reply *reply, struct nanobench *bench,
                       const struct string_list *arguments, struct error *error)
{
    struct option_parser parser = {.job = &bench->job};
    if (!start_job(reply->server, &parser, error))
        return EXIT_USAGE;
    const char *first = arguments->count > 0 ? arguments->items[0] : "";
    bool is_nanobench = strcasecmp(first, "nanobench") == 0;
    size_t skip_count = is_nanobench || strcasecmp(first, "run") == 0;
    struct string_list rest = *arguments;
    if (skip_count > 0)
        rest = (struct string_list){rest.items + 1, rest.count - 1};
    reply->bench = is_nanobench ? bench : nullptr;
    if (is_nanobench ? !nanobench_parse_request(bench, &rest, error)
                     : !option_parse_argv(&parser, rest.items, rest.count, error))
        return EXIT_USAGE;
    return run_job(reply, &bench->job, error);
}

static void add_end_record(struct reply *reply, const char *id, int status,
                           const struct error *error)
{
    struct server *server = reply->server;
    struct text *out = &reply->pending;
    bool is_lost = server->target->was_reset ||
                   (status == EXIT_USAGE && strstr(error->message, SESSION_LOST_MESSAGE));
    size_t start = record_open(out, "end");
    text_printf(out, ",\"id\":%s", id);
    json_put_integer(out, "results", (int64_t)reply->result_count);
    json_put_integer(out, "failed", (int64_t)reply->failed_count);
    if (status != EXIT_MEASURED)
        json_put_string(out, "error", error->message);
    json_put_flag(out, "rejected", status == EXIT_USAGE);
    json_put_flag(out, "buffers_lost", is_lost && has_buffers(server));
    if (reply->bench && status == EXIT_MEASURED)
        nanobench_write_lines(reply->bench, out);
    record_close(out, start);
    if (is_lost)
        memset(server->buffer_names, 0, sizeof(server->buffer_names));
    server->target->was_reset = false;
}

/* Fails only if the answer cannot be written. */
static bool answer_request(struct server *server, const char *line, size_t length,
                           struct error *error)
{
    struct nanobench bench = nanobench_create();
    struct reply reply = {.server = server};
    struct serve_request request;
    struct error failure = {""};
    job_init(&bench.job, server->defaults->context);
    int status = request_parse(&bench.job.arena, line, length, &request, &failure)
                     ? run_request(&reply, &bench, &request.arguments, &failure)
                     : EXIT_USAGE;
    add_end_record(&reply, request.id, status, &failure);
    bool ok = flush_reply(&reply, error);
    text_free(&reply.pending);
    job_free(&bench.job);
    file_guard_clear();
    return ok;
}

/* Keeps only enough of an overlong line to reject it. Returns false at the end of `input`. */
static bool read_line(FILE *input, struct text *line)
{
    text_truncate(line, 0);
    for (int byte; (byte = getc_unlocked(input)) != '\n';) {
        if (byte == EOF)
            return line->length > 0;
        if (line->length <= REQUEST_MAX_LENGTH + strlen(BYTE_ORDER_MARK))
            text_append(line, &(char){(char)byte}, 1);
    }
    return true;
}

static bool answer_requests(struct server *server, struct error *error)
{
    SCOPED_TEXT line = {};
    while (read_line(server->input, &line)) {
        const char *text = text_string(&line);
        size_t mark_length = strlen(BYTE_ORDER_MARK);
        size_t start = strncmp(text, BYTE_ORDER_MARK, mark_length) == 0 ? mark_length : 0;
        if (start + strspn(text + start, " \t\r") < line.length &&
            !answer_request(server, text + start, line.length - start, error))
            return false;
    }
    return !ferror(server->input) || fail(error, "cannot read standard input: %s", strerror(errno));
}

/*
 * Moves the requests and the answers to private descriptors, so that kernels, subprocesses and
 * --show-code can neither consume the former nor corrupt the latter.
 */
static bool take_standard_streams(struct server *server, struct error *error)
{
    SCOPED_DESCRIPTOR empty = open("/dev/null", O_RDONLY | O_CLOEXEC);
    server->input = fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "r");
    server->output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    setvbuf(stdout, nullptr, _IOLBF, 0);
    return (server->input && server->output >= 0 && empty >= 0 && dup2(empty, STDIN_FILENO) >= 0 &&
            dup2(STDERR_FILENO, STDOUT_FILENO) >= 0) ||
           fail(error, "cannot use standard input and output: %s", strerror(errno));
}

int serve_run_command(struct job *defaults, struct error *error)
{
    struct server server = {.defaults = defaults};
    if (defaults->request_count > 0 || defaults->measure.mode != MODE_MEASURE) {
        error_set(error, "`serve` takes no kernel or mode; each request names its own");
        return EXIT_USAGE;
    }
    uint32_t random_bits;
    if (getrandom(&random_bits, sizeof(random_bits), 0) < 0)
        die("cannot get random bytes");
    snprintf(server.session_id, sizeof(server.session_id), "%lu", (uint64_t)random_bits + 1);
    /* A guest is built for the CPUs of this plan, which has no items. */
    struct plan plan = {.job = defaults};
    if (!check_common_options(defaults, error) || !take_standard_streams(&server, error))
        return EXIT_USAGE;
    int status = target_open_session(&plan, &server.target, error);
    if (status != EXIT_MEASURED)
        return status;
    bool ok = answer_requests(&server, error);
    server.target->close(server.target);
    return ok ? EXIT_MEASURED : EXIT_FAILED;
}

/* The barecount command: finds the subcommand, and parses its options. */
#include "bench/list/list.h"
#include "bench/options/option_parser.h"
#include "host/compare/compare_command.h"
#include "host/compiler/compiler.h"
#include "host/image/image.h"
#include "host/nanobench/nanobench.h"
#include "host/os/exit_status.h"
#include "host/os/file.h"
#include "host/os/log.h"
#include "host/os/scoped.h"
#include "host/results/output.h"
#include "host/serve/serve.h"
#include "host/target/target.h"
#include "host/watch.h"
#include "lib/libc.h"
#include "lib/parse.h"

#include <fcntl.h>
#include <unistd.h>

/* Runs the subcommand that produces records, and prints those as the job's options specify. */
static int print_records(struct job *job, struct error *error)
{
    struct output_sink output;
    if (job->context != CONTEXT_COMPARE && job_has_option(job, OPTION_ONLY) &&
        !job_has_option(job, OPTION_FAIL_ABOVE)) {
        error_set(error, "--only selects what --fail-above checks, and that is not given");
        return EXIT_USAGE;
    }
    if (!output_open(&output, job, error))
        return EXIT_USAGE;
    auto produce = target_run_job;
    if (job->context != CONTEXT_RUN)
        produce = job->context == CONTEXT_REPORT ? report_run_command : compare_run_command;
    if (job->context == CONTEXT_COMPARE || !job_has_option(job, OPTION_FAIL_ABOVE))
        return output_close(&output, produce(job, &output.sink, error), error);
    /* The results are saved whatever the gate decides. */
    int gate_status, status = compare_gate_builds(job, produce, &output.sink, &gate_status, error);
    status = output_close(&output, status, error);
    return status != EXIT_MEASURED ? status : gate_status;
}

static int handle_run(struct job *job, struct error *error)
{
    return job->command.watch ? watch_job(job, print_records, error) : print_records(job, error);
}

static int handle_list(struct job *job, struct error *error)
{
    struct list_output listing = {};
    if (job->command.show_code)
        listing.get_source = compiler_get_builtin_source;
    enum list_status status = list_write(&listing, job, error);
    if (listing.warning.message[0])
        log_message("%s", listing.warning.message);
    fputs(text_string(&listing.out), stdout);
    text_free(&listing.out);
    return (int)status;
}

static const struct command {
    const char *name, *arguments, *summary;
    int (*handler)(struct job *job, struct error *error);
    unsigned context;
    enum mode mode;
} commands[] = {
    // clang-format off
    {"run", "[KERNEL...] [options]", "measure now", handle_run, .context = CONTEXT_RUN},
    {"image", "[KERNEL...] [options] -o OUT", "make the job bootable",
     image_run_command, .context = CONTEXT_IMAGE},
    {"report", "RESULTS... [options]", "show saved results or a log",
     print_records, .context = CONTEXT_REPORT},
    {"compare", "OLD NEW [options]", "show what changed between runs",
     print_records, .context = CONTEXT_COMPARE},
    {"list", "WHAT [PATTERN]", "kernels, events or measurements",
     handle_list, .context = CONTEXT_LIST},
    {"profile", "KERNEL... [options]", "locate events in the code",
     handle_run, CONTEXT_RUN, MODE_PROFILE},
    {"trace", "KERNEL... [options]", "show counts over time",
     handle_run, CONTEXT_RUN, MODE_TRACE},
    {"scan", "[KERNEL...] [options]", "try every event code", handle_run, CONTEXT_RUN, MODE_SCAN},
    {"instructions", "[PATTERN...]", "time every x86-64 instruction",
     handle_run, CONTEXT_RUN, MODE_INSTRUCTIONS},
    {"cache", "EXPERIMENT [options]", "find a replacement policy",
     handle_run, CONTEXT_RUN, MODE_CACHE},
    {"serve", "[options]", "answer JSON requests on stdin",
     serve_run_command, .context = CONTEXT_RUN | CONTEXT_SERVE},
    // clang-format on
};

static const char kernel_help[] =
    "A KERNEL is a built-in name or glob (latency/imul, 'memory/*', selftest) or a\n"
    "file: .s or .S (GNU as), .asm (NASM), .c or .bin. With none, the portrait.\n";

static const char experiment_help[] =
    "An EXPERIMENT is `policy`, `ways`, `seq SEQUENCE...` (hits and misses) or\n"
    "`age SEQUENCE...` (the age graph). In 'A B C A? B! <wbinvd> B_3?', ? counts an\n"
    "access, ! flushes the block, <wbinvd> flushes all, and _3 selects set 3 alone.\n";

static const char request_help[] =
    "Each input line is a request: {\"id\":1,\"args\":[\"-a\",\"imul rax, rax\"]}.\n"
    "Its answer is JSON records, up to an `end` with that id. The options below are\n"
    "valid in a request, and on the command line they are defaults for all requests.\n";

static void print_usage(FILE *stream)
{
    fputs("Counts the cycles and events of small pieces of code, on bare metal or here.\n\n",
          stream);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        fprintf(stream, "  barecount %s %-*s %s\n", commands[i].name,
                34 - (int)strlen(commands[i].name), commands[i].arguments, commands[i].summary);
    fprintf(stream,
            "  barecount nanobench [options]                 accept nanoBench's command line\n"
            "\n%s\nFor example: barecount run -a 'imul rax, rax'\n"
            "`barecount image scan ...` makes a scan bootable, and likewise the other modes.\n"
            "`barecount COMMAND --help` lists a command's options.\n"
            "Exit status: 0 all measured, 1 a job failed, 2 bad usage or input,\n"
            "3 the gate of --fail-above is undecided.\n",
            kernel_help);
}

static void print_help(const struct command *command, enum mode mode)
{
    SCOPED_TEXT options = {};
    option_write_help(command->context, mode, &options);
    printf("usage: barecount %s %s\n\n", command->name, command->arguments);
    if (command->context & CONTEXT_SERVE)
        printf("%s\n", request_help);
    else if (mode == MODE_CACHE)
        printf("%s\n", experiment_help);
    else if (command->context & (CONTEXT_RUN | CONTEXT_IMAGE) && mode == MODE_MEASURE)
        printf("%s\n", kernel_help);
    fputs(options.data, stdout);
}

static bool read_options_file(const char *path, struct text *content, struct error *error)
{
    return file_read(path, JOB_MAX_TEXT, content, error);
}

static int run_command(const struct command *command, const struct option_parser *parser, int count,
                       char **arguments, struct error *error)
{
    struct job *job = parser->job;
    if (job->context & (CONTEXT_REPORT | CONTEXT_COMPARE) &&
        !output_check_arguments(job, arguments, (size_t)count, error))
        return EXIT_USAGE;
    if (parser->last_file && job->request_count == 0 && !(job->context & CONTEXT_SERVE) &&
        job->context & (CONTEXT_RUN | CONTEXT_IMAGE) && job->measure.mode == MODE_MEASURE &&
        job->boot.exit_action != EXIT_ACTION_PROMPT)
        log_message("@%s names no kernel, so the job is the portrait", parser->last_file);
    return command->handler(job, error);
}

static int parse_and_run(const struct command *command, int count, char **arguments,
                         struct error *error)
{
    [[gnu::cleanup(job_free)]] struct job job;
    job_init(&job, command->context);
    job.measure.mode = command->mode;
    job.read_file = read_options_file;
    job.command.arguments = (struct string_list){(const char **)arguments, (size_t)count};
    struct option_parser parser = {.job = &job};
    if (!option_parse_argv(&parser, (const char *const *)arguments, (size_t)count, error))
        return EXIT_USAGE;
    if (job.command.help)
        print_help(command, job.measure.mode);
    else if (job.command.version)
        puts("barecount " VERSION);
    else
        return run_command(command, &parser, count, arguments, error);
    return EXIT_MEASURED;
}

static int dispatch_command(int argc, char **argv, struct error *error)
{
    const char *name = argv[1];
    if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help")) {
        print_usage(stdout);
        return EXIT_MEASURED;
    }
    if (strcmp(name, "--version") == 0) {
        puts("barecount " VERSION);
        return EXIT_MEASURED;
    }
    if (strcasecmp(name, "nanobench") == 0)
        return nanobench_run_command(argc - 2, argv + 2, error);
    struct nearest nearest = {.name = name};
    nearest_update(&nearest, "nanobench");
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        if (strcasecmp(commands[i].name, name) == 0)
            return parse_and_run(&commands[i], argc - 2, argv + 2, error);
        nearest_update(&nearest, commands[i].name);
    }
    error_set(error, "there is no command '%s'; try `barecount %s`", name,
              nearest.best ? nearest.best : "--help");
    return EXIT_USAGE;
}

/*
 * Keeps other files from taking the number of a closed standard descriptor. Each is opened in the
 * opposite direction, so that using it still fails.
 */
static void reserve_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 &&
            open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            die("a standard descriptor is closed, and /dev/null cannot be opened to replace it");
}

int main(int argc, char **argv)
{
    reserve_standard_descriptors();
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    struct error error = {""};
    int status = dispatch_command(argc, argv, &error);
    if (status != EXIT_MEASURED && error.message[0])
        log_message("%s", error.message);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == EXIT_MEASURED)
        die("cannot write to standard output");
    return status;
}

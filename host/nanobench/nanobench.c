#include "host/nanobench/nanobench.h"

#include "bench/options/option_parser.h"
#include "host/os/exit_status.h"
#include "host/os/log.h"
#include "host/os/subprocess.h"
#include "host/target/target.h"
#include "lib/libc.h"
#include "lib/parse.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

static void add_option(struct nanobench *bench, const char *name, const char *value)
{
    if (value)
        ADD_ARGUMENTS(&bench->job.arena, &bench->arguments, name, value);
}

static void add_number(struct nanobench *bench, const char *name, uint64_t value)
{
    add_option(bench, name, arena_printf(&bench->job.arena, "%lu", value));
}

/* Appends the equivalent options of `barecount run` to `bench->arguments`. */
static void translate_options(struct nanobench *bench, const char *code)
{
    bool is_user_mode = bench->counts_user != AUTOMATIC || bench->counts_kernel != AUTOMATIC;
    add_option(bench, "--code", code);
    add_number(bench, "--unroll", bench->unroll);
    add_number(bench, "--loop", bench->loop_count);
    add_number(bench, "--samples", bench->sample_count);
    add_number(bench, "--warm-up", bench->warm_up_count + bench->initial_warm_up_count);
    add_number(bench, "--align-offset", bench->align_offset);
    add_number(bench, "--placements", 1);
    ADD_ARGUMENTS(&bench->job.arena, &bench->arguments, "--steady-state");
    add_option(bench, "--statistic", bench->statistic);
    add_option(bench, "--baseline", bench->basic_mode ? "empty" : nullptr);
    add_option(bench, "--readings", bench->no_memory ? "registers" : nullptr);
    add_option(bench, "--ring", is_user_mode ? "3" : nullptr);
    add_option(bench, "--cpus", bench->cpu);
    add_option(bench, "--on", bench->target);
    add_option(bench, "--timeout", bench->timeout);
    if (bench->verbose)
        ADD_ARGUMENTS(&bench->job.arena, &bench->arguments, "--raw");
    if (bench->show_code)
        ADD_ARGUMENTS(&bench->job.arena, &bench->arguments, "--show-code");
}

/*
 * Replaces this process with gdb on `barecount run`. `code` is already assembled, so the only child
 * for gdb to follow is the one that executes it.
 */
static bool start_debugger(struct nanobench *bench, const char *code, struct error *error)
{
    if (bench->target && strcasecmp(bench->target, "host") != 0)
        return fail(error, "-debug works only with --on host");
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
        return fail(error, "cannot find this program: %s", strerror(errno));
    ADD_ARGUMENTS(&bench->job.arena, &bench->arguments, "gdb", "-q", "-ex",
                  "set follow-fork-mode child", "-ex", "run", "--args", self, "run");
    bench->timeout = bench->timeout ? bench->timeout : "3600";
    translate_options(bench, code);
    execvp("gdb", (char **)bench->arguments.items);
    return fail(error, "-debug: cannot run gdb: %s", strerror(errno));
}

static bool build_job(struct nanobench *bench, struct error *error)
{
    const char *code;
    uint64_t cpu;
    if (bench->cpu && !parse_unsigned(bench->cpu, &cpu))
        return fail(error, "-cpu: '%s' is not an integer", bench->cpu);
    if (!nanobench_add_events(bench, error) || !nanobench_compile_kernel(bench, &code, error))
        return false;
    if (bench->debug)
        return start_debugger(bench, code, error);
    if (!bench->fixed_counters && !bench->config && !bench->msr_config)
        log_message("nothing is printed without -fixed_counters, -config or -msr_config");
    translate_options(bench, code);
    return option_parse_argv(&(struct option_parser){.job = &bench->job}, bench->arguments.items,
                             bench->arguments.count, error);
}

struct nanobench nanobench_create(void)
{
    return (struct nanobench){
        .statistic = "trimmed",
        .sample_count = 10,
        .unroll = 1000,
        .warm_up_count = 5,
        .counts_user = AUTOMATIC,
        .counts_kernel = AUTOMATIC,
    };
}

bool nanobench_parse_request(struct nanobench *bench, const struct string_list *arguments,
                             struct error *error)
{
    size_t count = 0;
    while (count < arguments->count && strcmp(arguments->items[count], "--") != 0)
        count++;
    size_t rest = MIN(count + 1, arguments->count);
    bench->job.compile.arch = ARCH_X86_64;
    if (!nanobench_parse_options(bench, (int)count, (char **)arguments->items, error))
        return false;
    if (bench->debug || bench->help)
        return fail(error, "-%s has no meaning in a session", bench->debug ? "debug" : "help");
    return option_parse_argv(&(struct option_parser){.job = &bench->job}, arguments->items + rest,
                             arguments->count - rest, error) &&
           build_job(bench, error);
}

int nanobench_run_command(int argc, char **argv, struct error *error)
{
    struct nanobench bench = nanobench_create();
    int status = EXIT_USAGE;
    job_init(&bench.job, CONTEXT_RUN);
    bench.job.compile.arch = ARCH_X86_64;
    bool ok = nanobench_parse_options(&bench, argc, argv, error);
    if (ok && bench.help) {
        nanobench_print_help();
        status = EXIT_MEASURED;
    } else if (ok && build_job(&bench, error)) {
        status = target_run_job(&bench.job, &(struct sink){nanobench_print_record, &bench}, error);
    }
    job_free(&bench.job);
    if (status == EXIT_MEASURED)
        *error = (struct error){};
    return MAX(status, bench.has_failed ? EXIT_FAILED : EXIT_MEASURED);
}

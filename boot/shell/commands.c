#include "boot/shell/commands.h"

#include "arch/commands.h"
#include "bench/list/list.h"
#include "bench/options/option_parser.h"
#include "bench/syntax/argv.h"
#include "boot/console/console.h"
#include "boot/platform/cpu_state.h"
#include "boot/run/run.h"
#include "boot/tables/memory_map.h"
#include "lib/libc.h"
#include "lib/parse.h"

struct invocation {
    const struct job *defaults;
    const char *const *argv; /* the arguments after the command name */
    size_t argc;
    struct text out;
    struct error error;
};

void shell_init_job(struct job *job, unsigned context, const struct job *defaults)
{
    job_init(job, context);
    job->is_untrusted = defaults->is_untrusted;
    job->read_file = defaults->read_file;
    job->measure.poll_cancel = defaults->measure.poll_cancel;
    job->boot.save = defaults->boot.save;
}

bool shell_check_job(const struct job *job, struct error *error)
{
    const char *name =
        option_find_given(job, BIT(OPTION_THEN) | BIT(OPTION_SERIAL) | BIT(OPTION_SVE));
    return !name || fail(error, "--%s applies only at boot; set it in barecount.cfg", name);
}

static bool has_help_option(const struct invocation *call)
{
    for (size_t i = 0; i < call->argc; i++)
        if (!strcmp(call->argv[i], "-h") || !strcmp(call->argv[i], "--help"))
            return true;
    return false;
}

/* Initializes `job` for `context` from the arguments. Free the job even if this fails. */
static bool parse_job(struct invocation *call, unsigned context, struct job *job)
{
    shell_init_job(job, context, call->defaults);
    struct option_parser parser = {.job = job};
    return option_parse_argv(&parser, call->argv, call->argc, &call->error);
}

static bool execute_run(struct invocation *call)
{
    struct job job;
    struct output_mode mode = {.is_interactive = true};
    bool ok = parse_job(call, CONTEXT_TARGET, &job) && shell_check_job(&job, &call->error);
    if (ok)
        ok = boot_run_job(&job, mode, &call->error) != JOB_STOPPED;
    job_free(&job);
    return ok;
}

static bool execute_list(struct invocation *call)
{
    struct job job;
    struct list_output listing = {};
    bool ok = parse_job(call, CONTEXT_LIST, &job);
    if (ok && job.command.show_code)
        ok = fail(&call->error, "--show-code needs the barecount command");
    if (ok)
        ok = list_write(&listing, &job, &call->error) == LIST_OK;
    if (listing.warning.message[0])
        console_log("%s", listing.warning.message);
    call->out = listing.out;
    job_free(&job);
    return ok;
}

static bool execute_memory(struct invocation *call)
{
    services_trim();
    struct memory_map map = firmware_get_memory_map();
    struct range_request request = {.align = 4 * KiB, .page_size = 4 * KiB};
    struct free_range range = memory_map_find_range(map.entries, map.size, map.stride, request);
    text_printf(&call->out, "%lu KiB free; a buffer may have %lu KiB\n", range.total_size / KiB,
                range.max_size / KiB);
    free(map.entries);
    return true;
}

static bool execute_help(struct invocation *call);

static const struct command {
    const char *name, *arguments, *summary;
    bool (*function)(struct invocation *call);
    enum exit_action exit_action;
    unsigned context; /* the option context, or 0 if the command has no options */
} commands[] = {
    {"run", "[KERNEL...] [options]", "measure built-in kernels; any key stops it", execute_run,
     EXIT_ACTION_PROMPT, CONTEXT_TARGET},
    {"list", "WHAT [PATTERN]", "show kernels, events, measurements or rules", execute_list,
     EXIT_ACTION_PROMPT, CONTEXT_LIST},
    {"memory", "", "show the free memory for buffers", execute_memory, EXIT_ACTION_PROMPT, 0},
    {"help", "[COMMAND]", "show this, or a command's options", execute_help, EXIT_ACTION_PROMPT, 0},
    {"reboot", "", "restart the machine", nullptr, EXIT_ACTION_REBOOT, 0},
    {"poweroff", "", "switch the machine off", nullptr, EXIT_ACTION_SHUTDOWN, 0},
    {"exit", "", "return to the firmware", nullptr, EXIT_ACTION_RETURN, 0},
    {},
};

static void add_usage(struct text *out, const char *topic, const char *name, const char *arguments,
                      const char *summary)
{
    if (!topic || !strcasecmp(topic, name))
        text_printf(out, "%s %-*s %s\n", name, 29 - (int)strlen(name), arguments, summary);
}

/* Writes the help for the command `topic`, or a list of all commands if it is null. */
static bool write_help(struct invocation *call, const char *topic)
{
    for (const struct command *command = commands; command->name; command++) {
        add_usage(&call->out, topic, command->name, command->arguments, command->summary);
        if (topic && command->context && !strcasecmp(topic, command->name))
            option_write_help(command->context, MODE_MEASURE, &call->out);
    }
    for (const struct register_command *command = register_commands; command->name; command++)
        add_usage(&call->out, topic, command->name, command->arguments, command->summary);
    if (!topic)
        text_add(&call->out,
                 "\nUp and Down recall earlier lines. To measure your own code, use\n"
                 "`barecount run --on serial:DEVICE` on the computer at the other end.\n");
    return call->out.length > 0 || fail(&call->error, "there is no command '%s'", topic);
}

static bool execute_help(struct invocation *call)
{
    return write_help(call, call->argc > 0 ? call->argv[0] : nullptr);
}

static bool access_registers(const struct register_command *command, struct invocation *call)
{
    uint64_t numbers[REGISTER_COMMAND_MAX_OPERANDS] = {};
    if (command->is_write && call->defaults->is_untrusted)
        return fail(&call->error, "with Secure Boot on, the prompt may not write to registers");
    if (call->argc < command->min_operands || call->argc > command->max_operands)
        return fail(&call->error, "%s takes %s", command->name, command->arguments);
    for (size_t i = 0; i < call->argc; i++)
        if (!parse_unsigned(call->argv[i], &numbers[i]))
            return fail(&call->error, "'%s' is not a 64-bit number; hexadecimal needs 0x",
                        call->argv[i]);
    /*
     * Otherwise a read would see the last job's overrides, and restoring those would undo a write.
     */
    boot_release_machine();
    return command->run(numbers, &call->out, &call->error);
}

static bool dispatch_command(const char *name, struct invocation *call, enum exit_action *action)
{
    struct nearest nearest = {.name = name};
    if (has_help_option(call))
        return write_help(call, name);
    for (const struct command *command = commands; command->name; command++) {
        nearest_update(&nearest, command->name);
        if (strcasecmp(command->name, name) != 0)
            continue;
        if (!command->arguments[0] && call->argc > 0)
            return fail(&call->error, "%s takes no arguments", command->name);
        *action = command->exit_action;
        return !command->function || command->function(call);
    }
    for (const struct register_command *command = register_commands; command->name; command++) {
        nearest_update(&nearest, command->name);
        if (!strcasecmp(command->name, name))
            return access_registers(command, call);
    }
    return fail(&call->error, "there is no command '%s'; try `%s`", name,
                nearest.best ? nearest.best : "help");
}

enum exit_action shell_execute_line(const char *line, const struct job *defaults)
{
    struct arena arena = {};
    struct argv argv;
    struct invocation call = {.defaults = defaults};
    enum exit_action action = EXIT_ACTION_PROMPT;
    bool valid = argv_split(&arena, "line", line, strlen(line), &argv, &call.error);
    /* A line may be pasted from a shell. */
    size_t first = argv.count > 1 && !strcmp(argv.items[0], "barecount");
    if (valid && argv.count > 0) {
        call.argv = argv.items + first + 1;
        call.argc = argv.count - first - 1;
        valid = dispatch_command(argv.items[first], &call, &action);
    }
    console_write(text_string(&call.out));
    if (!valid)
        console_log("%s", call.error.message);
    text_free(&call.out);
    arena_free(&arena);
    return action;
}

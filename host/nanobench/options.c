/*
 * Parses nanoBench's options, which take one dash or two and may be abbreviated to a unique prefix.
 */
#include "host/nanobench/nanobench.h"

#include "lib/libc.h"
#include "lib/parse.h"

enum action { SET_FLAG, SET_TEXT, SET_NUMBER, SET_STATISTIC, SET_ASM, SET_FILE };

/*
 * nanoBench has a kernel-module and a user-space variant. A prefix is matched against their common
 * options first, so that it is ambiguous only if it is in nanoBench too.
 */
enum option_variant { VARIANT_COMMON, VARIANT_USER, VARIANT_BARECOUNT };

/* The action and field of a row that sets `member` of struct nanobench. */
#define FLAG(member) SET_FLAG, .field = offsetof(struct nanobench, member)
#define TEXT(member) SET_TEXT, .field = offsetof(struct nanobench, member)
#define NUMBER(member, min, max) SET_NUMBER, .field = offsetof(struct nanobench, member), min, max

// clang-format off
static const struct nanobench_option {
    const char *name, *argument, *help;
    enum action action;
    unsigned field; /* a stage, or an offset in struct nanobench */
    uint64_t min, max;
    enum option_variant variant;
} options[] = {
    {"asm", "CODE", "the code to measure", SET_ASM, .field = STAGE_BODY},
    {"asm_init", "CODE", "runs before each sample, uncounted", SET_ASM, .field = STAGE_INIT},
    {"asm_late_init", "CODE", "runs just after the first reading",
     SET_ASM, .field = STAGE_LATE_INIT},
    {"asm_one_time_init", "CODE", "runs once", SET_ASM, .field = STAGE_ONCE},
    {"code", "FILE", "-asm as raw machine code", SET_FILE, .field = STAGE_BODY},
    {"code_init", "FILE", "-asm_init as raw machine code", SET_FILE, .field = STAGE_INIT},
    {"code_late_init", "FILE", "-asm_late_init as raw machine code",
     SET_FILE, .field = STAGE_LATE_INIT},
    {"code_one_time_init", "FILE", "-asm_one_time_init as raw machine code",
     SET_FILE, .field = STAGE_ONCE},
    {"config", "FILE", "events for the programmable counters", TEXT(config)},
    {"msr_config", "FILE", "counters that rdmsr reads", TEXT(msr_config)},
    {"fixed_counters", nullptr, "the TSC, instructions and cycles", FLAG(fixed_counters)},
    {"n_measurements", "N", "samples (10)", NUMBER(sample_count, 1, JOB_MAX_SAMPLES)},
    {"unroll_count", "N", "copies of the code (1000)", NUMBER(unroll, 1, 1000000)},
    {"loop_count", "N", "iterations of a loop that counts in R15 (0)",
     NUMBER(loop_count, 0, UINT32_MAX)},
    {"warm_up_count", "N", "samples to discard (5)", NUMBER(warm_up_count, 0, JOB_MAX_SAMPLES)},
    {"initial_warm_up_count", "N", "additional samples to discard (0)",
     NUMBER(initial_warm_up_count, 0, JOB_MAX_SAMPLES)},
    {"alignment_offset", "N", "bytes past a 64-byte boundary (0)",
     NUMBER(align_offset, 0, 2 * MiB)},
    {"avg", nullptr, "the mean of the middle 60% (the default)", .action = SET_STATISTIC},
    {"median", nullptr, "the median", .action = SET_STATISTIC},
    {"min", nullptr, "the minimum", .action = SET_STATISTIC},
    {"max", nullptr, "the maximum", .action = SET_STATISTIC},
    {"range", nullptr, "also print the minimum and maximum", FLAG(range)},
    {"basic_mode", nullptr, "subtract an empty block, not half the copies", FLAG(basic_mode)},
    {"no_mem", nullptr, "keep the readings in registers", FLAG(no_memory)},
    {"no_normalization", nullptr, "print totals, not values for one copy", FLAG(prints_totals)},
    {"remove_empty_events", nullptr, "hide events that did not occur", FLAG(hides_zeros)},
    {"df", nullptr, "drain the front end around the code", FLAG(drains_front_end)},
    {"cpu", "N", "the core to measure on", TEXT(cpu)},
    {"verbose", nullptr, "print every sample on standard error", FLAG(verbose)},
    {"usr", "0|1", "run in ring 3, and count there (1)", NUMBER(counts_user, 0, 1), VARIANT_USER},
    {"os", "0|1", "run in ring 3, and count in ring 0 (0)",
     NUMBER(counts_kernel, 0, 1), VARIANT_USER},
    {"debug", nullptr, "stop in gdb after the code", FLAG(debug), .variant = VARIANT_USER},
    {"help", nullptr, "show this text", FLAG(help)},
    {"on", "TARGET", "as for `barecount run`", TEXT(target), .variant = VARIANT_BARECOUNT},
    {"timeout", "SECONDS", "as for `barecount run`", TEXT(timeout), .variant = VARIANT_BARECOUNT},
    {"show-code", nullptr, "as for `barecount run`", FLAG(show_code), .variant = VARIANT_BARECOUNT},
};
// clang-format on

void nanobench_print_help(void)
{
    puts("usage: barecount nanobench [options]\n\n"
         "Takes nanoBench's options, each of which may be abbreviated to a unique prefix.\n");
    for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
        const struct nanobench_option *option = &options[i];
        int width = printf("  %s%s %s", option->variant == VARIANT_BARECOUNT ? "--" : "-",
                           option->name, option->argument ? option->argument : "");
        printf("%*s%s\n", 30 - width, "", option->help);
    }
}

static const struct nanobench_option *find_option(const char *name, struct error *error)
{
    const struct nanobench_option *matches[2] = {};
    struct nearest nearest = {.name = name};
    for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
        if (strcmp(options[i].name, name) == 0)
            return &options[i];
        nearest_update(&nearest, options[i].name);
    }
    for (enum option_variant variant = 0; *name && variant < VARIANT_BARECOUNT && !matches[0];
         variant++)
        for (size_t i = 0; i < ARRAY_SIZE(options); i++)
            if (options[i].variant == variant && strncmp(options[i].name, name, strlen(name)) == 0)
                matches[matches[0] != nullptr] = &options[i];
    if (matches[0] && !matches[1])
        return matches[0];
    if (matches[1])
        error_set(error, "-%s could be -%s or -%s", name, matches[0]->name, matches[1]->name);
    else if (!strcmp(name, "csv") || !strcmp(name, "html") || !strcmp(name, "end_to_end"))
        error_set(error,
                  "-%s is cycleByCycle.py's: use `barecount trace -a CODE --init CODE "
                  "-e EVENTS`, with --format csv or -o X.html",
                  name);
    else
        error_set(error, "there is no option -%s; try -%s", name,
                  nearest.best ? nearest.best : "help");
    return nullptr;
}

static bool set_code(struct nanobench *bench, const struct nanobench_option *option,
                     const char *value, struct error *error)
{
    struct nanobench_code *code = &bench->code[option->field];
    const char *name = arena_printf(&bench->job.arena, "-%s", option->name);
    if (code->option && strcmp(code->option, name) != 0)
        return fail(error, "cannot be combined with %s", code->option);
    *code = (struct nanobench_code){name, option->action == SET_ASM ? value : nullptr,
                                    option->action == SET_FILE ? value : nullptr};
    return true;
}

static bool apply_option(struct nanobench *bench, const struct nanobench_option *option,
                         const char *value, struct error *error)
{
    void *field = (char *)bench + option->field;
    uint64_t number;
    switch (option->action) {
    case SET_FLAG:
        *(bool *)field = true;
        return true;
    case SET_TEXT:
        *(const char **)field = value;
        return true;
    case SET_STATISTIC:
        bench->statistic = strcmp(option->name, "avg") == 0 ? "trimmed" : option->name;
        return true;
    case SET_NUMBER:
        if (!parse_unsigned(value, &number) || number < option->min || number > option->max)
            return fail(error, "'%s' is not an integer from %lu to %lu", value, option->min,
                        option->max);
        *(uint64_t *)field = number;
        return true;
    default:
        return set_code(bench, option, value, error);
    }
}

bool nanobench_parse_options(struct nanobench *bench, int argc, char **argv, struct error *error)
{
    for (int i = 0; i < argc; i++) {
        const char *argument = argv[i];
        if (*argument != '-')
            return fail(error, "'%s' is not an option; code goes in quotes after -asm", argument);
        argument += argument[1] == '-' ? 2 : 1;
        const char *value = strchr(argument, '=') ? strchr(argument, '=') + 1 : nullptr;
        const struct nanobench_option *option =
            find_option(arena_copy(&bench->job.arena, argument, strcspn(argument, "=")), error);
        if (!option)
            return false;
        if (option->argument && !value && ++i < argc)
            value = argv[i];
        if (!value != !option->argument)
            return fail(error, "-%s takes %s", option->name, value ? "no value" : "a value");
        if (!apply_option(bench, option, value ? value : "", error))
            return fail_in(error, "-%s", option->name);
    }
    return true;
}

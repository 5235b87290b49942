/*
 * `barecount nanobench`: translates nanoBench's command line into a job, and prints the results in
 * nanoBench's format.
 */
#pragma once

#include "bench/job/job.h"
#include "bench/kernel/kernel.h"
#include "bench/record/record.h"

/* The number of stages that the -asm and -code options cover. */
#define NANOBENCH_STAGES (STAGE_BODY + 1)

/* The code of one stage: assembly `text`, or the `path` of a file of machine code. */
struct nanobench_code {
    const char *option; /* the option that specified it, or null */
    const char *text, *path;
};

/* A line of output: its label, its event, and the CPU vendors for which it is printed. */
struct nanobench_line {
    const char *name, *event;
    enum { ON_ANY_VENDOR, ON_AMD, ON_NON_AMD } vendors;
    bool is_cycles; /* a config's event for Intel's or AMD's core cycles */
};

struct nanobench {
    struct job job;
    struct string_list arguments; /* the equivalent options of `barecount run` */

    struct nanobench_code code[NANOBENCH_STAGES];
    const char *config, *msr_config, *statistic, *cpu, *target, *timeout;
    uint64_t sample_count, unroll, loop_count, warm_up_count, initial_warm_up_count, align_offset;
    uint64_t counts_user, counts_kernel; /* -usr and -os: 0, 1, or AUTOMATIC if not given */
    bool fixed_counters, range, basic_mode, no_memory, prints_totals, hides_zeros, drains_front_end,
        verbose, debug, show_code, help;

    struct nanobench_line *lines;
    size_t line_count;
    bool is_amd, has_failed;
};

/* Runs `barecount nanobench` with the `argc` arguments after its name. Returns an exit status. */
int nanobench_run_command(int argc, char **argv, struct error *error);

/* Returns the state for nanoBench's defaults. The caller initializes its `job`. */
struct nanobench nanobench_create(void);

/*
 * Adds to `bench->job` the kernel and options of a session's request. `arguments` are nanoBench's,
 * optionally followed by "--" and options of `barecount run`.
 */
bool nanobench_parse_request(struct nanobench *bench, const struct string_list *arguments,
                             struct error *error);

/* Sets the vendor of `bench`, which selects its lines, from the record `machine`. */
void nanobench_detect_vendor(struct nanobench *bench, const struct json *machine);

/* Appends the member "lines" to `out`: the "name" and "event" of each line that `bench` prints. */
void nanobench_write_lines(const struct nanobench *bench, struct text *out);

/* Stores the nanoBench options among `argc` arguments in `bench`. */
bool nanobench_parse_options(struct nanobench *bench, int argc, char **argv, struct error *error);

/* Prints the options to standard output. */
void nanobench_print_help(void);

/* Assembles the code options of `bench` into one kernel, and sets `*code` to its serialization. */
bool nanobench_compile_kernel(struct nanobench *bench, const char **code, struct error *error);

/*
 * Each appends the -e syntax of `*line`, a line of a -config or a -msr_config file, to `event`, and
 * advances `*line` to the event's display name.
 */
bool nanobench_parse_counter_event(const char **line, struct text *event, struct error *error);
bool nanobench_parse_msr_event(const char **line, struct text *event, struct error *error);

/* Fills in `bench->lines` from the counter options, and adds their events to `bench->job`. */
bool nanobench_add_events(struct nanobench *bench, struct error *error);

/* The sink function: prints `record` in nanoBench's format. `context` is the struct nanobench. */
bool nanobench_print_record(void *context, struct record *record, struct error *error);

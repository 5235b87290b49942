#include "bench/options/option_table.h"

#include "bench/advisor/rules.h"
#include "bench/metrics/metrics.h"
#include "bench/options/build_options.h"
#include "bench/options/sweep_options.h"
#include "lib/encode.h"
#include "lib/libc.h"
#include "lib/parse.h"
#include "pmu/event.h"
#include "pmu/event_list.h"

#define MAX_SECONDS 3600

/* Sets of contexts. */
#define COMPILING (CONTEXT_RUN | CONTEXT_IMAGE)
#define BUILDING (COMPILING | CONTEXT_BUILD)
#define MEASURING (COMPILING | CONTEXT_TARGET)
#define BOOTING (CONTEXT_IMAGE | CONTEXT_TARGET)
#define READING (CONTEXT_REPORT | CONTEXT_COMPARE)
#define SERVING (CONTEXT_SERVE | CONTEXT_TARGET)
#define COMMAND (COMPILING | READING | CONTEXT_LIST)

/* Defines a function for the `apply` column. FIELD is the member that the row names with SETS. */
#define APPLY(name)                                                                                \
    static bool name(struct job *job, [[maybe_unused]] const struct option *option,                \
                     [[maybe_unused]] const char *const *values,                                   \
                     [[maybe_unused]] struct error *error)
#define FIELD(type) (*(type *)((char *)job + option->field_offset))

APPLY(set_flag)
{
    FIELD(bool) = true;
    return true;
}

APPLY(set_string)
{
    FIELD(const char *) = values[0];
    return true;
}

/* Joins repeated values with newlines, so that all statements run and all flags apply. */
APPLY(append_string)
{
    const char **field = &FIELD(const char *);
    *field = *field ? arena_printf(&job->arena, "%s\n%s", *field, values[0]) : values[0];
    return true;
}

APPLY(set_number)
{
    uint64_t number;
    if (!parse_size(values[0], &number) || number < option->min || number > option->max)
        return fail(error, "'%s' is not an integer from %lu to %lu", values[0], option->min,
                    option->max);
    FIELD(uint64_t) = number;
    return true;
}

APPLY(set_alignment)
{
    job->measure.has_explicit_alignment = true;
    if (!set_number(job, option, values, error))
        return false;
    return (job->measure.align & (job->measure.align - 1)) == 0 ||
           fail(error, "%s is not a power of two", values[0]);
}

/* Stores `min` plus the index of the value among the choices in `argument`. */
APPLY(set_choice)
{
    const char *choice = option->argument;
    for (unsigned index = 0; *choice; index++) {
        size_t length = strcspn(choice, "|");
        if (strncasecmp(choice, values[0], length) == 0 && !values[0][length]) {
            FIELD(unsigned) = index + (unsigned)option->min;
            return true;
        }
        choice += length + (choice[length] != '\0');
    }
    return fail(error, "'%s' is not one of %s", values[0], option->argument);
}

APPLY(set_format)
{
    if (!set_choice(job, option, values, error))
        return false;
    if (job->output.format == FORMAT_HTML && job->context & BOOTING)
        return fail(error, "an image cannot write HTML; convert its saved records with "
                           "`barecount report RESULTS -o X.html`");
    if (job->output.format == FORMAT_GBENCH && job->context & BOOTING)
        return fail(error, "an image cannot write Google Benchmark's JSON; convert its saved "
                           "records with `barecount report RESULTS --format gbench`");
    return true;
}

/* An invalid value keeps the previous port, on which the image then reports the error. */
APPLY(set_serial)
{
    struct serial_config config;
    if (!serial_config_parse(values[0], &config, error))
        return false;
    job->boot.serial = config;
    return true;
}

APPLY(set_host_cpus)
{
    return cpu_map_parse(&job->arena, values[0], &job->machine.host_cpus, error);
}

APPLY(set_prefetch)
{
    return prefetch_parse(values[0], &job->machine.prefetch, error);
}

APPLY(add_speculation)
{
    return cpu_settings_add_speculation(&job->machine.settings, values[0], error) &&
           append_string(job, option, values, error);
}

APPLY(add_msrs)
{
    return cpu_settings_add_msrs(&job->machine.settings, values[0], error) &&
           append_string(job, option, values, error);
}

/* `min` is in milliseconds. */
APPLY(set_seconds)
{
    const char *end = values[0];
    double *seconds = &FIELD(double);
    if (scan_real(&end, seconds) && !*end && *seconds * 1000 >= (double)option->min &&
        *seconds <= MAX_SECONDS)
        return true;
    return fail(error, "'%s' is not a number of seconds from %s to %d", values[0],
                option->min ? "0.001" : "0", MAX_SECONDS);
}

/* `min` is the action. */
APPLY(add_buffer_operation)
{
    return session_add_operation(&job->session, &job->arena, (unsigned)option->min, values[0],
                                 error);
}

APPLY(set_placements)
{
    job->measure.placement_count = AUTOMATIC;
    return strcasecmp(values[0], "auto") == 0 || set_number(job, option, values, error);
}

APPLY(set_percentage)
{
    const char *end = values[0];
    if (scan_real(&end, &FIELD(double)) && !end[*end == '%'] && FIELD(double) >= 0)
        return true;
    return fail(error, "'%s' is not a percentage such as 5 or 2.5", values[0]);
}

APPLY(set_signing_files)
{
    job->command.sign_key = values[0];
    job->command.sign_certificate = values[1];
    return true;
}

APPLY(add_string)
{
    struct string_list *list = &FIELD(struct string_list);
    if (!*values[0])
        return fail(error, "the value is empty");
    ARENA_PUSH(&job->arena, list->items, list->count, values[0]);
    return true;
}

/* This and set_corunner() read the request's kind from `min`. */
APPLY(add_request)
{
    return job_add_request(job, (struct request){(unsigned)option->min, .text = values[0]}, error);
}

APPLY(add_build)
{
    return build_options_add(job, values[0], error);
}

APPLY(add_build_code)
{
    return job_add_request(job, (struct request){REQUEST_CODE, values[1], .build_name = values[0]},
                           error);
}

APPLY(set_corunner)
{
    job->cpus.corunner = (struct request){.kind = (unsigned)option->min, .text = values[0]};
    return true;
}

APPLY(set_cpus)
{
    job->cpus.list_text = values[0];
    return cpu_list_parse(values[0], &job->cpus.list, error);
}

APPLY(set_corunner_cpus)
{
    FIELD(uint64_t) = hash_add(HASH_START, values[0], strlen(values[0]));
    return cpu_list_parse(values[0], &job->cpus.corunner_list, error);
}

/* Appends the events in `list` to `specs`. Fails if `specs` is then empty. */
static bool split_event_list(struct arena *arena, const char *list, struct string_list *specs,
                             struct error *error)
{
    for (size_t length; *(list += strspn(list, EVENT_LIST_SEPARATORS)); list += length) {
        length = event_list_get_first_length(list);
        ARENA_PUSH(arena, specs->items, specs->count, arena_copy(arena, list, length));
    }
    return specs->count > 0 || fail(error, "the list is empty");
}

static bool add_program(struct job *job, const struct option *, const char *const *values,
                        struct error *)
{
    job_add_program(job, values[0]);
    return true;
}

static bool add_event(struct job *job, const char *spec, struct error *error)
{
    struct string_list *events = &job->measure.events;
    for (size_t i = 0; i < events->count; i++)
        if (strcmp(events->items[i], spec) == 0)
            return true;
    if (events->count == JOB_MAX_EVENTS)
        return fail(error, "a job may have at most %d events", JOB_MAX_EVENTS);
    if (!event_validate(spec, error))
        return false;
    if (job->is_untrusted && event_is_raw(spec))
        return fail(error, "with Secure Boot on, only the signed plan may give the raw code '%s'",
                    spec);
    ARENA_PUSH(&job->arena, events->items, events->count, spec);
    return true;
}

static bool add_event_group(struct job *job, const char *text, struct error *error)
{
    struct string_list *groups = &job->measure.event_groups;
    struct listed_group group;
    if (groups->count == JOB_MAX_EVENTS)
        return fail(error, "a job may have at most %d groups", JOB_MAX_EVENTS);
    if (!event_list_parse_group(&job->arena, text, &group, error))
        return false;
    for (size_t i = 0; i < group.members.count; i++)
        if (!add_event(job, group.members.items[i], error))
            return false;
    ARENA_PUSH(&job->arena, groups->items, groups->count, text);
    return true;
}

APPLY(add_events)
{
    struct string_list specs = {};
    if (!split_event_list(&job->arena, values[0], &specs, error))
        return false;
    for (size_t i = 0; i < specs.count; i++)
        if (!(event_list_is_group(specs.items[i]) ? add_event_group
                                                  : add_event)(job, specs.items[i], error))
            return false;
    return true;
}

APPLY(add_compared)
{
    return split_event_list(&job->arena, values[0], &job->compare.names, error);
}

APPLY(add_measurements)
{
    return metrics_add_measurements(job, values[0], error);
}

APPLY(add_rules)
{
    return rules_add_file(job, values[0], error);
}

APPLY(add_embedded_file)
{
    return job_embed_file(job, values[0], values[1], error);
}

APPLY(add_sweep)
{
    return sweep_options_add_param(job, values[0], error);
}

APPLY(set_swept)
{
    return sweep_options_set_values(job, option, values[0], error);
}

APPLY(set_name)
{
    return sweep_options_name_request(job, values[0], error);
}

APPLY(set_codes)
{
    struct sweep *sweep = &FIELD(struct sweep);
    if (!sweep_parse(&job->arena, values[0], sweep, error))
        return false;
    for (size_t i = 0; i < sweep->count; i++)
        if (sweep->resolution || (uint64_t)sweep->values[i] > option->max)
            return fail(error, "'%s' is not a list or range within 0..0x%lx", values[0],
                        option->max);
    return true;
}

// clang-format off
/* Names the member of struct job that a row sets. The row's `min` and `max` may follow. */
#define SETS(member) .field_type = _Generic((struct job){}.member,                                 \
        bool: FIELD_FLAG, unsigned: FIELD_CHOICE, uint64_t: FIELD_NUMBER, double: FIELD_SECONDS,   \
        const char *: FIELD_STRING, struct string_list: FIELD_STRING_LIST,                         \
        struct sweep: FIELD_SWEEP, struct metrics *: FIELD_METRICS,                                \
        struct request: FIELD_REQUEST), .field_offset = offsetof(struct job, member)

/* SETS for an option that affects results. A new option's `order` is 0. */
#define HASHES(member, order) .affects_results = true, .hash_order = (order), SETS(member)

const struct option option_table[] = {
    {"asm", 'a', "TEXT", "a kernel in GNU as (Intel style on x86), with ; between statements",
     COMPILING, add_request, .min = REQUEST_SNIPPET, .id = OPTION_KERNEL},
    {"hex", 0, "BYTES", "a kernel in hexadecimal machine code, such as 480fafc0",
     COMPILING, add_request, .min = REQUEST_HEX, .id = OPTION_KERNEL},
    {"name", 0, "NAME", "name the kernel before this option in the results",
     COMPILING, .apply = set_name},
    {"block", 0, nullptr, "each kernel is a basic block or loop body lifted from a program: "
     "give it usable pointers and memory",
     COMPILING, set_flag, SETS(compile.block)},
    {"init", 0, "TEXT", "uncounted set-up before each sample of -a and .bin kernels",
     BUILDING, append_string, SETS(compile.init)},
    {"once", 0, "TEXT", "like --init, but runs only once",
     BUILDING, append_string, SETS(compile.once)},
    {"code", 0, "JSON", nullptr,
     MEASURING, add_request, .min = REQUEST_CODE, .is_privileged = true, .id = OPTION_KERNEL},
    {"program", 0, "JSON", nullptr, CONTEXT_TARGET, .apply = add_program, .is_privileged = true},
    {"events", 'e', "LIST", "events besides cycles and instructions: names or raw codes",
     MEASURING, add_events, HASHES(measure.events, 23), .id = OPTION_EVENTS},
    {"measurement", 'm', "LIST",
     "events and formulas, by name or from a file: overview, topdown...",
     MEASURING, add_measurements, HASHES(measure.metrics, 24), .modes = BIT(MODE_MEASURE),
     .id = OPTION_MEASUREMENT},
    {"advise", 0, nullptr, "report each kernel's bottleneck, as -m overview does",
     MEASURING | CONTEXT_REPORT, set_flag, SETS(output.advise), .modes = BIT(MODE_MEASURE),
     .id = OPTION_ADVISE},
    {"rules", 0, "FILE", "like --advise, but try the rules in FILE first",
     MEASURING | CONTEXT_REPORT, add_rules, .modes = BIT(MODE_MEASURE), .id = OPTION_RULES},
    {"carry", 0, "PATH TEXT", nullptr, CONTEXT_TARGET, .apply = add_embedded_file},
    {"param", 'p', "NAME=VALUES", "sweep a parameter: size=16K,1M or 4K..256M*2 or op=add,sub",
     MEASURING, .apply = add_sweep, .affects_execution = true},
    {"on", 0, "TARGET", "host (the default), kvm, qemu[:CPU], or a live machine: "
     "serial:DEVICE[:BAUD], tcp:HOST:PORT or exec:COMMAND",
     CONTEXT_RUN, set_string, SETS(command.target)},
    {"wait", 0, "SECONDS", "timeout for a live machine to respond (default 15)",
     CONTEXT_RUN, set_number, SETS(command.wait_seconds), 1, MAX_SECONDS, .id = OPTION_WAIT},
    {"watch", 0, nullptr, "run again whenever a kernel file is saved",
     CONTEXT_RUN, set_flag, SETS(command.watch)},
    {"arch", 0, "x86_64|aarch64",
     "architecture of the code and the target (default: this machine's)",
     COMPILING | CONTEXT_LIST, set_choice, SETS(compile.arch), ARCH_X86_64},
    {"cpus", 0, "LIST",
     "CPUs to measure on, one at a time: 0,2,4-7, all, performance or efficiency",
     MEASURING, set_cpus, HASHES(cpus.list_text, 21)},
    {"together", 0, nullptr, "measure on all of --cpus concurrently, and add a total",
     MEASURING, set_flag, HASHES(cpus.together, 17)},
    {"with", 0, "KERNEL", "keep another kernel running on the SMT sibling",
     MEASURING, set_corunner, HASHES(cpus.corunner, 19), .min = REQUEST_NAME, .id = OPTION_WITH},
    {"with-asm", 0, "TEXT", "like --with, for assembly text as in -a",
     COMPILING, set_corunner, .min = REQUEST_SNIPPET, .id = OPTION_WITH},
    {"with-code", 0, "JSON", nullptr,
     MEASURING, set_corunner, .min = REQUEST_CODE, .is_privileged = true, .id = OPTION_WITH},
    {"with-cpu", 0, "LIST", "run the --with kernel on these CPUs instead: 3, 1-7 or all",
     MEASURING, set_corunner_cpus, HASHES(cpus.corunner_list_hash, 18)},
    {"sites", 0, "LIST", nullptr,
     CONTEXT_TARGET, set_host_cpus, SETS(machine.host_cpus.text), .is_privileged = true},
    {"timeout", 0, "SECONDS", "timeout for each kernel (default 10)",
     MEASURING, set_seconds, HASHES(measure.timeout_seconds, 16), 1},
    {"quiet-wait", 0, "SECONDS", "report a noisy result rather than wait longer for a quiet core",
     MEASURING, set_seconds, HASHES(measure.quiet_wait_seconds, 0)},
    {"format", 0, "table|json|csv|html|folded|gbench",
     "output format; in an image, that of the serial port",
     MEASURING | READING, set_format, SETS(output.format), .id = OPTION_FORMAT},
    {"verbose", 0, nullptr, "show the whole machine record, and each result of a sweep in full",
     MEASURING | CONTEXT_REPORT, set_flag, SETS(output.is_verbose)},
    {"output", 'o', "FILE", "output file; for image: X.img, X.efi or a directory",
     COMPILING | READING, set_string, SETS(output.path)},
    {"then", 0, "wait|shutdown|reboot|exit|prompt", "what the image does after its plan",
     BOOTING, set_choice, SETS(boot.exit_action), .id = OPTION_THEN},
    {"save", 0, nullptr, "save results on the boot volume even without the marker from `image`",
     BOOTING, set_flag, SETS(boot.save)},
    {"serial", 0, "PORT", "the image's port and speed: com2,9600, pci, none...",
     BOOTING, set_serial, .is_privileged = true, .id = OPTION_SERIAL},
    {"sve", 0, "on|off", "off does not enable SVE and SME, for Arm firmware that hangs on them",
     BOOTING, set_choice, HASHES(boot.sve, 0), .id = OPTION_SVE},
    {"skip", 0, "N", nullptr,
     CONTEXT_TARGET, set_number, SETS(boot.skip_count), 0, JOB_MAX_RESULTS},
    {"sign", 0, "KEY CERT", "sign the image for Secure Boot",
     CONTEXT_IMAGE, .apply = set_signing_files},

    {"cflags", 0, "FLAGS", "compiler flags for C and C++ kernels",
     BUILDING, append_string, SETS(compile.cflags)},
    {"link", 0, "FILE", "another source file, object or archive for C and C++ kernels",
     BUILDING, add_string, SETS(compile.links)},
    {"library", 'l', "NAME", "link C and C++ kernels with the static library libNAME.a",
     BUILDING, add_string, SETS(compile.libraries)},
    {"library-path", 'L', "DIRECTORY", "search DIRECTORY first for the libraries of -l",
     BUILDING, add_string, SETS(compile.library_directories)},
    {"cc", 0, "COMPILER", "the gcc or clang for C and C++ kernels, such as clang-22",
     BUILDING, set_string, SETS(compile.cc)},
    {"variant", 0, "NAME=OPTIONS", "repeat it to build the kernels in several ways, and compare "
     "them with the first: o3=-O3 or new='--link new/libx.a'",
     COMPILING, add_build, .modes = BIT(MODE_MEASURE), .id = OPTION_VARIANT},
    {"variant-code", 0, "NAME JSON", nullptr,
     CONTEXT_TARGET, add_build_code, .is_privileged = true, .id = OPTION_KERNEL},
    {"filter", 0, "REGEX", "run only the matching benchmarks of a Google Benchmark file",
     COMPILING, set_string, SETS(compile.filter)},
    {"show-code", 0, nullptr, "show the code of each kernel, or the text of a measurement",
     COMPILING | CONTEXT_LIST, set_flag, SETS(command.show_code)},

    {"unroll", 0, "VALUES", "copies of the kernel in the shorter block; several are swept",
     MEASURING, set_swept, HASHES(measure.unroll, 1), 1, 1000000, .affects_execution = true},
    {"loop", 0, "N", "iterations of a loop around the copies; 0 for no loop",
     MEASURING, set_number, HASHES(measure.loop_count, 2), 0, UINT32_MAX,
     .affects_execution = true},
    {"samples", 0, "N", "samples to take, instead of stopping once the result is stable",
     MEASURING, set_number, HASHES(measure.sample_count, 3), 1, JOB_MAX_SAMPLES},
    {"period", 0, "N", "events between a profile's samples, or cycles between a trace's points",
     MEASURING, set_number, HASHES(measure.period, 0), 1, JOB_MAX_PERIOD,
     .modes = BIT(MODE_PROFILE) | BIT(MODE_TRACE), .id = OPTION_PERIOD},
    {"precise", 0, nullptr, "attribute samples without skid, with PEBS or IBS",
     MEASURING, set_flag, HASHES(measure.precise, 0),
     .modes = BIT(MODE_PROFILE), .id = OPTION_PRECISE},
    {"memory-access", 0, nullptr, "sample loads: their data source, latency and address",
     MEASURING, set_flag, HASHES(measure.memory_access, 0),
     .modes = BIT(MODE_PROFILE), .id = OPTION_MEMORY_ACCESS},
    {"address-range", 0, "BUFFER", "--memory-access for the loads in one buffer or data symbol",
     MEASURING, set_string, HASHES(measure.address_range, 0),
     .modes = BIT(MODE_PROFILE), .id = OPTION_ADDRESS_RANGE},
    {"branches", 0, nullptr, "sample taken and mispredicted branches, with branch records",
     MEASURING, set_flag, HASHES(measure.branches, 0),
     .modes = BIT(MODE_PROFILE), .id = OPTION_BRANCHES},
    {"warm-up", 0, "N", "samples to discard first",
     MEASURING, set_number, HASHES(measure.warm_up_count, 4), 0, JOB_MAX_SAMPLES},
    {"align", 0, "N", "alignment of the first copy (default 64)",
     MEASURING, set_alignment, HASHES(measure.align, 5), 1, 2 * MiB},
    {"align-offset", 0, "VALUES",
     "offset of the first copy from the --align boundary, in bytes; several are swept",
     MEASURING, set_swept, HASHES(measure.align_offset, 6), 0, 2 * MiB},
    {"placements", 0, "N", "measure with the code and buffers at N addresses, and give the median; "
     "auto (the default) is 3 to 9",
     MEASURING, set_placements, HASHES(measure.placement_count, 0), 1, JOB_MAX_PLACEMENTS},
    {"statistic", 0, "median|min|max|mean|trimmed", "how samples are reduced to one value",
     MEASURING, set_choice, HASHES(measure.statistic, 7)},
    {"baseline", 0, "copies|empty", "subtract a block of half the copies, or an empty one",
     MEASURING, set_choice, HASHES(measure.baseline, 8)},
    {"single", 0, nullptr, "measure one execution at a time, and subtract an empty block",
     MEASURING, set_flag, HASHES(measure.single, 10)},
    {"steady-state", 0, nullptr,
     "measure repeated executions even if the first consumes the set-up",
     MEASURING, set_flag, HASHES(measure.steady_state, 0), .affects_execution = true},
    {"cache", 0, "warm|cold", "cold flushes the kernel's data before each single execution",
     MEASURING, set_choice, HASHES(measure.cache, 9)},
    {"readings", 0, "memory|registers", "with registers, the harness accesses no memory between "
     "the set-up and the end of the body",
     MEASURING, set_choice, HASHES(measure.readings, 0),
     .modes = BIT(MODE_MEASURE), .id = OPTION_READINGS},
    {"raw", 0, nullptr, "keep every sample in the JSON records",
     MEASURING, set_flag, HASHES(measure.raw, 11)},

    {"ring", 0, "0|3", "privilege level of the kernel (0 in an image, 3 on host)",
     MEASURING, set_choice, HASHES(measure.ring, 12), RING_0, .affects_execution = true},
    {"pages", 0, "auto|4K|2M|1G", "page size of buffers",
     MEASURING, set_choice, HASHES(measure.page_size, 13)},
    {"memory", 0, "wb|wc|uc", "memory type of buffers",
     MEASURING, set_choice, HASHES(measure.memory_type, 14)},
    {"node", 0, "N", "NUMA node of the kernel's memory (default: the measuring core's)",
     MEASURING, set_number, HASHES(machine.node, 0), 0, UINT32_MAX},
    {"turbo", 0, "off|on|keep", "off (an image's default) also pins the clock",
     MEASURING, set_choice, HASHES(machine.turbo, 15), .is_privileged = true, .id = OPTION_TURBO},
    {"prefetch", 0, "LIST", "on, off, or NAME=on|off for each prefetcher",
     MEASURING, set_prefetch, HASHES(machine.prefetch.text, 20), .is_privileged = true},
    {"speculation", 0, "LIST", "NAME=on|off for the speculation controls ssbd, psfd and stibp",
     MEASURING, add_speculation, HASHES(machine.settings.speculation.text, 0),
     .is_privileged = true},
    {"msr", 0, "ADDRESS=VALUE[/MASK]", "set an x86 MSR on every CPU of the job, and then restore it",
     MEASURING, add_msrs, HASHES(machine.settings.msr_text, 0), .is_privileged = true},

    {"codes", 0, "VALUES", "the event numbers to try, as 0xa0..0xaf or 0x24,0x2e (default: all)",
     MEASURING, set_codes, HASHES(scan.codes, 22), 0, 0xffff, .is_privileged = true,
     .modes = BIT(MODE_SCAN), .id = OPTION_CODES},
    {"umasks", 0, "VALUES", "the unit masks to try, as 0,1..128*2 (default: all)",
     MEASURING, set_codes, HASHES(scan.umasks, 0), 0, 0xff, .is_privileged = true,
     .modes = BIT(MODE_SCAN), .id = OPTION_UMASKS},
    {"level", 0, "N", "the cache: 1 for L1D (the default), 2 or 3",
     MEASURING, set_number, HASHES(cache.level, 0), 1, 3,
     .modes = BIT(MODE_CACHE), .id = OPTION_LEVEL},
    {"sets", 0, "LIST", "the cache sets to use, as 10-14,20 (default: 0-63)",
     MEASURING, set_string, HASHES(cache.sets, 0), .modes = BIT(MODE_CACHE), .id = OPTION_SETS},

    {"fail-above", 0, "PERCENT", "exit with 1 if cycles rose by more, or with 3 if too uncertain",
     MEASURING | READING, set_percentage, HASHES(compare.fail_above_percent, 0),
     .modes = BIT(MODE_MEASURE), .id = OPTION_FAIL_ABOVE},
    {"only", 0, "LIST", "the events or metrics to compare, and for --fail-above to check",
     CONTEXT_RUN | READING, add_compared, .modes = BIT(MODE_MEASURE), .id = OPTION_ONLY},
    {"all", 0, nullptr, "also show unchanged results, and those that only one run has",
     CONTEXT_COMPARE, set_flag, SETS(compare.show_all)},

    {"buffer", 0, "NAME=SIZE[,PAGES]", "create a zeroed buffer that lasts for the session",
     SERVING, add_buffer_operation, .min = BUFFER_CREATE, .is_privileged = true},
    {"write-buffer", 0, "NAME[+OFFSET]=BYTES", "store hexadecimal bytes, before the kernels run",
     SERVING, add_buffer_operation, .min = BUFFER_WRITE, .is_privileged = true},
    {"read-buffer", 0, "NAME[+OFFSET],SIZE", "return bytes, after the kernels have run",
     SERVING, add_buffer_operation, .min = BUFFER_READ, .is_privileged = true},
    {"free-buffer", 0, "NAME", "free a buffer at the end of the request",
     SERVING, add_buffer_operation, .min = BUFFER_FREE, .is_privileged = true},
    {"session", 0, "ID", nullptr, SERVING, set_number, SETS(session.id), 1, UINT64_MAX},
    {"expect-buffers", 0, nullptr, nullptr, SERVING, set_flag, SETS(session.expects_buffers)},

    {"model", 0, "CPU", "list for this CPU model instead of this machine",
     CONTEXT_LIST, set_string, SETS(command.model)},
    {"help", 'h', nullptr, "show this text", COMMAND, set_flag, SETS(command.help)},
    {"version", 0, nullptr, "show the version", COMMAND, set_flag, SETS(command.version)},
    {},
};
// clang-format on

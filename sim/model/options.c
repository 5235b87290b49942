#include "sim/model/options.h"
#include "lib/libc.h"
#include "lib/parse.h"
#include "sim/model/core.h"

struct option {
    const char *name;           /* with the = or @ that comes before its value */
    const char *expected_value; /* describes it in an error; null for a flag */
    bool (*parse)(struct sim_options *options, const char *value, void *field);
    size_t offset;
};

static bool parse_flag(struct sim_options *, const char *, void *field)
{
    *(bool *)field = true;
    return true;
}

static bool parse_cpu(struct sim_options *options, const char *value, void *)
{
    options->efficient_cpu = sim_find_hybrid_cpu(value, 'e');
    options->cpu = options->efficient_cpu ? sim_find_hybrid_cpu(value, 'p') : sim_find_cpu(value);
    return options->cpu;
}

/* Stores the index plus 1, since 0 means every core. */
static bool parse_only(struct sim_options *options, const char *value, void *)
{
    return parse_unsigned(value, &options->only_core) && options->only_core++ < UINT8_MAX;
}

static bool parse_count(struct sim_options *, const char *value, void *field)
{
    uint64_t *count = field;
    return parse_unsigned(value, count) && *count >= 1 && *count <= UINT32_MAX;
}

static bool scan_counter(const char **cursor, uint64_t *set)
{
    bool is_fixed = **cursor == 'f';
    uint64_t index;
    *cursor += is_fixed;
    if (!scan_digits(cursor, 10, &index) || index >= 32)
        return false;
    *set |= BIT(is_fixed ? SIM_FIXED(index) : index);
    return true;
}

static bool parse_counter(struct sim_options *, const char *value, void *field)
{
    return scan_counter(&value, field) && !*value;
}

static bool parse_steal(struct sim_options *options, const char *value, void *field)
{
    return scan_counter(&value, field) && *value == '@' &&
           parse_count(options, value + 1, &options->steal_at);
}

/* COUNT@FIRST_READ or COUNT@FIRST_READ-END_READ. */
static bool parse_host_perf(struct sim_options *options, const char *value, void *)
{
    if (!scan_digits(&value, 10, &options->host_perf) || *value++ != '@' ||
        !scan_digits(&value, 10, &options->host_perf_at))
        return false;
    return !*value || (*value == '-' && parse_count(options, value + 1, &options->host_perf_end));
}

static bool parse_absent_msr(struct sim_options *options, const char *value, void *)
{
    uint64_t address;
    if (!parse_unsigned(value, &address) || address > UINT32_MAX ||
        options->absent_msr_count == SIM_MAX_ABSENT_MSRS)
        return false;
    options->absent_msrs[options->absent_msr_count++] = (uint32_t)address;
    return true;
}

static bool parse_load_rule(struct sim_options *, const char *value, void *field)
{
    return sim_parse_load_rule(field, value);
}

static bool parse_misprediction_rule(struct sim_options *, const char *value, void *field)
{
    return sim_parse_misprediction_rule(field, value);
}

static bool parse_event_class(struct sim_options *, const char *value, void *field)
{
    static const char *const names[] = {
        [SIM_LOADS] = "load", [SIM_STORES] = "store", [SIM_BRANCHES] = "branch"};
    enum sim_event_class *event_class = field;
    for (*event_class = SIM_LOADS; *event_class < ARRAY_SIZE(names); ++*event_class)
        if (strcasecmp(value, names[*event_class]) == 0)
            return true;
    return false;
}

#define AT(field) offsetof(struct sim_options, field)
#define COUNTER "a counter, such as 2, or f1 for a fixed one"
#define COUNT "a number from 1 to 4294967295"

static const struct option option_table[] = {
    {"cpu=", "the name of a modelled CPU", parse_cpu, AT(cpu)},
    {"only=", "the number of a core", parse_only, AT(only_core)},
    {"junk", nullptr, parse_flag, AT(junk)},
    {"wrap", nullptr, parse_flag, AT(wrap)},
    {"peaks", nullptr, parse_flag, AT(peaks)},
    {"hwp", nullptr, parse_flag, AT(hwp)},
    {"x2apic", nullptr, parse_flag, AT(x2apic)},
    {"no-freeze", nullptr, parse_flag, AT(no_freeze)},
    {"os", nullptr, parse_flag, AT(os)},
    {"trace", nullptr, parse_flag, AT(trace)},
    {"firmware=", COUNTER, parse_counter, AT(firmware)},
    {"dead=", COUNTER, parse_counter, AT(dead)},
    {"wrong=", COUNTER, parse_counter, AT(wrong)},
    {"steal=", "a counter and a number of reads, such as 2@100", parse_steal, AT(steal)},
    {"reset@", COUNT, parse_count, AT(reset_at)},
    {"smi=", COUNT, parse_count, AT(smi_interval)},
    {"nmi=", COUNT, parse_count, AT(nmi_interval)},
    {"throttle=", COUNT, parse_count, AT(throttle_interval)},
    {"ratio=", COUNT, parse_count, AT(ratio_interval)},
    {"bad-event=", COUNT, parse_count, AT(bad_event)},
    {"no-watchdog", nullptr, parse_flag, AT(no_watchdog)},
    {"host-perf=", "a number of counters and a range of reads, such as 2@100 or 2@100-900",
     parse_host_perf, AT(host_perf)},
    {"filtered-event=", COUNT, parse_count, AT(filtered_event)},
    {"jitter=", COUNT, parse_count, AT(jitter)},
    {"stuck-ratio=", COUNT, parse_count, AT(stuck_ratio)},
    {"cpuid-limit", nullptr, parse_flag, AT(cpuid_limit)},
    {"no-signature", nullptr, parse_flag, AT(no_signature)},
    {"seed=", COUNT, parse_count, AT(seed)},
    {"no-msr=", "an MSR's address, 16 times at most", parse_absent_msr, AT(absent_msrs)},
    {"load=", "VALUE/MASK:SOURCE:LATENCY, such as 0x40/0xc0:l2:20, 8 times at most",
     parse_load_rule, AT(sampling.loads)},
    {"mispredict=", "VALUE/MASK:PERCENT, such as 0/0:25, 8 times at most", parse_misprediction_rule,
     AT(sampling.mispredictions)},
    {"eventing=", "load, store or branch", parse_event_class, AT(sampling.eventing)},
    {"skid=", COUNT, parse_count, AT(sampling.skid)},
    {"invalid-rip=", COUNT, parse_count, AT(sampling.invalid_rip_interval)},
    {"wrong-path", nullptr, parse_flag, AT(sampling.wrong_path)},
    {"no-precise", nullptr, parse_flag, AT(sampling.no_precise)},
    {"no-lbr", nullptr, parse_flag, AT(sampling.no_lbr)},
};

static bool parse_option(struct sim_options *options, const char *token, struct error *error)
{
    for (const struct option *option = option_table;
         option < option_table + ARRAY_SIZE(option_table); option++) {
        size_t length = strlen(option->name);
        if (strncasecmp(token, option->name, length) != 0 ||
            (!option->expected_value && token[length]))
            continue;
        return option->parse(options, token + length, (char *)options + option->offset) ||
               fail(error, "%s: expected %s", token, option->expected_value);
    }
    return fail(error, "%s: unknown option", token);
}

static bool validate_for_cpu(const struct sim_options *options, struct error *error)
{
    const struct sim_cpu *cpu = options->cpu;
    uint64_t used = options->firmware | options->dead | options->wrong | options->steal;
    if (used & ~cpu->counters) {
        unsigned counter = (unsigned)__builtin_ctzll(used & ~cpu->counters);
        return fail(error, "%s has no counter " SIM_COUNTER_FORMAT, cpu->name,
                    SIM_COUNTER_NAME(counter));
    }
    if ((options->no_watchdog || options->host_perf || options->filtered_event) && !sim_is_kvm(cpu))
        return fail(error, "%s has no host: choose a kvm- model", cpu->name);
    if (options->hwp && !sim_has_hwp(options))
        return fail(error, "%s has neither HWP nor CPPC", cpu->name);
    return true;
}

bool sim_parse_options(struct sim_options *options, const char *line, struct error *error)
{
    static struct sim_rates rates;
    rates.count = rates.scenario = 0;
    *options =
        (struct sim_options){.cpu = sim_find_cpu(sim_get_cpu_name(0)), .seed = 1, .rates = &rates};
    while (*(line += strspn(line, " "))) {
        char token[64];
        size_t length = strcspn(line, " ");
        if (length >= sizeof token)
            return fail(error, "%.40s...: too long for an option", line);
        snprintf(token, sizeof token, "%.*s", (int)length, line);
        if (!(sim_is_rate_option(token) ? sim_parse_rate(&rates, token, error)
                                        : parse_option(options, token, error)))
            return false;
        line += length;
    }
    return validate_for_cpu(options, error);
}

struct sim_options sim_get_core_options(const struct sim_options *options, size_t index,
                                        bool is_efficient)
{
    struct sim_options core_options = *options;
    if (options->only_core && options->only_core != index + 1)
        core_options = (struct sim_options){
            .hwp = options->hwp, .x2apic = options->x2apic, .rates = options->rates};
    core_options.cpu =
        is_efficient && options->efficient_cpu ? options->efficient_cpu : options->cpu;
    core_options.os = options->os;
    core_options.sampling = options->sampling;
    core_options.seed = options->seed + index;
    core_options.firmware &= core_options.cpu->counters;
    core_options.steal &= core_options.cpu->counters;
    return core_options;
}

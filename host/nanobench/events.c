/* Translates nanoBench's config files and fixed counters into events. */
#include "host/nanobench/nanobench.h"

#include "bench/options/option_parser.h"
#include "host/compiler/compiler.h"
#include "host/os/scoped.h"
#include "lib/libc.h"
#include "lib/parse.h"
#include "pmu/event_spec.h"

#define BLANKS " \t"

static const struct config_field {
    const char *name, *term;
    bool has_value;
} fields[] = {
    {"CMSK", "cmask", true},
    {"AnyT", "any", false},
    {"EDG", "edge", false},
    {"INV", "inv", false},
    {"TakenAlone", "alone", false},
    {"CTR", "counter", true},
    {"MSR_3F6H", "ldlat", true},
    {"MSR_PF", "frontend", true},
    {"MSR_RSP0", "offcore_rsp", true},
    {"MSR_RSP1", "offcore_rsp", true},
};

static int get_field_length(const char *cursor)
{
    return (int)strcspn(cursor, "." BLANKS);
}

static bool scan_hex(const char **cursor, uint64_t *value)
{
    *cursor += strncasecmp(*cursor, "0x", 2) == 0 ? 2 : 0;
    return scan_digits(cursor, 16, value);
}

/* Scans "=NUMBER", in C's syntax, which must end the field. */
static bool scan_value(const char **cursor, uint64_t *value)
{
    if (**cursor != '=')
        return false;
    ++*cursor;
    bool is_octal = (*cursor)[0] == '0' && digit_value((*cursor)[1]) < 10;
    return (is_octal ? scan_digits(cursor, 8, value) : scan_unsigned(cursor, value)) &&
           !get_field_length(*cursor);
}

static bool add_field(const char **cursor, struct text *event, struct error *error)
{
    const char *start = *cursor;
    size_t length = strcspn(start, "=." BLANKS);
    *cursor += length;
    for (const struct config_field *field = fields; field < fields + ARRAY_SIZE(fields); field++) {
        if (strncasecmp(field->name, start, length) != 0 || field->name[length])
            continue;
        uint64_t value = 1;
        if (field->has_value ? !scan_value(cursor, &value) : get_field_length(*cursor) != 0)
            return fail(error, "'%.*s': %s takes %s", get_field_length(start), start, field->name,
                        field->has_value ? "=NUMBER" : "no value");
        text_printf(event, field->has_value ? ",%s=0x%lx" : ",%s", field->term, value);
        return true;
    }
    return fail(error, "there is no field '%.*s'", get_field_length(start), start);
}

bool nanobench_parse_counter_event(const char **line, struct text *event, struct error *error)
{
    const char *start = *line;
    uint64_t select, mask;
    if (!scan_hex(line, &select) || *(*line)++ != '.' || !scan_hex(line, &mask) ||
        get_field_length(*line))
        return fail(error, "'%.*s' does not start with EvtSel.UMASK in hexadecimal, as in C0.00",
                    (int)strcspn(start, BLANKS), start);
    text_printf(event, "cpu/event=0x%lx,umask=0x%lx", select, mask);
    while (**line == '.') {
        ++*line;
        if (!add_field(line, event, error))
            return false;
    }
    text_add(event, "/");
    return true;
}

bool nanobench_parse_msr_event(const char **line, struct text *event, struct error *error)
{
    SCOPED_TEXT writes = {};
    while (strncasecmp(*line, "msr_", 4) == 0) {
        uint64_t address, value;
        *line += 4;
        if (!scan_hex(line, &address))
            break;
        if (!**line || strchr(BLANKS, **line)) {
            text_printf(event, "msr/0x%lx%s/", address, text_string(&writes));
            return true;
        }
        if (!scan_value(line, &value))
            break;
        text_printf(&writes, ",0x%lx=0x%lx", address, value);
        *line += strspn(*line, "." BLANKS);
    }
    return fail(error, "expected [msr_ADDRESS=VALUE.]... msr_ADDRESS NAME, as in msr_611 ENERGY");
}

static bool add_line(struct nanobench *bench, struct nanobench_line line, struct error *error)
{
    ARENA_PUSH(&bench->job.arena, bench->lines, bench->line_count, line);
    return option_parse_argv(&(struct option_parser){.job = &bench->job},
                             (const char *[]){"--events", line.event}, 2, error);
}

/* The default, -usr 1 -os 0, needs no modifier: the ring that the code runs in is counted. */
static const char *add_ring_modifiers(struct nanobench *bench, const char *event)
{
    if (bench->counts_kernel != 1)
        return event;
    return arena_printf(&bench->job.arena, "%s:%s", event, bench->counts_user == 0 ? "k" : "uk");
}

static bool is_cycles_event(const char *text)
{
    enum { INTEL_CYCLES = 0x3c, AMD_CYCLES = 0x76 };
    struct event_spec spec;
    if (!event_spec_parse(text, &spec, &(struct error){}))
        return false;
    for (enum event_term term = 0; term < TERM_COUNT; term++)
        if (spec.terms[term] && term != TERM_EVENT && term != TERM_COUNTER && term != TERM_ALONE)
            return false;
    return spec.terms[TERM_EVENT] == INTEL_CYCLES || spec.terms[TERM_EVENT] == AMD_CYCLES;
}

static bool add_config_line(struct nanobench *bench, const char *text, bool is_msr,
                            struct error *error)
{
    SCOPED_TEXT event = {};
    const char *name = text;
    if (!(is_msr ? nanobench_parse_msr_event : nanobench_parse_counter_event)(&name, &event, error))
        return false;
    name += strspn(name, BLANKS);
    const char *spec = arena_copy(&bench->job.arena, event.data, event.length);
    spec = is_msr ? spec : add_ring_modifiers(bench, spec);
    struct nanobench_line line = {*name ? name : text, spec, .is_cycles = is_cycles_event(spec)};
    return add_line(bench, line, error);
}

static bool add_config(struct nanobench *bench, const char *path, bool is_msr, struct error *error)
{
    struct compiler compiler = {&bench->job.arena, &bench->job, .error = error};
    struct source source;
    if (!source_load(&compiler, path, &source))
        return false;
    size_t line_number = 0, previous_count = bench->line_count;
    for (char *rest = (char *)source.text; rest;) {
        char *line = strsep(&rest, "\n");
        line_number++;
        line += strspn(line, BLANKS);
        for (char *end = line + strlen(line); end > line && strchr(BLANKS, end[-1]);)
            *--end = '\0';
        if (*line && *line != '#' && !add_config_line(bench, line, is_msr, error))
            return fail_in(error, "%s:%zu", path, line_number);
    }
    return bench->line_count > previous_count ||
           fail(error, "%s names no event; add a line such as '%s'", path,
                is_msr ? "msr_611 ENERGY" : "C0.00 INST_RETIRED");
}

/* The target's vendor is not known yet, so this requests the counters of both vendors. */
static bool add_fixed_counters(struct nanobench *bench, struct error *error)
{
    const struct nanobench_line fixed[] = {
        {"RDTSC", "ticks", .vendors = ON_ANY_VENDOR},
        {"MPERF", "mperf", .vendors = ON_AMD},
        {"APERF", "aperf", .vendors = ON_AMD},
        {"Instructions retired", add_ring_modifiers(bench, "instructions"),
         .vendors = ON_ANY_VENDOR},
        {"Core cycles", add_ring_modifiers(bench, "cycles"), .vendors = ON_ANY_VENDOR},
        {"Reference cycles", add_ring_modifiers(bench, "ref-cycles"), .vendors = ON_NON_AMD},
    };
    for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
        if (!add_line(bench, fixed[i], error))
            return false;
    return true;
}

bool nanobench_add_events(struct nanobench *bench, struct error *error)
{
    if (bench->counts_user == 0 && bench->counts_kernel != 1)
        return fail(error, "with -usr 0 and -os 0 nothing would be counted");
    if (bench->fixed_counters && !add_fixed_counters(bench, error))
        return false;
    if (bench->config && !add_config(bench, bench->config, false, error))
        return false;
    return !bench->msr_config || add_config(bench, bench->msr_config, true, error);
}

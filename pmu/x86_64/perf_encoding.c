/* Converts an event select value to the raw encoding of Linux's perf_event_open(). */
#include "pmu/x86_64/intel.h"

#define SLOTS_ON_FIXED_COUNTER 0x0400
#define FIRST_METRIC_UMASK 0x80
#define AMD_FLOPS 0x003

/* Requires the PMU's sysfs file format/`file` to contain `text`. Uses one of `perf->formats`. */
static void require_format(struct perf_encoding *perf, const char *file, const char *text)
{
    perf->formats[perf->format_count++] = (struct perf_format){file, text};
}

struct perf_encoding pmu_encode_for_perf(const struct event *event)
{
    const struct event_encoding *encoding = &event->encodings[event->encoding_index];
    struct perf_encoding perf = {
        .config = encoding->select & ~EVTSEL_RINGS,
        .config1 = event->extra_value,
        .counts_user = encoding->select & EVTSEL_USR,
        .counts_sibling = encoding->select & EVTSEL_ANY,
    };
    if (BIT(event->counter) == FIXED_COUNTER(FIXED_SLOTS))
        perf.config = (perf.config & ~EVTSEL_CODE) | SLOTS_ON_FIXED_COUNTER;
    if (encoding->extra_msr)
        require_format(&perf, event_term_get_name(event_term_from_msr(encoding->extra_msr)),
                       "config1");
    if (encoding->select & EVTSEL_UMASK2)
        require_format(&perf, "umask", "40-47");
    if (encoding->select & EVTSEL_EQ)
        require_format(&perf, "eq", "36");
    if (encoding->select & EVTSEL_ANY)
        require_format(&perf, "any", "21");
    if (encoding->extra_msr == MSR_PEBS_LD_LAT)
        perf.unsupported_reason = "Linux applies a latency threshold only when it samples";
    if (event->paired && FIELD_GET(EVTSEL_EVENT, encoding->select) != AMD_FLOPS)
        perf.unsupported_reason = "the event needs two merged counters, and Linux uses one";
    if (event->perf_metric)
        perf.perf_metric_config =
            FIELD_PREP(EVTSEL_UMASK, FIRST_METRIC_UMASK + event->perf_metric - 1);
    return perf;
}

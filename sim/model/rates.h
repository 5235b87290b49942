/* Event rates that options set, in numbered scenarios between which the guest can switch. */
#pragma once

#include "lib/error.h"

/* A rate is a count per instruction, in millionths. */
#define SIM_ONE UINT64_C(1000000)

#define SIM_MAX_RATES 1024
#define SIM_METRIC_COUNT 8
#define SIM_C_STATES 4 /* of a core: C1, C3, C6 and C7 */

/* The rates that options set by name rather than by event code. */
enum sim_named {
    SIM_NAMED_CYCLES,
    SIM_NAMED_REF_CYCLES,
    SIM_NAMED_SLOTS,
    SIM_NAMED_APERF,
    SIM_NAMED_MPERF,
    SIM_NAMED_OTHERS,
    SIM_NAMED_RESIDENCY,
    SIM_NAMED_METRIC = SIM_NAMED_RESIDENCY + SIM_C_STATES, /* fractions of the slots */
    SIM_NAMED_COUNT = SIM_NAMED_METRIC + SIM_METRIC_COUNT,
};

struct sim_rates {
    struct sim_rate_rule {
        uint64_t config; /* or an enum sim_named */
        uint64_t extra, rate;
        uint32_t scenario;
        enum { SIM_BY_NAME, SIM_BY_CODE, SIM_BY_BITS } kind;
    } rules[SIM_MAX_RATES];
    size_t count;
    uint32_t scenario; /* the scenario of the next rule to be parsed */
};

/* The active scenario. It inherits from scenario 0 every rate that it does not set. */
struct sim_scenario {
    const struct sim_rates *rates;
    uint32_t number;
    uint64_t named[SIM_NAMED_COUNT];
    bool has_others;
};

/* Returns true if the option `token` is one for sim_parse_rate(). */
bool sim_is_rate_option(const char *token);

/*
 * Adds the rate or scenario= option `token` to `rates`. On failure, sets `error` and returns false.
 */
bool sim_parse_rate(struct sim_rates *rates, const char *token, struct error *error);

/* Returns true if `rates` sets the rate of any event other than a clock, or a top-down share. */
bool sim_has_event_rates(const struct sim_rates *rates);

/* Returns scenario `number` of `rates`, with its named rates resolved. */
struct sim_scenario sim_make_scenario(const struct sim_rates *rates, uint32_t number);

/*
 * Sets `rate` to the rate in `scenario` of the event `config` with the extra MSR value `extra`.
 * Returns false and leaves `rate` unchanged if no rule matches.
 */
bool sim_find_rate(const struct sim_scenario *scenario, uint64_t config, uint64_t extra,
                   uint64_t *rate);

/* Returns `instructions` times `rate`, and carries the fraction over in `remainder`. */
static inline uint64_t sim_scale_count(uint64_t instructions, uint64_t rate, uint64_t *remainder)
{
    uint64_t fraction = *remainder + instructions * (rate % SIM_ONE);
    *remainder = fraction % SIM_ONE;
    return instructions * (rate / SIM_ONE) + fraction / SIM_ONE;
}

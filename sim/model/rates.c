#include "sim/model/rates.h"
#include "lib/libc.h"
#include "lib/parse.h"
#include "sim/model/core.h"

#define SCENARIO "scenario="
#define MAX_RATE 10000
#define SLOTS_PER_CYCLE (SIM_SLOT_RATE / SIM_CYCLE_RATE)
#define IN_MILLIONTHS(count) (SIM_ONE * (count))
#define IN_255THS(count) (IN_MILLIONTHS(count) / 255)

static const struct {
    const char *name;
    uint64_t default_rate;
} names[SIM_NAMED_COUNT] = {
    {"cycles", IN_MILLIONTHS(SIM_CYCLE_RATE)},
    {"ref-cycles", IN_MILLIONTHS(SIM_TSC_RATE)},
    {"slots", 0},
    {"aperf", IN_MILLIONTHS(SIM_APERF_RATE)},
    {"mperf", 0},
    {"others", 0},
    {"core-c1-residency", 0},
    {"core-c3-residency", 0},
    {"core-c6-residency", 0},
    {"core-c7-residency", 0},
    {"topdown-retiring", IN_255THS(0x66)},
    {"topdown-bad-spec", IN_255THS(0x1a)},
    {"topdown-fe-bound", IN_255THS(0x33)},
    {"topdown-be-bound", IN_255THS(0x4c)},
    {"topdown-heavy-ops", IN_255THS(0x11)},
    {"topdown-br-mispredict", IN_255THS(0x0d)},
    {"topdown-fetch-lat", IN_255THS(0x22)},
    {"topdown-mem-bound", IN_255THS(0x33)},
};

/* Parses NAME=, rCODE[:EXTRA]= or bCODE= into `rule`, and advances `cursor` past the = sign. */
static bool scan_key(const char **cursor, struct sim_rate_rule *rule)
{
    const char *token = *cursor;
    size_t length = strcspn(token, "=");
    *cursor += length + (token[length] != '\0');
    for (*rule = (struct sim_rate_rule){}; rule->config < SIM_NAMED_COUNT; rule->config++) {
        const char *name = names[rule->config].name;
        if (strlen(name) == length && strncasecmp(token, name, length) == 0)
            return true;
    }
    const char *digits = token + 1;
    rule->kind = strncasecmp(token, "b", 1) == 0 ? SIM_BY_BITS : SIM_BY_CODE;
    if (!length || !strchr("rRbB", token[0]) || !scan_digits(&digits, 16, &rule->config))
        return false;
    if (*digits == ':') {
        digits++;
        if (!scan_unsigned(&digits, &rule->extra))
            return false;
    }
    return digits == token + length;
}

bool sim_is_rate_option(const char *token)
{
    return strncasecmp(token, SCENARIO, strlen(SCENARIO)) == 0 ||
           scan_key(&token, &(struct sim_rate_rule){});
}

bool sim_parse_rate(struct sim_rates *rates, const char *token, struct error *error)
{
    struct sim_rate_rule rule;
    const char *cursor = token;
    if (!scan_key(&cursor, &rule)) {
        uint64_t number;
        if (!parse_unsigned(cursor, &number) || number > UINT32_MAX)
            return fail(error, "%s: expected a number from 0 to 4294967295", token);
        rates->scenario = (uint32_t)number;
        return true;
    }
    double rate;
    int max_rate = rule.kind == SIM_BY_NAME && rule.config >= SIM_NAMED_METRIC ? 1 : MAX_RATE;
    if (!scan_real(&cursor, &rate) || *cursor || rate < 0 || rate > max_rate)
        return fail(error, "%s: expected a number from 0 to %d", token, max_rate);
    if (rates->count == SIM_MAX_RATES)
        return fail(error, "%s: the model holds %d rates", token, SIM_MAX_RATES);
    rule.rate = (uint64_t)(rate * SIM_ONE + 0.5);
    rule.scenario = rates->scenario;
    rates->rules[rates->count++] = rule;
    return true;
}

bool sim_has_event_rates(const struct sim_rates *rates)
{
    for (const struct sim_rate_rule *rule = rates->rules; rule < rates->rules + rates->count;
         rule++)
        if (rule->kind != SIM_BY_NAME || rule->config == SIM_NAMED_OTHERS ||
            rule->config >= SIM_NAMED_METRIC)
            return true;
    return false;
}

/*
 * Copies the named rates of scenario `number` to `named`. Returns the mask of those that it sets.
 */
static uint64_t apply_named_rates(const struct sim_rates *rates, uint32_t number, uint64_t *named)
{
    uint64_t given = 0;
    for (const struct sim_rate_rule *rule = rates->rules; rule < rates->rules + rates->count;
         rule++)
        if (rule->scenario == number && rule->kind == SIM_BY_NAME) {
            named[rule->config] = rule->rate;
            given |= BIT(rule->config);
        }
    return given;
}

struct sim_scenario sim_make_scenario(const struct sim_rates *rates, uint32_t number)
{
    struct sim_scenario scenario = {.rates = rates, .number = number};
    uint64_t *named = scenario.named;
    for (size_t i = 0; i < SIM_NAMED_COUNT; i++)
        named[i] = names[i].default_rate;
    uint64_t given = apply_named_rates(rates, 0, named);
    given |= apply_named_rates(rates, number, named);
    if (!(given & BIT(SIM_NAMED_SLOTS)))
        named[SIM_NAMED_SLOTS] = SLOTS_PER_CYCLE * named[SIM_NAMED_CYCLES];
    if (!(given & BIT(SIM_NAMED_MPERF)))
        named[SIM_NAMED_MPERF] = named[SIM_NAMED_REF_CYCLES];
    scenario.has_others = given & BIT(SIM_NAMED_OTHERS);
    return scenario;
}

static bool find_rate_in_scenario(const struct sim_rates *rates, uint32_t number, uint64_t config,
                                  uint64_t extra, uint64_t *rate)
{
    const struct sim_rate_rule *exact = nullptr;
    uint64_t sum = 0;
    bool has_sum = false;
    for (const struct sim_rate_rule *rule = rates->rules; rule < rates->rules + rates->count;
         rule++) {
        if (rule->scenario != number || rule->extra != extra)
            continue;
        if (rule->kind == SIM_BY_CODE && rule->config == config)
            exact = rule;
        if (rule->kind == SIM_BY_BITS &&
            rule->config == (config & (rule->config | ~EVTSEL_UMASK))) {
            sum += rule->rate;
            has_sum = true;
        }
    }
    if (exact || has_sum)
        *rate = exact ? exact->rate : sum;
    return exact || has_sum;
}

bool sim_find_rate(const struct sim_scenario *scenario, uint64_t config, uint64_t extra,
                   uint64_t *rate)
{
    return find_rate_in_scenario(scenario->rates, scenario->number, config, extra, rate) ||
           (scenario->number && find_rate_in_scenario(scenario->rates, 0, config, extra, rate));
}

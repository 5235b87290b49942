#include "sim/model/events.h"
#include "sim/model/fields.h"

#define ANY SIM_ANY_UMASK
#define ALL 0xffff
#define LOW_FOUR 0xf

// clang-format off
#define OFFCORE(first, second, bits) \
    {first, 0, MSR_OFFCORE_RSP_0, false, bits}, {second, first, MSR_OFFCORE_RSP_1, false, bits}
#define LATENCY(code, alone) {code, 0, MSR_PEBS_LD_LAT, alone, 0xffff}
#define FRONTEND(code, bits) {code, 0, MSR_PEBS_FRONTEND, true, bits}
#define COVE_FRONTEND(code) FRONTEND(code, 0x7fff1f)
#define CONSTRAINTS(...) (const struct sim_constraint[]){__VA_ARGS__, {}}
#define EXTRAS(...) (const struct sim_extra[]){__VA_ARGS__, {}}

static const struct sim_constraint unconstrained[] = {{}};
static const struct sim_extra no_extras[] = {{}};

const struct sim_events sim_plain_events = {unconstrained, no_extras};

/* The constraints of this core are unknown, so only architectural events work on every counter. */
const struct sim_events sim_unknown_events = {
    CONSTRAINTS({0x2e, 0x2e, ANY, ALL}, {0x3c, 0x3c, ANY, ALL}, {0xa4, 0xa4, 0x01, ALL},
                {0xc0, 0xc0, 0x00, ALL}, {0xc4, 0xc5, 0x00, ALL}, {0x00, 0xff, ANY, LOW_FOUR}),
    no_extras};

const struct sim_events sim_nehalem_events = {
    CONSTRAINTS({0x40, 0x43, ANY, 0x3}, {0x48, 0x48, ANY, 0x3}, {0x4e, 0x4e, ANY, 0x3},
                {0x51, 0x51, ANY, 0x3}, {0x63, 0x63, ANY, 0x3}),
    EXTRAS({0x01b7, 0, MSR_OFFCORE_RSP_0, false, 0xffff}, LATENCY(0x100b, true))};

const struct sim_events sim_sandy_bridge_events = {
    CONSTRAINTS({0x48, 0x48, 0x01, 0x4}, {0xa3, 0xa3, 0x02, 0x4}, {0xa3, 0xa3, 0x06, 0x4},
                {0xa3, 0xa3, 0x04, LOW_FOUR}, {0xa3, 0xa3, 0x05, LOW_FOUR},
                {0xc0, 0xc0, 0x01, 0x2}, {0xcd, 0xcd, ANY, 0x8}, {0xd0, 0xd3, ANY, LOW_FOUR}),
    EXTRAS(OFFCORE(0x01b7, 0x01bb, 0x3f807f8fff), LATENCY(0x01cd, true), {0x01c0, 0, 0, true, 0})};

const struct sim_events sim_haswell_events = {
    CONSTRAINTS({0x48, 0x48, 0x01, 0x4}, {0xa3, 0xa3, 0x08, 0x4}, {0xa3, 0xa3, 0x0c, 0x4},
                {0xc0, 0xc0, 0x01, 0x2}, {0xcd, 0xcd, 0x01, 0x8}),
    EXTRAS(OFFCORE(0x01b7, 0x01bb, 0x3fffff8fff), LATENCY(0x01cd, true))};

const struct sim_events sim_skylake_events = {
    CONSTRAINTS({0xc0, 0xc0, 0x01 | SIM_NO_CMASK, 0x2}),
    EXTRAS(OFFCORE(0x01b7, 0x01bb, 0x3fffff8fff), LATENCY(0x01cd, true),
           FRONTEND(0x01c6, 0x7fff17))};

const struct sim_events sim_ice_lake_events = {
    CONSTRAINTS({0x03, 0x0a, ANY, LOW_FOUR}, {0x1f, 0x28, ANY, LOW_FOUR},
                {0x32, 0x32, ANY, LOW_FOUR}, {0x48, 0x56, ANY, LOW_FOUR},
                {0x60, 0x8b, ANY, LOW_FOUR}, {0xa3, 0xa3, 0x04, ALL}, {0xa3, 0xa3, 0x10, ALL},
                {0xa3, 0xa3, 0x14, ALL}, {0xa3, 0xa3, ANY, LOW_FOUR}, {0xa8, 0xb0, ANY, LOW_FOUR},
                {0xb7, 0xbd, ANY, LOW_FOUR}, {0xd0, 0xe6, ANY, LOW_FOUR},
                {0xef, 0xf4, ANY, LOW_FOUR}),
    EXTRAS(OFFCORE(0x01b7, 0x01bb, 0x3fffffbfff), LATENCY(0x01cd, true),
           FRONTEND(0x01c6, 0x7fff17))};

static const struct sim_constraint golden_cove[] = {
    {0x2e, 0x2e, ANY, ALL}, {0x3c, 0x3c, ANY, ALL}, {0x01, 0x8f, ANY, LOW_FOUR},
    {0xa3, 0xa3, 0x04, ALL}, {0xa3, 0xa3, 0x10, ALL}, {0xa3, 0xa3, ANY, LOW_FOUR},
    {0xa4, 0xa4, 0x04, 0x1}, {0xa4, 0xa4, 0x08, 0x1}, {0xcd, 0xcd, 0x01, 0xfe},
    {0xcd, 0xcd, 0x02, 0x1}, {0xce, 0xce, ANY, 0x1}, {0xd0, 0xdf, ANY, LOW_FOUR}, {}};

#define COVE_EXTRAS(offcore_bits) \
    OFFCORE(0x012a, 0x012b, offcore_bits), LATENCY(0x01cd, true), COVE_FRONTEND(0x40ad), \
    COVE_FRONTEND(0x04c2)

const struct sim_events sim_golden_cove_events = {
    golden_cove, EXTRAS(COVE_EXTRAS(0x3fffffffff), COVE_FRONTEND(0x01c6))};

const struct sim_events sim_redwood_cove_events = {
    golden_cove, EXTRAS(COVE_EXTRAS(0x3fffffffff), COVE_FRONTEND(0x02c6), COVE_FRONTEND(0x03c6))};

const struct sim_events sim_lion_cove_events = {
    CONSTRAINTS({0x20, 0x20, ANY, LOW_FOUR}, {0x48, 0x48, 0x01, 0x4}, {0x75, 0x75, 0x01, 0x4},
                {0xa4, 0xa4, 0x04, 0x1}, {0xa4, 0xa4, 0x08, 0x1}, {0xa4, 0xa4, 0x10, 0x8},
                {0xb1, 0xb1, 0x01, 0x8}, {0xcd, 0xcd, 0x01, 0x3fc}, {0xcd, 0xcd, 0x02, 0x3},
                {0xd0, 0xd0, 0x87, ALL}, {0xd0, 0xdf, ANY, LOW_FOUR}),
    EXTRAS(COVE_EXTRAS(0xfffffffffff), COVE_FRONTEND(0x02c6), COVE_FRONTEND(0x03c6))};

/* On Atom cores the bit that asks for outstanding requests exists in the first MSR only. */
#define ATOM_OFFCORE(bits, outstanding) \
    {0x01b7, 0, MSR_OFFCORE_RSP_0, false, (bits) | BIT(outstanding)}, \
    {0x02b7, 0x01b7, MSR_OFFCORE_RSP_1, false, bits}

const struct sim_events sim_goldmont_events = {
    unconstrained, EXTRAS(ATOM_OFFCORE(0x360005ffbf | 0x40, 38))};

static const struct sim_constraint gracemont[] = {{0xd0, 0xd0, 0x05, 0x3}, {}};

const struct sim_events sim_gracemont_events = {
    gracemont, EXTRAS(ATOM_OFFCORE(0x7fffffffffffffff, 63), LATENCY(0x05d0, false))};

const struct sim_events sim_crestmont_events = {
    gracemont, EXTRAS(ATOM_OFFCORE(0x7fffffffffffffff, 63), LATENCY(0x05d0, false),
                      {0x0127, 0, MSR_SNOOP_RSP_0, false, 0x3fffffffff},
                      {0x0227, 0x0127, MSR_SNOOP_RSP_1, false, 0x3fffffffff})};
// clang-format on

static bool is_matching_rule(const struct sim_constraint *rule, uint64_t select)
{
    uint64_t event = FIELD_GET(EVTSEL_EVENT, select);
    if (event < rule->first_event || event > rule->last_event)
        return false;
    if (rule->umask & SIM_NO_CMASK && select & EVTSEL_CMASK)
        return false;
    return rule->umask == ANY || (uint8_t)rule->umask == FIELD_GET(EVTSEL_UMASK, select);
}

uint32_t sim_get_allowed_counters(const struct sim_events *events, uint64_t select)
{
    for (const struct sim_constraint *rule = events->constraints; rule->counters; rule++)
        if (is_matching_rule(rule, select))
            return rule->counters;
    return ALL;
}

const struct sim_extra *sim_find_extra(const struct sim_events *events, uint64_t select)
{
    for (const struct sim_extra *extra = events->extras; extra->code; extra++)
        if (extra->code == (select & (EVTSEL_EVENT | EVTSEL_UMASK)))
            return extra;
    return nullptr;
}

/*
 * The modulus is an odd prime, so any single wrong bit changes the rate. The offset of 200 keeps it
 * above the named rates, and ten seconds at the maximum still fit a 40-bit counter.
 */
uint32_t sim_get_default_rate(uint64_t config, uint64_t extra_value)
{
    return (uint32_t)(200 +
                      (config + 3 * (extra_value & UINT32_MAX) + 5 * (extra_value >> 32)) % 9973);
}

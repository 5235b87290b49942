#include "pmu/libpfm_tables.h"

#include "lib/libc.h"
#include "lib/parse.h"

static const struct libpfm_table tables[] = {
    {"atom", {"bonnell"}},
    {"slm", {"silvermont"}},
    {"glm", {"goldmont"}},
    {"tmt", {"snowridgex", "elkhartlake"}},
    {"knl", {"knightslanding"}},
    {"knm", {"knightslanding"}},
    {"nhm", {"nehalemep"}},
    {"nhm_ex", {"nehalemex"}},
    {"wsm", {"westmereep-sp"}},
    {"wsm_dp", {"westmereep-dp", "westmereex"}},
    {"snb", {"sandybridge"}},
    {"snb_ep", {"jaketown"}},
    {"ivb", {"ivybridge"}},
    {"ivb_ep", {"ivytown"}},
    {"hsw", {"haswell"}},
    {"hsw_ep", {"haswellx"}},
    {"bdw", {"broadwell"}},
    {"bdw_ep", {"broadwellx", "broadwellde"}},
    {"skl", {"skylake"}},
    {"skx", {"skylakex"}},
    {"clx", {"cascadelakex"}},
    {"icl", {"icelake", "tigerlake", "rocketlake"}},
    {"icx", {"icelakex"}},
    {"emr", {"emeraldrapids"}},
    {"spr", {"sapphirerapids", "emeraldrapids"}},
    {"gnr", {"graniterapids"}},
    {"adl_glc", {"alderlake-p"}},
    {"adl_grt", {"alderlake-e", "alderlaken"}},
    {"amd64_fam17h_zen1", {"zen1"}},
    {"amd64_fam17h", {"zen1"}},
    {"amd64_fam17h_zen2", {"zen2"}},
    {"amd64_fam19h_zen3", {"zen3"}},
    {"amd64_fam19h_zen4", {"zen4"}},
    {"amd64_fam1ah_zen5", {"zen5"}},
    {"arm_ac53", {"cortex-a53"}},
    {"arm_ac55", {"cortex-a55"}},
    {"arm_ac57", {"cortex-a57*"}},
    {"arm_ac72", {"cortex-*a72"}},
    {"arm_ac76", {"cortex-a76"}},
    {"arm_n1", {"neoverse-n1"}},
    {"arm_n2", {"neoverse-n2*"}},
    {"arm_n3", {"neoverse-n3"}},
    {"arm_v1", {"neoverse-v1"}},
    {"arm_v2", {"neoverse-*v2"}},
    {"arm_v3", {"neoverse-v3"}},
    {"arm_a64fx", {"a64fx"}},
    {"arm_monaka", {"monaka"}},
    {"arm_thunderx2", {"thunderx2"}},
    {"arm_kunpeng", {"hip08"}},
};

const struct libpfm_table *libpfm_get_table(size_t index)
{
    return index < ARRAY_SIZE(tables) ? &tables[index] : nullptr;
}

const struct libpfm_table *libpfm_find_table(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
        if (strcasecmp(name, tables[i].name) == 0)
            return &tables[i];
    return nullptr;
}

bool libpfm_table_has_set(const struct libpfm_table *table, const char *set_name)
{
    for (size_t i = 0; set_name && i < ARRAY_SIZE(table->sets) && table->sets[i]; i++)
        if (glob_match(table->sets[i], set_name))
            return true;
    return false;
}

uint64_t libpfm_get_field_bits(unsigned fields)
{
    /* Of an offcore response MSR: the request's two bytes, the supplier, the snoop and the rest. */
    static const uint64_t field_bits[] = {GENMASK(7, 0), GENMASK(15, 8), GENMASK(30, 16),
                                          GENMASK(37, 31), GENMASK(63, 38)};
    uint64_t bits = 0;
    for (size_t i = 0; i < ARRAY_SIZE(field_bits); i++)
        bits |= fields & BIT(i) ? field_bits[i] : 0;
    return bits;
}

bool libpfm_combine_unit_masks(struct packed_event *sum, const struct packed_event *next)
{
    uint64_t sum_bits = libpfm_get_field_bits(sum->extra_fields);
    uint64_t next_bits = libpfm_get_field_bits(next->extra_fields);
    uint64_t defaults = sum_bits > next_bits ? sum->extra_value : next->extra_value;
    sum->extra_value = (defaults & ~(sum_bits | next_bits)) | (sum->extra_value & sum_bits) |
                       (next->extra_value & next_bits);
    sum->extra_fields |= next->extra_fields;
    /* Skylake's default request also has the bit for any response, and a named one has not. */
    if ((sum->extra_fields & 1) && (sum->extra_value & GENMASK(30, 17)))
        sum->extra_value &= ~BIT(16);
    sum->umask |= next->umask;
    return sum->code == next->code && sum->cmask == next->cmask && sum->flags == next->flags;
}

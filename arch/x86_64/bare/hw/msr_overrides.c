#include "arch/x86_64/bare/hw/msr_overrides.h"

#include "arch/x86_64/registers.h"

/* Sets the bits `mask` of MSR `index` to `bits`, and returns the value that it then has. */
static uint64_t write_bits(uint32_t index, uint64_t mask, uint64_t bits)
{
    uint64_t value;
    if (msr_read(index, &value) && (value ^ bits) & mask &&
        msr_write(index, (value & ~mask) | (bits & mask)))
        msr_read(index, &value);
    return value;
}

static struct msr_override *find_or_add(struct msr_overrides *overrides, uint32_t index,
                                        uint64_t mask)
{
    struct msr_override *override = overrides->items, *end = override + overrides->count;
    while (override < end && override->index != index)
        override++;
    if (override == end) {
        uint64_t value;
        if (!msr_read(index, &value))
            return nullptr;
        if (overrides->count++ == ARRAY_SIZE(overrides->items))
            die("too many MSR overrides");
        *override = (struct msr_override){index, .saved = value, .value = value};
    }
    override->mask |= mask;
    return override;
}

bool msr_override_set(struct msr_overrides *overrides, uint32_t index, uint64_t mask,
                      uint64_t value)
{
    struct msr_override *override = find_or_add(overrides, index, mask);
    if (!override)
        return false;
    override->forced_mask |= mask;
    override->value = write_bits(index, mask, value);
    return !((override->value ^ value) & mask);
}

void msr_override_pin(struct msr_overrides *overrides, uint32_t index, uint64_t mask)
{
    find_or_add(overrides, index, mask);
}

uint64_t msr_overrides_get_forced_bits(const struct msr_overrides *overrides, uint32_t index)
{
    for (size_t i = 0; i < overrides->count; i++)
        if (overrides->items[i].index == index)
            return overrides->items[i].forced_mask;
    return 0;
}

void msr_overrides_reapply(const struct msr_overrides *overrides)
{
    for (size_t i = 0; i < overrides->count; i++)
        write_bits(overrides->items[i].index, overrides->items[i].mask, overrides->items[i].value);
}

/*
 * Skips MSRs that this thread did not change: their saved value may be another thread's override.
 */
void msr_overrides_restore(struct msr_overrides *overrides)
{
    while (overrides->count) {
        const struct msr_override *override = &overrides->items[--overrides->count];
        if (override->value != override->saved)
            write_bits(override->index, override->mask, override->saved);
    }
}

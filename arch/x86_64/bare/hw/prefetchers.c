/* Controls the hardware prefetchers, by the MSR bit that disables each on each CPU model. */
#include "arch/x86_64/bare/hw/controls.h"
#include "arch/x86_64/identify.h"
#include "lib/json.h"
#include "lib/libc.h"

#define MSR_MISC_FEATURE_CONTROL 0x1a4
#define MSR_PREFETCH_CONTROL 0xc0000108

#define CPUID_80000021_EAX_PREFETCH_CTL_MSR BIT(13)

struct msr_layout {
    uint32_t index;
    uint64_t bits[PREFETCHER_COUNT];
};

#define AT(name, bit) [PREFETCHER_##name] = BIT(bit)
static const struct msr_layout core_2 = {
    MSR_MISC_ENABLE, {AT(L2_STREAM, 9), AT(L2_ADJACENT, 19), AT(L1_STREAM, 37), AT(L1_IP, 39)}};
static const struct msr_layout nehalem = {
    MSR_MISC_FEATURE_CONTROL,
    {AT(L2_STREAM, 0), AT(L2_ADJACENT, 1), AT(L1_STREAM, 2), AT(L1_IP, 3)}};
static const struct msr_layout golden_cove = {
    MSR_MISC_FEATURE_CONTROL,
    {AT(L2_STREAM, 0), AT(L2_ADJACENT, 1), AT(L1_STREAM, 2), AT(L1_IP, 3), AT(L2_AMP, 5)}};
static const struct msr_layout silvermont = {MSR_MISC_FEATURE_CONTROL,
                                             {AT(L2_STREAM, 0), AT(L1_STREAM, 2)}};
static const struct msr_layout gracemont = {
    MSR_MISC_FEATURE_CONTROL,
    {AT(L2_STREAM, 0), AT(L1_STREAM, 2), AT(L1_IP, 3), AT(L1_PAGE, 4), AT(L2_AMP, 5)}};
static const struct msr_layout knights_landing = {MSR_MISC_FEATURE_CONTROL,
                                                  {AT(L1_STREAM, 0), AT(L2_STREAM, 1)}};
static const struct msr_layout zen = {
    MSR_PREFETCH_CONTROL,
    {AT(L1_STREAM, 0), AT(L1_IP, 1), AT(L1_REGION, 2), AT(L2_STREAM, 3), AT(L2_UP_DOWN, 5)}};

static const struct msr_layout *find_intel_layout(const struct cpu_info *cpu)
{
    static const struct {
        const char *models; /* of family 6, a byte each */
        const struct msr_layout *layout;
    } exceptions[] = {
        {"\x0f\x16\x17\x1d", &core_2},
        {"\x1c\x26\x27\x35\x36", nullptr},
        {"\x37\x4a\x4c\x4d\x5a\x5c\x5d\x5f\x75\x7a\x86\x96\x9c", &silvermont},
        {"\x57\x85", &knights_landing},
    };
    /* SERIALIZE came with Golden Cove and Gracemont. */
    if (cpu_has_feature(cpu, "serialize"))
        return cpuid_is_atom_core() ? &gracemont : &golden_cove;
    if (cpu->family != 6)
        return nullptr;
    for (size_t i = 0; i < ARRAY_SIZE(exceptions); i++)
        if (strchr(exceptions[i].models, (int)cpu->model))
            return exceptions[i].layout;
    return &nehalem;
}

/* Returns the layout of `cpu` and reads its MSR into `value`. Null if unknown or unreadable. */
static const struct msr_layout *find_layout(const struct cpu_info *cpu, uint64_t *value)
{
    const struct msr_layout *layout = nullptr;
    if (cpu->vendor == VENDOR_INTEL)
        layout = find_intel_layout(cpu);
    if (cpu->vendor == VENDOR_AMD &&
        cpuid_get_leaf(0x80000021, 0).eax & CPUID_80000021_EAX_PREFETCH_CTL_MSR)
        layout = &zen;
    return layout && !cpu_is_guest(cpu) && msr_read(layout->index, value) ? layout : nullptr;
}

static uint64_t get_disable_bits(const struct msr_layout *layout, unsigned mask)
{
    uint64_t bits = 0;
    for (unsigned i = 0; i < PREFETCHER_COUNT; i++)
        if (mask & BIT(i))
            bits |= layout->bits[i];
    return bits;
}

/* Appends the MSR `value` to `list` in the syntax of --prefetch: "l1-stream=on,l2-stream=off". */
static void write_list(const struct msr_layout *layout, uint64_t value, struct text *list)
{
    for (unsigned i = 0; i < PREFETCHER_COUNT; i++)
        if (layout->bits[i])
            text_printf(list, "%s%s=%s", list->length ? "," : "", prefetcher_names[i],
                        value & layout->bits[i] ? "off" : "on");
}

static bool reject_request(const struct msr_layout *layout, const char *problem, const char *name,
                           struct error *error)
{
    struct text list = {};
    uint64_t value;
    msr_read(layout->index, &value);
    write_list(layout, value, &list);
    error_set(error, "--prefetch: this CPU %s%s; it has %s", problem, name, text_string(&list));
    text_free(&list);
    return false;
}

bool prefetchers_apply(struct msr_overrides *overrides, const struct cpu_info *cpu,
                       const struct switch_list *request, struct error *error)
{
    uint64_t value;
    const struct msr_layout *layout = find_layout(cpu, &value);
    if (layout)
        msr_override_pin(overrides, layout->index, get_disable_bits(layout, ~0U));
    if (!request->text)
        return true;

    if (cpu_is_guest(cpu))
        return fail(error, "--prefetch: under a hypervisor the host controls the prefetchers");
    if (!layout)
        return fail(error, "--prefetch: this CPU has no known control for its prefetchers");
    for (unsigned i = 0; i < PREFETCHER_COUNT; i++)
        if (request->required & BIT(i) && !layout->bits[i])
            return reject_request(layout, "has no control for ", prefetcher_names[i], error);
    if (!msr_override_set(overrides, layout->index,
                          get_disable_bits(layout, request->on | request->off),
                          get_disable_bits(layout, request->off)))
        return reject_request(layout, "refused the setting", "", error);
    return true;
}

void prefetchers_describe(const struct cpu_info *cpu, struct text *out)
{
    uint64_t value;
    const struct msr_layout *layout = find_layout(cpu, &value);
    if (!layout) {
        json_put_string(out, "prefetchers", "unknown");
        return;
    }
    uint64_t all = get_disable_bits(layout, ~0U);
    struct text list = {};
    if ((value & all) == 0 || (value & all) == all)
        text_add(&list, value & all ? "off" : "on");
    else
        write_list(layout, value, &list);
    json_put_string(out, "prefetchers", text_string(&list));
    text_free(&list);
}

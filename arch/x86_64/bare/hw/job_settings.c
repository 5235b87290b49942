#include "arch/x86_64/bare/hw/job_settings.h"

#include "arch/x86_64/bare/hw/controls.h"
#include "arch/x86_64/registers.h"
#include "lib/json.h"

#define MSR_SPEC_CTRL 0x48
#define MSR_VIRT_SPEC_CTRL 0xc001011f
#define MSR_LS_CFG 0xc0011020

#define SPEC_CTRL_STIBP BIT(1)
#define SPEC_CTRL_SSBD BIT(2)
#define SPEC_CTRL_PSFD BIT(7)
#define CPUID_80000008_EBX_VIRT_SSBD BIT(25)

/* The bit of an MSR that is a control. `bit` is 0 if the CPU lacks the control. */
struct control_bit {
    uint32_t index;
    uint64_t bit;
};

/* Before Zen 2, SSBD is a model-specific bit, which a hypervisor offers through another MSR. */
static struct control_bit find_legacy_amd_ssbd(const struct cpu_info *cpu)
{
    static const uint64_t bits[] = {BIT(54), BIT(33), BIT(10)}; /* families 15h, 16h and 17h */
    if (cpuid_get_leaf(0x80000008, 0).ebx & CPUID_80000008_EBX_VIRT_SSBD)
        return (struct control_bit){MSR_VIRT_SPEC_CTRL, SPEC_CTRL_SSBD};
    if (cpu_is_guest(cpu) || cpu->family - 0x15 >= ARRAY_SIZE(bits))
        return (struct control_bit){};
    return (struct control_bit){MSR_LS_CFG, bits[cpu->family - 0x15]};
}

static struct control_bit find_control(const struct cpu_info *cpu, enum speculation_control control)
{
    /* Intel enumerates a control in EDX of a subleaf of leaf 7, and AMD in EBX of 0x80000008. */
    static const struct {
        uint64_t bit, intel_flag, amd_flag;
        uint32_t intel_subleaf;
    } controls[SPECULATION_COUNT] = {
        [SPECULATION_SSBD] = {SPEC_CTRL_SSBD, BIT(31), BIT(24), 0},
        [SPECULATION_PSFD] = {SPEC_CTRL_PSFD, BIT(0), BIT(28), 2},
        [SPECULATION_STIBP] = {SPEC_CTRL_STIBP, BIT(27), BIT(15), 0},
    };
    if (cpuid_get_leaf(7, controls[control].intel_subleaf).edx & controls[control].intel_flag ||
        cpuid_get_leaf(0x80000008, 0).ebx & controls[control].amd_flag)
        return (struct control_bit){MSR_SPEC_CTRL, controls[control].bit};
    if (control == SPECULATION_SSBD && cpu->vendor == VENDOR_AMD)
        return find_legacy_amd_ssbd(cpu);
    return (struct control_bit){};
}

/* Returns the bits of MSR `index` that the harness depends on, or that lock the MSR until reset. */
static uint64_t get_protected_bits(uint32_t index)
{
    switch (index) {
    case 0xe2: /* PKG_CST_CONFIG_CONTROL: the lock */
        return BIT(15);
    case MSR_MISC_ENABLE: /* MONITOR, the CPUID limit and no-execute */
        return BIT(18) | BIT(22) | BIT(34);
    case 0x610: /* PKG_POWER_LIMIT: the lock */
        return BIT(63);
    case 0x618: /* the locks of DRAM_, PP0_ and PP1_POWER_LIMIT, and of CONFIG_TDP_CONTROL */
    case 0x638:
    case 0x640:
    case 0x64b:
        return BIT(31);
    case 0xc0010015: /* HWCR: the SMM lock, MONITOR, the TSC's rate and IRPERF */
        return BIT(0) | BIT(9) | BIT(21) | BIT(24) | BIT(30);
    default:
        return 0;
    }
}

/* Removes the bits that are in use from `setting`. Fails if it would change them from `current`. */
static bool exclude_used_bits(const struct msr_overrides *overrides, struct msr_setting *setting,
                              uint64_t current, struct error *error)
{
    uint64_t changed = (current ^ setting->value) & setting->mask;
    uint64_t protected = get_protected_bits(setting->index);
    uint64_t forced = msr_overrides_get_forced_bits(overrides, setting->index);
    setting->mask &= ~(protected | forced);
    if (changed & protected)
        return fail(error,
                    "MSR 0x%x is 0x%lx, and barecount depends on its bits 0x%lx or could not "
                    "restore them; leave them out with ADDRESS=VALUE/MASK",
                    setting->index, current, changed & protected);
    return !(changed & forced) ||
           fail(error,
                "MSR 0x%x is 0x%lx, and its bits 0x%lx are set by --turbo, --prefetch, "
                "--speculation or barecount itself; leave them out with ADDRESS=VALUE/MASK, or "
                "free the clock's with --turbo keep",
                setting->index, current, changed & forced);
}

/* Writes `value` to the MSR of `setting`, and checks that the bits of its mask read back. */
static bool write_and_verify(const struct msr_setting *setting, uint64_t value, struct error *error)
{
    uint64_t actual;
    if (!msr_write(setting->index, value))
        return fail(error,
                    "writing 0x%lx to MSR 0x%x faults: it is read-only or locked, or the value has "
                    "a reserved bit",
                    value, setting->index);
    return (msr_read(setting->index, &actual) && !((actual ^ value) & setting->mask)) ||
           fail(error, "MSR 0x%x reads back as 0x%lx after a write of 0x%lx", setting->index,
                actual, value);
}

/* Restores the MSR once, so that a write which cannot be undone is found before any measurement. */
static bool check_reversible(const struct msr_setting *setting, uint64_t saved, struct error *error)
{
    bool ok = write_and_verify(setting, (saved & ~setting->mask) | (setting->value & setting->mask),
                               error);
    uint64_t actual;
    msr_write(setting->index, saved);
    msr_read(setting->index, &actual);
    if (ok && (actual ^ saved) & setting->mask)
        return fail(error, "MSR 0x%x cannot be restored to 0x%lx, and stays 0x%lx until a reset",
                    setting->index, saved, actual);
    return ok;
}

static bool apply_msr(struct msr_overrides *overrides, struct msr_setting setting,
                      struct error *error)
{
    uint64_t current;
    if (!msr_read(setting.index, &current))
        return fail(error, "reading MSR 0x%x faults: this CPU lacks it, or it is write-only",
                    setting.index);
    return exclude_used_bits(overrides, &setting, current, error) &&
           check_reversible(&setting, current, error) &&
           (msr_override_set(overrides, setting.index, setting.mask, setting.value) ||
            fail(error, "MSR 0x%x does not keep the value 0x%lx", setting.index, setting.value));
}

/* Without a request, only pins the control, so that a kernel's write to it does not last. */
static bool apply_control(struct msr_overrides *overrides, const struct cpu_info *cpu,
                          const struct switch_list *request, enum speculation_control control,
                          struct error *error)
{
    struct control_bit found = find_control(cpu, control);
    if (!(request->required & BIT(control))) {
        if (found.bit)
            msr_override_pin(overrides, found.index, found.bit);
        return true;
    }
    if (!found.bit)
        return fail(error, "CPUID does not list this control; %s",
                    cpu_is_guest(cpu) ? "the hypervisor may hide it"
                                      : "the CPU or its microcode lacks it");
    uint64_t value = request->on & BIT(control) ? found.bit : 0;
    return apply_msr(overrides, (struct msr_setting){found.index, value, found.bit}, error);
}

bool job_settings_apply(struct msr_overrides *overrides, const struct cpu_info *cpu,
                        const struct cpu_settings *settings, struct error *error)
{
    for (enum speculation_control control = 0; control < SPECULATION_COUNT; control++)
        if (!apply_control(overrides, cpu, &settings->speculation, control, error))
            return fail_in(error, "--speculation %s", speculation_names[control]);
    for (size_t i = 0; i < settings->msr_count; i++) {
        if (cpu_is_guest(cpu) && settings->msrs[i].index != MSR_SPEC_CTRL)
            return fail(error,
                        "--msr: a hypervisor may store MSR 0x%x and ignore it, so a guest can set "
                        "only 0x%x (SPEC_CTRL); boot an image on the machine itself",
                        settings->msrs[i].index, MSR_SPEC_CTRL);
        if (!apply_msr(overrides, settings->msrs[i], error))
            return fail_in(error, "--msr");
    }
    return true;
}

void job_settings_describe(const struct cpu_info *cpu, const struct cpu_settings *settings,
                           struct text *out)
{
    uint64_t value;
    for (enum speculation_control control = 0; control < SPECULATION_COUNT; control++) {
        struct control_bit found = find_control(cpu, control);
        if (found.bit && msr_read(found.index, &value))
            speculation_write_state(control, value & found.bit, out);
    }
    struct text list = {};
    for (size_t i = 0; i < settings->msr_count; i++)
        if (msr_read(settings->msrs[i].index, &value))
            text_printf(&list, "%s0x%x=0x%lx", list.length ? "," : "", settings->msrs[i].index,
                        value);
    if (list.length > 0)
        json_put_string(out, "msrs", list.data);
    text_free(&list);
}

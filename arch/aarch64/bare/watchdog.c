#include "arch/aarch64/bare/watchdog.h"

#include "arch/aarch64/bare/hw/arm.h"
#include "lib/json.h"

#define TIMER_ENABLE BIT(0)
#define ISR_I BIT(7)

/* The Base System Architecture's numbers for the timers' interrupts. */
#define HYPERVISOR_TIMER_PPI 26
#define VIRTUAL_TIMER_PPI 27
#define WAKE_SGI 1
#define PPI_COUNT (GIC_FIRST_SPI - GIC_FIRST_PPI)

/* A loaded host may delay an emulated or virtual timer, so each test waits up to 50 ms. */
#define TEST_TIMEOUTS_PER_SECOND 20
#define MIN_CLOCK_HZ 1000000

static void set_timer(uint64_t control, uint64_t compare)
{
    WRITE_CURRENT(cntv_cval_el0, cnthp_cval_el2, compare);
    WRITE_CURRENT(cntv_ctl_el0, cnthp_ctl_el2, control);
    EXECUTE("isb");
}

/* Returns whether bc_sleep needs the virtual timer set separately. At EL1 it is the watchdog. */
static bool uses_virtual_timer(const struct watchdog *watchdog)
{
    return watchdog->sleeper_count && get_exception_level() == 2;
}

static void set_virtual_timer(uint64_t control, uint64_t compare)
{
    if (is_vhe_enabled()) {
        WRITE(cntv_cval_el02, compare);
        WRITE(cntv_ctl_el02, control);
    } else {
        WRITE(cntv_cval_el0, compare);
        WRITE(cntv_ctl_el0, control);
    }
}

bool interrupt_is_pending(void)
{
    return READ(isr_el1) & ISR_I;
}

void watchdog_rearm(const struct watchdog *watchdog)
{
    gic_enable_interface(&watchdog->gic);
    if (uses_virtual_timer(watchdog))
        set_virtual_timer(TIMER_ENABLE, watchdog->deadline);
    /* For this compare value QEMU advances its clock to the end, or hangs if CNTVOFF is not 0. */
    if (watchdog->deadline == UINT64_MAX)
        set_timer(0, 0);
    else
        set_timer(watchdog->interrupt ? TIMER_ENABLE : 0, watchdog->deadline);
}

/* U-Boot masks nothing when it raises the task priority. */
static void arm_with_interrupts(struct watchdog *watchdog, uint64_t deadline, uint64_t allowed)
{
    watchdog->saved_daif = READ(daif);
    EXECUTE("msr daifset, #3");
    watchdog->saved_control = READ_CURRENT(cntv_ctl_el0, cnthp_ctl_el2);
    watchdog->saved_compare = READ_CURRENT(cntv_cval_el0, cnthp_cval_el2);
    watchdog->deadline = deadline;
    if (uses_virtual_timer(watchdog)) {
        bool has_vhe = is_vhe_enabled();
        watchdog->saved_virtual_control = has_vhe ? READ(cntv_ctl_el02) : READ(cntv_ctl_el0);
        watchdog->saved_virtual_compare = has_vhe ? READ(cntv_cval_el02) : READ(cntv_cval_el0);
        allowed |= BIT(VIRTUAL_TIMER_PPI);
    }
    gic_mask_interrupts(&watchdog->gic,
                        allowed | (watchdog->interrupt ? BIT(watchdog->interrupt) : 0));
    watchdog_rearm(watchdog);
}

void watchdog_arm(struct watchdog *watchdog, uint64_t deadline)
{
    arm_with_interrupts(watchdog, deadline, watchdog->extra_ppis);
}

/* The interrupt is level-triggered and was never acknowledged, so resetting the timer clears it. */
void watchdog_disarm(const struct watchdog *watchdog)
{
    if (uses_virtual_timer(watchdog))
        set_virtual_timer(watchdog->saved_virtual_control, watchdog->saved_virtual_compare);
    set_timer(watchdog->saved_control, watchdog->saved_compare);
    gic_restore(&watchdog->gic);
    WRITE(daif, watchdog->saved_daif);
}

void watchdog_wake(const struct watchdog *target)
{
    gic_send_sgi(&target->gic, WAKE_SGI);
}

/* A pending interrupt ends WFI even while it is masked. */
bool watchdog_sleep(struct watchdog *watchdog, uint64_t deadline)
{
    arm_with_interrupts(watchdog, deadline, BIT(WAKE_SGI));
    bool woken = false;
    while (!woken && clock_read() < deadline) {
        EXECUTE("dsb sy; wfi");
        woken = gic_acknowledge(&watchdog->gic) == WAKE_SGI;
    }
    watchdog_disarm(watchdog);
    return woken;
}

static bool wait_for_pending_state(const struct gic *gic, bool expected, uint64_t timeout)
{
    for (uint64_t start = clock_read(); clock_read() - start < timeout; gic_resample(gic))
        if (interrupt_is_pending() == expected)
            return true;
    return interrupt_is_pending() == expected;
}

unsigned watchdog_find_ppi(struct watchdog *watchdog, unsigned default_ppi,
                           void (*raise)(bool raised))
{
    uint64_t timeout = MAX(sysreg_read(CNTFRQ_EL0), MIN_CLOCK_HZ) / TEST_TIMEOUTS_PER_SECOND;
    for (unsigned i = 0; watchdog->gic.version && i < PPI_COUNT; i++) {
        unsigned interrupt = GIC_FIRST_PPI + (default_ppi + i) % PPI_COUNT;
        arm_with_interrupts(watchdog, 0, BIT(interrupt));
        set_timer(0, 0);
        wait_for_pending_state(&watchdog->gic, false, timeout);
        raise(true);
        bool was_raised = wait_for_pending_state(&watchdog->gic, true, timeout);
        raise(false);
        bool is_verified = was_raised && wait_for_pending_state(&watchdog->gic, false, timeout);
        watchdog_disarm(watchdog);
        if (is_verified)
            return interrupt;
    }
    return 0;
}

static void raise_timer(bool raised)
{
    set_timer(raised ? TIMER_ENABLE : 0, 0);
}

void watchdog_open(struct watchdog *watchdog, const struct board *board, bool on_boot_thread)
{
    *watchdog = (struct watchdog){.gic = gic_open(board, on_boot_thread)};
    unsigned default_ppi = get_exception_level() == 2 ? HYPERVISOR_TIMER_PPI : VIRTUAL_TIMER_PPI;
    watchdog->interrupt = watchdog_find_ppi(watchdog, default_ppi, raise_timer);
}

void watchdog_close(const struct watchdog *watchdog)
{
    gic_close(&watchdog->gic);
}

void watchdog_describe(const struct watchdog *watchdog, struct text *out)
{
    static const char *const controllers[] = {"none", "gicv1", "gicv2", "gicv3", "gicv4"};
    bool at_el2 = get_exception_level() == 2;
    const char *timer = at_el2 ? "hypervisor timer" : "virtual timer";
    json_put_string(out, "interrupt_controller", controllers[watchdog->gic.version]);
    json_put_string(out, "timeout_source", watchdog->interrupt ? timer : "none");
    json_put_bool(out, "timeout_stops_masked", watchdog->interrupt && at_el2);
}

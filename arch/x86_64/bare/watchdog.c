#include "arch/x86_64/bare/watchdog.h"

#include "lib/json.h"

#define TEST_DELAY_US 2000
#define TEST_TIMEOUT_US 1000000
#define DELIVERY_US 200

/* Sources are armed late, so that an error in either clock's rate does not make them early. */
#define LATE_FACTOR 1.01
#define LATE_SECONDS 0.001

struct watchdog_source {
    const char *name;
    bool stops_halt;
    bool (*open)(struct watchdog *watchdog);
    void (*arm)(struct watchdog *watchdog, double seconds);
    void (*disarm)(struct watchdog *watchdog);
    void (*close)(struct watchdog *watchdog);
};

static bool open_hpet_message(struct watchdog *watchdog)
{
    return hpet_open(&watchdog->hpet, &watchdog->machine->board, true, watchdog->apic->id);
}

static bool open_hpet_pin(struct watchdog *watchdog)
{
    return hpet_open(&watchdog->hpet, &watchdog->machine->board, false, watchdog->apic->id);
}

static void arm_hpet(struct watchdog *watchdog, double seconds)
{
    hpet_arm(&watchdog->hpet, seconds);
}

static void disarm_hpet(struct watchdog *watchdog)
{
    hpet_disarm(&watchdog->hpet);
}

static void close_hpet(struct watchdog *watchdog)
{
    hpet_close(&watchdog->hpet);
}

/* A watcher thread polls the deadline on its APIC timer: every 4 to 220 ms, by the timer's rate. */
#define WATCH_VECTOR 0xf0
#define WATCH_TICKS BIT(22)
#define WATCH_FIRING UINT64_MAX

static bool swap_deadline(struct watchdog *watchdog, uint64_t expected, uint64_t value)
{
    return __atomic_compare_exchange_n(&watchdog->shared_deadline, &expected, value, false,
                                       __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

static void poll_deadline(struct smp *smp, void *argument)
{
    struct watchdog *watchdog = argument;
    struct apic apic = apic_enable();
    apic_acquire_timer(&apic, WATCH_VECTOR);
    smp_signal_ready(smp);
    for (;;) {
        apic_write(&apic, APIC_TIMER_INITIAL, WATCH_TICKS);
        __asm__ volatile("sti; hlt; cli" ::: "memory");
        apic_write(&apic, APIC_EOI, 0);
        uint64_t deadline = __atomic_load_n(&watchdog->shared_deadline, __ATOMIC_SEQ_CST);
        if (deadline && clock_read() >= deadline &&
            swap_deadline(watchdog, deadline, WATCH_FIRING)) {
            apic_send_ipi(&apic, watchdog->apic->id, DELIVER_NMI);
            swap_deadline(watchdog, WATCH_FIRING, 0);
        }
    }
}

static bool is_core_in_use(const struct machine *machine, uint32_t id, uint32_t own_id)
{
    const struct board *board = &machine->board;
    for (size_t i = 0; i < board->thread_count; i++)
        if ((machine->is_started[i] || board->threads[i] == own_id) &&
            !((board->threads[i] ^ id) >> machine->smp.cpu.thread_bits))
            return true;
    return false;
}

/*
 * Returns the APIC id that differs most from the caller's, and so shares the least hardware with
 * it, among cores that do not measure. Returns the caller's id if there is none.
 */
static uint32_t find_watcher(const struct watchdog *watchdog)
{
    const struct board *board = &watchdog->machine->board;
    uint32_t own_id = watchdog->apic->id, best = own_id;
    for (size_t i = 0; i < board->thread_count; i++)
        if ((board->threads[i] ^ own_id) > (best ^ own_id) &&
            !is_core_in_use(watchdog->machine, board->threads[i], own_id))
            best = board->threads[i];
    return best;
}

static bool open_watcher(struct watchdog *watchdog)
{
    struct smp *smp = &watchdog->machine->smp;
    watchdog->watcher_id = find_watcher(watchdog);
    return smp->parked_count && watchdog->watcher_id != watchdog->apic->id &&
           smp_start_thread(smp, watchdog->watcher_id, poll_deadline, watchdog);
}

static void arm_watcher(struct watchdog *watchdog, double)
{
    __atomic_store_n(&watchdog->shared_deadline, watchdog->deadline, __ATOMIC_SEQ_CST);
}

static void disarm_watcher(struct watchdog *watchdog)
{
    uint64_t end = clock_get_deadline(&watchdog->machine->clock, TEST_TIMEOUT_US);
    while (clock_read() < end) {
        uint64_t deadline = __atomic_load_n(&watchdog->shared_deadline, __ATOMIC_SEQ_CST);
        if (deadline != WATCH_FIRING && swap_deadline(watchdog, deadline, 0))
            return;
    }
}

static void close_watcher(struct watchdog *watchdog)
{
    smp_park_thread(&watchdog->machine->smp, watchdog->watcher_id);
}

/* The core's clock may run faster than the time-stamp counter. */
#define CYCLES_PER_TICK 1.5

static bool open_counter(struct watchdog *watchdog)
{
    return watchdog->spare.reserve(watchdog->spare.context, true);
}

static void arm_counter(struct watchdog *watchdog, double seconds)
{
    double cycles = seconds * (double)watchdog->machine->clock.hz * CYCLES_PER_TICK;
    watchdog->spare.set(watchdog->spare.context, (uint64_t)cycles);
    apic_write(watchdog->apic, APIC_LVT_COUNTER, DELIVER_NMI);
}

static void disarm_counter(struct watchdog *watchdog)
{
    apic_write(watchdog->apic, APIC_LVT_COUNTER, DELIVER_NMI | DELIVERY_MASKED);
    watchdog->spare.set(watchdog->spare.context, 0);
}

static void close_counter(struct watchdog *watchdog)
{
    watchdog->spare.reserve(watchdog->spare.context, false);
}

/* In order of increasing disturbance. The cycle counter stops in hlt, so it cannot end a halt. */
static const struct watchdog_source sources[] = {
    {"hpet message", true, open_hpet_message, arm_hpet, disarm_hpet, close_hpet},
    {"hpet pin", true, open_hpet_pin, arm_hpet, disarm_hpet, close_hpet},
    {"another core", true, open_watcher, arm_watcher, disarm_watcher, close_watcher},
    {"counter", false, open_counter, arm_counter, disarm_counter, close_counter},
};

static void arm_source(void *context)
{
    struct watchdog *watchdog = context;
    uint64_t deadline = watchdog->deadline, now = clock_read();
    if (!deadline || !watchdog->source)
        return;
    double seconds = (double)(deadline - MIN(deadline, now)) / (double)watchdog->machine->clock.hz;
    watchdog->source->arm(watchdog, seconds * LATE_FACTOR + LATE_SECONDS);
}

void watchdog_arm(struct watchdog *watchdog, uint64_t deadline)
{
    watchdog->deadline = deadline;
    arm_source(watchdog);
}

void watchdog_disarm(struct watchdog *watchdog)
{
    uint64_t deadline = watchdog->deadline;
    watchdog->deadline = 0;
    if (!watchdog->source)
        return;
    watchdog->source->disarm(watchdog);
    if (clock_read() >= deadline)
        clock_wait(&watchdog->machine->clock, DELIVERY_US);
}

/* Returns whether the current source sends exactly one NMI, and not before the deadline. */
static bool test_source(struct watchdog *watchdog, struct sandbox *sandbox)
{
    const struct clock *clock = &watchdog->machine->clock;
    uint64_t deadline = clock_get_deadline(clock, TEST_DELAY_US),
             end = clock_get_deadline(clock, TEST_TIMEOUT_US);
    struct apic_saved saved;
    apic_save(watchdog->apic, &saved);
    sandbox_enter(sandbox, deadline);

    uint64_t before = sandbox_get_nmi_count(sandbox);
    watchdog_arm(watchdog, deadline);
    while (sandbox_get_nmi_count(sandbox) == before && clock_read() < end)
        continue;
    bool is_early = clock_read() < deadline;
    watchdog_disarm(watchdog);
    bool has_one_nmi = sandbox_get_nmi_count(sandbox) == before + 1;

    sandbox_leave(sandbox);
    apic_restore(watchdog->apic, &saved);
    return has_one_nmi && !is_early;
}

void watchdog_select_source(struct watchdog *watchdog, struct sandbox *sandbox)
{
    sandbox->on_early_nmi = arm_source;
    sandbox->context = watchdog;
    for (size_t i = 0; i < ARRAY_SIZE(sources) && watchdog->apic->mode != APIC_OFF; i++) {
        if (!sources[i].open(watchdog))
            continue;
        watchdog->source = &sources[i];
        /* The second test catches a source that cannot be rearmed. */
        bool fires = test_source(watchdog, sandbox);
        if (fires && test_source(watchdog, sandbox))
            return;
        watchdog_close(watchdog);
    }
}

void watchdog_close(struct watchdog *watchdog)
{
    if (watchdog->source)
        watchdog->source->close(watchdog);
    watchdog->source = nullptr;
}

void watchdog_describe(const struct watchdog *watchdog, struct text *out)
{
    /* A secondary thread has no `machine` and no source: the boot thread interrupts it. */
    const char *fallback = watchdog->machine ? "none" : "boot core";
    json_put_string(out, "timeout_source", watchdog->source ? watchdog->source->name : fallback);
    json_put_bool(out, "timeout_stops_hlt",
                  watchdog->source ? watchdog->source->stops_halt : !watchdog->machine);
}

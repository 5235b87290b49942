/* Implements bench/platform/sampler.h with counter overflow interrupts. */
#include "boot/platform/cpu_state.h"
#include "lib/libc.h"
#include "pmu/overflow.h"

/* After cancelling, wait 100 us for an interrupt in flight: firmware treats one as a crash. */
#define DELIVERY_DELAYS_PER_SECOND 10000

struct precise_state {
    const struct precise_driver *driver;
    struct precise_session session;
    uint8_t storage[2 * PRECISE_BUFFER_SIZE]; /* contains one aligned page */
};

static_assert(PRECISE_BUFFER_SIZE == PAGE_SIZE);

bool platform_has_timer(void)
{
    return false;
}

/* Updates the sampler of `cpu` from its hardware. Returns false if that has not interrupted. */
static bool read_sample(struct cpu_context *cpu)
{
    struct sampler *sampler = cpu->state->sampler;
    struct precise_state *precise = cpu->state->precise;
    return precise ? precise->driver->read(&precise->session, &sampler->sample, &sampler->skid)
                   : pmu_has_overflowed(&cpu->pmu, sampler->event, &sampler->skid);
}

/* Haswell sends a second interrupt if it is unmasked while the overflow still shows. */
static void clear_overflow(struct cpu_context *cpu)
{
    struct precise_state *precise = cpu->state->precise;
    if (precise)
        precise->driver->acknowledge(&precise->session);
    else
        pmu_clear_overflow(&cpu->pmu, cpu->state->sampler->event);
}

static void handle_overflow(void *context, const struct interrupted_frame *frame)
{
    struct cpu_context *cpu = context;
    struct sampler *sampler = cpu->state->sampler;
    if (!cpu->state->is_sampling) {
        clear_overflow(cpu);
    } else if (read_sample(cpu)) {
        sampler->on_sample(sampler, frame);
        return;
    }
    thread_unmask_overflow(cpu->state->thread);
}

const char *platform_open_sampler(struct cpu_context *cpu, struct sampler *sampler,
                                  struct event *events, size_t count, unsigned pass)
{
    platform_start_counters(cpu, events, count, pass, &(struct disturbance_probes){});
    cpu->state->sampler = sampler;
    if (sampler->event->reason[0])
        return sampler->event->reason;
    const char *reason = pmu_check_overflow_support(&cpu->pmu, sampler->event);
    if (reason)
        return reason;
    return thread_set_overflow_handler(cpu->state->thread,
                                       (struct overflow_handler){handle_overflow, .context = cpu});
}

static bool start_precise_session(struct cpu_context *cpu, struct precise_state *precise)
{
    struct precise_session *session = &precise->session;
    platform_start_counters(cpu, session->events, session->event_count, 0,
                            &(struct disturbance_probes){});
    if (session->events[1].reason[0])
        precise_reject(session, "%s", session->events[1].reason);
    if (session->events[0].reason[0] || !precise->driver->arm(session))
        return false;
    const char *reason = thread_set_overflow_handler(
        cpu->state->thread,
        (struct overflow_handler){
            handle_overflow, cpu, .page = session->needs_buffer ? session->buffer : nullptr,
            .extended_lvt = session->extended_lvt, .entry_msr = session->entry_write.index,
            .entry_value = session->entry_write.value});
    return !reason || precise_reject(session, "%s", reason);
}

const char *platform_open_precise_sampler(struct cpu_context *cpu, struct sampler *sampler)
{
    struct precise_state *precise =
        memset(xrealloc(nullptr, sizeof(*precise)), 0, sizeof(*precise));
    struct precise_session *session = &precise->session;
    cpu->state->sampler = sampler;
    cpu->state->precise = precise;
    session->pmu = &cpu->pmu;
    session->kind = sampler->precise_kind;
    session->events[0] = *sampler->event;
    session->buffer = (uint64_t *)ALIGN_UP((uint64_t)precise->storage, PAGE_SIZE);
    precise->driver = pmu_plan_precise(session);
    sampler->method = session->method;
    if (precise->driver && start_precise_session(cpu, precise))
        return nullptr;
    event_reject(sampler->event, "%s", session->events[0].reason);
    return sampler->event->reason;
}

void platform_close_sampler(struct cpu_context *cpu)
{
    thread_clear_overflow_handler(cpu->state->thread);
    platform_stop_counters(cpu);
    free(cpu->state->precise);
    cpu->state->precise = nullptr;
}

void platform_schedule_interrupt(struct cpu_context *cpu, uint64_t period)
{
    struct cpu_state *state = cpu->state;
    struct precise_state *precise = state->precise;
    state->is_sampling = period > 0;
    clear_overflow(cpu);
    /* Unmasking is slow, so it precedes the counter write and does not use up the period. */
    if (period)
        thread_unmask_overflow(state->thread);
    if (precise)
        precise->driver->set_period(&precise->session, period);
    else
        pmu_set_overflow_period(&cpu->pmu, state->sampler->event, period);
    if (!period)
        clock_spin(cpu->clock_hz / DELIVERY_DELAYS_PER_SECOND);
}

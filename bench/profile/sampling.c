#include "bench/profile/sampling.h"

#include "bench/measure/result_record.h"
#include "lib/libc.h"

#define TIMING_SECONDS 20e-3
/* If one execution takes this fraction of the timeout, ordinary sampling would use most of it. */
#define LONG_RUN_FRACTION 0.005

/* The log cursor advances after each block, and at no other time. */
const struct probe sampling_bracket_probe = {
    .kind = PROBE_MEMORY, .index = CONTROL(log_cursor), .mask = UINT64_MAX};

bool sampling_is_in_block(const struct harness *harness, size_t probe)
{
    uint64_t cursor = harness->memory->control->log_cursor;
    return harness_get_live_reading(harness, false, probe) == cursor &&
           harness_get_live_reading(harness, true, probe) != cursor;
}

bool sampling_load_block(struct measurement *m, struct harness *harness, struct block block,
                         uint64_t iteration_count)
{
    harness->memory = &m->memory;
    harness->blocks[0] = block;
    harness->block_count = 1;
    m->memory.control->iteration_counts[0] = iteration_count;
    return measurement_load_harness(m, harness);
}

/* Times one execution. A slow one is repeated if time allows, since the first runs cold. */
static bool time_execution(struct measurement *m, double *seconds)
{
    struct harness *harness = arena_alloc(&m->arena, sizeof(*harness));
    double timeout = m->input->options.timeout_seconds;
    struct block block = {.linker = &m->memory.linker, .copies = 1};
    if (!sampling_load_block(m, harness, block, 1))
        return false;
    bool ok = true;
    for (int attempt = 0; ok && attempt < 2; attempt++) {
        uint64_t start = clock_read();
        ok = sampling_run_rounds(m, harness, 1, 0);
        *seconds = ticks_to_seconds(m->cpu, clock_read() - start);
        if (*seconds < timeout * LONG_RUN_FRACTION || *seconds > timeout / 20)
            break;
    }
    harness_unload(harness);
    return ok;
}

bool sampling_prepare(struct measurement *m)
{
    double seconds;
    if (m->group)
        return true;
    struct measurement_input *input = measurement_copy_input(m);
    input->options.sample_count = AUTOMATIC;
    if (!time_execution(m, &seconds))
        return false;
    if (seconds >= input->options.timeout_seconds * LONG_RUN_FRACTION &&
        input->options.unroll == AUTOMATIC) {
        static const struct sampling_config fast_sampling = {.min_samples = 3, .tolerance = 0.02};
        input->sampling = &fast_sampling;
        input->options.unroll = 1;
        input->options.baseline = BASELINE_EMPTY;
    }
    measurement_restart_timeout(m);
    return true;
}

void sampling_set_error(struct measurement *m, const char *format, ...)
{
    char reason[sizeof(m->status.error.message)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    if (m->status.code != STATUS_ERROR)
        status_set(&m->status, STATUS_ERROR, "no %s: %s", mode_get_name(m->input->options.mode),
                   reason);
}

size_t sampling_open_record(const struct measurement *m, const char *type, struct text *out)
{
    size_t start = record_open(out, type);
    result_write_item(m->input->item, out);
    json_put_integer(out, "cpu", m->cpu->location.number);
    json_put_flag(out, "emulated", m->cpu->info.is_emulated);
    return start;
}

bool sampling_run_rounds(struct measurement *m, struct harness *harness, size_t round_count,
                         uint64_t period)
{
    struct run_exit run_exit;
    if (!measurement_poll_cancel(m))
        return false;
    memset(m->memory.control->readings, 0, sizeof(m->memory.control->readings));
    measurement_restart_timeout(m);
    platform_enter_critical(m->cpu, m->deadline_ticks);
    if (period)
        platform_schedule_interrupt(m->cpu, period);
    bool ok = harness_run_rounds(harness, round_count, &run_exit);
    if (period)
        platform_schedule_interrupt(m->cpu, 0);
    platform_leave_critical(m->cpu);
    m->status.counters_lost = run_exit.counters_lost;
    return ok || measurement_fail_run(m, harness, &run_exit);
}

/* Short rounds are averaged, since the first is cold and the clock may be coarse. */
bool sampling_time_rounds(struct measurement *m, struct harness *harness, size_t clock_probe,
                          struct round_timing *timing)
{
    constexpr size_t GROWTH = 16;
    double max_seconds = MIN(TIMING_SECONDS, m->input->options.timeout_seconds) / GROWTH;
    for (size_t round_count = 1;; round_count *= GROWTH) {
        uint64_t start = clock_read(), block_ticks = 0;
        if (!sampling_run_rounds(m, harness, round_count, 0))
            return false;
        uint64_t ticks = clock_read() - start;
        for (size_t i = 0; i < round_count; i++)
            block_ticks += harness_get_count(harness, i, 0, clock_probe);
        timing->round_ticks = MAX(ticks / round_count, 1);
        timing->block_ticks = MAX(block_ticks / round_count, 1);
        if (round_count * GROWTH > harness_get_max_rounds(harness) ||
            ticks > seconds_to_ticks(m->cpu, max_seconds))
            return true;
    }
}

/* Knuth's MMIX linear congruential generator. Only its high bits are used. */
uint64_t sampling_jitter_period(uint64_t *state, uint64_t mean)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (mean + 1) / 2 + ((*state >> 32) * (mean / 2 * 2 + 1) >> 32);
}

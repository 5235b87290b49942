#include "bench/instructions/form_timer.h"

#include "bench/kernel/form_format.h"
#include "bench/measure/measurement_phases.h"
#include "lib/encode.h"
#include "lib/libc.h"

#define MAX_COPIES 64
#define MAX_UNITS 6
#define LAST_REGISTER 15
#define MAX_ATTEMPTS 5
/* For a test case that gives an upper bound, which holds even at a slower rate. */
#define MAX_BOUND_ATTEMPTS 2
#define INTEGER_TOLERANCE 0.008
#define BLOCK_TOLERANCE 0.02
#define RATE_TOLERANCE 0.03
/* A padded chain starts slowly, and only has to distinguish 1 cycle from 2. */
#define PADDED_TOLERANCE 0.25
/* The maximum distance of a link's measured cycles from a multiple of 0.5. */
#define LINK_TOLERANCE 0.03
/* A chain that takes less than this beyond its links has a latency of 0. */
#define ZERO_LATENCY_CYCLES 0.1

#define COMMON_SAMPLING                                                                            \
    .min_samples = 4, .tolerance = INTEGER_TOLERANCE, .settle_seconds = 0.0002,                    \
    .contention_seconds = 2, .reuses_calibration = true

/* For the first attempt, which is accepted only if it takes an integer number of cycles. */
static const struct sampling_config fast_sampling = {.block_seconds = 2e-6, COMMON_SAMPLING};
/* Busy code can start slowly for microseconds, as loads do on Zen 3, so retries are longer. */
static const struct sampling_config retry_sampling = {.block_seconds = 10e-6, COMMON_SAMPLING};

static bool read_fragment(struct arena *arena, const struct json *code, enum stage stage,
                          struct fragment *fragment)
{
    const char *encoded = json_get_string(code, stage == STAGE_BODY ? "body" : "set_up");
    fragment->stage = stage;
    fragment->instruction_count = (size_t)json_get_integer(code, "count");
    fragment->bytes = base64_decode(arena, encoded, &fragment->size);
    return fragment->bytes;
}

static bool read_kernel(struct form_timer *timer, const struct json *code, bool is_padded,
                        struct kernel *kernel)
{
    struct arena *arena = &timer->m->arena;
    int64_t copies = json_get_integer(code, "copies"), loop = json_get_integer(code, "loop");
    if (copies < 1 || copies > MAX_COPIES || loop < -1 || loop > LAST_REGISTER)
        return false;
    size_t count = 2 + (is_padded ? (size_t)copies : 0);
    struct fragment *fragments = arena_alloc(arena, count * sizeof(*fragments));
    *kernel = *timer->m->kernel;
    kernel->loop_register = (int)loop;
    kernel->fragments = fragments;
    kernel->fragment_count = count;
    bool ok = read_fragment(arena, code, STAGE_INIT, &fragments[0]);
    for (size_t i = 1; i < count; i++)
        ok &= read_fragment(arena, i == 1 ? code : json_get(timer->common, "padding"), STAGE_BODY,
                            &fragments[i]);
    return ok;
}

static bool load_code(struct form_timer *timer, const struct json *code, bool is_padded)
{
    struct measurement *m = timer->m;
    struct kernel *kernel = arena_alloc(&m->arena, sizeof(*kernel));
    if (!read_kernel(timer, code, is_padded, kernel))
        return status_fail(&m->status, STATUS_ERROR, "the form's code in the job is damaged");
    m->kernel = kernel;
    m->status.code = STATUS_OK;
    m->status.fault = (struct fault_info){};
    measurement_restart_timeout(m);
    struct plan_item item = {.kernel = kernel};
    if (m->memory.region_count > 0)
        return linker_init(&m->arena, &m->memory.linker, &item, &m->status.error);
    bool ok = measurement_open(m);
    if (!ok)
        kernel_memory_close(&m->memory);
    return ok;
}

/*
 * Some instruction streams run at one of two rates, and the difference of two blocks at different
 * rates is neither. In that case, sets `cycles` to the faster block's rate, as noisy.
 */
static void check_blocks(const struct measurement *m, double tolerance, struct quantity *cycles)
{
    double overhead = m->result.counts[EVENT_CYCLES].summary.overhead;
    double harness_cycles = m->cpu->calibration.harness_cycles;
    double excess = (overhead - harness_cycles) / (double)measurement_get_copies(m);
    double loop = emit_get_loop_cycles(m->kernel->loop_register) / (double)m->unroll.factor;
    double allowed = tolerance * cycles->value;
    if (cycles->reason || harness_cycles == 0 || (excess >= -allowed && excess <= allowed + loop))
        return;
    cycles->value += excess < 0 ? excess : excess / 2;
    cycles->is_noisy = true;
}

static struct quantity time_once(struct form_timer *timer, const struct json *code, bool is_padded)
{
    struct measurement *m = timer->m;
    m->event_count = 0;
    if (load_code(timer, code, is_padded)) {
        measurement_list_events(m);
        if (measurement_choose_unroll(m) && measurement_run_passes(m)) {
            struct quantity cycles = measurement_get_quantity(m, EVENT_CYCLES);
            if (m->input->sampling->reuses_calibration && !cycles.is_emulated)
                check_blocks(m, is_padded ? PADDED_TOLERANCE : BLOCK_TOLERANCE, &cycles);
            return cycles;
        }
    }
    return (struct quantity){.reason = arena_printf(&m->arena, "%s", m->status.error.message)};
}

static bool is_better(const struct quantity *a, const struct quantity *b)
{
    if (a->is_noisy != b->is_noisy)
        return b->is_noisy;
    return a->is_noisy ? a->uncertainty < b->uncertainty : a->value < b->value;
}

/*
 * Returns true if `cycles` is an integer that up to MAX_UNITS execution units could explain. Seven
 * cycles for twelve copies is a coincidence: no core has twelve units of one kind.
 */
static bool is_integer_cycles(double cycles, const struct json *code)
{
    int64_t integer = (int64_t)(cycles + 0.5), units = 1;
    while (units <= MAX_UNITS && integer * units % json_get_integer(code, "copies") != 0)
        units++;
    return units <= MAX_UNITS &&
           __builtin_fabs(cycles - (double)integer) <= INTEGER_TOLERANCE * (double)integer;
}

/*
 * Code that is limited by one unit or one chain always takes an integer number of cycles. Other
 * code can run at a slower rate by chance, so it is reloaded, and the fastest steady attempt is
 * returned. If the attempts' rates differ, a faster one may exist, so the result is noisy.
 */
static struct quantity time_code(struct form_timer *timer, const struct json *code, bool is_padded)
{
    struct quantity best = {};
    double slowest = 0;
    int max_attempts = json_get_bool(code, "bound") ? MAX_BOUND_ATTEMPTS : MAX_ATTEMPTS;
    for (int i = 0; i < max_attempts; i++) {
        if (i > 0 && timer->input->sampling == &fast_sampling)
            timer->input->sampling = &retry_sampling;
        struct quantity cycles = time_once(timer, code, is_padded);
        if (cycles.reason || cycles.is_emulated)
            return cycles;
        if (i == 0 || is_better(&cycles, &best))
            best = cycles;
        if (timer->m->cpu->is_contended ||
            (!best.is_noisy && (is_integer_cycles(best.value, code) || is_padded)))
            return best;
        slowest = cycles.is_noisy ? slowest : MAX(slowest, cycles.value);
    }
    if (slowest > best.value * (1 + RATE_TOLERANCE)) {
        best.uncertainty = MAX(best.uncertainty, (slowest - best.value) / 2);
        best.is_noisy = true;
    }
    return best;
}

/* Returns the cycles of `link`. They are the same for every form, so each CPU caches them. */
static struct quantity time_link(struct form_timer *timer, enum dependency_link link)
{
    struct measurement *m = timer->m;
    double *cached_cycles = &m->cpu->calibration.link_cycles[link];
    if (*cached_cycles > 0)
        return (struct quantity){.value = *cached_cycles};
    const struct json *code = json_first(json_get(timer->common, "bridges"));
    for (enum dependency_link i = 0; code && i < link; i++)
        code = code->next;
    timer->input->sampling = &default_sampling;
    struct quantity cost = time_code(timer, code, false);
    cost.value /= (double)MAX(json_get_integer(code, "copies"), 1);
    if (link == LINK_XORS && !cost.reason && !cost.is_noisy)
        m->cpu->calibration.harness_cycles = m->result.counts[EVENT_CYCLES].summary.overhead;
    double halves = (double)(int64_t)(2 * cost.value + 0.5) / 2;
    if (!cost.reason && (cost.is_emulated || __builtin_fabs(cost.value - halves) <= LINK_TOLERANCE))
        return (struct quantity){.value = *cached_cycles = halves};
    cost.is_noisy = true;
    return cost;
}

void form_timer_init(struct form_timer *timer, struct measurement *m)
{
    const char *common = m->input->item->form_common;
    *timer = (struct form_timer){.m = m, .input = measurement_copy_input(m)};
    timer->common = json_parse(&m->arena, common, strlen(common));
    /* This also calibrates the harness's overhead. */
    time_link(timer, LINK_XORS);
}

/*
 * Returns the cycles of the links of `test_case`. Each direction of a round trip takes at least one
 * cycle, so the sum is exact only if the round trip takes two; else sets `*is_upper_bound`.
 */
static struct quantity sum_links(struct form_timer *timer, const struct json *test_case,
                                 bool *is_upper_bound)
{
    struct quantity total = {};
    const struct json *count = json_first(json_get(test_case, "bridges"));
    for (enum dependency_link link = 0; count && link < LINK_KIND_COUNT;
         link++, count = count->next) {
        if (count->number <= 0)
            continue;
        struct quantity cost =
            link == LINK_CROSSING ? (struct quantity){.value = 1} : time_link(timer, link);
        *is_upper_bound |= link == LINK_CROSSING || (link == LINK_FLAGS && cost.value != 1);
        quantity_merge_flags(&total, &cost);
        total.value += count->number * (link == LINK_XORS ? cost.value : 1);
    }
    return total;
}

struct form_timing form_timer_run(struct form_timer *timer, const struct json *test_case,
                                  bool is_padded)
{
    struct form_timing timing = {.test_case = test_case, .is_padded = is_padded};
    timing.is_upper_bound = json_get_bool(test_case, "bound");
    struct quantity links = sum_links(timer, test_case, &timing.is_upper_bound);
    double copies = (double)MAX(json_get_integer(test_case, "copies"), 1);
    timer->input->sampling = &fast_sampling;
    timing.cycles = time_code(timer, test_case, is_padded);
    quantity_merge_flags(&timing.cycles, &links);
    timing.link_cycles = links.value;
    double form_cycles = timing.cycles.value - links.value;
    if (!timing.cycles.reason && !timing.cycles.is_emulated && form_cycles < -ZERO_LATENCY_CYCLES)
        timing.cycles.reason = "the output does not depend on this input";
    timing.cycles.value =
        links.value > 0 && form_cycles < ZERO_LATENCY_CYCLES ? 0 : form_cycles / copies;
    timing.cycles.uncertainty /= copies;
    return timing;
}

/* Tests when a pass stops sampling, with fake rounds instead of the kernel's. */
#include "bench/measure/pass.h"
#include "tests/unit/support/unit.h"

#define CAPACITY 2048

static size_t clean_rounds;
static uint64_t seed;

bool __wrap_harness_run_rounds(struct harness *harness, size_t rounds, struct run_exit *run_exit);
size_t __wrap_harness_get_max_rounds(const struct harness *harness);
void __wrap_pass_add_round(struct pass *pass, size_t round);

bool __wrap_harness_run_rounds(struct harness *, size_t, struct run_exit *)
{
    return true;
}

size_t __wrap_harness_get_max_rounds(const struct harness *)
{
    return 64;
}

/* The first rounds are clean, but too scattered to settle. All the rest are disturbed. */
void __wrap_pass_add_round(struct pass *pass, size_t)
{
    if (pass->attempt_count++ < clean_rounds)
        pass->clean.values[CAPACITY + pass->clean.count++] = (double)(random_next(&seed) % 1000);
}

TEST(test_pass_sample_times_out_under_contention)
{
    static double values[2 * CAPACITY], scratch[CAPACITY];
    static struct control_block control;
    static struct pass pass;
    static const struct sampling_config no_wait_sampling = {.min_samples = 16, .tolerance = 0.002};

    for (clean_rounds = 0; clean_rounds < 3 * no_wait_sampling.min_samples; clean_rounds++) {
        struct measurement m = {
            .cpu = &(struct cpu_context){.clock_hz = 1'000'000'000},
            .input = &(struct measurement_input){.sampling = &no_wait_sampling,
                                                 .options = default_measure_options},
            .kernel = &(struct kernel){},
            .memory.control = &control,
            .deadline_ticks = clock_read() + 1'000'000'000,
            .events = &(struct event){},
            .pass_count = 1,
        };
        pass = (struct pass){&m, .pairs = {{.unroll = 1, .iteration_count = 1}}, .column_count = 1,
                             .clean = {values, .capacity = CAPACITY}, .scratch = scratch};
        assert_true(pass_sample(&pass));
        assert_in_range(pass.attempt_count, 1, 100 + 5 * clean_rounds);
    }
}

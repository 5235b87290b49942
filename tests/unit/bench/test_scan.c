/* Tests the classification of a scan's counts, with as much noise as real hardware has. */
#include "bench/job/job.h"
#include "bench/options/option_parser.h"
#include "bench/plan/plan.h"
#include "bench/scan/scan_classify.h"
#include "tests/unit/support/unit.h"

#define KERNEL_COUNT 12
#define UMASK_COUNT 256

static unsigned seed = 1;
static struct scan_count counts[UMASK_COUNT][KERNEL_COUNT];

static double draw_between(double low, double high)
{
    return low + (high - low) * rand_r(&seed) / RAND_MAX;
}

/* Off by up to half a percent. */
static struct scan_count make_noisy_count(double count)
{
    return (struct scan_count){(float)(count * draw_between(0.995, 1.005)), (float)(count * 0.003),
                               true};
}

/* Each of eight sources counts on about half of the kernels, and on one of its own. */
static void generate_sources(double sources[8][KERNEL_COUNT])
{
    for (size_t i = 0; i < 8; i++)
        for (size_t k = 0; k < KERNEL_COUNT; k++)
            sources[i][k] = k == i || rand_r(&seed) % 2 ? draw_between(100, 20000) : 0;
}

/* A source counts where the unit mask has all of its bits. Only those unit masks should remain. */
static void assert_only_sources_remain(const unsigned masks[8])
{
    double sources[8][KERNEL_COUNT];
    const struct scan_count *signatures[UMASK_COUNT];
    generate_sources(sources);
    for (unsigned umask = 0; umask < UMASK_COUNT; umask++) {
        for (size_t k = 0; k < KERNEL_COUNT; k++) {
            double count = 0;
            for (size_t i = 0; i < 8; i++)
                count += masks[i] && (umask & masks[i]) == masks[i] ? sources[i][k] : 0;
            counts[umask][k] = make_noisy_count(count);
        }
        signatures[umask] = counts[umask];
    }
    for (unsigned umask = 0; umask < UMASK_COUNT; umask++) {
        bool is_source = false;
        for (size_t i = 0; i < 8; i++)
            is_source |= umask && umask == masks[i];
        assert_int_equal(signature_is_significant(counts[umask], KERNEL_COUNT) &&
                             !umask_is_explained(signatures, umask, KERNEL_COUNT),
                         is_source);
    }
}

TEST(test_umask_is_explained_by_sums_of_bits_and_fields)
{
    for (int round = 0; round < 30; round++) {
        assert_only_sources_remain((const unsigned[8]){1, 2, 4, 8, 16, 32, 64, 128});
        assert_only_sources_remain((const unsigned[8]){2, 64});
        assert_only_sources_remain((const unsigned[8]){0x21, 0x22, 0x24, 0x41, 0x42, 0x44});
    }
}

TEST(test_umask_is_explained_ignores_untried_umasks)
{
    const struct scan_count *signatures[UMASK_COUNT] = {[1] = counts[1], [3] = counts[3]};
    counts[1][0] = make_noisy_count(500);
    counts[3][0] = make_noisy_count(900);
    assert_false(umask_is_explained(signatures, 3, 1));
}

TEST(test_signature_get_ratio_requires_a_multiple)
{
    for (int round = 0; round < 300; round++) {
        double sources[8][KERNEL_COUNT], ratio = draw_between(0.2, 16);
        generate_sources(sources);
        for (size_t k = 0; k < KERNEL_COUNT; k++) {
            counts[0][k] = make_noisy_count(sources[0][k]);
            counts[1][k] = make_noisy_count(sources[0][k] * ratio);
            counts[2][k] = make_noisy_count(sources[1][k]);
        }
        assert_true(__builtin_fabs(signature_get_ratio(counts[1], counts[0], KERNEL_COUNT) / ratio -
                                   1) < 0.011);
        assert_true(signature_get_ratio(counts[1], counts[2], KERNEL_COUNT) == 0);
        assert_true(signature_get_ratio(counts[1], counts[0], 1) == 0);
    }
}

TEST(test_scan_count_is_significant_rejects_noise)
{
    assert_false(scan_count_is_significant(&(struct scan_count){2, 0, true}));
    assert_false(scan_count_is_significant(&(struct scan_count){40, 30, true}));
    assert_false(scan_count_is_significant(&(struct scan_count){40, 0, false}));
    assert_true(scan_count_is_significant(&(struct scan_count){3, 0, true}));
}

TEST(test_plan_build_rejects_untrusted_scan)
{
    for (int untrusted = 0; untrusted < 2; untrusted++) {
        struct job job;
        struct plan plan;
        struct error error;
        job_init(&job, CONTEXT_TARGET);
        job.is_untrusted = untrusted;
        assert_true(option_parse_argv(&(struct option_parser){.job = &job},
                                      (const char *[]){"scan", "latency/add"}, 2, &error));
        assert_int_equal(plan_build(&plan, &job, &error), !untrusted);
        plan_free(&plan);
        job_free(&job);
    }
}

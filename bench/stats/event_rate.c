#include "bench/stats/event_rate.h"

#include "bench/stats/stats.h"

#define MIN_INTERVAL_COUNT 3

void interval_sums_add(struct interval_sums *sums, double duration)
{
    sums->sum += duration;
    sums->square_sum += duration * duration;
    __atomic_add_fetch(&sums->count, 1, __ATOMIC_RELEASE);
}

/* Approximates the 97.5% quantile of Student's t to within 3%, from 2 `degrees` of freedom on. */
static double get_t_quantile(double degrees)
{
    return 1.96 + 2.4 / degrees + 4.6 / (degrees * degrees);
}

struct quantity interval_sums_get_rate(const struct interval_sums *sums)
{
    if (sums->count < MIN_INTERVAL_COUNT || sums->sum <= 0)
        return (struct quantity){.reason = "too few executions ended while the kernel was sampled"};
    double count = (double)sums->count, mean = sums->sum / count;
    double variance = (sums->square_sum - sums->sum * mean) / (count - 1);
    double margin = get_t_quantile(count - 1) * stats_get_square_root(variance / count);
    return (struct quantity){.value = 1 / mean, .uncertainty = margin / (mean * mean)};
}

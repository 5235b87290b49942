// Benchmarks whose instruction counts, counters and failures tests/command/gbench.bats knows.
#include <benchmark/benchmark.h>

#define NOPS(count) __asm__ __volatile__(".rept " #count "; nop; .endr" : : : "memory")

static void require(benchmark::State &state, bool condition)
{
    if (!condition)
        state.SkipWithError("a count of iterations is wrong");
}

// The loop adds a subtraction and a branch. The set-up and the tear-down must not count.
static void range_for(benchmark::State &state)
{
    NOPS(500);
    int64_t count = 0;
    for (auto _ : state) {
        NOPS(10);
        __asm__ __volatile__("" : "+r"(++count));
    }
    NOPS(500);
    require(state, count == state.max_iterations && count == state.iterations());
    state.SetBytesProcessed(count * 64);
    state.SetItemsProcessed(count * 8);
    state.SetLabel("a \"label\"");
    state.counters["plain"] = 7;
    state.counters["average"] = benchmark::Counter(3. * count, benchmark::Counter::kAvgIterations);
}
BENCHMARK(range_for)->Unit(benchmark::kMicrosecond);
BENCHMARK(range_for)->Iterations(50);

static void batch(benchmark::State &state)
{
    int64_t count = 0;
    while (state.KeepRunningBatch(1000)) {
        NOPS(2000);
        count += 1000;
    }
    require(state, count == state.iterations() && count - state.max_iterations < 1000);
}
BENCHMARK(batch);

static void one_batch(benchmark::State &state)
{
    while (state.KeepRunningBatch(state.max_iterations)) {
#pragma GCC unroll 1
        for (int64_t i = state.max_iterations; i != 0; i--)
            NOPS(10);
    }
}
BENCHMARK(one_batch);

static void paused(benchmark::State &state)
{
    for (auto _ : state) {
        benchmark::ScopedPauseTiming pause(state);
        NOPS(1000);
    }
}
BENCHMARK(paused);

template <class T> struct Sized : benchmark::Fixture {
    void SetUp(const benchmark::State &state) override
    {
        size = sizeof(T) * state.range(0);
    }
    int64_t size = 0;
};

BENCHMARK_TEMPLATE_DEFINE_F(Sized, manual, int)(benchmark::State &state)
{
    while (state.KeepRunning())
        state.SetIterationTime(size * 1e-6);
    state.SetComplexityN(state.range(0));
}
BENCHMARK_REGISTER_F(Sized, manual)->ArgName("n")->Range(1, 64)->UseManualTime()->Complexity();

static void end_early(benchmark::State &state, int cause)
{
    if (cause == 0)
        state.SkipWithMessage("not today");
    for (auto _ : state)
        if (cause == 1)
            break;
    if (cause == 2)
        state.SkipWithError("wrong output");
}
BENCHMARK_CAPTURE(end_early, skip, 0);
BENCHMARK_CAPTURE(end_early, break, 1);
BENCHMARK_CAPTURE(end_early, error, 2);
BENCHMARK(batch)->Name("threaded")->Threads(2);
BENCHMARK(batch)->Name("DISABLED_batch");

int main(int argc, char **argv)
{
    benchmark::Initialize(&argc, argv);
    benchmark::AddCustomContext("commit", "abc");
    benchmark::RunSpecifiedBenchmarks();
}

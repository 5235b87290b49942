// A file for Google Benchmark, which barecount runs unchanged:
//
//     barecount run gbench.cpp --filter memcpy
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <random>
#include <vector>

static void BM_memcpy(benchmark::State &state)
{
    size_t size = state.range(0);
    std::vector<char> source(size, 'x'), destination(size);
    benchmark::DoNotOptimize(destination.data());
    for (auto _ : state) {
        std::memcpy(destination.data(), source.data(), size);
        benchmark::ClobberMemory();
    }
    state.SetBytesProcessed(state.iterations() * state.range(0));
}
BENCHMARK(BM_memcpy)->Range(8, 256 << 10);

template <class T> static void BM_sort(benchmark::State &state)
{
    std::vector<T> values(state.range(0));
    std::minstd_rand generator;
    for (auto _ : state) {
        state.PauseTiming();
        std::generate(values.begin(), values.end(), std::ref(generator));
        state.ResumeTiming();
        std::sort(values.begin(), values.end());
        benchmark::DoNotOptimize(values.data());
    }
    state.SetItemsProcessed(state.iterations() * state.range(0));
}
BENCHMARK(BM_sort<int>)->Arg(1000);
BENCHMARK(BM_sort<double>)->Arg(1000);

BENCHMARK_MAIN();

// barecount's implementation of the Google Benchmark API. See docs/google-benchmark.md.
//
// Users' own compilers and flags build these headers, so they stay in C++11.
#pragma once
#pragma GCC system_header

#include <benchmark/family.h>
#include <benchmark/reporter.h>
#include <benchmark/state.h>
#include <benchmark/utils.h>

// Sources rely on Google Benchmark's header to include these.
#include <algorithm>
#include <atomic>
#include <cstddef>
#include <limits>
#include <set>

namespace benchmark
{

// Removes Google Benchmark's options from `argv`. Only --benchmark_filter has an effect.
void Initialize(int *argc, char **argv, void (*print_help)() = nullptr);

// Prints each argument that remains in `argv`. Returns true if there is one.
bool ReportUnrecognizedArguments(int argc, char **argv);

// Hands control to barecount, and does not return. `filter` replaces GetBenchmarkFilter().
size_t RunSpecifiedBenchmarks(std::string filter);
size_t RunSpecifiedBenchmarks(BenchmarkReporter * = nullptr, BenchmarkReporter * = nullptr);
size_t RunSpecifiedBenchmarks(BenchmarkReporter *, std::string filter);
size_t RunSpecifiedBenchmarks(BenchmarkReporter *, BenchmarkReporter *, std::string filter);

std::string GetBenchmarkFilter();
void SetBenchmarkFilter(std::string filter);

// Adds `key` to the "context" object of --format gbench, unless it is there already.
void AddCustomContext(std::string key, std::string value);

// A kernel has fixed addresses and no command line, so these have nothing to do.
inline void MaybeReenterWithoutASLR(int, char **) {}
inline void PrintDefaultHelp() {}
inline void Shutdown() {}
inline int32_t GetBenchmarkVerbosity()
{
    return 0;
}
inline std::string GetBenchmarkVersion()
{
    return "barecount";
}

} // namespace benchmark

// The declaration at the end takes the semicolon that may follow the macro.
#define BENCHMARK_MAIN()                                                                           \
    int main(int argc, char **argv)                                                                \
    {                                                                                              \
        ::benchmark::Initialize(&argc, argv);                                                      \
        return ::benchmark::RunSpecifiedBenchmarks() == 0;                                         \
    }                                                                                              \
    int main(int, char **)

// The registered families of benchmarks, and their expansion into instances.
#pragma once

#include <benchmark/benchmark.h>

#include <optional>

// From barecount's runtime. Each ends the kernel with `message`.
extern "C" [[noreturn]] void bc_runtime_fail(const char *message);
extern "C" [[noreturn]] void bc_runtime_skip(const char *message);

namespace benchmark
{

struct Benchmark::Settings {
    std::string name;
    std::vector<std::string> argument_names;
    std::vector<std::vector<int64_t>> argument_lists;
    std::vector<int64_t> thread_counts;
    int range_multiplier = 8;
    std::optional<TimeUnit> time_unit;
    double min_seconds = 0, min_warm_up_seconds = 0;
    IterationCount iteration_count = 0;
    int repetition_count = 0;
    bool uses_process_time = false, uses_real_time = false, uses_manual_time = false;
    BigO complexity = oNone;
    BigOFunc *complexity_function = nullptr;
    callback_function setup, teardown;
};

namespace internal
{

// One family with one list of arguments and one number of threads.
struct Instance {
    std::string name;
    // A hash of the name and of its number among equal names. A program may register other
    // benchmarks on the target than on the host, so an index could select the wrong one.
    uint64_t id;
    Benchmark *family;
    size_t family_index;
    std::vector<int64_t> arguments;
    int64_t thread_count;
};

// Returns the instances of all registered families that are not disabled.
std::vector<Instance> list_instances();

// Ends the kernel, or the listing, with the error that `format` describes.
[[noreturn, gnu::format(printf, 1, 2)]] void fail(const char *format, ...);

} // namespace internal
} // namespace benchmark

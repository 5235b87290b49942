// The functions that a benchmark's main() calls, and the main() of a source that has none.
#include <benchmark/runtime/registry.h>

#include <cstdio>
#include <cstring>

namespace benchmark
{
namespace
{

std::string &get_filter()
{
    static std::string filter;
    return filter;
}

double get_iteration_time(const BenchmarkReporter::Run &result, double seconds)
{
    return seconds * GetTimeUnitMultiplier(result.time_unit) /
           double(std::max<IterationCount>(result.iterations, 1));
}

} // namespace

void Initialize(int *argc, char **argv, void (*)())
{
    constexpr std::string_view FILTER_OPTION = "--benchmark_filter=";
    if (!argc || !argv || *argc < 1)
        return;
    int kept_count = 1;
    for (int i = 1; i < *argc; i++) {
        std::string_view argument = argv[i];
        if (argument.starts_with(FILTER_OPTION))
            get_filter() = argument.substr(FILTER_OPTION.size());
        if (!argument.starts_with("--benchmark_") && !argument.starts_with("--v="))
            argv[kept_count++] = argv[i];
    }
    *argc = kept_count;
}

bool ReportUnrecognizedArguments(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        fprintf(stderr, "unknown option: %s\n", argv[i]);
    return argc > 1;
}

size_t RunSpecifiedBenchmarks(BenchmarkReporter *, BenchmarkReporter *)
{
    return RunSpecifiedBenchmarks(get_filter());
}

size_t RunSpecifiedBenchmarks(BenchmarkReporter *, std::string filter)
{
    return RunSpecifiedBenchmarks(std::move(filter));
}

size_t RunSpecifiedBenchmarks(BenchmarkReporter *, BenchmarkReporter *, std::string filter)
{
    return RunSpecifiedBenchmarks(std::move(filter));
}

std::string GetBenchmarkFilter()
{
    return get_filter();
}

void SetBenchmarkFilter(std::string filter)
{
    get_filter() = std::move(filter);
}

const char *GetTimeUnitString(TimeUnit unit)
{
    static const char *const names[] = {"ns", "us", "ms", "s"};
    return names[unit];
}

double GetTimeUnitMultiplier(TimeUnit unit)
{
    static const double units_per_second[] = {1e9, 1e6, 1e3, 1};
    return units_per_second[unit];
}

const CPUInfo &CPUInfo::Get()
{
    static const CPUInfo info;
    return info;
}

const SystemInfo &SystemInfo::Get()
{
    static const SystemInfo info;
    return info;
}

const char *BenchmarkReporter::Context::executable_name = "";

std::ostream &BenchmarkReporter::require_stream(std::ostream *stream)
{
    if (!stream)
        internal::fail(
            "a reporter has no default stream: call SetOutputStream() or SetErrorStream()");
    return *stream;
}

std::string BenchmarkReporter::Run::benchmark_name() const
{
    return run_name.str() + (run_type == RT_Aggregate ? "_" + aggregate_name : "");
}

double BenchmarkReporter::Run::GetAdjustedRealTime() const
{
    return get_iteration_time(*this, real_accumulated_time);
}

double BenchmarkReporter::Run::GetAdjustedCPUTime() const
{
    return get_iteration_time(*this, cpu_accumulated_time);
}

ConsoleReporter::OutputOptions internal::GetOutputOptions(bool)
{
    return ConsoleReporter::OO_None;
}

BenchmarkReporter *CreateDefaultDisplayReporter()
{
    return new ConsoleReporter;
}

} // namespace benchmark

[[gnu::weak]] int main(int, char **)
{
    return benchmark::RunSpecifiedBenchmarks() == 0;
}

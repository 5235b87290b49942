// The interfaces of reporters and managers. barecount writes the results itself and calls none of
// them; they are declared so that a source that derives from one compiles.
#pragma once
#pragma GCC system_header

#include <benchmark/family.h>

#include <iosfwd>

namespace benchmark
{
namespace internal
{

class ThreadTimer;
class ThreadManager;
class PerfCountersMeasurement;
struct Statistics;
enum AggregationReportMode : unsigned;
enum Skipped : unsigned { NotSkipped, SkippedWithMessage, SkippedWithError };

} // namespace internal

// What a kernel sees of the machine: one CPU, with no description.
struct CPUInfo {
    struct CacheInfo {
        std::string type;
        int level, size, num_sharing;
    };
    enum Scaling { UNKNOWN, ENABLED, DISABLED };
    static const CPUInfo &Get();

    int num_cpus = 1;
    Scaling scaling = UNKNOWN;
    double cycles_per_second = 0;
    std::vector<CacheInfo> caches;
    std::vector<double> load_avg;
};

struct SystemInfo {
    static const SystemInfo &Get();
    std::string name;
};

class MemoryManager
{
public:
    static constexpr int64_t TombstoneValue = INT64_MAX;
    struct Result {
        int64_t num_allocs = 0, max_bytes_used = 0;
        int64_t total_allocated_bytes = TombstoneValue, net_heap_growth = TombstoneValue;
        IterationCount memory_iterations = 0;
    };
    virtual ~MemoryManager() = default;
    virtual void Start() = 0;
    virtual void Stop(Result &result) = 0;
};

class ProfilerManager
{
public:
    virtual ~ProfilerManager() = default;
    virtual void AfterSetupStart() {}
    virtual void BeforeTeardownStop() {}
    virtual void AfterSetupStartWithState(const State &) {}
    virtual void BeforeTeardownStopWithState(const State &) {}
};

inline void RegisterMemoryManager(MemoryManager *) {}
inline void RegisterProfilerManager(ProfilerManager *) {}

const char *GetTimeUnitString(TimeUnit unit);
double GetTimeUnitMultiplier(TimeUnit unit);

// The parts of an instance's name. str() joins those that are not empty with slashes.
struct BenchmarkName {
    std::string function_name, args, min_time, min_warmup_time, iterations, repetitions, time_type,
        threads;
    std::string str() const;
};

class BenchmarkReporter
{
public:
    struct Context {
        const CPUInfo &cpu_info = CPUInfo::Get();
        const SystemInfo &sys_info = SystemInfo::Get();
        size_t name_field_width = 0;
        static const char *executable_name;
    };

    struct Run {
        enum RunType { RT_Iteration, RT_Aggregate };
        static constexpr int64_t no_repetition_index = -1;

        std::string benchmark_name() const;
        double GetAdjustedRealTime() const;
        double GetAdjustedCPUTime() const;

        BenchmarkName run_name;
        RunType run_type = RT_Iteration;
        int64_t family_index = 0, per_family_instance_index = 0;
        int64_t threads = 1, repetitions = 1, repetition_index = 0;
        std::string aggregate_name, report_label, skip_message;
        StatisticUnit aggregate_unit = kTime;
        internal::Skipped skipped = internal::NotSkipped;
        IterationCount iterations = 1;
        TimeUnit time_unit = kNanosecond;
        double real_accumulated_time = 0, cpu_accumulated_time = 0;
        double max_heapbytes_used = 0, allocs_per_iter = 0;
        MemoryManager::Result memory_result;
        BigO complexity = oNone;
        BigOFunc *complexity_lambda = nullptr;
        ComplexityN complexity_n = 0;
        bool report_big_o = false, report_rms = false;
        UserCounters counters;
    };

    virtual ~BenchmarkReporter() = default;
    virtual bool ReportContext(const Context &context) = 0;
    virtual void ReportRuns(const std::vector<Run> &runs) = 0;
    virtual void ReportRunsConfig(double, bool, IterationCount) {}
    virtual void List(const std::vector<internal::BenchmarkInstance> &) {}
    virtual void Finalize() {}
    static void PrintBasicContext(std::ostream *, const Context &) {}

    void SetOutputStream(std::ostream *stream) { output_stream_ = stream; }
    void SetErrorStream(std::ostream *stream) { error_stream_ = stream; }
    std::ostream &GetOutputStream() const { return require_stream(output_stream_); }
    std::ostream &GetErrorStream() const { return require_stream(error_stream_); }

private:
    // There is no default stream: std::cout would double the size of every program.
    static std::ostream &require_stream(std::ostream *stream);

    std::ostream *output_stream_ = nullptr, *error_stream_ = nullptr;
};

namespace internal
{

class SilentReporter : public BenchmarkReporter
{
public:
    bool ReportContext(const Context &) override { return true; }
    void ReportRuns(const std::vector<Run> &) override {}
};

} // namespace internal

class JSONReporter : public internal::SilentReporter
{
};
class CSVReporter : public internal::SilentReporter
{
};

class ConsoleReporter : public internal::SilentReporter
{
public:
    enum OutputOptions { OO_None, OO_Color, OO_Tabular, OO_ColorTabular, OO_Defaults = 3 };
    explicit ConsoleReporter(OutputOptions options = OO_Defaults) : output_options_(options) {}

protected:
    virtual void PrintHeader(const Run &) {}
    virtual void PrintRunData(const Run &) {}

    OutputOptions output_options_;
    size_t name_field_width_ = 0;
    UserCounters prev_counters_;
    bool printed_header_ = false;
};

namespace internal
{

ConsoleReporter::OutputOptions GetOutputOptions(bool force_no_color);

} // namespace internal

BenchmarkReporter *CreateDefaultDisplayReporter();

} // namespace benchmark

// benchmark::Benchmark, which describes a family of instances, and the macros that register one.
#pragma once
#pragma GCC system_header

#include <benchmark/state.h>

#include <functional>
#include <memory>
#include <utility>

namespace benchmark
{

enum TimeUnit { kNanosecond, kMicrosecond, kMillisecond, kSecond };
enum BigO { oNone, o1, oN, oNSquared, oNCubed, oLogN, oNLogN, oAuto, oLambda };
enum StatisticUnit { kTime, kPercentage };
using BigOFunc = double(ComplexityN);
using StatisticsFunc = double(const std::vector<double> &);
using callback_function = std::function<void(const State &)>;

struct ThreadRunnerBase {
    virtual ~ThreadRunnerBase() = default;
    virtual void RunThreads(const std::function<void(int)> &function) = 0;
};
using threadrunner_factory = std::function<std::unique_ptr<ThreadRunnerBase>(int)>;

namespace internal
{
class BenchmarkInstance;
}

// Each setter returns `this`.
class Benchmark
{
public:
    virtual ~Benchmark();
    virtual void Run(State &state) = 0;

    Benchmark *Name(const std::string &name);
    Benchmark *Unit(TimeUnit unit);
    Benchmark *Apply(const std::function<void(Benchmark *)> &configure);
    Benchmark *Setup(const callback_function &callback);
    Benchmark *Teardown(const callback_function &callback);
    Benchmark *Iterations(IterationCount count);
    Benchmark *UseManualTime();
    Benchmark *Complexity(BigO complexity = oAuto);
    Benchmark *Complexity(BigOFunc *function);

    Benchmark *Arg(int64_t argument);
    Benchmark *Args(const std::vector<int64_t> &arguments);
    Benchmark *ArgPair(int64_t first, int64_t second);
    Benchmark *ArgsProduct(const std::vector<std::vector<int64_t>> &lists);
    Benchmark *ArgName(const std::string &name);
    Benchmark *ArgNames(const std::vector<std::string> &names);
    Benchmark *Range(int64_t low, int64_t high);
    Benchmark *Ranges(const std::vector<std::pair<int64_t, int64_t>> &ranges);
    Benchmark *RangePair(int64_t first_low, int64_t first_high, int64_t second_low,
                         int64_t second_high);
    Benchmark *DenseRange(int64_t low, int64_t high, int step = 1);
    Benchmark *RangeMultiplier(int multiplier);

    // An instance with more than one thread is an error. A kernel has one CPU.
    Benchmark *Threads(int count);
    Benchmark *ThreadRange(int low, int high, int multiplier = 2);
    Benchmark *DenseThreadRange(int low, int high, int step = 1);
    Benchmark *ThreadPerCpu() { return Threads(1); }

    // barecount decides how long to sample, so these change only the instances' names.
    Benchmark *MinTime(double seconds);
    Benchmark *MinWarmUpTime(double seconds);
    Benchmark *Repetitions(int count);
    Benchmark *MeasureProcessCPUTime();
    Benchmark *UseRealTime();

    // These concern repetitions and threads, and have no effect.
    Benchmark *ReportAggregatesOnly(bool = true) { return this; }
    Benchmark *DisplayAggregatesOnly(bool = true) { return this; }
    Benchmark *ComputeStatistics(const std::string &, StatisticsFunc *, StatisticUnit = kTime)
    {
        return this;
    }
    Benchmark *ThreadRunner(threadrunner_factory &&factory)
    {
        threadrunner_ = std::move(factory);
        return this;
    }

    const char *GetName() const;
    const char *GetArgName(int index) const;
    int ArgsCnt() const;
    TimeUnit GetTimeUnit() const;

    struct Settings;
    const Settings &get_settings() const { return *settings_; }

protected:
    explicit Benchmark(const std::string &name);
    void SetName(const std::string &name);

private:
    BENCHMARK_DISALLOW_COPY_AND_ASSIGN(Benchmark);
    Settings *settings_;

    // The helper of Google Benchmark's own tests names these.
    friend class internal::BenchmarkInstance;
    threadrunner_factory threadrunner_;
};

// The base class of fixtures. SetUp() and TearDown() surround each call of the benchmark.
class Fixture : public Benchmark
{
public:
    Fixture() : Benchmark("") {}
    void Run(State &state) override;
    virtual void SetUp(State &state);
    virtual void TearDown(State &state);
    virtual void SetUp(const State &) {}
    virtual void TearDown(const State &) {}

protected:
    virtual void BenchmarkCase(State &state) = 0;
};

namespace internal
{

using Benchmark = benchmark::Benchmark;
using Function = void(State &);

template <class Callable> class CallableBenchmark : public Benchmark
{
public:
    CallableBenchmark(const std::string &name, Callable callable)
        : Benchmark(name), callable_(std::move(callable))
    {
    }
    void Run(State &state) override { callable_(state); }

private:
    Callable callable_;
};

using FunctionBenchmark = CallableBenchmark<Function *>;

// Adds `family` to the registry, which takes ownership of it, and returns it.
Benchmark *RegisterBenchmarkInternal(Benchmark *family);

inline Benchmark *RegisterBenchmarkInternal(std::unique_ptr<Benchmark> family)
{
    return RegisterBenchmarkInternal(family.release());
}

// Like RegisterBenchmark(), but selects among overloads of `function`, and compiles to less code.
Benchmark *register_function(const char *name, Function *function);

} // namespace internal

// Registers a benchmark `name` that calls `function` with its state, and then any `arguments`.
Benchmark *RegisterBenchmark(const std::string &name, internal::Function *function);

template <class Callable> Benchmark *RegisterBenchmark(const std::string &name, Callable &&function)
{
    using Family = internal::CallableBenchmark<typename std::decay<Callable>::type>;
    return internal::RegisterBenchmarkInternal(new Family(name, std::forward<Callable>(function)));
}

template <class Callable, class... Arguments>
Benchmark *RegisterBenchmark(const std::string &name, Callable &&function, Arguments &&...arguments)
{
    return benchmark::RegisterBenchmark(name, [=](State &state) { function(state, arguments...); });
}

void ClearRegisteredBenchmarks();

// Returns `low`, `high`, and between them 0 and each power of `multiplier` with either sign.
std::vector<int64_t> CreateRange(int64_t low, int64_t high, int multiplier);

// Returns every `step`th value from `low` up to `high`.
std::vector<int64_t> CreateDenseRange(int64_t low, int64_t high, int step);

TimeUnit GetDefaultTimeUnit();
void SetDefaultTimeUnit(TimeUnit unit);

} // namespace benchmark

// With -pedantic, clang warns of __COUNTER__ wherever a macro expands to it.
#ifdef __clang__
#if __has_warning("-Wc2y-extensions")
#pragma clang diagnostic ignored "-Wc2y-extensions"
#endif
#endif

// Each registration is the initializer of a variable, so that calls of setters can follow it.
#define BENCHMARK_PRIVATE_CONCAT(a, b, c) BENCHMARK_PRIVATE_CONCAT2(a, b, c)
#define BENCHMARK_PRIVATE_CONCAT2(a, b, c) a##b##c
#define BENCHMARK_PRIVATE_NAME(...) BENCHMARK_PRIVATE_CONCAT(benchmark_, __COUNTER__, _family)
#define BENCHMARK_PRIVATE_DECLARE(...)                                                             \
    static ::benchmark::Benchmark *BENCHMARK_PRIVATE_NAME() BENCHMARK_UNUSED
#define BC_GBENCH_FUNCTION(name, ...)                                                              \
    BENCHMARK_PRIVATE_DECLARE() = ::benchmark::internal::register_function(name, __VA_ARGS__)

#define BENCHMARK(...) BC_GBENCH_FUNCTION(#__VA_ARGS__, __VA_ARGS__)
#define BENCHMARK_NAMED(function, label) BC_GBENCH_FUNCTION(#function "/" #label, function)
#define BENCHMARK_WITH_ARG(function, argument) BENCHMARK(function)->Arg(argument)
#define BENCHMARK_WITH_ARG2(function, first, second) BENCHMARK(function)->Args({(first), (second)})
#define BENCHMARK_WITH_UNIT(function, unit) BENCHMARK(function)->Unit(unit)
#define BENCHMARK_RANGE(function, low, high) BENCHMARK(function)->Range(low, high)
#define BENCHMARK_RANGE2(function, ...) BENCHMARK(function)->RangePair(__VA_ARGS__)

#define BENCHMARK_TEMPLATE(function, ...)                                                          \
    BC_GBENCH_FUNCTION(#function "<" #__VA_ARGS__ ">", function<__VA_ARGS__>)
#define BENCHMARK_TEMPLATE1(function, A) BC_GBENCH_FUNCTION(#function "<" #A ">", function<A>)
#define BENCHMARK_TEMPLATE2(function, A, B)                                                        \
    BC_GBENCH_FUNCTION(#function "<" #A "," #B ">", function<A, B>)

#define BC_GBENCH_CAPTURE(name, function, ...)                                                     \
    BC_GBENCH_FUNCTION(name,                                                                       \
                       [](::benchmark::State &bc_state) { function(bc_state, ##__VA_ARGS__); })
#define BENCHMARK_CAPTURE(function, label, ...)                                                    \
    BC_GBENCH_CAPTURE(#function "/" #label, function, ##__VA_ARGS__)
#define BENCHMARK_TEMPLATE1_CAPTURE(function, A, label, ...)                                       \
    BENCHMARK_CAPTURE(function<A>, label, __VA_ARGS__)
#define BENCHMARK_TEMPLATE2_CAPTURE(function, A, B, label, ...)                                    \
    BC_GBENCH_CAPTURE(#function "<" #A "," #B ">/" #label, (function<A, B>), __VA_ARGS__)

// A fixture's benchmark is a class that derives from the fixture, which is the last argument.
#define BC_GBENCH_CLASS(Fixture, Method) Fixture##_##Method##_Benchmark
#define BC_GBENCH_DECLARE(Class, name, ...)                                                        \
    class Class : public __VA_ARGS__                                                               \
    {                                                                                              \
    public:                                                                                        \
        Class() { this->SetName(name); }                                                           \
                                                                                                   \
    protected:                                                                                     \
        void BenchmarkCase(::benchmark::State &) override;                                         \
    }
#define BC_GBENCH_DEFINE(Class, name, ...)                                                         \
    BC_GBENCH_DECLARE(Class, name, __VA_ARGS__);                                                   \
    void Class::BenchmarkCase
#define BC_GBENCH_REGISTER(...)                                                                    \
    BENCHMARK_PRIVATE_DECLARE() =                                                                  \
        ::benchmark::internal::RegisterBenchmarkInternal(new __VA_ARGS__())
#define BC_GBENCH_DEFINE_AND_REGISTER(Class, name, ...)                                            \
    BC_GBENCH_DECLARE(Class, name, __VA_ARGS__);                                                   \
    BC_GBENCH_REGISTER(Class);                                                                     \
    void Class::BenchmarkCase

// These expand any macro in the names before they convert them to strings.
#define BC_GBENCH_F(ACTION, Fixture, Method)                                                       \
    ACTION(BC_GBENCH_CLASS(Fixture, Method), #Fixture "/" #Method, Fixture)
#define BC_GBENCH_TEMPLATE_F(ACTION, Fixture, Method, ...)                                         \
    ACTION(BC_GBENCH_CLASS(Fixture, Method), #Fixture "<" #__VA_ARGS__ ">/" #Method,               \
           Fixture<__VA_ARGS__>)
#define BC_GBENCH_TEMPLATE2_F(ACTION, Fixture, Method, A, B)                                       \
    ACTION(BC_GBENCH_CLASS(Fixture, Method), #Fixture "<" #A "," #B ">/" #Method, Fixture<A, B>)

#define BENCHMARK_REGISTER_F(Fixture, Method) BC_GBENCH_REGISTER(BC_GBENCH_CLASS(Fixture, Method))
#define BENCHMARK_DEFINE_F(...) BC_GBENCH_F(BC_GBENCH_DEFINE, __VA_ARGS__)
#define BENCHMARK_TEMPLATE_DEFINE_F(...) BC_GBENCH_TEMPLATE_F(BC_GBENCH_DEFINE, __VA_ARGS__)
#define BENCHMARK_TEMPLATE1_DEFINE_F BENCHMARK_TEMPLATE_DEFINE_F
#define BENCHMARK_TEMPLATE2_DEFINE_F(...) BC_GBENCH_TEMPLATE2_F(BC_GBENCH_DEFINE, __VA_ARGS__)
#define BENCHMARK_F(...) BC_GBENCH_F(BC_GBENCH_DEFINE_AND_REGISTER, __VA_ARGS__)
#define BENCHMARK_TEMPLATE_F(...) BC_GBENCH_TEMPLATE_F(BC_GBENCH_DEFINE_AND_REGISTER, __VA_ARGS__)
#define BENCHMARK_TEMPLATE1_F BENCHMARK_TEMPLATE_F
#define BENCHMARK_TEMPLATE2_F(...) BC_GBENCH_TEMPLATE2_F(BC_GBENCH_DEFINE_AND_REGISTER, __VA_ARGS__)

// Defines one method for all instantiations of a fixture, each of which is then registered.
#define BC_GBENCH_TEMPLATE(Fixture, Method) Fixture##_##Method##_BenchmarkTemplate
#define BENCHMARK_TEMPLATE_METHOD_F(Fixture, Method)                                               \
    template <class... Args> class BC_GBENCH_TEMPLATE(Fixture, Method) : public Fixture<Args...>   \
    {                                                                                              \
    protected:                                                                                     \
        using Base = Fixture<Args...>;                                                             \
        void BenchmarkCase(::benchmark::State &) override;                                         \
    };                                                                                             \
    template <class... Args> void BC_GBENCH_TEMPLATE(Fixture, Method)<Args...>::BenchmarkCase
#define BENCHMARK_TEMPLATE_INSTANTIATE_F(Fixture, Method, ...)                                     \
    BC_GBENCH_REGISTER(BC_GBENCH_TEMPLATE(Fixture, Method) < __VA_ARGS__ >)                        \
        ->Name(#Fixture "<" #__VA_ARGS__ ">/" #Method)

#include <benchmark/runtime/registry.h>

#include <cstdio>

namespace benchmark
{
namespace
{

// The limit of a job's results, which bounds the memory of a mistaken range.
constexpr size_t MAX_INSTANCES = 100'000;

TimeUnit default_time_unit = kNanosecond;

// Constructors of other files register families, perhaps before this file's have run.
std::vector<std::unique_ptr<Benchmark>> &get_families()
{
    static std::vector<std::unique_ptr<Benchmark>> families;
    return families;
}

void check_instance_count(size_t count)
{
    if (count > MAX_INSTANCES)
        internal::fail("there are more than %zu benchmark instances", MAX_INSTANCES);
}

void append_part(std::string &name, const std::string &part)
{
    if (!part.empty())
        name += (name.empty() ? "" : "/") + part;
}

std::string format_seconds(const char *key, double seconds)
{
    char text[64] = "";
    if (seconds != 0)
        snprintf(text, sizeof(text), "%s:%.3f", key, seconds);
    return text;
}

std::string format_count(const char *key, int64_t count)
{
    return count != 0 ? key + (":" + std::to_string(count)) : "";
}

std::string format_name(const Benchmark::Settings &settings, const std::vector<int64_t> &arguments,
                        int64_t thread_count)
{
    BenchmarkName name = {
        .function_name = settings.name,
        .args = "",
        .min_time = format_seconds("min_time", settings.min_seconds),
        .min_warmup_time = format_seconds("min_warmup_time", settings.min_warm_up_seconds),
        .iterations = format_count("iterations", settings.iteration_count),
        .repetitions = format_count("repeats", settings.repetition_count),
        .time_type = settings.uses_process_time ? "process_time" : "",
        .threads = format_count("threads", settings.thread_counts.empty() ? 0 : thread_count),
    };
    for (size_t i = 0; i < arguments.size(); i++) {
        bool is_named = i < settings.argument_names.size() && !settings.argument_names[i].empty();
        std::string prefix = is_named ? settings.argument_names[i] + ":" : "";
        append_part(name.args, prefix + std::to_string(arguments[i]));
    }
    if (settings.uses_manual_time || settings.uses_real_time)
        append_part(name.time_type, settings.uses_manual_time ? "manual_time" : "real_time");
    return name.str();
}

} // namespace

std::string BenchmarkName::str() const
{
    std::string name = function_name;
    for (const std::string *part :
         {&args, &min_time, &min_warmup_time, &iterations, &repetitions, &time_type, &threads})
        append_part(name, *part);
    return name;
}

std::vector<internal::Instance> internal::list_instances()
{
    const std::vector<std::vector<int64_t>> no_arguments(1);
    const std::vector<int64_t> one_thread = {1};
    std::vector<Instance> instances;
    std::map<uint64_t, uint64_t> occurrence_counts;
    for (size_t index = 0; index < get_families().size(); index++) {
        Benchmark *family = get_families()[index].get();
        const Benchmark::Settings &settings = family->get_settings();
        if (settings.name.starts_with("DISABLED_"))
            continue;
        const auto &lists =
            settings.argument_lists.empty() ? no_arguments : settings.argument_lists;
        const auto &threads = settings.thread_counts.empty() ? one_thread : settings.thread_counts;
        check_instance_count(instances.size() + lists.size() * threads.size());
        for (const std::vector<int64_t> &arguments : lists) {
            for (int64_t thread_count : threads) {
                std::string name = format_name(settings, arguments, thread_count);
                uint64_t hash = std::hash<std::string>()(name);
                uint64_t id = hash + occurrence_counts[hash]++;
                instances.push_back({name, id, family, index, arguments, thread_count});
            }
        }
    }
    return instances;
}

Benchmark *internal::RegisterBenchmarkInternal(Benchmark *family)
{
    return get_families().emplace_back(family).get();
}

Benchmark *internal::register_function(const char *name, Function *function)
{
    return RegisterBenchmark(name, function);
}

Benchmark *RegisterBenchmark(const std::string &name, internal::Function *function)
{
    return internal::RegisterBenchmarkInternal(new internal::FunctionBenchmark(name, function));
}

void ClearRegisteredBenchmarks()
{
    get_families().clear();
}

std::vector<int64_t> CreateRange(int64_t low, int64_t high, int multiplier)
{
    if (low > high || multiplier < 2)
        internal::fail("the range from %ld to %ld with multiplier %d is invalid", low, high,
                       multiplier);
    std::set<int64_t> values = {low, 0, high};
    int64_t power = 1;
    do
        values.insert({-power, power});
    while (!__builtin_mul_overflow(power, multiplier, &power));
    return {values.find(low), values.upper_bound(high)};
}

std::vector<int64_t> CreateDenseRange(int64_t low, int64_t high, int step)
{
    if (low > high || step < 1)
        internal::fail("the dense range from %ld to %ld with step %d is invalid", low, high, step);
    std::vector<int64_t> values;
    for (__int128 value = low; value <= high; value += step) {
        values.push_back(int64_t(value));
        check_instance_count(values.size());
    }
    return values;
}

TimeUnit GetDefaultTimeUnit()
{
    return default_time_unit;
}

void SetDefaultTimeUnit(TimeUnit unit)
{
    default_time_unit = unit;
}

Benchmark::Benchmark(const std::string &name) : settings_(new Settings)
{
    SetName(name);
}

Benchmark::~Benchmark()
{
    delete settings_;
}

void Benchmark::SetName(const std::string &name)
{
    settings_->name = name;
}

const char *Benchmark::GetName() const
{
    return settings_->name.c_str();
}

const char *Benchmark::GetArgName(int index) const
{
    return settings_->argument_names.at(size_t(index)).c_str();
}

int Benchmark::ArgsCnt() const
{
    if (!settings_->argument_lists.empty())
        return int(settings_->argument_lists.front().size());
    return settings_->argument_names.empty() ? -1 : int(settings_->argument_names.size());
}

TimeUnit Benchmark::GetTimeUnit() const
{
    return settings_->time_unit.value_or(default_time_unit);
}

#define DEFINE_SETTER(declaration, statement)                                                      \
    Benchmark *Benchmark::declaration                                                              \
    {                                                                                              \
        statement;                                                                                 \
        return this;                                                                               \
    }

DEFINE_SETTER(Name(const std::string &name), SetName(name))
DEFINE_SETTER(Unit(TimeUnit unit), settings_->time_unit = unit)
DEFINE_SETTER(Apply(const std::function<void(Benchmark *)> &configure), configure(this))
DEFINE_SETTER(Setup(const callback_function &callback), settings_->setup = callback)
DEFINE_SETTER(Teardown(const callback_function &callback), settings_->teardown = callback)
DEFINE_SETTER(Iterations(IterationCount count), settings_->iteration_count = count)
DEFINE_SETTER(UseManualTime(), settings_->uses_manual_time = true)
DEFINE_SETTER(UseRealTime(), settings_->uses_real_time = true)
DEFINE_SETTER(MeasureProcessCPUTime(), settings_->uses_process_time = true)
DEFINE_SETTER(MinTime(double seconds), settings_->min_seconds = seconds)
DEFINE_SETTER(MinWarmUpTime(double seconds), settings_->min_warm_up_seconds = seconds)
DEFINE_SETTER(Repetitions(int count), settings_->repetition_count = count)
DEFINE_SETTER(Complexity(BigO complexity), settings_->complexity = complexity)
DEFINE_SETTER(RangeMultiplier(int multiplier), settings_->range_multiplier = multiplier)
DEFINE_SETTER(Threads(int count), settings_->thread_counts.push_back(count))
DEFINE_SETTER(ArgName(const std::string &name), settings_->argument_names = {name})
DEFINE_SETTER(ArgNames(const std::vector<std::string> &names), settings_->argument_names = names)
DEFINE_SETTER(Args(const std::vector<int64_t> &arguments),
              settings_->argument_lists.push_back(arguments))
DEFINE_SETTER(Arg(int64_t argument), Args({argument}))
DEFINE_SETTER(ArgPair(int64_t first, int64_t second), Args({first, second}))
DEFINE_SETTER(Range(int64_t low, int64_t high), Ranges({{low, high}}))
DEFINE_SETTER(RangePair(int64_t first_low, int64_t first_high, int64_t second_low,
                        int64_t second_high),
              Ranges({{first_low, first_high}, {second_low, second_high}}))
DEFINE_SETTER(DenseRange(int64_t low, int64_t high, int step),
              ArgsProduct({CreateDenseRange(low, high, step)}))

Benchmark *Benchmark::Complexity(BigOFunc *function)
{
    settings_->complexity_function = function;
    return Complexity(oLambda);
}

// The first argument varies fastest.
Benchmark *Benchmark::ArgsProduct(const std::vector<std::vector<int64_t>> &lists)
{
    size_t count = 1;
    for (const std::vector<int64_t> &list : lists) {
        count *= list.size();
        check_instance_count(settings_->argument_lists.size() + count);
    }
    for (size_t index = 0; index < count; index++) {
        std::vector<int64_t> arguments;
        size_t quotient = index;
        for (const std::vector<int64_t> &list : lists) {
            arguments.push_back(list[quotient % list.size()]);
            quotient /= list.size();
        }
        Args(arguments);
    }
    return this;
}

Benchmark *Benchmark::Ranges(const std::vector<std::pair<int64_t, int64_t>> &ranges)
{
    std::vector<std::vector<int64_t>> lists;
    for (auto [low, high] : ranges)
        lists.push_back(CreateRange(low, high, settings_->range_multiplier));
    return ArgsProduct(lists);
}

Benchmark *Benchmark::ThreadRange(int low, int high, int multiplier)
{
    for (int64_t count : CreateRange(low, high, multiplier))
        Threads(int(count));
    return this;
}

// Unlike DenseRange(), this always includes `high`.
Benchmark *Benchmark::DenseThreadRange(int low, int high, int step)
{
    for (int64_t count : CreateDenseRange(low, high, step))
        if (count != high)
            Threads(int(count));
    return Threads(high);
}

void Fixture::Run(State &state)
{
    SetUp(state);
    BenchmarkCase(state);
    TearDown(state);
}

void Fixture::SetUp(State &state)
{
    SetUp(std::as_const(state));
}

void Fixture::TearDown(State &state)
{
    TearDown(std::as_const(state));
}

} // namespace benchmark

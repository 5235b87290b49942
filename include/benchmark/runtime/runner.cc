// The stages of a kernel that measures one benchmark instance.
//
// A run is one call of the benchmark function, whose loop executes exactly `max_iterations` times.
// bc_body() resumes the loop for one slice. Before it, bc_init() ensures that the run has enough
// iterations left: if not, it finishes the run and starts a longer one, uncounted.
#include <bench/kernel/gbench_report.h>
#include <benchmark/runtime/coroutine.h>
#include <benchmark/runtime/registry.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

extern "C" {
[[gnu::used]] gbench_report bc_gbench_report;
}

namespace benchmark
{
namespace internal
{

// The side of main(), which calls the benchmark function.
class Runner
{
public:
    [[noreturn]] static void serve();

private:
    static void run_function(const Instance &instance);
    static void write_report(const Instance &instance, const State &state);
};

} // namespace internal

namespace
{

// Values for bc_gbench_wait(), other than a number of iterations.
constexpr int64_t END_OF_LOOP = 0, EMPTY_SLICE = -1;

// A run's loop lasts about as long as its set-up, within these limits.
constexpr double MIN_LOOP_NANOSECONDS = 0.5e6, MAX_LOOP_NANOSECONDS = 300e6;

gbench_report &report = bc_gbench_report;

struct {
    IterationCount max_iterations, batch_size;
    IterationCount remaining;       // iterations that no slice has taken yet
    IterationCount slice;           // for the next bc_body()
    bool is_active;                 // the function is suspended in its loop
    bool is_one_batch;              // it calls KeepRunningBatch(max_iterations)
    double setup_time, slice_start; // in nanoseconds, like the next
    double iteration_time = 1e18;   // an upper bound
} run;

template <size_t SIZE> void copy_text(char (&destination)[SIZE], const std::string &text)
{
    snprintf(destination, SIZE, "%s", text.c_str());
}

IterationCount round_up(IterationCount count, IterationCount multiple)
{
    return (count + multiple - 1) / multiple * multiple;
}

void begin_slice(IterationCount count)
{
    run.slice = count > 0 ? count : EMPTY_SLICE;
    run.remaining -= count;
    run.slice_start = read_approximate_clock();
}

void end_slice()
{
    double elapsed = read_approximate_clock() - run.slice_start;
    if (run.slice > 0)
        run.iteration_time = std::min(run.iteration_time, elapsed / double(run.slice));
    run.slice = EMPTY_SLICE;
}

void run_uncounted(IterationCount count)
{
    begin_slice(count);
    bc_gbench_switch(run.slice);
    end_slice();
}

// Calls the function, and returns when it has reached its loop.
void start_run(IterationCount max_iterations)
{
    double start = read_approximate_clock();
    run.max_iterations = max_iterations;
    bc_gbench_switch(0);
    run.setup_time = read_approximate_clock() - start;
    run.remaining = round_up(max_iterations, run.batch_size);
    run.is_active = true;
}

void finish_run()
{
    if (!run.is_active)
        return;
    run_uncounted(run.remaining);
    bc_gbench_switch(END_OF_LOOP);
    run.is_active = false;
}

// Returns `max_iterations` for a run that must supply a slice of `count` iterations. Like Google
// Benchmark's, each run is longer than the last.
IterationCount choose_run_length(IterationCount count)
{
    if (report.iteration_limit > 0)
        return IterationCount(report.iteration_limit);
    if (run.is_one_batch)
        return count;
    constexpr double MIN_ITERATION_NANOSECONDS = 0.1;
    double previous = double(report.iteration_count);
    double iteration_time = std::max(run.iteration_time, MIN_ITERATION_NANOSECONDS);
    double duration =
        std::max({MIN_LOOP_NANOSECONDS, run.setup_time, 2 * previous * iteration_time});
    double length = std::min(duration, MAX_LOOP_NANOSECONDS) / iteration_time;
    return std::max(IterationCount(std::max(length, previous + 1)), count + run.batch_size);
}

void restart_run(IterationCount count)
{
    finish_run();
    start_run(choose_run_length(count));
    if (run.batch_size != IterationCount(report.batch_size) && !run.is_one_batch) {
        if (run.batch_size != run.max_iterations)
            internal::fail("KeepRunningBatch() was called with %lu and later with %ld: the batch "
                           "size must be constant",
                           report.batch_size, run.batch_size);
        run.is_one_batch = true;
        return restart_run(count);
    }
    if (run.remaining < count)
        internal::fail("a block needs %ld iterations, and Iterations() allows %lu: lower --unroll "
                       "or --loop",
                       count, report.iteration_limit);
    // The first iteration follows code that the compiler moved out of the loop.
    if (run.remaining >= count + run.batch_size)
        run_uncounted(run.batch_size);
}

gbench_counter convert_counter(const std::string &name, const Counter &counter, double iterations)
{
    if (name.size() >= GBENCH_NAME_SIZE)
        internal::fail("a counter's name may have at most %d bytes", GBENCH_NAME_SIZE - 1);
    gbench_counter result = {"", counter.value, (counter.flags & Counter::kIsRate) != 0,
                             (counter.flags & Counter::kInvert) != 0};
    copy_text(result.name, name);
    if (counter.flags & Counter::kIsIterationInvariant)
        result.value *= iterations;
    if (counter.flags & Counter::kAvgIterations)
        result.value /= iterations;
    if (result.is_rate)
        result.value /= iterations;
    return result;
}

int64_t get_total(const UserCounters &counters, const char *name)
{
    auto found = counters.find(name);
    return found == counters.end() ? 0 : int64_t(found->second.value);
}

// Writes null-terminated strings to `path`: `filter`, and each instance's ID and name.
[[noreturn]] void write_list(const char *path, const std::string &filter)
{
    std::vector<internal::Instance> instances = internal::list_instances();
    FILE *file = fopen(path, "w");
    if (!file)
        internal::fail("cannot write the list of benchmarks to %s: %m", path);
    fprintf(file, "%s%c", filter.c_str(), 0);
    for (const internal::Instance &instance : instances)
        fprintf(file, "%lx%c%s%c", instance.id, 0, instance.name.c_str(), 0);
    _Exit(fclose(file) != 0);
}

} // namespace

void internal::fail(const char *format, ...)
{
    char message[GBENCH_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    if (!getenv(GBENCH_LIST_VARIABLE))
        bc_runtime_fail(message);
    fprintf(stderr, "%s\n", message);
    _Exit(EXIT_FAILURE);
}

void internal::Runner::write_report(const Instance &instance, const State &state)
{
    static const char *const complexities[] = {"",    "(1)",  "N",    "N^2", "N^3",
                                               "lgN", "NlgN", "auto", "f(N)"};
    const Benchmark::Settings &settings = instance.family->get_settings();
    double iterations = double(state.iterations());
    report.iteration_count = uint64_t(state.iterations());
    report.family_index = instance.family_index;
    report.uses_manual_time = settings.uses_manual_time;
    report.manual_seconds = state.manual_seconds_ / iterations;
    report.complexity_n = state.complexity_n_;
    if (settings.complexity_function)
        report.complexity_term = settings.complexity_function(state.complexity_n_);
    copy_text(report.complexity, complexities[settings.complexity]);
    copy_text(report.time_unit, GetTimeUnitString(instance.family->GetTimeUnit()));
    copy_text(report.family, settings.name);
    copy_text(report.label, state.label_);
    if (state.counters.size() > GBENCH_MAX_COUNTERS)
        fail("a benchmark may have at most %d counters", GBENCH_MAX_COUNTERS);
    report.counter_count = 0;
    for (const auto &[name, counter] : state.counters)
        report.counters[report.counter_count++] = convert_counter(name, counter, iterations);
}

void internal::Runner::run_function(const Instance &instance)
{
    const Benchmark::Settings &settings = instance.family->get_settings();
    State state(settings.name, instance.arguments, run.max_iterations);
    if (settings.setup)
        settings.setup(state);
    instance.family->Run(state);
    if (!state.is_finished_)
        fail("the benchmark function returned %s, and did not call SkipWithError()",
             state.is_started_ ? "before the end of its loop" : "without a loop over its State");
    if (settings.teardown)
        settings.teardown(state);
    write_report(instance, state);
}

void internal::Runner::serve()
{
    bc_gbench_suspend_main();
    std::vector<Instance> instances = list_instances();
    auto instance = std::ranges::find(instances, report.argument, &Instance::id);
    if (instance == instances.end())
        bc_runtime_skip("the program does not register this benchmark on this target");
    if (instance->thread_count != 1)
        fail("threads are not supported: --filter=-threads: leaves such benchmarks out");
    IterationCount limit = instance->family->get_settings().iteration_count;
    if (limit < 0)
        fail("Iterations(%ld) is negative", limit);
    report.iteration_limit = uint64_t(limit);
    for (;;) {
        bc_gbench_switch(0);
        run_function(*instance);
    }
}

size_t RunSpecifiedBenchmarks(std::string filter)
{
    if (const char *path = getenv(GBENCH_LIST_VARIABLE))
        write_list(path, filter);
    internal::Runner::serve();
}

void AddCustomContext(std::string key, std::string value)
{
    for (uint64_t i = 0; i < report.context_count; i++)
        if (key == report.context[i].key)
            return;
    if (report.context_count == GBENCH_MAX_CONTEXT_ENTRIES)
        internal::fail("AddCustomContext() may add at most %d keys", GBENCH_MAX_CONTEXT_ENTRIES);
    copy_text(report.context[report.context_count].key, key);
    copy_text(report.context[report.context_count++].value, value);
}

State::State(const std::string &name, const std::vector<int64_t> &arguments, IterationCount count)
    : max_iterations(count), arguments_(arguments), name_(name)
{
}

IterationCount State::start_loop(IterationCount batch_size)
{
    if (is_started_)
        internal::fail("the benchmark function has a second loop over its State");
    if (batch_size < 1)
        internal::fail("the batch size of KeepRunningBatch(%ld) is not positive", batch_size);
    is_started_ = true;
    is_paused_ = false;
    run.batch_size = batch_size;
    return bc_gbench_wait();
}

bool State::start_slice(IterationCount batch_size)
{
    IterationCount count = in_timed_section() ? 0 : start_loop(batch_size);
    if (granted_ > 0 && remaining_ == 0)
        count = bc_gbench_wait();
    if (remaining_ != 0 || (count != END_OF_LOOP && count < batch_size))
        internal::fail("KeepRunningBatch() was called with %ld and later with %ld: the batch size "
                       "must be constant",
                       run.batch_size, batch_size);
    is_finished_ = count == END_OF_LOOP;
    granted_ += count;
    remaining_ = is_finished_ ? 0 : count - batch_size;
    return !is_finished_;
}

void State::finish_range_loop()
{
    granted_ = max_iterations;
    is_finished_ = true;
}

void State::set_paused(bool is_paused)
{
    if (is_paused == is_paused_ && in_timed_section())
        internal::fail("%s", is_paused ? "PauseTiming() was called while the timing was paused"
                                       : "ResumeTiming() was called without PauseTiming()");
    is_paused_ = is_paused;
}

void State::SkipWithError(const std::string &message)
{
    bc_runtime_fail(message.c_str());
}

void State::SkipWithMessage(const std::string &message)
{
    bc_runtime_skip(message.c_str());
}

void State::SetLabel(const std::string &label)
{
    label_ = label;
}

void State::SetBytesProcessed(int64_t byte_count)
{
    counters["bytes_per_second"] = Counter(double(byte_count), Counter::kIsRate, Counter::kIs1024);
}

void State::SetItemsProcessed(int64_t item_count)
{
    counters["items_per_second"] = Counter(double(item_count), Counter::kIsRate);
}

int64_t State::bytes_processed() const
{
    return get_total(counters, "bytes_per_second");
}

int64_t State::items_processed() const
{
    return get_total(counters, "items_per_second");
}

} // namespace benchmark

using benchmark::report;
using benchmark::run;

extern "C" void bc_once()
{
    bc_gbench_switch(0);
    benchmark::start_run(report.iteration_limit > 0 ? int64_t(report.iteration_limit) : 1);
    report.batch_size = uint64_t(run.batch_size);
}

extern "C" void bc_init()
{
    benchmark::end_slice();
    int64_t count = benchmark::round_up(int64_t(report.argument), int64_t(report.batch_size));
    if (!run.is_active || run.remaining < count || (run.is_one_batch && count > 0))
        benchmark::restart_run(std::max<int64_t>(count, 1));
    benchmark::begin_slice(count);
}

extern "C" void bc_body()
{
    bc_gbench_switch(run.slice);
}

extern "C" bool bc_check()
{
    benchmark::finish_run();
    return true;
}

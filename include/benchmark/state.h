// benchmark::State, which controls the loop of a benchmark function.
//
// The function runs as a coroutine, and its loop is divided into slices. Each call of bc_body()
// resumes it for one slice, of as many iterations as the harness requests.
#pragma once
#pragma GCC system_header

#include <barecount.h>
#include <benchmark/macros.h>

#include <cassert>
#include <map>
#include <string>
#include <vector>

// Suspends the benchmark function. Returns the length of the next slice, or 0 to end the loop.
// Nothing that the function can see changes meanwhile, and `const` says so, so that the loop is
// optimized as if it had no call. A new opaque `token` for each call keeps calls from being merged.
extern "C" int64_t bc_gbench_wait_for_slice(int token) noexcept __attribute__((const));

namespace benchmark
{

using IterationCount = int64_t;
using ComplexityN = int64_t;

// An element of State::counters.
class Counter
{
public:
    enum Flags {
        kDefaults = 0,
        kIsRate = 1,
        kAvgThreads = 2,
        kIsIterationInvariant = 4,
        kAvgIterations = 8,
        kStringifyExponent = 16,
        kInvert = INT32_MIN,
        kAvgThreadsRate = kAvgThreads | kIsRate,
        kIsIterationInvariantRate = kIsIterationInvariant | kIsRate,
        kAvgIterationsRate = kAvgIterations | kIsRate,
    };
    enum OneK { kIs1000 = 1000, kIs1024 = 1024 };

    Counter(double initial_value = 0, Flags initial_flags = kDefaults, OneK base = kIs1000)
        : value(initial_value), flags(initial_flags), oneK(base)
    {
    }
    operator double &() { return value; }
    operator const double &() const { return value; }

    double value;
    Flags flags;
    OneK oneK;
};

inline Counter::Flags operator|(Counter::Flags left, Counter::Flags right)
{
    return Counter::Flags(int(left) | int(right));
}

using UserCounters = std::map<std::string, Counter>;

namespace internal
{
class Runner;
}

class State
{
public:
    class StateIterator
    {
    public:
        struct BENCHMARK_UNUSED Value {
        };
        using iterator_category = std::forward_iterator_tag;
        using difference_type = std::ptrdiff_t;
        using value_type = Value;
        using reference = Value;
        using pointer = Value;

        BENCHMARK_ALWAYS_INLINE StateIterator(State *state, IterationCount remaining)
            : state_(state), remaining_(remaining), is_running_(remaining != 0)
        {
        }

        BENCHMARK_ALWAYS_INLINE Value operator*() const { return {}; }

        BENCHMARK_ALWAYS_INLINE StateIterator &operator++()
        {
            is_running_ = true;
            if (__builtin_expect_with_probability(--remaining_ == 0, false, 0.9999)) {
                int token;
                __asm__ __volatile__("" : "=r"(token));
                remaining_ = bc_gbench_wait_for_slice(token);
                is_running_ = remaining_ != 0;
            }
            return *this;
        }

        BENCHMARK_ALWAYS_INLINE bool operator!=(const StateIterator &) const
        {
            if (__builtin_expect(is_running_, true))
                return true;
            state_->finish_range_loop();
            return false;
        }

    private:
        State *state_;
        IterationCount remaining_; // in this slice
        bool is_running_;          // without it, clang tests `remaining_` twice in each iteration
    };

    BENCHMARK_ALWAYS_INLINE StateIterator begin() { return {this, start_loop(1)}; }
    BENCHMARK_ALWAYS_INLINE StateIterator end() { return {this, 0}; }

    BENCHMARK_ALWAYS_INLINE bool KeepRunning() { return KeepRunningBatch(1); }

    BENCHMARK_ALWAYS_INLINE bool KeepRunningBatch(IterationCount batch_size)
    {
        if (__builtin_expect(remaining_ < batch_size, false))
            return start_slice(batch_size);
        remaining_ -= batch_size;
        return true;
    }

    // Both update `is_paused_` between the markers, where it is not counted.
    BENCHMARK_ALWAYS_INLINE void PauseTiming()
    {
        BC_PAUSE();
        set_paused(true);
    }
    BENCHMARK_ALWAYS_INLINE void ResumeTiming()
    {
        set_paused(false);
        BC_RESUME();
    }

    // Both end the kernel at once, so the function never sees itself skipped.
    void SkipWithError(const std::string &message);
    void SkipWithMessage(const std::string &message);
    bool skipped() const { return false; }
    bool error_occurred() const { return false; }

    void SetBytesProcessed(int64_t byte_count);
    void SetItemsProcessed(int64_t item_count);
    int64_t bytes_processed() const;
    int64_t items_processed() const;
    void SetLabel(const std::string &label);
    void SetIterationTime(double seconds) { manual_seconds_ += seconds; }
    void SetComplexityN(ComplexityN n) { complexity_n_ = n; }
    ComplexityN complexity_length_n() const { return complexity_n_; }

    BENCHMARK_ALWAYS_INLINE int64_t range(size_t index = 0) const
    {
        assert(index < arguments_.size());
        return arguments_[index];
    }
    int64_t range_x() const { return range(0); }
    int64_t range_y() const { return range(1); }
    size_t range_size() const { return arguments_.size(); }

    BENCHMARK_ALWAYS_INLINE IterationCount iterations() const { return granted_ - remaining_; }
    bool in_timed_section() const { return is_started_ && !is_finished_; }
    int threads() const { return 1; }
    int thread_index() const { return 0; }
    std::string name() const { return name_; }

    const IterationCount max_iterations;
    UserCounters counters;

private:
    friend class internal::Runner;

    State(const std::string &name, const std::vector<int64_t> &arguments, IterationCount count);
    IterationCount start_loop(IterationCount batch_size);
    bool start_slice(IterationCount batch_size);
    void finish_range_loop();
    void set_paused(bool is_paused);

    // KeepRunning()'s iterations: those of all slices so far, and those left in the current one.
    IterationCount granted_ = 0, remaining_ = 0;
    std::vector<int64_t> arguments_;
    std::string name_, label_;
    double manual_seconds_ = 0;
    ComplexityN complexity_n_ = 0;
    bool is_started_ = false, is_finished_ = false, is_paused_ = false;
};

// Pauses the timing of `state` for its own lifetime.
class ScopedPauseTiming
{
public:
    BENCHMARK_ALWAYS_INLINE explicit ScopedPauseTiming(State &state) : state_(state)
    {
        state_.PauseTiming();
    }
    BENCHMARK_ALWAYS_INLINE ~ScopedPauseTiming() { state_.ResumeTiming(); }
    BENCHMARK_DISALLOW_COPY_AND_ASSIGN(ScopedPauseTiming);

private:
    State &state_;
};

} // namespace benchmark

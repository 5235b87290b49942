/*
 * Fuzzes measurement files: parses the input, binds it to a CPU and computes it; or parses it as
 * rules.
 */
#include "bench/advisor/advice.h"
#include "bench/builtin/builtin_files.h"
#include "bench/metrics/evaluator.h"
#include "bench/views/views.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/fake_cpu.h"

/* No vendor events: with thousands of names to suggest, each misspelling would take a second. */
const uint8_t event_table[1];
extern const uint8_t event_table_end[1] __attribute__((alias("event_table")));

static void evaluate_metrics(struct job *job)
{
    static struct pmu pmu;
    struct cpu_info cpu;
    fake_cpu_load("icelake");
    cpu_identify(&cpu);
    pmu_identify(&pmu, &cpu);
    struct metric_evaluator evaluator = {&job->arena, job->measure.metrics, &pmu,
                                         .has_perf_metrics = true};
    for (size_t i = 0; i < job->measure.metrics->shown_count; i++)
        evaluator_bind_metric(&evaluator, job->measure.metrics->shown[i].metric);
    struct quantity *counts = arena_alloc(&job->arena, evaluator.input_count * sizeof(*counts));
    for (size_t i = 0; i < evaluator.input_count; i++)
        counts[i].value = (double)(i % 3);
    for (size_t i = 0; i < job->measure.metrics->shown_count; i++) {
        const struct metric *metric = job->measure.metrics->shown[i].metric;
        struct quantity value = evaluator_compute_metric(&evaluator, metric, counts);
        assert(value.reason || __builtin_isfinite(value.value));
        assert(evaluator_get_unit(&evaluator, metric) &&
               evaluator_get_description(&evaluator, metric));
    }
}

static void check_advice(struct job *job)
{
    static const char result[] =
        "{\"passes\":1,\"params\":{\"n\":2},\"counts\":{\"cycles\":{\"value\":3}},\"metrics\":{"
        "\"halted\":{\"value\":1,\"unit\":\"%\"},\"ipc\":{\"reason\":\"none\"}}}";
    struct text record = {}, output = {};
    struct table table = {};
    struct advice_cache cache = {};
    advice_write(job->output.rules, &cache, json_parse(&job->arena, result, strlen(result)),
                 &record);
    assert(record_is_intact(record.data, record.length - 1));
    table_add_advice(&table, json_parse(&job->arena, record.data, record.length), &output);
    table_flush(&table, &output);
    assert(!strchr(output.data, '\033'));
    text_free(&record);
    text_free(&output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct job job;
    struct error error;
    job_init(&job, CONTEXT_TARGET);
    job_embed_file(&job, "x.txt", arena_copy(&job.arena, data, size), &error);
    if (metrics_add_measurements(&job, "x.txt", &error))
        evaluate_metrics(&job);
    else if (rules_add_file(&job, "x.txt", &error))
        check_advice(&job);
    job_free(&job);
    return 0;
}

#include "bench/engine/run.h"

#include "bench/engine/engine.h"
#include "bench/metrics/shares.h"

static bool has_figures(const struct plan *plan)
{
    for (size_t i = 0; i < plan->item_count; i++)
        if (plan->items[i].kernel->figure_count > 0)
            return true;
    return false;
}

struct run run_create(const struct cpu_pool *pool, struct sink sink, struct error *error)
{
    return (struct run){.schedule = &pool->schedule,
                        .cpu = &pool->initial_cpu,
                        .sink = sink,
                        .error = error,
                        .figures.pool = has_figures(pool->schedule.plan) ? pool : nullptr,
                        .selftest = selftest_create(pool->schedule.plan->job)};
}

bool run_add_record(struct run *run, struct record *record)
{
    shares_enforce_range(record);
    if (record_is_planned(record)) {
        run->next_index++;
        run->result_count++;
        run->failed_count += status_is_failure(record_get_status(record));
        run->has_failed |= run->failed_count > 0;
    } else if (record->type == RECORD_SELFTEST) {
        run->has_failed |= verdict_read(record_get_json(record)) == VERDICT_FAIL;
    }
    run->has_ended |= record->type == RECORD_END;
    if (run->selftest.is_active)
        selftest_add_record(&run->selftest, record);
    if (!sink_write(&run->sink, record, run->error))
        return false;
    struct text figures = {};
    if (run->figures.pool && record->type == RECORD_RESULT)
        figures_add_result(&run->figures, record_get_json(record), &figures);
    return sink_write_all(&run->sink, &figures, run->error);
}

bool run_add_records(struct run *run, struct text *records)
{
    bool ok = true;
    RECORD_EACH (record, text_string(records))
        ok = ok && run_add_record(run, &record);
    text_free(records);
    return ok;
}

bool run_has_all_results(const struct run *run)
{
    return run->next_index >= run->schedule->result_count;
}

bool run_fail_step(struct run *run, enum status status, const char *message)
{
    struct text records = {};
    engine_fail_step(run->schedule, run->cpu, run->next_index, status, message, &records);
    return run_add_records(run, &records);
}

bool run_finish(struct run *run)
{
    struct text records = {};
    if (run->selftest.is_active)
        selftest_write_record(&run->selftest, &records);
    size_t start = record_open(&records, "end");
    json_put_integer(&records, "results", (int64_t)run->result_count);
    json_put_integer(&records, "failed", (int64_t)run->failed_count);
    record_close(&records, start);
    return run_add_records(run, &records);
}

void run_free(struct run *run)
{
    figures_free(&run->figures);
    selftest_free(&run->selftest);
}

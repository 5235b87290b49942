#include "bench/engine/build_step.h"

#include "bench/engine/mode_ops.h"
#include "bench/validate/rounds.h"
#include "lib/libc.h"

static bool can_interleave(const struct step_context *context, const struct step *step)
{
    if (step->member_count > 1 || step->has_total || step->skip_reason)
        return false;
    /* A basic block needs the pages that its trial runs mapped, so it cannot be unmapped. */
    for (size_t i = 0; i < step->item->build_count; i++)
        if (step->item[i].kernel->skip_reason || step->item[i].kernel->basic_block.is_enabled)
            return false;
    return mode_get_ops(context->schedule->plan->job)->varies_placement;
}

static void execute_builds(const struct step_context *context, const struct step *step,
                           struct arena *arena, struct text *out)
{
    if (can_interleave(context, step)) {
        step_execute(context, step, 0, out);
        return;
    }
    for (size_t i = 0; i < step->item->build_count; i++) {
        struct step single = schedule_get_build_step(context->schedule, step, i, arena);
        step_execute(context, &single, 0, out);
    }
}

/* Gives `result`, which has no paired ratio, the ratio of its cost to that of `baseline`. */
static void add_unpaired_ratio(struct record *result, const struct json *baseline)
{
    const struct json *json = record_get_json(result);
    const char *event = rounds_get_event_name(json_get_bool(json, "emulated"));
    if (!json_get(json_get(json_get(baseline, "counts"), event), "value"))
        event = "ticks";
    struct quantity old = quantity_read(baseline, json_get(json_get(baseline, "counts"), event));
    struct quantity ratio = quantity_read(json, json_get(json_get(json, "counts"), event));
    quantity_merge_flags(&ratio, &old);
    if (ratio.reason || old.value < MIN_VISIBLE_COUNT || status_is_failure(status_read(json)) ||
        status_is_failure(status_read(baseline)))
        return;
    ratio.value /= old.value;
    ratio.uncertainty = (ratio.uncertainty + ratio.value * old.uncertainty) / old.value;
    struct text field = {};
    json_open(&field, nullptr);
    json_put_string(&field, "event", event);
    quantity_write(&ratio, &field);
    json_close(&field);
    record_set_field(result, "ratio", field.data);
    text_free(&field);
}

void build_execute_step(const struct step_context *context, const struct step *step,
                        size_t first_index, struct text *out)
{
    struct arena arena = {};
    struct text records = {};
    execute_builds(context, step, &arena, &records);
    /* Each build has a result for each measuring CPU and for their total, in the same order. */
    size_t results_per_build = MAX(step->result_count / step->value_count, 1), count = 0;
    const struct json **baselines = arena_alloc(&arena, results_per_build * sizeof(*baselines));
    bool has_baseline = strcmp(step->item->build_name, step->item->baseline_name) == 0;
    RECORD_EACH (record, text_string(&records)) {
        if (record.type == RECORD_RESULT) {
            if (count < results_per_build)
                baselines[count] = json_parse(&arena, record.text, record.length);
            else if (has_baseline && !json_get(record_get_json(&record), "ratio"))
                add_unpaired_ratio(&record, baselines[count % results_per_build]);
            record_set_integer(&record, "index", (int64_t)(step->first_result + count++));
        }
        if (step->first_result + count > first_index)
            record_append(&record, out);
    }
    text_free(&records);
    arena_free(&arena);
}

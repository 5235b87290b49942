#include "bench/engine/search_step.h"

#include "bench/stats/adaptive_search.h"

struct search_step {
    const struct step_context *context;
    const struct step *step;
};

/*
 * Sets the cost of `point` from its first result. The results of other CPUs do not affect the
 * search.
 */
static void read_point(struct search_point *point, struct arena *arena)
{
    RECORD_EACH (record, point->records) {
        if (record.type != RECORD_RESULT)
            continue;
        const struct json *result = record_get_json(&record);
        point->y = quantity_read_cost(result, "cycles");
        /* With a busy SMT sibling and no counter, there are only ticks. */
        if (point->y.reason)
            point->y = quantity_read_cost(result, "ticks");
        if (point->y.reason)
            point->y.reason = arena_printf(arena, "%s", point->y.reason);
        int64_t dropped_count = json_get_integer(json_get(result, "quiet"), "dropped");
        point->is_contended =
            point->y.is_noisy && dropped_count >= json_get_integer(result, "samples");
        return;
    }
}

static bool measure_point(struct search *search, struct search_point *point)
{
    const struct search_step *outer = search->context;
    const struct step_context *context = outer->context;
    struct step step =
        schedule_get_search_point(context->schedule, outer->step, point->x, &search->arena);
    struct text records = {};
    step_execute(context, &step, 0, &records);
    point->records = arena_copy(&search->arena, text_string(&records), records.length);
    read_point(point, &search->arena);
    text_free(&records);
    return !context->pool || !cpu_pool_is_cancelled(context->pool);
}

void search_execute_step(const struct step_context *context, const struct step *step,
                         size_t first_index, struct text *out)
{
    struct search search = {
        .sweep = step->item->search,
        .max_point_count = step->value_count,
        .min_rise = kernel_get_min_rise(step->item->kernel),
        .measure = measure_point,
        .context = &(struct search_step){context, step},
    };
    search_run(&search);
    /* The results get their indexes only now that the order of the points is known. */
    size_t next_index = step->first_result;
    for (size_t i = 0; i < search.point_count; i++) {
        RECORD_EACH (record, search.points[i].records) {
            if (record.type == RECORD_RESULT)
                record_set_integer(&record, "index", (int64_t)next_index++);
            if (next_index > first_index)
                record_append(&record, out);
        }
    }
    arena_free(&search.arena);
}

/* Selects the results that get advice, and keeps or replaces the advice in the input. */
#include "bench/advisor/advice.h"

static bool flush_advice(struct advisor *advisor, struct error *error)
{
    return sink_write_all(&advisor->next, &advisor->pending, error);
}

/* Saved advice may come from rules that are not available now, so only --advise replaces it. */
static bool filter_record(void *context, struct record *record, struct error *error)
{
    struct advisor *advisor = context;
    if (record->type == RECORD_ADVICE) {
        text_truncate(&advisor->pending, 0);
        return advisor->has_advised || sink_write(&advisor->next, record, error);
    }
    advisor->has_advised = false;
    if (!flush_advice(advisor, error) || !sink_write(&advisor->next, record, error))
        return false;
    if (record->type != RECORD_RESULT ||
        !(advisor->is_forced || json_get_bool(record_get_json(record), "advise")))
        return true;
    if (!advisor->rules)
        advisor->rules = rules_create(&advisor->arena);
    advice_write(advisor->rules, &advisor->cache, record_get_json(record), &advisor->pending);
    advisor->has_advised = !advisor->is_deferred;
    return advisor->is_deferred || flush_advice(advisor, error);
}

struct sink advisor_init(struct advisor *advisor, const struct job *job, struct sink next)
{
    *advisor =
        (struct advisor){.next = next, .rules = job->output.rules, .is_forced = job->output.advise};
    advisor->is_deferred = job->context == CONTEXT_REPORT && !job->output.advise;
    return (struct sink){filter_record, advisor};
}

bool advisor_finish(struct advisor *advisor, struct error *error)
{
    bool ok = flush_advice(advisor, error);
    arena_free(&advisor->cache.arena);
    arena_free(&advisor->arena);
    return ok;
}

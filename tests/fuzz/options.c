/* Fuzzes options files and image plans. A job that parses must also parse after job_serialize(). */
#include "bench/options/option_parser.h"
#include "bench/plan/plan.h"
#include "tests/fuzz/fuzz.h"

/* No vendor events: with thousands of names to suggest, each misspelling would take a second. */
const uint8_t event_table[1];
extern const uint8_t event_table_end[1] __attribute__((alias("event_table")));

static void check_forwarded(const struct job *job)
{
    for (size_t i = 0; i < job->request_count; i++)
        if (job->requests[i].kind != REQUEST_CODE)
            return;
    struct text text = {};
    struct job copy;
    struct error error;
    job_serialize(job, &text);
    job_init(&copy, CONTEXT_TARGET);
    bool ok = option_parse_text(&(struct option_parser){.job = &copy}, "plan", text_string(&text),
                                text.length, &error);
    assert(ok && copy.request_count == job->request_count);
    assert(copy.measure.events.count == job->measure.events.count &&
           copy.sweep_count == job->sweep_count);
    job_free(&copy);
    text_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const unsigned contexts[] = {CONTEXT_IMAGE, CONTEXT_TARGET};
    for (size_t i = 0; i < ARRAY_SIZE(contexts); i++) {
        struct job job;
        struct plan plan = {};
        struct error error;
        job_init(&job, contexts[i]);
        if (option_parse_text(&(struct option_parser){.job = &job}, "input", data, size, &error)) {
            if (contexts[i] == CONTEXT_TARGET)
                plan_build(&plan, &job, &error);
            else
                check_forwarded(&job);
        }
        plan_free(&plan);
        job_free(&job);
    }
    return 0;
}

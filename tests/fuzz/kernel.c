/* Fuzzes the JSON form of a compiled kernel, as a job carries it. */
#include "bench/plan/plan.h"
#include "tests/fuzz/fuzz.h"

/* Asserts that `kernel` can be written and read back. */
static void check_round_trip(struct arena *arena, const struct kernel *kernel)
{
    struct text text = {};
    struct kernel copy;
    struct error error;
    kernel_write(kernel, &text);
    bool ok = kernel_read(arena, text.data, &copy, &error);
    assert(ok && copy.fragment_count == kernel->fragment_count);
    text_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct job job;
    struct plan plan = {};
    struct error error;
    job_init(&job, CONTEXT_TARGET);
    struct request request = {.kind = REQUEST_CODE, .text = arena_copy(&job.arena, data, size)};
    if (job_add_request(&job, request, &error) && plan_build(&plan, &job, &error))
        check_round_trip(&job.arena, plan.items[0].kernel);
    plan_free(&plan);
    job_free(&job);
    return 0;
}

#include "bench/job/corunner_sweeps.h"

#include "bench/record/params.h"
#include "lib/libc.h"

/* Returns `name` without its prefix, or null if it has none. */
static const char *strip_prefix(const char *name)
{
    size_t length = strlen(PARAM_CORUNNER_PREFIX);
    return strncasecmp(name, PARAM_CORUNNER_PREFIX, length) == 0 && name[length] ? name + length
                                                                                 : nullptr;
}

bool job_has_corunner_sweep(const struct job *job, const char *name)
{
    for (size_t i = 0; i < job->sweep_count; i++) {
        const char *stripped = strip_prefix(job->sweeps[i].name);
        if (stripped && strcasecmp(stripped, name) == 0)
            return true;
    }
    return false;
}

struct sweep *job_get_corunner_sweeps(const struct job *job, struct arena *arena)
{
    struct sweep *sweeps = arena_alloc(arena, job->sweep_count * sizeof(*sweeps));
    for (size_t i = 0; i < job->sweep_count; i++) {
        const char *name = job->sweeps[i].name;
        sweeps[i] = job->sweeps[i];
        if (strip_prefix(name))
            sweeps[i].name = strip_prefix(name);
        else if (job_has_corunner_sweep(job, name))
            sweeps[i].name = arena_printf(arena, PARAM_CORUNNER_PREFIX "%s", name);
    }
    return sweeps;
}

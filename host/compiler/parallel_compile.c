/* Compiles the C and C++ files of one kernel concurrently. The cache carries the results. */
#include "host/compiler/c_build.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* A compiler may use 2 GiB of memory. */
#define MAX_WORKERS 8

/* Compiles inputs until the shared `*next_index` passes the last. The parent reports any errors. */
[[noreturn]] static void run_worker(struct compiler *compiler, const struct c_build *build,
                                    _Atomic size_t *next_index)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    compiler->warnings = &(struct text){};
    for (size_t i; (i = (*next_index)++) < build->inputs.count;)
        if (language_is_c_family(build->sources[i].language) &&
            !c_unit_compile(compiler, &build->sources[i], build->is_hosted, &build->units[i]))
            *next_index = build->inputs.count;
    _exit(0);
}

static size_t count_workers(const struct c_build *build)
{
    size_t source_count = 0;
    for (size_t i = 1; i < build->inputs.count; i++)
        source_count += language_is_c_family(build->sources[i].language);
    cpu_set_t cpus;
    size_t cpu_count =
        sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : 1;
    return MIN(MIN(source_count, cpu_count), MAX_WORKERS);
}

void c_build_fill_cache(struct compiler *compiler, const struct c_build *build)
{
    size_t worker_count = count_workers(build);
    if (worker_count < 2 || !cache_is_writable())
        return;
    _Atomic size_t *next_index = mmap(nullptr, sizeof(*next_index), PROT_READ | PROT_WRITE,
                                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (next_index == MAP_FAILED)
        return;
    pid_t workers[MAX_WORKERS];
    for (size_t i = 0; i < worker_count; i++) {
        workers[i] = fork();
        if (workers[i] == 0)
            run_worker(compiler, build, next_index);
    }
    for (size_t i = 0; i < worker_count; i++)
        if (workers[i] > 0)
            waitpid(workers[i], nullptr, 0);
    munmap((void *)next_index, sizeof(*next_index));
}

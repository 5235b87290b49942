/* Runs tasks on several CPUs: a single task in this process, and otherwise one process for each. */
#include "host/linux/platform.h"
#include "host/os/file.h"
#include "lib/libc.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Nonzero, because a benchmark kernel that calls exit() most likely passes 0. */
#define EXIT_TASK_DONE 86
#define POLL_US 20

/* Returns the socket of CPU `number`, or 0 if Linux does not report one. */
static unsigned read_socket(unsigned number)
{
    char line[16];
    linux_read_line(line, sizeof(line), CPU_FILE "topology/physical_package_id", number);
    return (unsigned)MAX(strtol(line, nullptr, 10), 0);
}

/* Linux's core_id may repeat from one die or cluster to the next; its lists of siblings do not. */
struct cpu_location linux_get_cpu_location(unsigned number)
{
    struct cpu_location location = {
        .number = number, .socket = read_socket(number), .core = number};
    struct cpu_list siblings;
    char line[128];
    if (!linux_read_line(line, sizeof(line), CPU_FILE "topology/thread_siblings_list", number) ||
        !cpu_list_parse(line, &siblings, &(struct error){}))
        return location;
    location.core = siblings.lowest;
    for (unsigned other = siblings.lowest; other < number; other++)
        location.thread += cpu_list_has_number(&siblings, other);
    return location;
}

size_t linux_list_cpus(const cpu_set_t *allowed, struct cpu_location **locations)
{
    size_t count = 0;
    *locations = xrealloc(nullptr, (size_t)CPU_COUNT(allowed) * sizeof(**locations));
    for (unsigned number = 0; number < CPU_SETSIZE; number++)
        if (CPU_ISSET(number, allowed))
            (*locations)[count++] = linux_get_cpu_location(number);
    return count;
}

size_t platform_list_cpus(struct cpu_context *initial_cpu, bool with_types,
                          struct cpu_location **locations)
{
    size_t count = linux_list_cpus(&initial_cpu->state->allowed, locations);
    for (size_t i = 0; with_types && i < count; i++) {
        struct cpu_info cpu_info = {};
        if (linux_pin_to_cpu((*locations)[i].number))
            cpu_identify(&cpu_info);
        (*locations)[i].type = cpu_info.type;
    }
    return count;
}

void platform_finish_open(struct cpu_context *)
{
}

static bool run_pinned(struct task *task, struct error *error)
{
    if (!linux_pin_to_cpu(task->cpu->location.number))
        return fail(error, "this process may no longer run on core %u", task->cpu->location.number);
    task->run(task);
    return true;
}

static pid_t start_task(struct task *task, const struct memory_file *output)
{
    pid_t parent = getpid(), child = fork();
    if (child != 0)
        return child;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(1);
    if (!run_pinned(task, &(struct error){}))
        _exit(1);
    ssize_t size = write(output->descriptor, text_string(&task->out), task->out.length);
    _exit(size == (ssize_t)task->out.length ? EXIT_TASK_DONE : 1);
}

/* Zeroes each PID in `children` as it exits. Fails at the first that did not finish its task. */
static bool wait_for_tasks(const struct task *tasks, pid_t *children, size_t count,
                           struct error *error)
{
    for (size_t remaining = count; remaining > 0;) {
        int status;
        size_t i = 0;
        pid_t child = wait(&status);
        if (child < 0)
            return fail(error, "cannot wait for a process: %s", strerror(errno));
        while (i < count && children[i] != child)
            i++;
        if (i == count)
            continue;
        children[i] = 0;
        remaining--;
        if (!WIFEXITED(status) || WEXITSTATUS(status) != EXIT_TASK_DONE)
            return fail(error, "the process on core %u %s%s", tasks[i].cpu->location.number,
                        WIFSIGNALED(status) ? "died: " : "ended",
                        WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
    }
    return true;
}

bool platform_run_tasks(struct task *tasks, size_t count, struct error *error)
{
    if (count == 1)
        return run_pinned(tasks, error);
    struct arena arena = {};
    struct memory_file *outputs = arena_alloc(&arena, count * sizeof(*outputs));
    pid_t *children = arena_alloc(&arena, count * sizeof(*children));
    size_t started = 0;
    bool ok = true;
    linux_share_buffers(tasks[0].cpu);
    for (; ok && started < count; started++) {
        memory_file_create(&outputs[started], "", 0);
        children[started] = start_task(&tasks[started], &outputs[started]);
        ok = children[started] > 0 || fail(error, "cannot start a process: %s", strerror(errno));
    }
    ok = ok && wait_for_tasks(tasks, children, count, error);
    for (size_t i = 0; i < started; i++) {
        if (children[i] > 0 && kill(children[i], SIGKILL) == 0)
            waitpid(children[i], nullptr, 0);
        ok = ok && file_read(outputs[i].path, GiB, &tasks[i].out, error);
        *tasks[i].cpu->state->deadline = 0;
        memory_file_close(&outputs[i]);
    }
    linux_share_buffers(nullptr);
    arena_free(&arena);
    return ok;
}

void *platform_allocate_shared(size_t size)
{
    void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        die("out of memory");
    return memory;
}

void platform_free_shared(void *memory, size_t size)
{
    munmap(memory, size);
}

/* Nothing is measured while a process waits here, so it can afford to poll. */
bool platform_wait(struct cpu_context *)
{
    usleep(POLL_US);
    return true;
}

void platform_wake(struct cpu_context *)
{
}

bool platform_has_pending_requests(const struct cpu_context *)
{
    return false;
}

void platform_service_requests(struct cpu_context *)
{
}

const char *platform_poll_cancel(struct cpu_context *cpu)
{
    return cpu->job->measure.poll_cancel();
}

/* The second field of schedstat is the time spent waiting on a run queue, in nanoseconds. */
double platform_get_preempted_seconds(const struct cpu_context *)
{
    char line[96];
    linux_read_line(line, sizeof(line), "/proc/self/schedstat");
    return strtod(line + strcspn(line, " "), nullptr) / 1e9;
}

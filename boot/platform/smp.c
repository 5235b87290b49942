/* Implements the functions of bench/platform/platform.h that involve secondary CPUs. */
#include "boot/console/startup_log.h"
#include "boot/platform/worker.h"
#include "lib/libc.h"

/* The arguments of the platform_run_tasks() call in progress. */
static const struct task *current_tasks;
static size_t current_count;

static void read_core_type(void *location)
{
    struct cpu_info info;
    cpu_identify(&info);
    if (info.type != CORE_UNIFORM)
        ((struct cpu_location *)location)->type = info.type;
}

static void find_core_type(const struct machine *machine, struct cpu_location *location)
{
    if (!machine_prepare_start(machine, &(struct error){}))
        return;
    struct worker *worker = worker_start(location->number);
    if (!worker)
        return;
    worker_call(worker, read_core_type, location);
    worker_stop(worker);
}

size_t platform_list_cpus(struct cpu_context *initial_cpu, bool with_types,
                          struct cpu_location **locations)
{
    size_t count = machine_get_topology(initial_cpu->state->machine).threads;
    *locations = xrealloc(nullptr, count * sizeof(**locations));
    if (with_types)
        startup_show_step("reading the type of each core");
    for (unsigned number = 0; number < count; number++) {
        struct cpu_location *location = &(*locations)[number];
        *location = machine_get_location(initial_cpu->state->machine, number);
        if (number == machine_get_boot_thread(initial_cpu->state->machine))
            location->type = initial_cpu->info.type;
        else if (with_types)
            find_core_type(initial_cpu->state->machine, location);
        cpu_map_translate(&initial_cpu->job->machine.host_cpus, location);
    }
    return count;
}

struct open_request {
    struct cpu_context *cpu;
    struct error *error;
};

static void open_on_worker(void *argument)
{
    const struct open_request *request = argument;
    if (cpu_open_thread(request->cpu, request->error))
        cpu_acquire_pmu(request->cpu);
}

static unsigned find_thread_number(const struct cpu_context *cpu, const struct machine *machine)
{
    for (unsigned number = 0;; number++) {
        struct cpu_location location = machine_get_location(machine, number);
        cpu_map_translate(&cpu->job->machine.host_cpus, &location);
        if (location.number == cpu->location.number)
            return number;
    }
}

bool platform_open_secondary(struct cpu_context *cpu, const struct cpu_context *initial_cpu,
                             struct error *error)
{
    struct machine *machine = initial_cpu->state->machine;
    char step[32];
    snprintf(step, sizeof(step), "opening core %u", cpu->location.number);
    startup_show_step(step);
    if (!machine_prepare_start(machine, error))
        return false;
    struct worker *worker = worker_start(find_thread_number(cpu, machine));
    if (!worker)
        return fail(error, "the CPU did not start before the timeout");
    cpu->is_privileged = true;
    cpu->node = worker_get_node(worker->number);
    cpu->clock_hz = initial_cpu->clock_hz;
    cpu->state = xrealloc(nullptr, sizeof(*cpu->state));
    *cpu->state = (struct cpu_state){.machine = machine, .worker = worker};
    worker_call(worker, open_on_worker, &(struct open_request){cpu, error});
    if (cpu->state->thread)
        return true;
    worker_stop(worker);
    free(cpu->state);
    return false;
}

static void close_on_worker(void *argument)
{
    struct cpu_context *cpu = argument;
    pmu_release(&cpu->pmu);
    thread_close(cpu->state->thread);
}

/* A worker can be busy here only if die() was called during its task. */
void platform_close_secondary(struct cpu_context *cpu)
{
    struct worker *worker = cpu->state->worker;
    /* INIT stopped a lost CPU without resetting its MSRs, so it is restarted to restore them. */
    if (worker->is_lost) {
        unsigned number = worker->number;
        worker_stop(worker);
        worker = worker_start(number);
    }
    if (worker && !worker_is_busy(worker))
        worker_call(worker, close_on_worker, cpu);
    if (worker)
        worker_stop(worker);
    clean_areas_release(cpu->state);
    free(cpu->state);
}

struct numa_node tasks_get_first_node(void)
{
    return current_tasks[0].cpu->node;
}

size_t tasks_get_count(void)
{
    return current_count;
}

static const struct cpu_context *find_lost_cpu(void)
{
    for (size_t i = 0; i < current_count; i++) {
        const struct worker *worker = current_tasks[i].cpu->state->worker;
        if (worker && __atomic_load_n(&worker->is_lost, __ATOMIC_SEQ_CST))
            return current_tasks[i].cpu;
    }
    return nullptr;
}

static void run_task(void *argument)
{
    struct task *task = argument;
    task->run(task);
}

static void run_tasks(struct task *tasks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (tasks[i].cpu->state->worker)
            worker_submit(tasks[i].cpu->state->worker, run_task, &tasks[i]);
    for (size_t i = 0; i < count; i++)
        if (!tasks[i].cpu->state->worker)
            run_task(&tasks[i]);
    for (size_t i = 0; i < count; i++) {
        struct worker *worker = tasks[i].cpu->state->worker;
        while (worker && worker_is_busy(worker)) {
            if (find_lost_cpu())
                worker_wake(worker);
            worker_wait(nullptr);
        }
    }
}

bool platform_run_tasks(struct task *tasks, size_t count, struct error *error)
{
    current_tasks = tasks;
    current_count = count;
    if (!find_lost_cpu())
        run_tasks(tasks, count);
    const struct cpu_context *lost = find_lost_cpu();
    current_count = 0;
    shared_buffers_release();
    return !lost ||
           fail(error, "core %u stopped answering, and stays out of use until the job ends",
                lost->location.number);
}

void *platform_allocate_shared(size_t size)
{
    size_t pages = ALIGN_UP(size, PAGE_SIZE) / PAGE_SIZE;
    void *memory = firmware_services.allocate(pages, UINT64_MAX, false);
    if (!memory)
        die("out of memory");
    return memset(memory, 0, size);
}

void platform_free_shared(void *memory, size_t size)
{
    firmware_services.release(memory, ALIGN_UP(size, PAGE_SIZE) / PAGE_SIZE);
}

bool platform_wait(struct cpu_context *cpu)
{
    if (find_lost_cpu())
        return false;
    worker_wait(cpu->state->worker);
    return true;
}

void platform_wake(struct cpu_context *cpu)
{
    worker_wake(cpu->state->worker);
}

bool platform_has_pending_requests(const struct cpu_context *cpu)
{
    return !cpu->state->worker && workers_have_requests();
}

void platform_service_requests(struct cpu_context *)
{
    workers_service_requests();
}

struct poll_request {
    const struct job *job;
    const char *reason;
};

static void poll_on_boot_thread(void *argument)
{
    struct poll_request *request = argument;
    request->reason = request->job->measure.poll_cancel();
}

const char *platform_poll_cancel(struct cpu_context *cpu)
{
    struct poll_request request = {cpu->job, nullptr};
    worker_call_boot_thread(poll_on_boot_thread, &request);
    return request.reason;
}

double platform_get_preempted_seconds(const struct cpu_context *)
{
    return 0;
}

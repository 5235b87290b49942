#include "boot/platform/worker.h"

#include "lib/libc.h"

#define STACK_SIZE (128 * KiB)

/* A worker that is still in its critical section after MAX_INTERRUPTS is declared lost. */
#define INTERRUPTS_PER_SECOND 20
#define MAX_INTERRUPTS 100

/* U-Boot resets its hardware watchdog only when it is called. Its shortest period is 10 s. */
#define WATCHDOG_RESET_SECONDS 4

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_SEQ_CST)

/* Only a sleeping thread is sent a wake-up IPI, so none arrives in firmware or during a run. */
enum { STATE_AWAKE, STATE_ASLEEP, STATE_WAKE_PENDING };

static struct machine *machine;
static struct cpu_state *boot_state;
static struct worker *workers;
static unsigned boot_wake_state, boot_number;

void workers_open(struct machine *opened, struct cpu_state *state)
{
    machine = opened;
    boot_state = state;
    boot_number = machine_get_boot_thread(machine);
}

void workers_close(void)
{
    machine = nullptr;
}

struct numa_node worker_get_node(unsigned number)
{
    if (!machine)
        return (struct numa_node){};
    return numa_get_thread_node(&firmware_numa_map, machine_get_firmware_id(machine, number));
}

struct numa_node worker_get_own_node(void)
{
    const struct worker *self = worker_get_self();
    return worker_get_node(self ? self->number : boot_number);
}

struct worker *worker_get_self(void)
{
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    struct worker *worker = LOAD(workers);
    while (worker && frame - (uintptr_t)worker->stack >= STACK_SIZE)
        worker = worker->next;
    return worker;
}

static bool swap_state(unsigned *state, unsigned expected, unsigned value)
{
    return __atomic_compare_exchange_n(state, &expected, value, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

void worker_wake(struct worker *worker)
{
    unsigned *state = worker ? &worker->wake_state : &boot_wake_state;
    if (__atomic_exchange_n(state, STATE_WAKE_PENDING, __ATOMIC_SEQ_CST) == STATE_ASLEEP)
        machine_wake_thread(machine, worker ? worker->number : boot_number);
}

/* Returns when the boot thread must next check `worker`, by the boot thread's clock. */
static uint64_t get_next_deadline(const struct worker *worker)
{
    uint64_t deadline = LOAD(worker->deadline);
    if (!deadline || worker->is_lost)
        return UINT64_MAX;
    return MAX(deadline - worker->clock_offset, worker->next_interrupt);
}

static void interrupt_worker(struct worker *worker)
{
    worker->next_interrupt = clock_read() + machine_get_clock_hz(machine) / INTERRUPTS_PER_SECOND;
    if (!LOAD(worker->is_critical))
        return;
    if (__atomic_add_fetch(&worker->interrupt_count, 1, __ATOMIC_SEQ_CST) <= MAX_INTERRUPTS) {
        machine_interrupt_thread(machine, worker->number);
        return;
    }
    machine_stop_thread(machine, worker->number);
    STORE(worker->is_lost, true);
    worker_wake(nullptr);
}

bool workers_have_requests(void)
{
    uint64_t now = clock_read();
    for (const struct worker *worker = workers; worker; worker = worker->next)
        if (LOAD(worker->request) ||
            (get_next_deadline(worker) <= now && LOAD(worker->is_critical)))
            return true;
    return false;
}

void workers_service_requests(void)
{
    for (struct worker *worker = workers; worker; worker = worker->next) {
        remote_call_fn *request = LOAD(worker->request);
        if (request) {
            request(worker->request_argument);
            STORE(worker->request, nullptr);
            worker_wake(worker);
        }
        if (get_next_deadline(worker) <= clock_read())
            interrupt_worker(worker);
    }
}

/*
 * Stops the firmware's tick while it sleeps, so that this core disturbs no more than a parked one.
 */
static void sleep_on_boot_thread(void)
{
    uint64_t deadline = UINT64_MAX;
    if (!critical_section_stops_tick())
        deadline = clock_read() + WATCHDOG_RESET_SECONDS * machine_get_clock_hz(machine);
    for (const struct worker *worker = workers; worker; worker = worker->next)
        deadline = MIN(deadline, get_next_deadline(worker));
    critical_section_enter(boot_state);
    if (swap_state(&boot_wake_state, STATE_AWAKE, STATE_ASLEEP)) {
        /* If the swap fails after a timeout, a wake-up interrupt is in flight: consume it. */
        if (!machine_sleep_until(machine, deadline) &&
            !swap_state(&boot_wake_state, STATE_ASLEEP, STATE_AWAKE))
            machine_sleep_until(machine, UINT64_MAX);
    }
    critical_section_leave(boot_state);
}

void worker_wait(struct worker *self)
{
    if (self) {
        if (swap_state(&self->wake_state, STATE_AWAKE, STATE_ASLEEP))
            machine_sleep(machine);
        STORE(self->wake_state, STATE_AWAKE);
        return;
    }
    if (LOAD(boot_wake_state) == STATE_AWAKE)
        sleep_on_boot_thread();
    STORE(boot_wake_state, STATE_AWAKE);
    workers_service_requests();
}

void worker_call_boot_thread(remote_call_fn *request, void *argument)
{
    struct worker *self = worker_get_self();
    if (!self) {
        request(argument);
        return;
    }
    self->request_argument = argument;
    STORE(self->request, request);
    worker_wake(nullptr);
    while (LOAD(self->request))
        worker_wait(self);
}

static void die_on_boot_thread(void *message)
{
    for (struct worker *worker = workers; worker; worker = worker->next) {
        if (!worker_is_busy(worker))
            continue;
        machine_stop_thread(machine, worker->number);
        worker->is_lost = true;
        worker->request = nullptr;
    }
    die(message);
}

void worker_forward_fatal_error(const char *message)
{
    if (worker_get_self())
        worker_call_boot_thread(die_on_boot_thread, (void *)message);
}

void worker_enter_critical(struct worker *worker, uint64_t deadline)
{
    STORE(worker->is_critical, true);
    if (deadline == worker->deadline)
        return;
    STORE(worker->interrupt_count, 0);
    STORE(worker->deadline, deadline);
    worker_wake(nullptr);
}

void worker_wait_for_idle_boot_thread(uint64_t deadline)
{
    if (LOAD(boot_wake_state) == STATE_ASLEEP)
        return;
    while (LOAD(boot_wake_state) != STATE_ASLEEP && clock_read() < deadline)
        cpu_relax();
    cpu_relax(); /* the boot thread halts a few instructions after it sets the state */
}

void worker_leave_critical(struct worker *worker)
{
    STORE(worker->is_critical, false);
}

void worker_submit(struct worker *worker, remote_call_fn *call, void *argument)
{
    worker->call_argument = argument;
    STORE(worker->call, call);
    worker_wake(worker);
}

bool worker_is_busy(const struct worker *worker)
{
    return LOAD(worker->call) && !LOAD(worker->is_lost);
}

bool worker_call(struct worker *worker, remote_call_fn *call, void *argument)
{
    if (!worker->is_lost)
        worker_submit(worker, call, argument);
    while (worker_is_busy(worker))
        worker_wait(nullptr);
    return !worker->is_lost;
}

static void worker_main(void *argument)
{
    for (struct worker *self = argument;;) {
        remote_call_fn *call = LOAD(self->call);
        if (!call) {
            worker_wait(self);
            continue;
        }
        call(self->call_argument);
        STORE(self->deadline, 0);
        STORE(self->call, nullptr);
        worker_wake(nullptr);
    }
}

static void read_clock(void *reading)
{
    *(uint64_t *)reading = clock_read();
}

/* Some firmware adjusts the boot thread's clock but not those of the other threads. */
static void measure_clock_offset(struct worker *worker)
{
    uint64_t before = clock_read(), worker_ticks = before;
    worker_call(worker, read_clock, &worker_ticks);
    if (worker_ticks < before || worker_ticks > clock_read())
        worker->clock_offset = worker_ticks - before;
}

struct worker *worker_start(unsigned number)
{
    struct worker *worker = xrealloc(nullptr, sizeof(*worker));
    *worker =
        (struct worker){.number = number, .stack = xrealloc(nullptr, STACK_SIZE), .next = workers};
    STORE(workers, worker);
    if (!machine_start_thread(machine, number, worker_main, worker, worker->stack + STACK_SIZE)) {
        worker_stop(worker);
        return nullptr;
    }
    measure_clock_offset(worker);
    return worker;
}

void worker_stop(struct worker *worker)
{
    machine_stop_thread(machine, worker->number);
    struct worker **link = &workers;
    while (*link != worker)
        link = &(*link)->next;
    STORE(*link, worker->next);
    heap_flush_cache(worker);
    free(worker->stack);
    free(worker);
}

/* Starts and stops worker threads. PSCI powers a CPU on, and each CPU powers itself off. */
#include "arch/aarch64/bare/hw/arm.h"
#include "arch/aarch64/bare/hw/psci.h"
#include "arch/aarch64/bare/machine.h"
#include "lib/libc.h"

#define TIMEOUT_SECONDS 2

static const struct machine *current_machine;

struct secondary_cpu *smp_get_self(void)
{
    if (!current_machine)
        return nullptr;
    unsigned number = machine_get_own_number(current_machine->board);
    return number == current_machine->boot_number ? nullptr : &current_machine->secondaries[number];
}

[[noreturn]] static void power_off(struct secondary_cpu *secondary)
{
    watchdog_close(&secondary->watchdog);
    psci_cpu_off(current_machine->board->conduit);
    for (;;)
        EXECUTE("wfi");
}

/* A CPU that starts after its timeout may find its stack freed, so it only powers off. */
void smp_enter_secondary(struct secondary_cpu *secondary)
{
    if (__atomic_load_n(&secondary->is_stopping, __ATOMIC_SEQ_CST))
        power_off(secondary);
    if (get_exception_level() == 2)
        WRITE(cntvoff_el2, 0);
    watchdog_open(&secondary->watchdog, current_machine->board, false);
    if (!secondary->watchdog.interrupt)
        power_off(secondary);
    __atomic_store_n(&secondary->has_arrived, true, __ATOMIC_SEQ_CST);
    secondary->entry(secondary->argument);
    __builtin_trap();
}

static struct startup_params read_startup_params(void *stack_top)
{
    return (struct startup_params){
        .hcr = get_exception_level() == 2 ? READ(hcr_el2) : 0,
        .mair = READ_CURRENT(mair_el1, mair_el2),
        .tcr = READ_CURRENT(tcr_el1, tcr_el2),
        .ttbr0 = READ_CURRENT(ttbr0_el1, ttbr0_el2),
        .sctlr = READ_CURRENT(sctlr_el1, sctlr_el2),
        .vbar = READ_CURRENT(vbar_el1, vbar_el2),
        .traps = READ_CURRENT(cpacr_el1, cptr_el2),
        .stack_top = stack_top,
    };
}

static bool has_arrived(const struct machine *machine, unsigned number)
{
    return __atomic_load_n(&machine->secondaries[number].has_arrived, __ATOMIC_SEQ_CST);
}

static bool is_off(const struct machine *machine, unsigned number)
{
    return psci_is_off(machine->board->conduit, machine->board->threads[number].affinity);
}

static bool wait_until(const struct machine *machine, unsigned number,
                       bool (*condition)(const struct machine *machine, unsigned number))
{
    for (uint64_t start = clock_read();
         clock_read() - start < TIMEOUT_SECONDS * machine->clock_hz;) {
        if (condition(machine, number))
            return true;
        EXECUTE("yield");
    }
    return condition(machine, number);
}

/* Without an interrupt controller, threads could neither sleep nor be timed out. */
bool machine_prepare_start(const struct machine *machine, struct error *error)
{
    if (machine->board->conduit == CONDUIT_NONE)
        return fail(error, "the firmware describes no PSCI, which starts cores");
    if (!machine->watchdog.interrupt)
        return fail(error, "no timer interrupt was found in a GIC, which other cores need");
    return gic_map_redistributors(machine->board, machine->services, error);
}

bool machine_start_thread(struct machine *machine, unsigned number, void (*entry)(void *argument),
                          void *argument, void *stack_top)
{
    struct secondary_cpu *secondary = &machine->secondaries[number];
    if (!is_off(machine, number))
        return false;
    current_machine = machine;
    *secondary = (struct secondary_cpu){
        .startup = read_startup_params(stack_top), .entry = entry, .argument = argument};
    cache_flush((uint64_t)secondary, sizeof(*secondary));
    cache_flush((uint64_t)smp_startup, (uint64_t)smp_startup_end - (uint64_t)smp_startup);
    secondary->is_started =
        psci_cpu_on(machine->board->conduit, machine->board->threads[number].affinity,
                    (uint64_t)smp_startup, (uint64_t)secondary);
    return secondary->is_started && wait_until(machine, number, has_arrived);
}

/* A kernel that has masked interrupts cannot be stopped. If it ever traps, its CPU halts. */
void machine_stop_thread(struct machine *machine, unsigned number)
{
    struct secondary_cpu *secondary = &machine->secondaries[number];
    if (!secondary->is_started)
        return;
    secondary->is_started = false;
    __atomic_store_n(&secondary->is_stopping, true, __ATOMIC_SEQ_CST);
    if (has_arrived(machine, number))
        watchdog_wake(&secondary->watchdog);
    if (wait_until(machine, number, is_off))
        return;
    machine->has_lost_cpus = true;
    if (secondary->params)
        (*secondary->params)->return_address = trampoline_get_address(trampoline_halt);
}

void machine_wake_thread(const struct machine *machine, unsigned number)
{
    watchdog_wake(number == machine->boot_number ? &machine->watchdog
                                                 : &machine->secondaries[number].watchdog);
}

void machine_sleep(const struct machine *machine)
{
    struct secondary_cpu *secondary = &machine->secondaries[machine_get_own_number(machine->board)];
    watchdog_sleep(&secondary->watchdog, UINT64_MAX);
    if (__atomic_load_n(&secondary->is_stopping, __ATOMIC_SEQ_CST))
        power_off(secondary);
}

bool machine_sleep_until(struct machine *machine, uint64_t deadline)
{
    return watchdog_sleep(&machine->watchdog, deadline);
}

/* Does nothing: each CPU's own timer has already raised an interrupt at the deadline. */
void machine_interrupt_thread(const struct machine *, unsigned)
{
}

void machine_close(struct machine *machine)
{
    if (machine->has_lost_cpus)
        return;
    current_machine = nullptr;
    free(machine->secondaries);
    free(machine);
}

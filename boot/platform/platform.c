/* Implements bench/platform/platform.h for the boot CPU of the UEFI image, and runs code. */
#include "boot/console/startup_log.h"
#include "boot/platform/worker.h"
#include "boot/tables/smbios.h"
#include "lib/json.h"
#include "lib/libc.h"
#include "pmu/initial_registers.h"

static bool reserve_counter(void *pmu, bool reserve)
{
    return pmu_reserve_watchdog(pmu, reserve);
}

static void set_counter(void *pmu, uint64_t cycles)
{
    pmu_set_watchdog(pmu, cycles);
}

bool cpu_open_thread(struct cpu_context *cpu, struct error *error)
{
    const struct job *job = cpu->job;
    cpu->state->thread = thread_open(&firmware_services, job->machine.turbo, &job->machine.prefetch,
                                     &cpu->info, error);
    return cpu->state->thread;
}

void cpu_acquire_pmu(struct cpu_context *cpu)
{
    pmu_identify(&cpu->pmu, &cpu->info);
    pmu_acquire(&cpu->pmu);
}

void platform_finish_open(struct cpu_context *initial_cpu)
{
    struct cpu_state *state = initial_cpu->state;
    startup_show_step("finding the interrupt that ends a timeout");
    /* The tick stays programmed, so that the firmware's own timer does not appear to be free. */
    EFI_TPL level = boot_services->RaiseTPL(TPL_HIGH_LEVEL);
    thread_open_watchdog(state->thread, state->machine,
                         (struct spare_counter){reserve_counter, set_counter, &initial_cpu->pmu});
    boot_services->RestoreTPL(level);
}

bool platform_apply_settings(struct cpu_context *cpu, struct error *error)
{
    return thread_apply_settings(cpu->state->thread, &cpu->job->machine.settings, error);
}

static bool check_node(uint64_t node, struct error *error)
{
    if (node == AUTOMATIC || numa_has_memory(&firmware_numa_map, node))
        return true;
    if (firmware_numa_map.is_inconsistent)
        return fail(error, "--node: the firmware gives one address to two NUMA nodes");
    if (firmware_numa_map.range_count == 0)
        return fail(error, "--node: the firmware describes no NUMA nodes. The guests of --on kvm "
                           "and --on qemu have none; use --on host, or boot an image");
    return fail(error, "--node: the firmware describes no memory on node %lu; it has %zu nodes",
                node, firmware_numa_map.node_count);
}

bool platform_open(struct cpu_context *cpu, const struct job *job, struct error *error)
{
    if (!check_node(job->machine.node, error))
        return false;
    startup_show_step("enabling the vector units and setting the CPU's controls");
    struct cpu_state *state = xrealloc(nullptr, sizeof *state);
    *state = (struct cpu_state){};
    *cpu = (struct cpu_context){.is_privileged = true, .job = job, .state = state};
    if (!cpu_open_thread(cpu, error)) {
        free(state);
        return false;
    }
    startup_show_step("finding the clock's rate and parking the other cores");
    state->machine = machine_open(&firmware_services, state->thread);
    workers_open(state->machine, state);
    cpu->location = machine_get_location(state->machine, machine_get_boot_thread(state->machine));
    cpu_map_translate(&job->machine.host_cpus, &cpu->location);
    cpu->clock_hz = machine_get_clock_hz(state->machine);
    cpu->node = worker_get_own_node();
    startup_show_step("claiming the counters");
    cpu_acquire_pmu(cpu);
    /* Caches the timer protocol now, since workers cannot call the firmware to look it up. */
    critical_section_stops_tick();
    return true;
}

/* die() may call this at any point. */
void platform_close(struct cpu_context *cpu)
{
    if (cpu->state->critical.is_active)
        platform_leave_critical(cpu);
    if (cpu->state->is_counting)
        platform_stop_counters(cpu);
    thread_close_watchdog(cpu->state->thread);
    pmu_release(&cpu->pmu);
    workers_close();
    /*
     * Secondary threads first: what they saved of shared registers includes this thread's changes.
     */
    machine_close(cpu->state->machine);
    thread_close(cpu->state->thread);
    clean_areas_release(cpu->state);
    services_trim();
    free(cpu->state);
    cpu->state = nullptr;
}

void platform_describe_cpu(const struct cpu_context *cpu, struct text *out)
{
    thread_describe(cpu->state->thread, out);
}

void platform_describe_registers(const struct cpu_context *cpu, struct text *out)
{
    thread_describe_registers(cpu->state->thread, out);
    pmu_describe_saved_state(&cpu->pmu, out);
}

void platform_describe(const struct cpu_context *cpu, struct text *out)
{
    json_put_string(out, "target", "uefi");
    struct topology topology = machine_get_topology(cpu->state->machine);
    json_open(out, "topology");
    json_put_integer(out, "sockets", topology.sockets);
    json_put_integer(out, "cores", topology.cores);
    json_put_integer(out, "threads", topology.threads);
    if (firmware_numa_map.node_count > 1)
        json_put_integer(out, "nodes", (int64_t)firmware_numa_map.node_count);
    json_close(out);
    board_describe(out);

    json_open(out, "state");
    platform_describe_cpu(cpu, out);
    machine_describe(cpu->state->machine, out);
    json_put_string(out, "firmware_tick", critical_section_stops_tick() ? "stopped" : "masked");
    if (firmware_numa_map.is_inconsistent)
        json_put_string(out, "numa_nodes", "unknown: their ranges overlap");
    json_close(out);
}

void platform_start_counters(struct cpu_context *cpu, struct event *events, size_t count,
                             unsigned pass, struct disturbance_probes *probes)
{
    pmu_arm_pass(&cpu->pmu, events, count, pass);
    cpu->state->is_counting = true;

    *probes = (struct disturbance_probes){.detectable_mask = 1U << DISTURBANCE_INTERRUPT};
    struct disturbance_probe smi = {.kind = DISTURBANCE_SMI};
    if (pmu_get_smi_probe(&cpu->pmu, &smi.probe))
        disturbance_add_probe(probes, smi);
    thread_add_probes(cpu->state->thread, probes);
    /* In a guest the probes still reject samples, but miss the disturbances of the host. */
    if (cpu_is_guest(&cpu->info))
        probes->detectable_mask = 0;
}

void platform_stop_counters(struct cpu_context *cpu)
{
    pmu_disarm_pass(&cpu->pmu);
    cpu->state->is_counting = false;
}

void platform_enter_critical(struct cpu_context *cpu, uint64_t deadline)
{
    if (cpu->state->worker)
        worker_enter_critical(cpu->state->worker, deadline);
    else
        critical_section_enter(cpu->state);
    if (cpu->state->worker && tasks_get_count() == 1)
        worker_wait_for_idle_boot_thread(deadline);
    thread_enter_critical(cpu->state->thread, deadline);
    cpu->state->critical.is_active = true;
}

void platform_leave_critical(struct cpu_context *cpu)
{
    cpu->state->critical.is_active = false;
    thread_leave_critical(cpu->state->thread);
    if (cpu->state->worker)
        worker_leave_critical(cpu->state->worker);
    else
        critical_section_leave(cpu->state);
}

bool cpu_is_user_mode(const struct cpu_context *cpu)
{
    return cpu->job->measure.ring == RING_3;
}

bool platform_open_runtime(struct cpu_context *cpu, struct runtime_state *state)
{
    state->page_size = PAGE_SIZE;
    cpu_get_hwcaps(&cpu->info, cpu_is_user_mode(cpu), state->hwcaps);
    return false;
}

void platform_close_runtime(const struct runtime_state *)
{
}

struct run_exit platform_run_code(struct cpu_context *cpu, uint64_t entry)
{
    thread_redirect_system_calls(cpu->state->thread, cpu->system_call_address);
    struct run_exit run_exit =
        thread_run(cpu->state->thread, entry, cpu_is_user_mode(cpu), cpu->clock_hz);
    run_exit.counters_lost =
        cpu->state->is_counting && !pmu_verify_counters(&cpu->pmu, !run_exit.can_write_sysregs);
    return run_exit;
}

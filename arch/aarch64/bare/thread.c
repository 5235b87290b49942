/* Implements the thread_ functions of arch/bare.h for AArch64. */
#include "arch/aarch64/bare/thread.h"

#include "arch/aarch64/bare/hw/arm.h"
#include "arch/aarch64/bare/hw/psci.h"
#include "arch/aarch64/bare/machine.h"
#include "lib/arena.h"
#include "lib/json.h"
#include "lib/libc.h"

/* QEMU lists SW_INCR and CPU_CYCLES, and INST_RETIRED with -icount. KVM adds CHAIN. */
#define EMULATED_EVENTS (BIT(0x00) | BIT(0x11))
#define OPTIONAL_EMULATED_EVENTS (BIT(0x08) | BIT(0x1e))

#define MMFR0_FGT GENMASK(59, 56)

/*
 * A real core must also count its cache and its branches. A KVM event filter can hide those, but
 * then also hides SW_INCR unless it names that event.
 */
static bool has_emulated_pmu(void)
{
    uint64_t version = FIELD_GET(DFR0_PMUVER, sysreg_read(ID_AA64DFR0_EL1));
    return version != PMUVER_NONE && version != PMUVER_IMPDEF &&
           (sysreg_read(PMCEID0_EL0) & ~OPTIONAL_EMULATED_EVENTS) == EMULATED_EVENTS;
}

/* No register indicates a hypervisor or an emulator, and QEMU reports the MIDRs of real cores. */
static void identify_cpu(struct cpu_info *cpu, const struct board *board)
{
    cpu_identify(cpu);
    cpu->type = board_get_core_type(board, sysreg_read(MPIDR_EL1));
    bool kvm = psci_is_kvm(board->conduit);
    cpu->is_emulated |= (!kvm && board->is_qemu) || has_emulated_pmu();
    if (kvm || (!cpu->is_emulated && board->conduit == CONDUIT_HVC))
        snprintf(cpu->hypervisor, sizeof(cpu->hypervisor), kvm ? "KVM" : "unnamed");
}

/*
 * At EL2, sets the registers that control EL1's view of the clock, the CPU's identity and the PMU,
 * which are unknown at reset. Returns their previous values.
 */
static struct el2_controls exchange_el2_controls(struct el2_controls controls)
{
    if (get_exception_level() != 2)
        return controls;
    struct el2_controls old = {.cntvoff = READ(cntvoff_el2),
                               .vpidr = READ(vpidr_el2),
                               .vmpidr = READ(vmpidr_el2),
                               .vttbr = READ(vttbr_el2)};
    if (READ(id_aa64mmfr0_el1) & MMFR0_FGT) {
        old.hdfgrtr = READ(hdfgrtr_el2);
        old.hdfgwtr = READ(hdfgwtr_el2);
        WRITE(hdfgrtr_el2, controls.hdfgrtr);
        WRITE(hdfgwtr_el2, controls.hdfgwtr);
    }
    WRITE(cntvoff_el2, controls.cntvoff);
    WRITE(vpidr_el2, controls.vpidr);
    WRITE(vmpidr_el2, controls.vmpidr);
    WRITE(vttbr_el2, controls.vttbr);
    EXECUTE("isb");
    return old;
}

/*
 * On a core that cannot disable VHE, HCR_EL2.E2H may read as 0 until it is written. With VHE
 * enabled, FAR_EL1 is an alias of FAR_EL2 at EL2, which reveals the real setting.
 */
static void correct_e2h(void)
{
    if (get_exception_level() != 2 || is_vhe_enabled())
        return;
    WRITE(far_el2, 0);
    EXECUTE("isb");
    WRITE(far_el1, PAGE_SIZE);
    EXECUTE("isb");
    if (READ(far_el2) == PAGE_SIZE)
        WRITE(hcr_el2, READ(hcr_el2) | HCR_E2H);
    EXECUTE("isb");
}

/* For firmware that leaves SVE or SME trapped to EL3, although the ID registers list them. */
static void remove_scalable_features(struct cpu_info *cpu)
{
    for (size_t i = 0; cpu_get_feature_name(i); i++)
        if (!strncmp(cpu_get_feature_name(i), "sve", 3) ||
            !strncmp(cpu_get_feature_name(i), "sme", 3))
            cpu->features[0] &= ~BIT(i);
}

struct thread *thread_open(const struct services *services, enum turbo_mode turbo_mode,
                           const struct switch_list *prefetch, struct cpu_info *cpu,
                           struct error *error)
{
    if (turbo_mode == TURBO_ON || prefetch->text) {
        error_set(error, turbo_mode == TURBO_ON
                             ? "--turbo on: on Arm the board's firmware controls the clock"
                             : "--prefetch: on Arm only secure firmware controls the prefetchers");
        return nullptr;
    }
    const struct board *board = machine_get_board(services);
    identify_cpu(cpu, board);
    if (!services->is_sve_allowed)
        remove_scalable_features(cpu);
    correct_e2h();
    struct thread *thread = xrealloc(nullptr, sizeof *thread);
    *thread = (struct thread){
        .cpu = *cpu,
        .vector = vector_enable(cpu),
        .saved_el2 = exchange_el2_controls(
            (struct el2_controls){.vpidr = READ(midr_el1), .vmpidr = READ(mpidr_el1)}),
        .secondary = smp_get_self(),
    };
    if (thread->secondary) {
        thread->watchdog = thread->secondary->watchdog;
        thread->secondary->params = &thread->sandbox.params;
    } else {
        watchdog_open(&thread->watchdog, board, true);
    }
    if (sandbox_create(&thread->sandbox, services, cpu, error))
        return thread;
    thread_close(thread);
    return nullptr;
}

/* cpu_settings_check_arch() has rejected every setting but SSBD. */
bool thread_apply_settings(struct thread *thread, const struct cpu_settings *settings,
                           struct error *error)
{
    const struct switch_list *request = &settings->speculation;
    if (request->required && !cpu_has_feature(&thread->cpu, "ssbs"))
        return fail(error, "--speculation ssbd: this CPU lacks PSTATE.SSBS, so only secure "
                           "firmware controls store bypass");
    if (request->on & BIT(SPECULATION_SSBD))
        thread->sandbox.spsr &= ~SPSR_SSBS;
    return true;
}

void thread_close(struct thread *thread)
{
    if (thread->secondary)
        thread->secondary->params = nullptr;
    else
        watchdog_close(&thread->watchdog);
    sandbox_destroy(&thread->sandbox);
    exchange_el2_controls(thread->saved_el2);
    vector_restore(&thread->cpu, &thread->vector);
    free(thread);
}

/* Does nothing: each CPU has its own timer, which watchdog_open() has tested. */
void thread_open_watchdog(struct thread *, struct machine *, struct spare_counter)
{
}

void thread_close_watchdog(struct thread *)
{
}

void thread_describe(const struct thread *thread, struct text *out)
{
    json_put_integer(out, "exception_level", get_exception_level());
    json_put_string(out, "clock", "unknown");
    json_put_string(out, "prefetchers", "unknown");
    if (cpu_has_feature(&thread->cpu, "ssbs"))
        speculation_write_state(SPECULATION_SSBD, !(thread->sandbox.spsr & SPSR_SSBS), out);
    vector_describe(&thread->cpu, out);
    watchdog_describe(&thread->watchdog, out);
}

void thread_add_probes(const struct thread *, struct disturbance_probes *)
{
}

bool thread_has_page_size(const struct thread *, uint64_t)
{
    return true;
}

/* Firmware maps all memory write-back, and a mapping of another type is not coherent with it. */
static void flush_if_aliased(const struct mapping *mapping)
{
    if (mapping->memory_type != MEMORY_WRITE_BACK && !mapping->is_device)
        cache_flush(mapping->physical, mapping->size);
}

/* bc_sleep sets the timer with `msr cntv_cval_el0, x16`. */
static bool has_sleep_call(const struct mapping *mapping)
{
    return !mapping->is_user &&
           mapping_contains_code(mapping, &(uint32_t){0xd51be350}, sizeof(uint32_t));
}

bool thread_map(struct thread *thread, const struct mapping *mapping, struct error *error)
{
    bool has_sleep = has_sleep_call(mapping);
    if (has_sleep && !thread->watchdog.interrupt)
        return fail(error,
                    "the kernel uses bc_sleep, but no timer interrupt was found to wake the CPU");
    if (mapping->is_code || mapping->is_executable)
        cache_sync_code(mapping->physical, mapping->size);
    flush_if_aliased(mapping);
    if (!paging_map(&thread->sandbox.space, mapping, mapping_get_access(mapping), error))
        return false;
    thread->watchdog.sleeper_count += has_sleep;
    return true;
}

bool thread_test_and_clear_accessed(struct thread *thread, uint64_t address)
{
    return paging_test_and_clear_accessed(&thread->sandbox.space, address);
}

void thread_unmap(struct thread *thread, const struct mapping *mapping)
{
    paging_unmap(&thread->sandbox.space, mapping->address, mapping->size);
    thread->watchdog.sleeper_count -= thread->watchdog.sleeper_count && has_sleep_call(mapping);
    flush_if_aliased(mapping);
}

bool thread_has_pending_interrupt(const struct thread *)
{
    return interrupt_is_pending();
}

void thread_enter_critical(struct thread *thread, uint64_t deadline)
{
    watchdog_arm(&thread->watchdog, deadline);
}

void thread_leave_critical(struct thread *thread)
{
    watchdog_disarm(&thread->watchdog);
}

void thread_redirect_system_calls(struct thread *thread, uint64_t address)
{
    thread->sandbox.params->system_call_address = address;
}

struct run_exit thread_run(struct thread *thread, uint64_t entry, bool is_user, uint64_t)
{
    const struct watchdog *watchdog = &thread->watchdog;
    if (clock_read() >= watchdog->deadline)
        return (struct run_exit){.kind = RUN_EXIT_TIMEOUT, .pc = entry};
    thread->sandbox.routes_irq_to_el1 = watchdog->sleeper_count > 0;
    struct trap trap = sandbox_run(&thread->sandbox, entry, is_user, watchdog->interrupt != 0);
    watchdog_rearm(watchdog);
    bool is_pending = interrupt_is_pending(), is_late = clock_read() >= watchdog->deadline;
    struct run_exit run_exit = {.kind = RUN_EXIT_TIMEOUT, .pc = trap.pc};
    if (trap.kind != TRAP_IRQ || !is_late)
        run_exit = trap_decode(&trap);
    run_exit.sp = trap.sp;
    run_exit.fp = trap.fp;
    run_exit.lr = trap.lr;
    if (is_pending && !is_late)
        run_exit.disturbance_mask |= BIT(DISTURBANCE_INTERRUPT);
    run_exit.has_sleep = watchdog->sleeper_count > 0;
    run_exit.can_write_sysregs = !is_user;
    return run_exit;
}

/* Implements the thread_ functions of arch/bare.h for x86-64. */
#include "arch/x86_64/bare/thread.h"

#include "arch/x86_64/bare/hw/controls.h"
#include "arch/x86_64/bare/hw/job_settings.h"
#include "arch/x86_64/bare/machine_check.h"
#include "lib/arena.h"
#include "lib/json.h"
#include "lib/libc.h"

#define CPUID_7_EBX_TSC_ADJUST BIT(1)

#define MSR_TSC_ADJUST 0x3b
#define MSR_STAR 0xc0000081
#define MSR_KERNEL_GS_BASE 0xc0000102

/* Pins the MSRs that a kernel which times system calls or the clock may write. */
static void pin_system_msrs(struct msr_overrides *overrides)
{
    enum { SYSCALL_REGISTERS = 4 }; /* STAR, LSTAR, CSTAR and FMASK */
    for (uint32_t i = 0; i < SYSCALL_REGISTERS; i++)
        msr_override_pin(overrides, MSR_STAR + i, UINT64_MAX);
    msr_override_pin(overrides, MSR_KERNEL_GS_BASE, UINT64_MAX);
    msr_override_pin(overrides, MSR_APIC_BASE, UINT64_MAX);
    if (cpuid_get_leaf(7, 0).ebx & CPUID_7_EBX_TSC_ADJUST)
        msr_override_pin(overrides, MSR_TSC_ADJUST, UINT64_MAX);
}

static bool set_up_thread(struct thread *thread, const struct services *services,
                          const struct switch_list *prefetch, struct error *error)
{
    struct msr_overrides *overrides = &thread->overrides;
    struct cpu_info *cpu = &thread->cpu;
    cpuid_remove_limit(overrides);
    vector_enable(&thread->vector, overrides);
    cpu_identify(cpu);
    thread->lfence = lfence_make_serializing(overrides, cpu);
    pin_system_msrs(overrides);
    if (!prefetchers_apply(overrides, cpu, prefetch, error))
        return false;
    if (!frequency_apply(overrides, cpu, thread->turbo_mode, error))
        return false;
    frequency_add_probes(cpu, &thread->probes);
    return sandbox_create(&thread->sandbox, services, cpu, overrides, error);
}

struct thread *thread_open(const struct services *services, enum turbo_mode turbo_mode,
                           const struct switch_list *prefetch, struct cpu_info *cpu,
                           struct error *error)
{
    struct thread *thread = xrealloc(nullptr, sizeof *thread);
    *thread = (struct thread){.turbo_mode = turbo_mode, .apic = apic_probe()};
    bool ok = set_up_thread(thread, services, prefetch, error);
    *cpu = thread->cpu;
    if (ok)
        return thread;
    thread_close(thread);
    return nullptr;
}

bool thread_apply_settings(struct thread *thread, const struct cpu_settings *settings,
                           struct error *error)
{
    thread->settings = *settings;
    return job_settings_apply(&thread->overrides, &thread->cpu, settings, error);
}

void thread_open_watchdog(struct thread *thread, struct machine *machine,
                          struct spare_counter spare)
{
    thread->watchdog = (struct watchdog){.machine = machine, .apic = &thread->apic, .spare = spare};
    watchdog_select_source(&thread->watchdog, &thread->sandbox);
}

void thread_close_watchdog(struct thread *thread)
{
    watchdog_close(&thread->watchdog);
}

void thread_close(struct thread *thread)
{
    if (thread->sandbox.overflow.handle)
        thread_clear_overflow_handler(thread);
    sandbox_destroy(&thread->sandbox);
    msr_overrides_reapply(&thread->overrides);
    msr_overrides_restore(&thread->overrides);
    vector_restore(&thread->vector);
    free(thread);
}

void thread_describe(const struct thread *thread, struct text *out)
{
    static const char *const apic_modes[] = {"off", "xapic", "x2apic"};
    frequency_describe(&thread->cpu, out);
    prefetchers_describe(&thread->cpu, out);
    job_settings_describe(&thread->cpu, &thread->settings, out);
    json_put_string(out, "lfence", thread->lfence);
    json_put_string(out, "vector_state", xcr0_get_name(thread->vector.xcr0));
    json_put_hex(out, "xcr0", thread->vector.xcr0);
    watchdog_describe(&thread->watchdog, out);
    json_put_string(out, "apic", apic_modes[thread->apic.mode]);
    json_put_integer(out, "paging_levels", thread->sandbox.space.levels);
    json_put_bool(out, "no_execute", thread->sandbox.space.flags & SPACE_NX);
}

void thread_add_probes(const struct thread *thread, struct disturbance_probes *probes)
{
    struct probe nmis = {PROBE_MEMORY, TRAMPOLINE_BASE + TRAMPOLINE_USER_NMI_COUNT, UINT64_MAX};
    disturbance_add_probe(probes, (struct disturbance_probe){DISTURBANCE_NMI, .probe = nmis});
    for (size_t i = 0; i < thread->probes.count; i++)
        disturbance_add_probe(probes, thread->probes.items[i]);
}

bool thread_has_page_size(const struct thread *thread, uint64_t page_size)
{
    return page_size < GiB || cpu_has_feature(&thread->cpu, "pdpe1gb");
}

/* Searches for wrmsr and wrmsrns at every offset, since a jump can land inside an instruction. */
static bool can_write_msr(const struct mapping *mapping)
{
    /* The kernel may write any instruction into an executable buffer. */
    if (mapping->is_executable)
        return !mapping->is_user;
    const uint8_t *code = (const uint8_t *)mapping->physical;
    for (uint64_t i = 0; mapping->is_code && !mapping->is_user && i + 2 < mapping->size; i++)
        if (code[i] == 0x0f && (code[i + 1] == 0x30 || (code[i + 1] == 1 && code[i + 2] == 0xc6)))
            return true;
    return false;
}

/* Returns whether `mapping` has another memory type than the firmware's write-back mapping. */
static bool is_alias(const struct mapping *mapping)
{
    return mapping->memory_type != MEMORY_WRITE_BACK && !mapping->is_device;
}

bool thread_map(struct thread *thread, const struct mapping *mapping, struct error *error)
{
    if (!paging_map(&thread->sandbox.space, mapping, mapping_get_access(mapping), error))
        return false;
    if (!sleep_timer_acquire(thread, mapping, error)) {
        paging_unmap(&thread->sandbox.space, mapping->address, mapping->size);
        return false;
    }
    thread->sandbox.alias_count += is_alias(mapping);
    thread->msr_writer_count += can_write_msr(mapping);
    return true;
}

bool thread_test_and_clear_accessed(struct thread *thread, uint64_t address)
{
    return paging_test_and_clear_accessed(&thread->sandbox.space, address);
}

void thread_unmap(struct thread *thread, const struct mapping *mapping)
{
    paging_unmap(&thread->sandbox.space, mapping->address, mapping->size);
    sleep_timer_release(thread, mapping);
    thread->sandbox.alias_count -= is_alias(mapping);
    thread->msr_writer_count -= can_write_msr(mapping);
}

bool thread_has_pending_interrupt(const struct thread *thread)
{
    return apic_has_pending(&thread->apic);
}

void thread_enter_critical(struct thread *thread, uint64_t deadline)
{
    apic_save(&thread->apic, &thread->apic_saved);
    apic_mask_interrupts(&thread->apic, &thread->apic_saved);
    sandbox_enter(&thread->sandbox, deadline);
    watchdog_arm(&thread->watchdog, deadline);
}

void thread_leave_critical(struct thread *thread)
{
    watchdog_disarm(&thread->watchdog);
    sandbox_leave(&thread->sandbox);
    apic_restore(&thread->apic, &thread->apic_saved);
}

/* The trampoline restores only what the harness needs to execute. This restores the rest. */
static void restore_after_run(struct thread *thread)
{
    vector_reset(&thread->vector);
    apic_raise_priority();
    if (!thread->msr_writer_count)
        return;
    msr_overrides_reapply(&thread->overrides);
    apic_mask_interrupts(&thread->apic, &thread->apic_saved);
    watchdog_arm(&thread->watchdog, thread->watchdog.deadline);
}

void thread_redirect_system_calls(struct thread *thread, uint64_t address)
{
    thread->sandbox.pages->params.system_call_address = address;
}

struct run_exit thread_run(struct thread *thread, uint64_t entry, bool is_user, uint64_t clock_hz)
{
    sleep_timer_enable(thread, clock_hz);
    if (thread->probes.detectable_mask & BIT(DISTURBANCE_THROTTLE))
        frequency_clear_throttle_log();
    struct trap trap;
    bool trapped = sandbox_run(&thread->sandbox, entry, is_user, &trap);
    restore_after_run(thread);

    /* A kernel that lowers CR8 and runs sti can receive one of the firmware's interrupts. */
    trap.is_external =
        trap.vector >= VECTOR_FIRST_INTERRUPT && apic_is_in_service(&thread->apic, trap.vector);
    if (trap.is_external)
        apic_write(&thread->apic, APIC_EOI, 0);
    sleep_timer_disable(thread);
    if (trapped && trap.vector == VECTOR_MC)
        machine_check_stop_if_real(trap.rip);
    struct run_exit run_exit = {.kind = RUN_EXIT_TIMEOUT, .pc = trap.rip};
    if (trapped)
        run_exit = trap_decode(&trap);
    run_exit.sp = trap.rsp;
    run_exit.fp = trap.rbp;
    if (apic_has_pending(&thread->apic))
        run_exit.disturbance_mask |= BIT(DISTURBANCE_INTERRUPT);
    run_exit.has_sleep = thread->sleep_timer.user_count > 0;
    run_exit.can_write_sysregs = thread->msr_writer_count > 0;
    return run_exit;
}

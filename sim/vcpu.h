/*
 * The hypervisor: the state of a virtual CPU, and the functions that run it. A run is the guest's
 * execution from one vmrun to the next VM exit.
 */
#pragma once

#include "sim/instruction.h"
#include "sim/model/core.h"
#include "sim/vmcb.h"

/* RAX and RSP are in the VMCB. switch.S depends on this layout. */
struct guest_registers {
    uint64_t rbx, rcx, rdx, rsi, rdi, rbp, r8_to_r15[8];
    alignas(16) uint8_t vectors[512]; /* for fxsave: compiled code uses SSE */
};

enum hypercall { HYPERCALL_IMAGE_STARTS, HYPERCALL_IMAGE_ENDED };

/* The CPU state outside the model that the image must restore. */
struct snapshot {
    struct {
        const char *name;
        uint64_t value;
    } registers[20];
};

/* The SVM state of a guest that is itself a hypervisor. */
struct nested_svm {
    struct vmcb *vmcb; /* of the guest's guest while that runs, and otherwise null */
    bool gif_clear;
    bool nmi_pending; /* it arrived while `gif_clear` */
};

struct single_step {
    bool is_active;
    bool guest_trap_flag; /* saved during the step, like `guest_dr6` */
    uint64_t guest_dr6;
    uint64_t retired; /* sim_get_total_retired() before the step */
    struct decoded_instruction decoded;
};

struct vcpu {
    struct vmcb vmcb;
    uint8_t host_save[PAGE_BYTES];
    struct guest_registers registers;
    struct sim_core model;

    uint64_t overhead_ticks; /* the ticks that switch.S adds to each run of the guest */
    bool delivering;         /* the next run begins by entering a handler */
    struct single_step step;
    bool in_interrupt;  /* from a maskable interrupt until the guest runs on after its iret */
    bool stepped_iret;  /* the last exit completed a single-stepped iret */
    uint64_t lag_ticks; /* of the guest's TSC behind the emulator's, at the start of the last run */
    bool is_only_cpu;
    bool halted;
    uint64_t halt_rip, wake_rip;
    uint32_t halt_hint;
    uint64_t time_slice_end;      /* on the emulator's TSC */
    uint64_t timer_deadline;      /* on the emulator's TSC; 0 if the exit timer is not set */
    uint64_t progress_at_timer;   /* get_progress() at the last timer exit */
    uint64_t stalled_timer_count; /* consecutive timer exits without progress */

    struct nested_svm nested;
    bool apic_disabled;
    bool syscalls_trapped; /* EFER.SCE is clear for this run only */

    bool auditing; /* between snapshot_save() and snapshot_report() */
    struct snapshot initial;
};

/* Returns the virtual CPU that contains `model`. */
static inline const struct vcpu *vcpu_from_model(const struct sim_core *model)
{
    return (const struct vcpu *)((uintptr_t)model - offsetof(struct vcpu, model));
}

/* Defined in svm.c: */

/*
 * Makes the calling CPU the guest `vcpu`, modelled by `options`, and runs `entry` on `stack_top`.
 */
[[noreturn]] void svm_launch(struct vcpu *vcpu, const struct sim_options *options,
                             void (*entry)(void), void *stack_top);

/* Runs `vcpu`, whose VMCB already holds its guest state, on the calling secondary CPU. */
[[noreturn]] void svm_join(struct vcpu *vcpu);

/* Returns the model time for a CPU that starts or wakes. It excludes the other CPUs' VM exits. */
uint64_t svm_get_shared_time(void);

/*
 * Measures the TSC's rate. Returns null if the hypervisor can run with `options`, or else why not.
 */
const char *svm_check_support(const struct sim_options *options);

/*
 * Returns the left shift from TSC ticks to model time, which has SIM_TSC_RATE ticks per
 * instruction.
 */
unsigned svm_get_time_shift(void);

/* Returns the emulator's TSC, in model time. */
uint64_t svm_read_time(void);

/* Runs `vmcb` until it exits, with `tsc_offset` added to its TSC. Returns the model time taken. */
uint64_t svm_enter_guest(struct vcpu *vcpu, struct vmcb *vmcb, uint64_t tsc_offset);

/* Defined in nested.c: */

/*
 * Emulates the SVM instruction that caused the exit. Returns false if the exit has another cause,
 * or the guest has not enabled SVM.
 */
bool nested_emulate_instruction(struct vcpu *vcpu);

/* Consumes a pending NMI, to raise it again when the guest sets its GIF. */
void nested_defer_nmi(struct vcpu *vcpu);

/* Runs the nested guest of `vcpu` until it exits. Returns the model time taken. */
uint64_t nested_run(struct vcpu *vcpu);

/* Counts the nested guest's run of `ticks`, and forwards its exit to the guest hypervisor. */
void nested_handle_exit(struct vcpu *vcpu, uint64_t ticks);

/* Defined in syscall.c: */

/* Emulates the instruction at RIP and returns true if it is a 64-bit syscall or sysret. */
bool emulate_syscall_or_sysret(struct vcpu *vcpu);

/* Defined in smp.c: */

#define MAX_APIC_IDS 255

struct secondary_cpu {
    struct vcpu vcpu;
    struct sim_options options;
    uint64_t vector; /* of the last start-up IPI sent to it */
    bool started;
    alignas(16) uint8_t stack[4 * PAGE_BYTES];
};

/*
 * Enables the modelling of secondary CPUs, which otherwise run outside the hypervisor. `boot` is
 * the boot CPU, and `page` a page below 1 MiB for the start-up code.
 */
void smp_init(struct vcpu *boot, void *page);

/* Copies the start-up code and the calling CPU's control registers and GDTR to that page. */
void smp_fill_start_page(void);

/* Registers the secondary CPU `cpu` under `apic_id`. */
void smp_add_cpu(struct secondary_cpu *cpu, uint32_t apic_id);

/*
 * Records a start-up IPI with `vector` for `apic_id`, or for all CPUs if that is not below
 * MAX_APIC_IDS. Returns the vector to send instead.
 */
uint64_t smp_redirect_startup(uint64_t apic_id, uint64_t vector);

/*
 * While `active` is set, CPUs that firmware starts run outside the hypervisor. The guest calls
 * this.
 */
void smp_set_firmware_call(bool active);

/*
 * Increments and returns the count of all CPUs' guest entries and exits. Call it before each run.
 */
uint64_t smp_count_switch(void);

/*
 * The emulator has one instruction count, and time-slices the CPUs. If another CPU may have
 * executed during a run of `ticks`, this requests an NMI so that the guest discards the sample.
 * `switch_count` is the result of smp_count_switch() before the run.
 */
void smp_check_preemption(struct vcpu *vcpu, uint64_t switch_count, uint64_t ticks);

/* Returns true if several CPUs are modelled and `vcpu` is in a critical section of the image. */
bool smp_is_time_sliced(const struct vcpu *vcpu);

/*
 * Yields to the next CPU if the time slice of `vcpu` is over. Between runs, that affects no count.
 */
void smp_yield(struct vcpu *vcpu);

/* Calls sim_audit_finish() for each secondary CPU, and returns the sum. */
unsigned smp_audit_cpus(void);

/* Defined in exits.c: */

/* Sets the intercepts in the VMCB of `vcpu` for its next run. */
void exit_set_intercepts(struct vcpu *vcpu);

/* Counts the run of `ticks` that has just ended, and handles its VM exit. */
void exit_handle(struct vcpu *vcpu, uint64_t ticks);

/* Delivers exception `vector` on the next run, with `error_code` if that vector has one. */
void guest_inject_exception(struct vcpu *vcpu, unsigned vector, uint64_t error_code);

/* Defined in step.c: */

/* Makes the next run a single step. Returns false if the instruction at RIP cannot be read. */
bool step_start(struct vcpu *vcpu);

/*
 * Starts a step if a sample is near. Otherwise returns the delay for the exit timer, in
 * instructions, or 0 if none is needed.
 */
uint64_t step_approach_sample(struct vcpu *vcpu);

/* Ends the step after its run. Returns true if its trap caused the exit. */
bool step_finish(struct vcpu *vcpu);

/* Shows the model the instruction of the last step, if that has retired. */
void step_report_instruction(struct vcpu *vcpu);

/* Returns the registers of the guest of `model`. */
struct sim_registers guest_read_registers(const struct sim_core *model);

/* Adds the NMI that the guest is about to take to its branch records. */
void guest_record_nmi(struct vcpu *vcpu);

/* Defined in extended_apic.c: */

/* Starts to trap the accesses of `vcpu` to its APIC's page, unless it is in x2APIC mode. */
void extended_apic_start_trapping(struct vcpu *vcpu);

/* Lets the trapped access run. Returns false if the nested page fault has another cause. */
bool extended_apic_handle_fault(struct vcpu *vcpu);

/* Traps the APIC's page again, if the last run had access to it. */
void extended_apic_finish_access(struct vcpu *vcpu);

/* Defined in emulate.c: */

/* Emulates the intercepted cpuid on the registers of `vcpu`. */
void emulate_cpuid(struct vcpu *vcpu);

/* Emulates the intercepted rdpmc, or injects #GP. */
void emulate_rdpmc(struct vcpu *vcpu);

/* Emulates the intercepted rdmsr or wrmsr, or injects #GP. */
void emulate_msr(struct vcpu *vcpu);

/* Counts the instruction at RIP and skips it. `opcode_bytes` is its length without prefixes. */
void guest_retire(struct vcpu *vcpu, unsigned opcode_bytes);

/* Returns true if the instruction at RIP is one of SVM's. */
bool guest_is_at_svm_instruction(const struct vcpu *vcpu);

/* Returns the privilege level at which `vcpu` is executing. */
static inline enum sim_ring guest_get_ring(const struct vcpu *vcpu)
{
    return vcpu->vmcb.cpl ? SIM_USER : SIM_KERNEL;
}

/* Defined in memory.c: */

/* Translates the linear `address` with the page tables of the guest of `model`. */
struct sim_mapping guest_translate(const struct sim_core *model, uint64_t address);

/* Returns a pointer to the guest's 64-bit code at RIP + `offset`, or null if it cannot be read. */
const uint8_t *guest_find_code(const struct vcpu *vcpu, unsigned offset);

/* Returns the guest's byte at RIP + `offset`, or -1 if it cannot be read. */
int guest_read_code(const struct vcpu *vcpu, unsigned offset);

/* Switches to the hypervisor's own page tables and GDT, which outlive the firmware's. */
void host_load_own_tables(void);

/*
 * Uses nested paging to redirect the guest's accesses to the physical `page` to `target`. If that
 * is 0, they cause a VM exit.
 */
void guest_redirect_page(struct vcpu *vcpu, uint64_t page, uint64_t target);

/* Changes the `target` of `page`, which guest_redirect_page() has redirected. */
void guest_set_redirection(uint64_t page, uint64_t target);

/* Defined in snapshot.c: */

/* Records the registers and MSRs of `vcpu` that the image must restore. */
void snapshot_save(struct vcpu *vcpu);

/* Logs each register that differs from snapshot_save(), or "restored" if none does. */
void snapshot_report(struct vcpu *vcpu);

/* Defined in timer.c: */

/* The exit timer forces a VM exit at a chosen time. Its SMI handler needs these pages. */
#define TIMER_SMRAM 0x30000
#define TIMER_SMRAM_PAGES 16

/* Installs the SMI handler, and the hypervisor's NMI handler on the calling CPU. */
void exit_timer_init(void);

/* Longer than re-entering the guest takes, or the guest would never run. */
#define TIMER_SKID_INSTRUCTIONS 400

/*
 * Forces a VM exit of `vcpu` after `instructions`, the hypervisor's included, unless an earlier one
 * is scheduled.
 */
void exit_timer_set(struct vcpu *vcpu, uint64_t instructions);

/* Handles the exit timer's SMI, and stops the timer. */
void exit_timer_acknowledge(struct vcpu *vcpu);

/* Takes a pending SMI and a pending NMI in the hypervisor. Returns true if there was an NMI. */
bool host_handle_pending_events(void);

/* Defined in switch.S: */

/* The instructions that svm_run() executes between its first rdtsc and the guest's first one. */
#define SVM_ENTRY_INSTRUCTIONS 23U

/*
 * Runs `vmcb` with `registers` until it exits, and returns the TSC ticks taken. `tsc` is the value
 * that the guest's TSC would have SVM_ENTRY_INSTRUCTIONS before its first instruction.
 */
uint64_t svm_run(struct vmcb *vmcb, struct guest_registers *registers, uint64_t tsc);

/* Calls the UEFI entry point `entry` with `image` and `system`, on the stack `stack_top`. */
[[noreturn]] void call_efi_entry(void *image, void *system, void *entry, void *stack_top);

/* Makes the request `call` from the guest to the hypervisor. */
void hypercall(enum hypercall call);

/* Hidden, so that the compiler takes these addresses without a GOT. */
#pragma GCC visibility push(hidden)
extern const char guest_start[], hypercall_instruction[], host_nmi_handler[];
extern volatile bool host_received_nmi;
extern const struct sim_host svm_host;
#pragma GCC visibility pop

/*
 * Makes the running firmware a guest. The guest keeps the real memory and devices. Only the
 * modelled instructions and changes of ring exit to the hypervisor.
 */
#include "lib/libc.h"
#include "sim/apic.h"
#include "sim/machine.h"
#include "sim/vcpu.h"

#define CPUID_BYTES 2

static alignas(PAGE_BYTES) uint8_t msr_permission_map[2 * PAGE_BYTES];
static volatile uint64_t last_lag; /* of whichever core ran last */
static unsigned time_shift;

static uint64_t read_guest_tsc(const struct sim_core *model)
{
    return (model->time + model->tsc_adjust) >> time_shift;
}

const struct sim_host svm_host = {native_cpuid, machine_log, guest_translate, guest_read_registers,
                                  read_guest_tsc};

const char *svm_check_support(const struct sim_options *options)
{
    if (!(native_cpuid(0x80000001, 0).ecx & EXTENDED_ECX_SVM))
        return "this CPU has no SVM: start QEMU with -accel tcg -cpu max";

    /* Takes the minimum of several attempts, since an interrupt may lengthen one. */
    uint32_t min_ticks = UINT32_MAX;
    for (int attempt = 0; attempt < 8; attempt++) {
        uint32_t before, after;
        __asm__ volatile("rdtsc; mov %%eax, %0; rdtsc" : "=&r"(before), "=a"(after) : : "rdx");
        min_ticks = MIN(min_ticks, after - before);
    }
    while (options->os && min_ticks && (uint64_t)min_ticks << time_shift < 2 * SIM_TSC_RATE)
        time_shift++;
    if (min_ticks << time_shift != 2 * SIM_TSC_RATE)
        return "the TSC does not count instructions: start QEMU with -icount shift=7,sleep=off";
    return nullptr;
}

unsigned svm_get_time_shift(void)
{
    return time_shift;
}

uint64_t svm_read_time(void)
{
    return __builtin_ia32_rdtsc() << time_shift;
}

static struct vmcb_segment read_flat_segment(uint64_t selector, uint64_t gdt)
{
    uint64_t descriptor = ((const uint64_t *)gdt)[selector / 8];
    uint64_t attributes =
        FIELD_GET(GENMASK(47, 40), descriptor) | FIELD_GET(GENMASK(55, 52), descriptor) << 8;
    return (struct vmcb_segment){(uint16_t)selector, (uint16_t)attributes, UINT32_MAX, 0};
}

static void copy_own_state(struct vmcb *vmcb)
{
    struct table_register gdt, idt;
    __asm__ volatile("sgdt %0; sidt %1" : "=m"(gdt), "=m"(idt));
    vmcb->gdtr = (struct vmcb_segment){.limit = gdt.limit, .base = gdt.base};
    vmcb->idtr = (struct vmcb_segment){.limit = idt.limit, .base = idt.base};
    vmcb->cs = read_flat_segment(READ_REGISTER(cs), gdt.base);
    vmcb->ss = read_flat_segment(READ_REGISTER(ss), gdt.base);
    vmcb->ds = read_flat_segment(READ_REGISTER(ds), gdt.base);
    vmcb->es = read_flat_segment(READ_REGISTER(es), gdt.base);
    vmcb->cr0 = READ_REGISTER(cr0);
    vmcb->cr3 = READ_REGISTER(cr3);
    vmcb->cr4 = READ_REGISTER(cr4);
    vmcb->dr6 = READ_REGISTER(dr6);
    vmcb->dr7 = READ_REGISTER(dr7);
    vmcb->efer = native_rdmsr(IA32_EFER) | EFER_SVME;
    vmcb->rflags = BIT(1);
}

static void enable_svm(struct vcpu *vcpu)
{
    vcpu->vmcb.msrpm_base = (uint64_t)msr_permission_map;
    vcpu->vmcb.asid = 1;

    /* The host's EFER.NXE decides whether nested page tables may have no-execute bits. */
    native_wrmsr(IA32_EFER, native_rdmsr(IA32_EFER) | EFER_SVME | EFER_NXE);
    native_wrmsr(VM_HSAVE_PA, (uint64_t)vcpu->host_save);
    __asm__ volatile("cli; clgi" ::: "memory");
    __asm__ volatile("fxsave64 %0" : "=m"(vcpu->registers.vectors));
    /* For reading XCR0, which host and guest share. */
    __asm__ volatile("mov %0, %%cr4" : : "r"(READ_REGISTER(cr4) | CR4_OSXSAVE));
    exit_timer_init();
}

static void handle_requests(struct vcpu *vcpu)
{
    struct sim_core *model = &vcpu->model;
    sim_finish_skid(model);
    if (model->requests & SIM_RESET)
        machine_reset("as the options ask");
    if (model->requests & SIM_RAISE_NMI)
        apic_raise_nmi();
    if (model->requests & SIM_RAISE_PMI)
        apic_raise_pmi(!sim_is_amd(model->cpu));
    if (model->requests & SIM_RAISE_IBS)
        apic_raise_interrupt(model->ibs.extended_lvts[SIM_IBS_LVT_INDEX]);
    model->requests = 0;

    uint64_t instructions = sim_get_pmi_distance(model);
    if (instructions != UINT64_MAX && !vcpu->halted)
        exit_timer_set(vcpu, instructions + TIMER_SKID_INSTRUCTIONS);
}

static void synchronize_tsc(struct vcpu *vcpu)
{
    /* A modelled SMI advances the guest's TSC, which must never get ahead of the timers. */
    uint64_t now = svm_read_time();
    while (now < vcpu->model.time)
        now = svm_read_time();

    /* Hiding the exits of each firmware tick would make the TSC seem 4% slow beside a timer. */
    if (vcpu->in_interrupt && !vcpu->model.options->os)
        vcpu->model.time = MAX(vcpu->model.time, now - vcpu->lag_ticks);
    /* An OS needs the same TSC on all CPUs, so its TSC includes the time of VM exits. */
    if (vcpu->model.options->os && !vcpu->is_only_cpu)
        vcpu->model.time = now;
    last_lag = vcpu->lag_ticks = now - vcpu->model.time;
    if (vcpu->stepped_iret)
        vcpu->in_interrupt = false;
}

uint64_t svm_enter_guest(struct vcpu *vcpu, struct vmcb *vmcb, uint64_t tsc_offset)
{
    uint64_t tsc = read_guest_tsc(&vcpu->model) + tsc_offset;
    uint64_t entry_ticks = SVM_ENTRY_INSTRUCTIONS * SIM_TSC_RATE >> time_shift;
    return svm_run(vmcb, &vcpu->registers, tsc - entry_ticks) << time_shift;
}

static uint64_t run_guest(struct vcpu *vcpu)
{
    synchronize_tsc(vcpu);
    if (vcpu->nested.vmcb)
        return nested_run(vcpu);
    uint64_t timer_instructions = step_approach_sample(vcpu);
    exit_set_intercepts(vcpu);
    if (timer_instructions)
        exit_timer_set(vcpu, timer_instructions);
    return svm_enter_guest(vcpu, &vcpu->vmcb, 0);
}

uint64_t svm_get_shared_time(void)
{
    uint64_t lag = last_lag;
    return svm_read_time() - lag;
}

[[noreturn]] static void run_exit_loop(struct vcpu *vcpu)
{
    for (;;) {
        uint64_t switch_count = smp_count_switch();
        uint64_t ticks = run_guest(vcpu) - vcpu->overhead_ticks;
        smp_check_preemption(vcpu, switch_count, ticks);
        if (vcpu->nested.vmcb)
            nested_handle_exit(vcpu, ticks);
        else
            exit_handle(vcpu, ticks);
        handle_requests(vcpu);
        smp_yield(vcpu);
    }
}

void svm_join(struct vcpu *vcpu)
{
    enable_svm(vcpu);
    vcpu->model.time = MAX(vcpu->model.time, svm_get_shared_time());
    run_exit_loop(vcpu);
}

void svm_launch(struct vcpu *vcpu, const struct sim_options *options, void (*entry)(void),
                void *stack_top)
{
    sim_core_init(&vcpu->model, options, &svm_host);
    memset(msr_permission_map, 0xff, sizeof msr_permission_map);
    copy_own_state(&vcpu->vmcb);
    if (options->os)
        host_load_own_tables();
    smp_fill_start_page();
    enable_svm(vcpu);
    if (options->x2apic && !options->os)
        guest_redirect_page(vcpu, APIC_PAGE, APIC_UNDECODED_PAGE);
    vcpu->vmcb.rip = (uint64_t)guest_start;
    vcpu->vmcb.rsp = (uint64_t)stack_top;
    vcpu->registers.rdi = (uint64_t)entry;
    vcpu->model.time = svm_read_time();

    vcpu->overhead_ticks = run_guest(vcpu);
    if (vcpu->vmcb.exit_code != EXIT_CPUID)
        die("the guest did not start");
    vcpu->vmcb.rip += CPUID_BYTES;
    run_exit_loop(vcpu);
}

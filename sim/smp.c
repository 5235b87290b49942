/*
 * The secondary CPUs. INIT takes a CPU out of guest mode, and cannot be intercepted in QEMU. So
 * each start-up IPI is redirected to the hypervisor's start-up page, which restarts the CPU as a
 * guest, in real mode, at the original vector.
 */
#include "lib/libc.h"
#include "sim/apic.h"
#include "sim/vcpu.h"

#define RESET_CR0 0x60000010
#define RESET_DR6 0xffff0ff0
#define RESET_DR7 0x400
#define REAL_CODE 0x9b
#define REAL_DATA 0x93

/* A run this long may have been preempted by a CPU that made no VM exit meanwhile. */
#define LONG_RUN_TICKS (4096 * SIM_TSC_RATE)

#define TIME_SLICE_TICKS (8192 * SIM_TSC_RATE)

/* startup.S depends on this layout. */
struct __attribute__((packed)) start_params {
    uint32_t cr0, cr3, cr4, efer;
    uint32_t far_offset;
    uint16_t far_selector;
    struct table_register gdtr;
    void (*entry)(void);
    void **stacks; /* by APIC id */
};

#pragma GCC visibility push(hidden)
extern const char start_code[], start_far[], start_params[], start_end[];
#pragma GCC visibility pop

static struct vcpu *boot;
static struct secondary_cpu *cpus[MAX_APIC_IDS];
static void *stacks[MAX_APIC_IDS];
static uint64_t start_vector;
static volatile uint64_t total_switch_count;
static volatile bool in_firmware_call;

static void reset_guest(struct vcpu *vcpu, uint64_t vector)
{
    const struct vmcb_segment data = {0, REAL_DATA, UINT16_MAX, 0};
    memset(vcpu, 0, offsetof(struct vcpu, model));
    memset(&vcpu->overhead_ticks, 0, sizeof *vcpu - offsetof(struct vcpu, overhead_ticks));
    struct vmcb *vmcb = &vcpu->vmcb;
    vmcb->cs = (struct vmcb_segment){(uint16_t)(vector << 8), REAL_CODE, UINT16_MAX, vector << 12};
    vmcb->ss = vmcb->ds = vmcb->es = vmcb->gdtr = vmcb->idtr = data;
    vmcb->cr0 = RESET_CR0;
    vmcb->dr6 = RESET_DR6;
    vmcb->dr7 = RESET_DR7;
    vmcb->efer = EFER_SVME;
    vmcb->rflags = BIT(1);
    vmcb->nested_paging = boot->vmcb.nested_paging;
    vmcb->nested_cr3 = boot->vmcb.nested_cr3;
    vcpu->overhead_ticks = boot->overhead_ticks;
}

static void enter_secondary_cpu(void)
{
    struct secondary_cpu *cpu = cpus[apic_get_id()];
    reset_guest(&cpu->vcpu, cpu->vector);
    cpu->started = true;
    svm_join(&cpu->vcpu);
}

void smp_init(struct vcpu *boot_vcpu, void *page)
{
    boot = boot_vcpu;
    start_vector = (uint64_t)page / PAGE_BYTES;
}

void smp_fill_start_page(void)
{
    if (!boot)
        return;
    struct table_register gdtr;
    __asm__ volatile("sgdt %0" : "=m"(gdtr));
    void *page = (void *)(start_vector * PAGE_BYTES);
    uint64_t offset = (uint64_t)page - (uint64_t)start_code;
    memcpy(page, start_code, (uint64_t)start_end - (uint64_t)start_code);
    *(struct start_params *)((uint64_t)start_params + offset) = (struct start_params){
        .cr0 = (uint32_t)READ_REGISTER(cr0),
        .cr3 = (uint32_t)READ_REGISTER(cr3),
        .cr4 = (uint32_t)READ_REGISTER(cr4),
        .efer = (uint32_t)(native_rdmsr(IA32_EFER) & ~EFER_LMA),
        .far_offset = (uint32_t)((uint64_t)start_far + offset),
        .far_selector = (uint16_t)READ_REGISTER(cs),
        .gdtr = gdtr,
        .entry = enter_secondary_cpu,
        .stacks = stacks,
    };
}

void smp_add_cpu(struct secondary_cpu *cpu, uint32_t id)
{
    cpus[id] = cpu;
    stacks[id] = cpu->stack + sizeof cpu->stack;
}

void smp_set_firmware_call(bool active)
{
    in_firmware_call = active;
}

uint64_t smp_redirect_startup(uint64_t destination, uint64_t vector)
{
    for (size_t id = 0; id < MAX_APIC_IDS; id++)
        if (cpus[id] && (destination == id || destination >= MAX_APIC_IDS))
            cpus[id]->vector = vector;
    return boot && !in_firmware_call ? start_vector : vector;
}

uint64_t smp_count_switch(void)
{
    return __atomic_add_fetch(&total_switch_count, 1, __ATOMIC_RELAXED);
}

static bool is_another_cpu_awake(const struct vcpu *vcpu)
{
    for (size_t id = 0; id < MAX_APIC_IDS; id++)
        if (cpus[id] && cpus[id]->started && &cpus[id]->vcpu != vcpu && !cpus[id]->vcpu.halted)
            return true;
    return vcpu != boot && !boot->halted;
}

/* Only the image's IDT is in the upper half. Firmware's would treat an NMI as a crash. */
bool smp_is_time_sliced(const struct vcpu *vcpu)
{
    return boot && vcpu->vmcb.idtr.base & BIT(63);
}

/* QEMU switches to the next CPU at a pause, and otherwise only at a timer or after 100 ms. */
void smp_yield(struct vcpu *vcpu)
{
    if (!smp_is_time_sliced(vcpu) ||
        (vcpu->vmcb.exit_code != EXIT_PAUSE && svm_read_time() < vcpu->time_slice_end))
        return;
    __builtin_ia32_pause();
    vcpu->time_slice_end = svm_read_time() + TIME_SLICE_TICKS;
}

void smp_check_preemption(struct vcpu *vcpu, uint64_t switch_count, uint64_t ticks)
{
    bool was_preempted = smp_count_switch() != switch_count + 1;
    if (smp_is_time_sliced(vcpu) && !vcpu->halted && !vcpu->model.options->os &&
        (was_preempted || (ticks > LONG_RUN_TICKS && is_another_cpu_awake(vcpu))))
        vcpu->model.requests |= SIM_RAISE_NMI;
}

unsigned smp_audit_cpus(void)
{
    unsigned diff_count = 0;
    for (size_t id = 0; id < MAX_APIC_IDS; id++)
        diff_count += cpus[id] ? sim_audit_finish(&cpus[id]->vcpu.model) : 0;
    return diff_count;
}

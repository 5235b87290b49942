#include "arch/x86_64/bare/sandbox.h"

#define MSR_SYSENTER_CS 0x174
#define MSR_PAT 0x277

/* Flat, and marked as accessed since the CPU cannot write to the GDT. */
#define DESCRIPTOR_CODE UINT64_C(0x00af9b000000ffff)
#define DESCRIPTOR_DATA UINT64_C(0x00cf93000000ffff)
#define DESCRIPTOR_RING_3 GENMASK(46, 45)
#define DESCRIPTOR_TSS (UINT64_C(0x89) << 40)

enum { IST_TRAP = 1, IST_NMI, IST_MSR };

/* The CPU pushes this at the top of a handler's stack. */
struct interrupt_frame {
    uint64_t error_code, rip, cs, rflags, rsp, ss;
};

static const struct interrupt_frame *get_frame(uint64_t stack_top)
{
    return (const struct interrupt_frame *)(TRAMPOLINE_BASE + stack_top) - 1;
}

static struct trap read_trap(uint64_t stack, uint64_t cr2)
{
    const struct interrupt_frame *frame = get_frame(TRAMPOLINE_TRAP_STACK);
    uint64_t after_stub = *(const uint64_t *)stack;
    return (struct trap){
        .vector =
            (unsigned)((after_stub - trampoline_get_address(trampoline_stubs)) / TRAP_STUB_SIZE),
        .has_error_code = stack < (uint64_t)frame,
        .error_code = frame->error_code,
        .rip = frame->rip,
        .cr2 = cr2,
    };
}

static void report_crash(void *context, uint64_t stack)
{
    struct trap trap = read_trap(stack, READ_REGISTER(cr2));
    struct error error;
    error_set(&error, "%s in the harness, %ld bytes from trampoline_start",
              trap_decode(&trap).trap_name, (int64_t)(trap.rip - (uint64_t)trampoline_start));
    sandbox_leave(context);
    die(error.message);
}

static void handle_early_nmi(void *context, uint64_t rbp)
{
    const struct sandbox *sandbox = context;
    const struct interrupt_frame *frame = get_frame(TRAMPOLINE_NMI_STACK);
    if (sandbox->overflow.handle)
        sandbox->overflow.handle(sandbox->overflow.context,
                                 &(struct interrupted_frame){frame->rip, frame->rsp, .fp = rbp});
    else if (sandbox->on_early_nmi)
        sandbox->on_early_nmi(sandbox->context);
}

static struct idt_entry make_gate(const char *handler, unsigned stack, unsigned ring)
{
    return make_idt_entry(trampoline_get_address(handler), SELECTOR_CODE, stack, ring);
}

static struct idt_entry make_trap_gate(unsigned vector)
{
    return make_gate(&trampoline_stubs[vector * TRAP_STUB_SIZE], IST_TRAP,
                     vector == VECTOR_BP ? 3 : 0);
}

void sandbox_set_sleep_rate(struct sandbox *sandbox, uint64_t rate, bool x2apic)
{
    struct trampoline_pages *pages = sandbox->pages;
    pages->params.wake_rate = rate;
    pages->params.x2apic = x2apic;
    pages->idt[SLEEP_VECTOR] = make_trap_gate(SLEEP_VECTOR);
    pages->idt[WAKE_UP_VECTOR] = make_trap_gate(WAKE_UP_VECTOR);
    if (!rate)
        return;
    pages->idt[SLEEP_VECTOR] = make_gate(trampoline_sleep, IST_MSR, 0);
    pages->idt[WAKE_UP_VECTOR] = make_gate(trampoline_wake, IST_MSR, 0);
}

static void fill_idt(struct idt_entry *idt)
{
    for (unsigned vector = 0; vector < VECTOR_COUNT; vector++)
        idt[vector] = make_trap_gate(vector);
    idt[VECTOR_NMI] = make_gate(trampoline_nmi, IST_NMI, 0);
    idt[VECTOR_UD] = make_gate(trampoline_invalid_opcode, IST_TRAP, 0);
    idt[READ_MSR_VECTOR] = make_gate(trampoline_read_msr, IST_MSR, 3);
}

static void fill_tables(struct sandbox *sandbox)
{
    struct trampoline_pages *pages = sandbox->pages;
    fill_idt(pages->idt);

    /* With the I/O map beyond the limit, ring 3 has no port. */
    pages->tss.io_map = sizeof pages->tss;
    for (size_t i = 1; i < ARRAY_SIZE(pages->tss.ist); i++)
        pages->tss.ist[i] = TRAMPOLINE_BASE + TRAMPOLINE_TRAP_STACK;
    pages->tss.ist[IST_NMI] = TRAMPOLINE_BASE + TRAMPOLINE_NMI_STACK;
    pages->tss.ist[IST_MSR] = TRAMPOLINE_BASE + TRAMPOLINE_MSR_STACK;

    pages->gdt[SELECTOR_CODE / 8] = DESCRIPTOR_CODE;
    pages->gdt[SELECTOR_DATA / 8] = DESCRIPTOR_DATA;
    pages->gdt[SELECTOR_USER_CODE / 8] = DESCRIPTOR_CODE | DESCRIPTOR_RING_3;
    pages->gdt[SELECTOR_USER_DATA / 8] = DESCRIPTOR_DATA | DESCRIPTOR_RING_3;
    pages->gdt[SELECTOR_TSS / 8] = DESCRIPTOR_TSS | (sizeof pages->tss - 1) |
                                   FIELD_PREP(GENMASK(39, 16), MAPPED(tss)) |
                                   FIELD_PREP(GENMASK(63, 56), MAPPED(tss) >> 24);
    pages->gdt[SELECTOR_TSS / 8 + 1] = MAPPED(tss) >> 32;

    pages->params = (struct trampoline_params){
        .harness_cr3 = (uint64_t)pages->harness_root,
        .sandbox_cr3 = (uint64_t)sandbox->space.root,
        .on_early_nmi = handle_early_nmi,
        .on_crash = report_crash,
        .context = sandbox,
        .gdtr = {GDT_SIZE - 1, MAPPED(gdt)},
        .idtr = {sizeof pages->idt - 1, MAPPED(idt)},
    };
    msr_read(MSR_EFER, &pages->params.efer);
}

/*
 * The pages that a trap uses are executable: the NX bit would fault if a kernel cleared EFER.NXE.
 */
static bool map_trampoline(struct sandbox *sandbox, struct error *error)
{
    const uint64_t base = TRAMPOLINE_BASE, nmi_count = (uint64_t)&sandbox->pages->nmi_count;
    const struct page_range ranges[] = {
        {base + TRAMPOLINE_CODE, (uint64_t)trampoline_start, PAGE_SIZE, ACCESS_EXECUTE},
        {base + TRAMPOLINE_IDT, (uint64_t)sandbox->pages, TRAMPOLINE_NMI_COUNT - TRAMPOLINE_IDT,
         ACCESS_EXECUTE},
        {base + TRAMPOLINE_NMI_COUNT, nmi_count, TRAMPOLINE_END - TRAMPOLINE_NMI_COUNT,
         ACCESS_EXECUTE | ACCESS_WRITE},
        {base + TRAMPOLINE_USER_NMI_COUNT, nmi_count, PAGE_SIZE, ACCESS_USER},
    };
    return paging_map_ranges(&sandbox->space, ranges, ARRAY_SIZE(ranges), error);
}

bool sandbox_create(struct sandbox *sandbox, const struct services *services,
                    const struct cpu_info *cpu, struct msr_overrides *overrides,
                    struct error *error)
{
    bool has_nx =
        cpu_has_feature(cpu, "nx") && msr_override_set(overrides, MSR_EFER, EFER_NXE, EFER_NXE);
    /* These two make syscall and sysenter fault. */
    msr_override_set(overrides, MSR_EFER, EFER_SCE, 0);
    msr_override_set(overrides, MSR_SYSENTER_CS, UINT64_MAX, 0);
    msr_override_pin(overrides, MSR_PAT, UINT64_MAX);
    msr_override_set(overrides, MSR_PAT, PAT_OWN_MASK, PAT_OWN_VALUE);

    sandbox->space = (struct address_space){.services = services,
                                            .table_limit = UINT64_MAX,
                                            .levels = get_paging_levels(),
                                            .flags = has_nx ? SPACE_NX : 0};
    sandbox->cr4_extras = CR4_PCE | CR4_OSFXSR | CR4_OSXMMEXCPT |
                          (cpu_has_feature(cpu, "fsgsbase") ? CR4_FSGSBASE : 0);
    sandbox->pages = services->allocate(sizeof *sandbox->pages / PAGE_SIZE, UINT64_MAX, false);
    if (!sandbox->pages || !paging_create(&sandbox->space))
        return fail(error, "no memory is left for the sandbox");
    pages_clear(sandbox->pages, sizeof *sandbox->pages);
    fill_tables(sandbox);
    return map_trampoline(sandbox, error);
}

void sandbox_destroy(struct sandbox *sandbox)
{
    paging_destroy(&sandbox->space);
    if (sandbox->pages)
        sandbox->space.services->release(sandbox->pages, sizeof *sandbox->pages / PAGE_SIZE);
}

bool sandbox_run(struct sandbox *sandbox, uint64_t entry, bool is_user, struct trap *trap)
{
    trampoline_fn *run = (trampoline_fn *)trampoline_get_address(trampoline_run);
    struct trampoline_exit exit =
        run(&sandbox->pages->params, entry, is_user ? SELECTOR_USER_CODE : SELECTOR_CODE,
            is_user ? SELECTOR_USER_DATA : SELECTOR_DATA);
    *trap = exit.stack ? read_trap(exit.stack, exit.address) : (struct trap){.rip = exit.address};
    trap->rsp = get_frame(exit.stack ? TRAMPOLINE_TRAP_STACK : TRAMPOLINE_NMI_STACK)->rsp;
    trap->rbp = sandbox->pages->exit_rbp;

    /* A trap inside a trampoline service is attributed to the `int` that called the service. */
    if (trap->rip >= trampoline_get_address(trampoline_read_msr) &&
        trap->rip < trampoline_get_address(trampoline_services_end))
        trap->rip = get_frame(TRAMPOLINE_MSR_STACK)->rip - INT_N_SIZE;
    return exit.stack != 0;
}

uint64_t sandbox_get_nmi_count(const struct sandbox *sandbox)
{
    return sandbox->pages->nmi_count;
}

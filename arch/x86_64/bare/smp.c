#include "arch/x86_64/bare/smp.h"

#include "arch/x86_64/bare/hw/controls.h"
#include "arch/x86_64/bare/machine_check.h"
#include "arch/x86_64/bare/startup.h"
#include "lib/libc.h"

#define CPUID_5_ECX_EMX BIT(0)
#define MWAIT_C_STATE GENMASK(7, 4)
#define MWAIT_SUB_STATE GENMASK(3, 0)

/* Video memory and ROMs follow. */
#define LAST_STARTUP_ADDRESS 0x9ffff
#define ALL_THREADS UINT32_MAX

/* Only CPUs from before x86-64 need the manual's 10 ms after INIT. */
#define INIT_DELAY_US 200
#define SIPI_RETRY_US 1000
#define START_TIMEOUT_US 2000000

/* Never freed: threads halt in this page, and older firmware may only claim to restart them. */
static uint8_t *low_page;

static struct startup_params *get_startup_params(void)
{
    return (struct startup_params *)(low_page + STARTUP_PARAMS);
}

/* Picks the deepest C-state, which frees the core for the SMT sibling and power for other cores. */
static void choose_idle_state(struct smp *smp)
{
    struct cpuid leaf = cpuid_get_leaf(5, 0);
    /* AMD cores sleep as deeply in hlt, and a hypervisor may treat mwait as a nop. */
    smp->uses_mwait = smp->cpu.vendor == VENDOR_INTEL && !cpu_is_guest(&smp->cpu) &&
                      !smp->cpu.is_emulated && cpu_has_feature(&smp->cpu, "monitor") &&
                      leaf.ecx & CPUID_5_ECX_EMX;
    for (unsigned state = 1; state < 8; state++) {
        unsigned sub_states = leaf.edx >> 4 * state & 0xf;
        if (sub_states)
            smp->mwait_hint = (uint32_t)(FIELD_PREP(MWAIT_C_STATE, state - 1) |
                                         FIELD_PREP(MWAIT_SUB_STATE, sub_states - 1));
    }
}

[[noreturn]] static void idle_forever(bool uses_mwait, uint32_t hint)
{
    alignas(64) char monitor_line[64] = {};
    for (;;) {
        if (uses_mwait) {
            __asm__ volatile("monitor" : : "a"(monitor_line), "c"(0), "d"(0) : "memory");
            __asm__ volatile("mwait" : : "a"(hint), "c"(0));
        } else {
            __asm__ volatile("hlt");
        }
    }
}

[[noreturn]] static void thread_main(void *context)
{
    struct smp *smp = context;
    struct table_register idtr = {PAGE_SIZE - 1, (uint64_t)smp->memory};
    LOAD_TABLE(idt, idtr);
    smp->task(smp, smp->argument);
    idle_forever(smp->uses_mwait, smp->mwait_hint);
}

void smp_signal_ready(struct smp *smp)
{
    __atomic_add_fetch(&smp->ready_count, 1, __ATOMIC_SEQ_CST);
}

static struct msr_overrides *get_own_overrides(const struct smp *smp)
{
    return &smp->overrides[board_get_thread_number(smp->board, apic_probe().id)];
}

static void apply_overrides(struct smp *smp, void *)
{

    cpuid_remove_limit(get_own_overrides(smp));
    frequency_apply(get_own_overrides(smp), &smp->cpu, smp->turbo_mode, &(struct error){});
    smp_signal_ready(smp);
}

static void restore_overrides(struct smp *smp, void *)
{
    msr_overrides_restore(get_own_overrides(smp));
    machine_check_acknowledge();
    smp_signal_ready(smp);
}

/* One by one: a broadcast would also start the threads that firmware has disabled. */
static void send_ipis(const struct smp *smp, uint32_t target_id, uint64_t command)
{
    for (size_t i = 0; i < smp->board->thread_count; i++) {
        uint32_t id = smp->board->threads[i];
        bool reachable = smp->apic.mode == APIC_X2APIC || id < UINT8_MAX;
        if (id != smp->apic.id && reachable && (target_id == ALL_THREADS || target_id == id))
            apic_send_ipi(&smp->apic, id, command);
    }
}

static bool wait_for_count(const struct smp *smp, const volatile uint32_t *counter, size_t count,
                           uint64_t timeout_us)
{
    uint64_t deadline = clock_get_deadline(smp->clock, timeout_us);
    while (*counter < count && clock_read() < deadline)
        cpu_relax();
    return *counter >= count;
}

static bool restart_threads(struct smp *smp, uint32_t target_id, volatile uint32_t *counter,
                            size_t count)
{
    uint64_t startup = DELIVER_STARTUP | (uint64_t)low_page / PAGE_SIZE;
    *counter = 0;
    send_ipis(smp, target_id, DELIVER_INIT);
    clock_wait(smp->clock, INIT_DELAY_US);
    send_ipis(smp, target_id, startup);
    if (wait_for_count(smp, counter, count, SIPI_RETRY_US))
        return true;
    send_ipis(smp, target_id, startup);
    return wait_for_count(smp, counter, count, START_TIMEOUT_US);
}

static void run_on_all(struct smp *smp, smp_task_fn *task, size_t count)
{
    smp->task = task;
    get_startup_params()->arrived_count = 0;
    restart_threads(smp, ALL_THREADS, &smp->ready_count, count);
}

bool smp_start_thread(struct smp *smp, uint32_t id, smp_task_fn *task, void *argument)
{
    smp->task = task;
    smp->argument = argument;
    /* Uses the upper half of the stacks, since threads parked by smp_park() idle on the lower. */
    get_startup_params()->arrived_count =
        (uint32_t)smp->board->thread_count + board_get_thread_number(smp->board, id);
    return restart_threads(smp, id, &smp->ready_count, 1);
}

static void report_ready(struct smp *smp, void *)
{
    smp_signal_ready(smp);
}

void smp_park_thread(struct smp *smp, uint32_t id)
{
    smp_start_thread(smp, id, report_ready, nullptr);
}

static bool map_startup_code(struct smp *smp)
{
    smp->space = (struct address_space){
        .services = smp->services, .table_limit = UINT32_MAX, .levels = get_paging_levels()};
    uint64_t entry_page = (uint64_t)startup_enter_c / PAGE_SIZE * PAGE_SIZE;
    const struct page_range ranges[] = {
        {(uint64_t)low_page, (uint64_t)low_page, PAGE_SIZE, ACCESS_EXECUTE | ACCESS_WRITE},
        {entry_page, entry_page, 2 * PAGE_SIZE, ACCESS_EXECUTE},
    };
    return paging_create(&smp->space) &&
           paging_map_ranges(&smp->space, ranges, ARRAY_SIZE(ranges), &(struct error){});
}

static void fill_low_page(struct smp *smp)
{
    uint64_t efer, offset = (uint64_t)low_page - (uint64_t)startup_code;
    msr_read(MSR_EFER, &efer);
    memcpy(low_page, startup_code, (uint64_t)startup_end - (uint64_t)startup_code);
    *(uint64_t *)((uint64_t)startup_gdt + offset) = (uint64_t)startup_enter_c;
    *get_startup_params() = (struct startup_params){
        .cr0 = READ_REGISTER(cr0),
        .cr4 = READ_REGISTER(cr4) & (CR4_PAE | CR4_MCE | CR4_OSFXSR | CR4_OSXMMEXCPT | CR4_LA57),
        .efer = efer & (EFER_LME | EFER_NXE),
        .low_cr3 = (uint64_t)smp->space.root,
        .cr3 = READ_REGISTER(cr3),
        .entry = thread_main,
        .context = smp,
        .stacks = (uint64_t)smp->memory + PAGE_SIZE,
        .jump_offset = (uint32_t)((uint64_t)startup_long_mode + offset),
        .jump_selector = STARTUP_SELECTOR_CODE,
        .gdtr = {STARTUP_SELECTOR_DATA + 7, (uint64_t)startup_gdt + offset},
    };
}

void smp_fill_idt(struct idt_entry idt[VECTOR_COUNT], uint64_t selector)
{
    for (size_t vector = 0; vector < VECTOR_COUNT; vector++)
        idt[vector] = make_idt_entry((uint64_t)ignore_interrupt, selector, 0, 0);
}

static bool prepare_startup(struct smp *smp)
{
    size_t threads = smp->board->thread_count;
    size_t overrides_offset = PAGE_SIZE + 2 * threads * STARTUP_STACK_SIZE;
    smp->page_count =
        ALIGN_UP(overrides_offset + threads * sizeof(struct msr_overrides), PAGE_SIZE) / PAGE_SIZE;
    smp->memory = smp->services->allocate(smp->page_count, UINT64_MAX, false);
    if (!low_page)
        low_page = smp->services->allocate(1, LAST_STARTUP_ADDRESS, true);
    if (!smp->memory || !low_page || !map_startup_code(smp))
        return false;

    pages_clear(smp->memory, smp->page_count * PAGE_SIZE);
    smp->overrides = (struct msr_overrides *)(smp->memory + overrides_offset);
    smp_fill_idt((struct idt_entry *)smp->memory, STARTUP_SELECTOR_CODE);
    fill_low_page(smp);
    return true;
}

void smp_park(struct smp *smp)
{
    smp->secondary_count = smp->board->thread_count - 1;
    if (!smp->secondary_count || smp->apic.mode == APIC_OFF || !prepare_startup(smp))
        return;
    choose_idle_state(smp);
    run_on_all(smp, apply_overrides, smp->secondary_count);
    smp->parked_count = smp->ready_count;
}

void smp_release(struct smp *smp)
{
    if (smp->task) {
        struct startup_params *params = get_startup_params();
        run_on_all(smp, restore_overrides, smp->parked_count);
        params->should_halt = true;
        restart_threads(smp, ALL_THREADS, &params->arrived_count, smp->parked_count);
        smp->services->restart_cpus();
    }
    paging_destroy(&smp->space);
    if (smp->memory)
        smp->services->release(smp->memory, smp->page_count);
}

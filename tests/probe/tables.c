#include "lib/libc.h"
#include "sim/apic.h"
#include "sim/x86.h"
#include "tests/probe/probe.h"

#define VECTORS 64
#define READ_MSR_VECTOR 0x80
#define LVT_MASKED BIT(16)

static struct table_register firmware_gdt, firmware_idt;
static uint64_t firmware_cr3, firmware_timer;

/* Updates the timer's LVT entry, through its MSR in x2APIC mode. Returns the old value. */
static uint64_t change_timer_entry(uint64_t keep, uint64_t set)
{
    bool x2apic = native_rdmsr(IA32_APIC_BASE) & BIT(10);
    volatile uint32_t *mapped = (volatile uint32_t *)(APIC_PAGE + 16 * (uint64_t)APIC_LVT_TIMER);
    uint64_t old = x2apic ? native_rdmsr(0x800 + APIC_LVT_TIMER) : *mapped;
    if (x2apic)
        native_wrmsr(0x800 + APIC_LVT_TIMER, (old & keep) | set);
    else
        *mapped = (uint32_t)((old & keep) | set);
    return old;
}

static void load_tables(const struct table_register *gdt, const struct table_register *idt,
                        uint64_t cr3)
{
    __asm__ volatile("lgdt %0; lidt %1; mov %2, %%cr3"
                     :
                     : "m"(*gdt), "m"(*idt), "r"(cr3)
                     : "memory");
}

static struct table_register build_gdt(void)
{
    static alignas(16) uint8_t stack[PAGE_BYTES];
    static uint32_t task[26];
    static uint64_t gdt[TASK_STATE / 8 + 2];
    uint64_t top = (uint64_t)(stack + sizeof stack), base = (uint64_t)task;
    memcpy(&task[9], &top, sizeof top); /* IST1 */
    task[25] = sizeof task << 16;       /* no I/O ports in ring 3 */
    memcpy(gdt, (void *)firmware_gdt.base, firmware_gdt.limit + 1);
    gdt[USER_CODE / 8] = 0x00affb000000ffff;
    gdt[USER_DATA / 8] = 0x00cff3000000ffff;
    gdt[TASK_STATE / 8] =
        (sizeof task - 1) | (base & 0xffffff) << 16 | UINT64_C(0x89) << 40 | base >> 24 << 56;
    return (struct table_register){sizeof gdt - 1, (uint64_t)gdt};
}

static void set_gate(uint64_t gate[2], const char *handler, uint64_t ring)
{
    uint64_t address = (uint64_t)handler, on_ist1 = BIT(32);
    gate[0] = (address & 0xffff) | READ_REGISTER(cs) << 16 | on_ist1 | (0x8e | ring << 5) << 40 |
              (address & 0xffff0000) << 32;
    gate[1] = address >> 32;
}

static struct table_register build_idt(void)
{
    static uint64_t idt[READ_MSR_VECTOR + 1][2];
    for (size_t vector = 0; vector < VECTORS; vector++)
        set_gate(idt[vector], trap_stubs + TRAP_STUB_BYTES * vector, vector == 3 ? 3 : 0);
    set_gate(idt[READ_MSR_VECTOR], read_msr_handler, 3);
    return (struct table_register){sizeof idt - 1, (uint64_t)idt};
}

/* Identity-maps the first 4 GiB. Returns the value for CR3. */
static uint64_t build_paging(const void *arena)
{
    static alignas(PAGE_BYTES) uint64_t top[512], middle[512], pages[4 * 512];
    uint64_t flags = PTE_PRESENT | PTE_WRITABLE;
    for (uint64_t i = 0; i < ARRAY_SIZE(pages); i++)
        pages[i] = i * ARENA_BYTES | flags | PTE_LARGE;
    pages[(uint64_t)arena / ARENA_BYTES] |= PTE_USER;
    for (size_t i = 0; i < 4; i++)
        middle[i] = (uint64_t)&pages[i * 512] | flags | PTE_USER;
    top[0] = (uint64_t)middle | flags | PTE_USER;
    return (uint64_t)top;
}

void tables_enter(const void *arena)
{
    firmware_timer = change_timer_entry(UINT64_MAX, LVT_MASKED);
    __asm__ volatile("cli; sgdt %0; sidt %1" : "=m"(firmware_gdt), "=m"(firmware_idt));
    firmware_cr3 = READ_REGISTER(cr3);
    struct table_register gdt = build_gdt(), idt = build_idt();
    load_tables(&gdt, &idt, build_paging(arena));
    __asm__ volatile("ltr %w0" : : "r"(TASK_STATE));
}

void tables_leave(void)
{
    load_tables(&firmware_gdt, &firmware_idt, firmware_cr3);
    __asm__ volatile("mov %0, %%ds; mov %0, %%es; sti" : : "r"((uint32_t)READ_REGISTER(ss)));
    change_timer_entry(0, firmware_timer);
}

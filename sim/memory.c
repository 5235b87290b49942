/* Accesses the guest's memory, which the hypervisor's page tables identity-map. */
#include "lib/libc.h"
#include "sim/vcpu.h"

#define ENTRIES 512
#define INDEX_BITS 9
#define PAGE_BITS 12
/* QEMU's CPU has 40 address bits. */
#define PHYSICAL_GIB 1024
#define MAPPED_FOR_HOST (64 * GiB)

/* The hypervisor's page tables need not map all of the physical address space. */
struct sim_mapping guest_translate(const struct sim_core *model, uint64_t address)
{
    const struct vmcb *vmcb = &vcpu_from_model(model)->vmcb;
    uint64_t entry = vmcb->cr3, common_bits = PTE_WRITABLE | PTE_ACCESSED;
    unsigned shift = PAGE_BITS + INDEX_BITS * (vmcb->cr4 & CR4_LA57 ? 5 : 4);
    do {
        if (!(vmcb->efer & EFER_LMA) || (entry & PTE_ADDRESS) >= MAPPED_FOR_HOST)
            return (struct sim_mapping){};
        shift -= INDEX_BITS;
        entry = ((const uint64_t *)(entry & PTE_ADDRESS))[(address >> shift) % ENTRIES];
        if (!(entry & PTE_PRESENT))
            return (struct sim_mapping){};
        common_bits &= entry;
    } while (shift > PAGE_BITS && !(entry & PTE_LARGE));

    uint64_t offset_mask = BIT(shift) - 1;
    uint64_t physical = (entry & PTE_ADDRESS & ~offset_mask) | (address & offset_mask);
    bool is_dirty = entry & PTE_DIRTY && common_bits == (PTE_WRITABLE | PTE_ACCESSED);
    return physical < MAPPED_FOR_HOST ? (struct sim_mapping){physical, true, is_dirty}
                                      : (struct sim_mapping){};
}

const uint8_t *guest_find_code(const struct vcpu *vcpu, unsigned offset)
{
    struct sim_mapping mapping = guest_translate(&vcpu->model, vcpu->vmcb.rip + offset);
    bool is_readable = mapping.is_present && vcpu->vmcb.cs.attributes & ATTRIBUTE_LONG_MODE;
    return is_readable ? (const uint8_t *)mapping.physical : nullptr;
}

int guest_read_code(const struct vcpu *vcpu, unsigned offset)
{
    const uint8_t *code = guest_find_code(vcpu, offset);
    return code ? *code : -1;
}

static uint64_t make_entry(const void *target)
{
    return (uint64_t)target | PTE_PRESENT | PTE_WRITABLE | PTE_USER;
}

static void map_range(uint64_t *table, size_t count, uint64_t start, uint64_t page_bytes)
{
    for (size_t i = 0; i < count; i++)
        table[i] = make_entry((void *)(start + i * page_bytes)) |
                   (page_bytes > PAGE_BYTES ? PTE_LARGE : 0);
}

void host_load_own_tables(void)
{
    static struct __attribute__((aligned(PAGE_BYTES))) {
        uint64_t level5[ENTRIES], level4[ENTRIES], huge[ENTRIES], gdt[ENTRIES];
    } tables;
    map_range(tables.huge, ENTRIES, 0, GiB);
    tables.level4[0] = make_entry(tables.huge);
    tables.level5[0] = make_entry(tables.level4);
    uint64_t *root = READ_REGISTER(cr4) & CR4_LA57 ? tables.level5 : tables.level4;

    struct table_register gdtr;
    __asm__ volatile("sgdt %0" : "=m"(gdtr));
    gdtr.limit = (uint16_t)MIN(gdtr.limit, sizeof tables.gdt - 1);
    gdtr.base = (uint64_t)memcpy(tables.gdt, (const void *)gdtr.base, gdtr.limit + 1U);
    __asm__ volatile("cli; lgdt %0; mov %1, %%cr3" : : "m"(gdtr), "r"(root) : "memory");
}

static struct __attribute__((aligned(PAGE_BYTES))) {
    uint64_t level5[ENTRIES], level4[ENTRIES], huge[PHYSICAL_GIB], large[ENTRIES], small[ENTRIES];
} nested;

void guest_set_redirection(uint64_t page, uint64_t target)
{
    nested.small[page / PAGE_BYTES % ENTRIES] = target ? make_entry((void *)target) : 0;
}

void guest_redirect_page(struct vcpu *vcpu, uint64_t page, uint64_t target)
{
    map_range(nested.huge, PHYSICAL_GIB, 0, GiB);
    map_range(nested.large, ENTRIES, page / GiB * GiB, 2 * MiB);
    map_range(nested.small, ENTRIES, page / (2 * MiB) * (2 * MiB), PAGE_BYTES);
    guest_set_redirection(page, target);
    nested.large[page / (2 * MiB) % ENTRIES] = make_entry(nested.small);
    nested.huge[page / GiB] = make_entry(nested.large);
    for (size_t i = 0; i < PHYSICAL_GIB / ENTRIES; i++)
        nested.level4[i] = make_entry(&nested.huge[i * ENTRIES]);
    nested.level5[0] = make_entry(nested.level4);
    vcpu->vmcb.nested_cr3 =
        (uint64_t)(READ_REGISTER(cr4) & CR4_LA57 ? nested.level5 : nested.level4);
    vcpu->vmcb.nested_paging = 1;
}

/* Exchanges the firmware's control registers and descriptor tables for the sandbox's, and back. */
#include "arch/x86_64/bare/sandbox.h"
#include "lib/libc.h"

#define MSR_FS_BASE 0xc0000100
#define MSR_GS_BASE 0xc0000101

#define CR3_ADDRESS GENMASK(51, 12)
#define DESCRIPTOR_TSS_BUSY BIT(41)

#define EACH_DEBUG_REGISTER(action)                                                                \
    action(dr0), action(dr1), action(dr2), action(dr3), action(dr6), action(dr7)
#define EACH_DATA_SEGMENT(action) action(ss), action(ds), action(es), action(fs), action(gs)
#define SAVE(name) saved->name = READ_REGISTER(name)
#define RESTORE(name) WRITE_REGISTER(name, saved->name)

static void save_state(struct saved_state *saved)
{
    SAVE(cr0);
    SAVE(cr3);
    SAVE(cr4);
    SAVE(cs);
    EACH_DATA_SEGMENT(SAVE);
    EACH_DEBUG_REGISTER(SAVE);
    msr_read(MSR_FS_BASE, &saved->fs_base);
    msr_read(MSR_GS_BASE, &saved->gs_base);
    __asm__ volatile("str %0" : "=r"(saved->tr));
    saved->gdtr = STORE_TABLE(gdt);
    saved->idtr = STORE_TABLE(idt);
}

static void load_writable_gdt(struct trampoline_pages *pages)
{
    struct table_register gdtr = {GDT_SIZE - 1, (uint64_t)pages->gdt};
    LOAD_TABLE(gdt, gdtr);
}

static void load_task_register(struct trampoline_pages *pages, uint16_t selector)
{
    pages->gdt[selector / 8] &= ~DESCRIPTOR_TSS_BUSY;
    __asm__ volatile("ltr %0" : : "r"(selector) : "memory");
}

/* After each step, here and in sandbox_leave(), the handlers of the loaded IDT remain usable. */
void sandbox_enter(struct sandbox *sandbox, uint64_t deadline)
{
    struct trampoline_pages *pages = sandbox->pages;
    struct trampoline_params *params = &pages->params;
    struct saved_state *saved = &sandbox->saved;
    save_state(saved);
    memcpy(pages->gdt, (const void *)saved->gdtr.base, MIN(saved->gdtr.limit + 1U, SELECTOR_CODE));
    memcpy(pages->harness_root, (const void *)(saved->cr3 & CR3_ADDRESS), PAGE_SIZE);
    pages->harness_root[TABLE_ENTRIES - 1] = sandbox->space.root[TABLE_ENTRIES - 1];

    params->deadline = deadline;
    params->needs_flush = sandbox->alias_count;
    params->cr0 = (saved->cr0 & ~(CR0_EM | CR0_TS)) | CR0_MP | CR0_NE | CR0_WP;
    /* Without clearing PGE, a global page of the firmware would stay accessible in the TLB. */
    uint64_t cleared = CR4_PGE | CR4_TSD | CR4_SMEP | CR4_SMAP | CR4_PKE | CR4_FRED;
    params->cr4 = (saved->cr4 & ~cleared) | sandbox->cr4_extras;
    WRITE_REGISTER(dr7, 0);
    WRITE_REGISTER(cr0, params->cr0);
    WRITE_REGISTER(cr4, params->cr4);
    WRITE_REGISTER(cr3, params->harness_cr3);

    load_writable_gdt(pages);
    load_code_segment(SELECTOR_CODE);
    WRITE_REGISTER(ss, SELECTOR_DATA);
    load_task_register(pages, SELECTOR_TSS);
    LOAD_TABLE(idt, params->idtr);
    LOAD_TABLE(gdt, params->gdtr);
}

void sandbox_leave(struct sandbox *sandbox)
{
    const struct saved_state *saved = &sandbox->saved;
    load_writable_gdt(sandbox->pages);
    LOAD_TABLE(idt, saved->idtr);
    /* TR cannot be made null again. Firmware that had no TSS never uses it. */
    if (saved->tr && saved->tr < MIN(saved->gdtr.limit, SELECTOR_CODE))
        load_task_register(sandbox->pages, saved->tr);
    load_code_segment(saved->cs);
    EACH_DATA_SEGMENT(RESTORE);
    LOAD_TABLE(gdt, saved->gdtr);
    msr_write(MSR_FS_BASE, saved->fs_base);
    msr_write(MSR_GS_BASE, saved->gs_base);
    RESTORE(cr3);
    RESTORE(cr4);
    RESTORE(cr0);
    EACH_DEBUG_REGISTER(RESTORE);
}

/* Writes CPUID and a thread's MSR overrides to a "diagnostics" record. */
#include "arch/x86_64/bare/thread.h"
#include "arch/x86_64/identify.h"
#include "lib/json.h"
#include "lib/libc.h"

#define LEAF_SERIAL_NUMBER 3
#define MAX_LEAF_COUNT 64
#define MAX_SUBLEAF_COUNT 64

static bool is_topology_leaf(uint32_t leaf)
{
    return leaf == 0xb || leaf == 0x1f || leaf == 0x80000026;
}

static bool has_subleaves(uint32_t leaf)
{
    static const uint32_t leaves[] = {0x4,  0x7,  0xd,  0xf,  0x10, 0x12, 0x14,       0x17,
                                      0x18, 0x1d, 0x1e, 0x20, 0x23, 0x24, 0x8000001d, 0x80000020};
    for (size_t i = 0; i < ARRAY_SIZE(leaves); i++)
        if (leaves[i] == leaf)
            return true;
    return is_topology_leaf(leaf);
}

/* Leaves out each subleaf that is all zeros. */
static void write_leaf(uint32_t leaf, struct text *out)
{
    for (uint32_t subleaf = 0; subleaf < (has_subleaves(leaf) ? MAX_SUBLEAF_COUNT : 1); subleaf++) {
        struct cpuid value = x86_cpuid(leaf, subleaf);
        if (is_topology_leaf(leaf) && !(value.ecx & TOPOLOGY_LEVEL_TYPE))
            return;
        char key[24], registers[40];
        snprintf(key, sizeof(key), "0x%x.%u", leaf, subleaf);
        snprintf(registers, sizeof(registers), "%08x %08x %08x %08x", value.eax, value.ebx,
                 value.ecx, value.edx);
        if (value.eax | value.ebx | value.ecx | value.edx)
            json_put_string(out, key, registers);
    }
}

static void write_leaves(uint32_t first, struct text *out)
{
    uint32_t last = MIN(MAX(x86_cpuid(first, 0).eax, first), first + MAX_LEAF_COUNT - 1);
    for (uint32_t leaf = first; leaf <= last; leaf++)
        if (leaf != LEAF_SERIAL_NUMBER)
            write_leaf(leaf, out);
}

void thread_describe_registers(const struct thread *thread, struct text *out)
{
    json_open(out, "cpuid");
    write_leaves(0, out);
    if (cpu_is_guest(&thread->cpu))
        write_leaves(LEAF_HYPERVISOR, out);
    write_leaves(LEAF_EXTENDED, out);
    json_close(out);

    json_open_array(out, "held_msrs");
    for (size_t i = 0; i < thread->overrides.count; i++) {
        const struct msr_override *override = &thread->overrides.items[i];
        json_open(out, nullptr);
        json_put_hex(out, "msr", override->index);
        json_put_hex(out, "mask", override->mask);
        json_put_hex(out, "found", override->saved);
        json_put_hex(out, "held", override->value);
        json_close(out);
    }
    json_close_array(out);
}

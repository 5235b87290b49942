#include "arch/commands.h"

#include "arch/x86_64/registers.h"

static bool check_32_bits(uint64_t number, struct error *error)
{
    return number <= UINT32_MAX || fail(error, "0x%lx does not fit in 32 bits", number);
}

static bool read_msr(const uint64_t *operands, struct text *out, struct error *error)
{
    uint64_t value;
    if (!check_32_bits(operands[0], error))
        return false;
    if (!msr_read((uint32_t)operands[0], &value))
        return fail(error, "MSR 0x%lx cannot be read: the CPU raised a fault", operands[0]);
    text_printf(out, "MSR 0x%lx = 0x%016lx\n", operands[0], value);
    return true;
}

/* Reads the MSR back, since a CPU may ignore some bits and a hypervisor the entire write. */
static bool write_msr(const uint64_t *operands, struct text *out, struct error *error)
{
    if (!check_32_bits(operands[0], error))
        return false;
    if (!msr_write((uint32_t)operands[0], operands[1]))
        return fail(error, "MSR 0x%lx cannot be set to 0x%lx: the CPU raised a fault", operands[0],
                    operands[1]);
    if (!read_msr(operands, out, error))
        text_printf(out, "MSR 0x%lx was written, and cannot be read\n", operands[0]);
    return true;
}

static bool show_cpuid(const uint64_t *operands, struct text *out, struct error *error)
{
    if (!check_32_bits(operands[0], error) || !check_32_bits(operands[1], error))
        return false;
    struct cpuid leaf = x86_cpuid((uint32_t)operands[0], (uint32_t)operands[1]);
    text_printf(out, "eax=0x%08x ebx=0x%08x ecx=0x%08x edx=0x%08x\n", leaf.eax, leaf.ebx, leaf.ecx,
                leaf.edx);
    return true;
}

const struct register_command register_commands[] = {
    {"rdmsr", "MSR", "read a model-specific register", 1, 1, read_msr, false},
    {"wrmsr", "MSR VALUE", "write an MSR, and read it back", 2, 2, write_msr, true},
    {"cpuid", "LEAF [SUBLEAF]", "show the registers of a CPUID leaf", 1, 2, show_cpuid, false},
    {},
};

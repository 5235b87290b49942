/* The instructions that the hypervisor runs on the emulator's own CPU. */
#pragma once

#include "sim/model/cpus.h"

#define PAGE_BYTES 4096

#define RFLAGS_TF BIT(8)
#define RFLAGS_IF BIT(9)
#define RFLAGS_RF BIT(16)
#define CR0_NW BIT(29)
#define CR0_CD BIT(30)
#define CR0_PG BIT(31)
#define CR4_LA57 BIT(12)
#define CR4_OSXSAVE BIT(18)

#define IA32_APIC_BASE 0x1b
#define IA32_PAT 0x277
#define IA32_MTRR_DEF_TYPE 0x2ff
#define IA32_EFER 0xc0000080
#define EFER_SCE BIT(0)
#define EFER_LME BIT(8)
#define EFER_LMA BIT(10)
#define EFER_NXE BIT(11)
#define EFER_SVME BIT(12)

#define PTE_PRESENT BIT(0)
#define PTE_WRITABLE BIT(1)
#define PTE_USER BIT(2)
#define PTE_ACCESSED BIT(5)
#define PTE_DIRTY BIT(6)
#define PTE_LARGE BIT(7)
#define PTE_ADDRESS GENMASK(51, 12)

enum vector { VECTOR_DB = 1, VECTOR_NMI = 2, VECTOR_UD = 6, VECTOR_GP = 13, VECTOR_PF = 14 };

struct __attribute__((packed)) table_register {
    uint16_t limit;
    uint64_t base;
};

/* The value of a control, debug or segment register. */
#define READ_REGISTER(name)                                                                        \
    ({                                                                                             \
        uint64_t value_;                                                                           \
        __asm__ volatile("mov %%" #name ", %0" : "=r"(value_));                                    \
        value_;                                                                                    \
    })

/* Returns the emulator's CPUID result for `leaf` and `subleaf`. */
static inline struct sim_leaf native_cpuid(uint32_t leaf, uint32_t subleaf)
{
    struct sim_leaf out;
    __asm__ volatile("cpuid"
                     : "=a"(out.eax), "=b"(out.ebx), "=c"(out.ecx), "=d"(out.edx)
                     : "a"(leaf), "c"(subleaf));
    return out;
}

/* Returns the value of the emulator's MSR `address`. */
static inline uint64_t native_rdmsr(uint32_t address)
{
    uint32_t low, high;
    __asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(address));
    return (uint64_t)high << 32 | low;
}

/* Writes `value` to the emulator's MSR `address`. */
static inline void native_wrmsr(uint32_t address, uint64_t value)
{
    __asm__ volatile("wrmsr" : : "c"(address), "a"((uint32_t)value), "d"(value >> 32) : "memory");
}

/* Returns a byte from the I/O port `port`. */
static inline uint8_t port_read(uint16_t port)
{
    uint8_t value;
    __asm__ volatile("inb %1, %0" : "=a"(value) : "Nd"(port));
    return value;
}

/* Writes the byte `value` to the I/O port `port`. */
static inline void port_write(uint16_t port, uint8_t value)
{
    __asm__ volatile("outb %0, %1" : : "a"(value), "Nd"(port));
}

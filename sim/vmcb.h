/* SVM's control block, from appendices B and C of AMD's Programmer's Manual, volume 2. */
#pragma once

#include "sim/x86.h"

#define VM_HSAVE_PA 0xc0010117

enum exit_code {
    EXIT_EXCEPTION = 0x40, /* plus the vector */
    EXIT_INTR = 0x60,
    EXIT_NMI = 0x61,
    EXIT_SMI = 0x62,
    EXIT_RDPMC = 0x6f,
    EXIT_CPUID = 0x72,
    EXIT_IRET = 0x74,
    EXIT_SWINT = 0x75,
    EXIT_PAUSE = 0x77,
    EXIT_HLT = 0x78,
    EXIT_INVLPGA = 0x7a,
    EXIT_MSR = 0x7c,
    EXIT_SHUTDOWN = 0x7f,
    EXIT_VMRUN = 0x80,
    EXIT_VMMCALL = 0x81,
    EXIT_VMLOAD = 0x82,
    EXIT_VMSAVE = 0x83,
    EXIT_STGI = 0x84,
    EXIT_CLGI = 0x85,
    EXIT_SKINIT = 0x86,
    EXIT_MWAIT = 0x8b,
    EXIT_NESTED_PAGE_FAULT = 0x400,
};

#define INTERCEPT(exit_code) BIT((exit_code) - EXIT_INTR)

#define INTERCEPT_CR8_WRITE BIT(24)
#define V_INTR_MASKING BIT(24)

#define EVENTINJ_EXCEPTION (3 << 8)
#define EVENTINJ_HAS_ERROR_CODE BIT(11)
#define EVENTINJ_VALID BIT(31)
#define EVENTINJ_ERROR_CODE GENMASK(63, 32)

#define ATTRIBUTE_LONG_MODE BIT(9)

struct vmcb_segment {
    uint16_t selector, attributes;
    uint32_t limit;
    uint64_t base;
};

struct __attribute__((packed, aligned(PAGE_BYTES))) vmcb {
    uint32_t intercept_cr, intercept_dr, intercept_exceptions;
    uint64_t intercepts;
    uint8_t unused_014[0x48 - 0x14];
    uint64_t msrpm_base, tsc_offset;
    uint32_t asid;
    uint32_t tlb_control, interrupt_control;
    uint8_t unused_064[0x70 - 0x64];
    int32_t exit_code, exit_code_high;
    uint64_t exit_info_1, exit_info_2, exit_int_info, nested_paging;
    uint8_t unused_098[0xa8 - 0x98];
    uint64_t event_injection, nested_cr3;
    uint8_t unused_0b8[0x400 - 0xb8];

    struct vmcb_segment es, cs, ss, ds, fs, gs, gdtr, ldtr, idtr, tr;
    uint8_t unused_4a0[0x4cb - 0x4a0];
    uint8_t cpl;
    uint32_t unused_4cc;
    uint64_t efer;
    uint8_t unused_4d8[0x548 - 0x4d8];
    uint64_t cr4, cr3, cr0, dr7, dr6, rflags, rip;
    uint8_t unused_580[0x5d8 - 0x580];
    uint64_t rsp;
    uint8_t unused_5e0[0x5f8 - 0x5e0];
    uint64_t rax;
    uint8_t unused_600[0x640 - 0x600];
    uint64_t cr2;
};

static_assert(offsetof(struct vmcb, tsc_offset) == 0x50, "switch.S writes it there");
static_assert(offsetof(struct vmcb, cr2) == 0x640, "the manual's layout");

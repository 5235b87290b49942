/* Accesses the emulator's local APIC, and emulates an x2APIC on top of it for the guest. */
#pragma once

#include "lib/base.h"

#define X2APIC_MSRS 0x800
#define APIC_PAGE 0xfee00000
/* An address that no device decodes. In x2APIC mode, APIC_PAGE is redirected here. */
#define APIC_UNDECODED_PAGE 0xfef00000

/* A register's offset divided by 16, which is also its index among the x2APIC MSRs. */
enum apic_register {
    APIC_ID = 0x02,
    APIC_VERSION = 0x03,
    APIC_TPR = 0x08,
    APIC_PPR = 0x0a,
    APIC_EOI = 0x0b,
    APIC_LDR = 0x0d,
    APIC_SPURIOUS = 0x0f,
    APIC_ESR = 0x28,
    APIC_ICR = 0x30,
    APIC_ICR_HIGH = 0x31,
    APIC_LVT_TIMER = 0x32,
    APIC_LVT_THERMAL = 0x33,
    APIC_LVT_PERFORMANCE = 0x34,
    APIC_LVT_LINT0 = 0x35,
    APIC_LVT_LINT1 = 0x36,
    APIC_LVT_ERROR = 0x37,
    APIC_INITIAL_COUNT = 0x38,
    APIC_CURRENT_COUNT = 0x39,
    APIC_DIVIDE = 0x3e,
    APIC_SELF_IPI = 0x3f,
    APIC_EXTENDED_FEATURES = 0x40, /* AMD's */
    APIC_EXTENDED_LVT0 = 0x50,
};

#define APIC_VERSION_EXTENDED_SPACE BIT(31)

/* Returns the value of register `index`. */
uint32_t apic_read(enum apic_register index);

/* Returns the calling CPU's APIC ID. */
uint32_t apic_get_id(void);

/* Returns true if the APIC timer is periodic, started and unmasked. */
bool apic_is_timer_running(void);

/* Sends an NMI to the calling CPU. It stays pending until the guest can take it. */
void apic_raise_nmi(void);

/*
 * Raises the PMI unless its LVT entry is masked. `then_mask` then masks the entry, as Intel does.
 */
void apic_raise_pmi(bool then_mask);

/* Raises the interrupt that the LVT entry `lvt` describes, unless that is masked. */
void apic_raise_interrupt(uint64_t lvt);

/* Returns true if writing `value` to the MSR `address` would unmask the PMI's LVT entry. */
bool apic_is_pmi_unmask(uint32_t address, uint64_t value);

/* Returns true if `address` is IA32_APIC_BASE or an x2APIC register that is not AMD's own. */
bool apic_has_msr(uint32_t address);

/*
 * Reads the MSR `address` into `value`, in x2APIC mode if `x2apic` is set. Returns false for #GP.
 */
bool apic_rdmsr(uint32_t address, bool x2apic, uint64_t *value);

/* Writes `value` to the MSR `address`, in x2APIC mode if `x2apic` is set. Returns false for #GP. */
bool apic_wrmsr(uint32_t address, bool x2apic, uint64_t value);

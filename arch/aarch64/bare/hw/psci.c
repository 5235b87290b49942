#include "arch/aarch64/bare/hw/psci.h"

#define SMCCC_VERSION 0x80000000
#define PSCI_VERSION 0x84000000
#define CPU_OFF 0x84000002
#define CPU_ON 0xc4000003
#define PSCI_FEATURES 0x8400000a
#define AFFINITY_INFO 0xc4000004
#define HYPERVISOR_CALL_UID 0x8600ff01

#define PSCI_1_0 0x10000
#define NOT_SUPPORTED (-1)
#define AFFINITY_OFF 1
#define KVM_UID_FIRST_WORD 0xb66fb428

static int32_t call_firmware(enum conduit conduit, uint32_t function, uint64_t first,
                             uint64_t second, uint64_t third)
{
    if (conduit == CONDUIT_NONE)
        return NOT_SUPPORTED;
    register uint64_t x0 __asm__("x0") = function, x1 __asm__("x1") = first;
    register uint64_t x2 __asm__("x2") = second, x3 __asm__("x3") = third;
    __asm__ volatile("cbz %w4, 1f; hvc #0; b 2f; 1: smc #0; 2:"
                     : "+r"(x0), "+r"(x1), "+r"(x2), "+r"(x3)
                     : "r"((uint32_t)(conduit == CONDUIT_HVC))
                     : "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",
                       "x16", "x17", "memory");
    return (int32_t)x0;
}

/* Each call checks that the firmware implements the next one. */
bool psci_is_kvm(enum conduit conduit)
{
    if (conduit != CONDUIT_HVC || call_firmware(conduit, PSCI_VERSION, 0, 0, 0) < PSCI_1_0)
        return false;
    return call_firmware(conduit, PSCI_FEATURES, SMCCC_VERSION, 0, 0) >= 0 &&
           (uint32_t)call_firmware(conduit, HYPERVISOR_CALL_UID, 0, 0, 0) == KVM_UID_FIRST_WORD;
}

bool psci_is_off(enum conduit conduit, uint64_t affinity)
{
    return call_firmware(conduit, AFFINITY_INFO, affinity, 0, 0) == AFFINITY_OFF;
}

bool psci_cpu_on(enum conduit conduit, uint64_t affinity, uint64_t entry, uint64_t context)
{
    return call_firmware(conduit, CPU_ON, affinity, entry, context) == 0;
}

void psci_cpu_off(enum conduit conduit)
{
    call_firmware(conduit, CPU_OFF, 0, 0, 0);
}

/* System registers and signal contexts of an AArch64 Linux process. */
#include "arch/aarch64/traps.h"
#include "host/linux/perf_aarch64.h"
#include "host/linux/system_calls.h"
#include "lib/libc.h"

#include <asm/sigcontext.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

#define ESR_EC_BRK (UINT64_C(0x3c) << 26)
#define MAX_VECTOR_BYTES 256

#define READ_SYSREG(name)                                                                          \
    ({                                                                                             \
        uint64_t value_;                                                                           \
        __asm__ volatile("mrs %0, " name : "=r"(value_));                                          \
        value_;                                                                                    \
    })

static uint64_t thread_pointer;

/* Linux emulates reads of the ID registers, and reports only the features that all cores have. */
uint64_t sysreg_read(enum sysreg name)
{
    if (name == CNTFRQ_EL0)
        return READ_SYSREG("cntfrq_el0");
    if (!(getauxval(AT_HWCAP) & HWCAP_CPUID))
        return 0;
    switch (name) {
    case MIDR_EL1:
        return READ_SYSREG("midr_el1");
    case ID_AA64PFR0_EL1:
        return READ_SYSREG("id_aa64pfr0_el1");
    case ID_AA64PFR1_EL1:
        return READ_SYSREG("id_aa64pfr1_el1");
    case ID_AA64ISAR0_EL1:
        return READ_SYSREG("id_aa64isar0_el1");
    case ID_AA64ISAR1_EL1:
        return READ_SYSREG("id_aa64isar1_el1");
    case ID_AA64MMFR2_EL1:
        return READ_SYSREG("s3_0_c0_c7_2");
    case ID_AA64ZFR0_EL1:
        return READ_SYSREG("s3_0_c0_c4_4");
    default:
        return perf_emulate_sysreg(name);
    }
}

void sysreg_write(enum sysreg, uint64_t)
{
}

/* qemu-user redirects /proc/self/exe to the emulated program, but not /proc/thread-self/exe. */
static bool is_qemu_user(void)
{
    char program[256] = "", real[256] = "";
    return readlink("/proc/self/exe", program, sizeof(program) - 1) > 0 &&
           readlink("/proc/thread-self/exe", real, sizeof(real) - 1) > 0 &&
           strcmp(program, real) != 0;
}

/* No register identifies a hypervisor or an emulator, and QEMU reports the MIDRs of real cores. */
void linux_identify_cpu(struct cpu_info *cpu)
{
    char product[64];
    cpu_identify(cpu);
    linux_read_line(product, sizeof(product), "/sys/class/dmi/id/product_name");
    if (strcmp(product, "KVM Virtual Machine") == 0)
        snprintf(cpu->hypervisor, sizeof(cpu->hypervisor), "KVM");
    cpu->is_emulated |= is_qemu_user() || strcmp(product, "QEMU Virtual Machine") == 0;
}

/* Linux starts a process with vectors of at most 512 bits. Without SVE, this fails harmlessly. */
void linux_enable_vectors(void)
{
    prctl(PR_SVE_SET_VL, MAX_VECTOR_BYTES);
    thread_pointer = READ_SYSREG("tpidr_el0");
}

long linux_call_raw(long number, const long arguments[6])
{
    long result;
    __asm__ volatile("mov x8, %1; ldp x0, x1, [%2]; ldp x2, x3, [%2, #16]; ldp x4, x5, [%2, #32];"
                     "svc #0; mov %0, x0"
                     : "=r"(result)
                     : "r"(number), "r"(arguments)
                     : "x0", "x1", "x2", "x3", "x4", "x5", "x8", "memory");
    return result;
}

/* The `svc` just before the runtime's entry returns from the call. */
void linux_continue_system_call(ucontext_t *context, uint64_t address)
{
    static uint64_t return_address;
    mcontext_t *saved = &context->uc_mcontext;
    if (!address) {
        saved->regs[0] = (uint64_t)linux_call_raw((long)saved->regs[8], (const long *)saved->regs);
    } else if (saved->pc == address) {
        saved->pc = return_address;
    } else {
        return_address = saved->pc;
        saved->pc = address;
    }
}

/* Linux adds ESR to the context of a bad access. */
static bool find_syndrome(const ucontext_t *context, uint64_t *syndrome)
{
    const unsigned char *records = context->uc_mcontext.__reserved;
    struct esr_context record;
    for (size_t at = 0; at + sizeof(record) <= sizeof(context->uc_mcontext.__reserved);
         at += record.head.size) {
        memcpy(&record, records + at, sizeof(record));
        *syndrome = record.esr;
        if (record.head.magic == ESR_MAGIC || record.head.size == 0)
            return record.head.magic == ESR_MAGIC;
    }
    return false;
}

struct run_exit linux_decode_signal(const siginfo_t *info, const ucontext_t *context)
{
    /* The harness overwrites the C library's thread pointer, and a handler inherits FPCR. */
    __asm__ volatile("msr tpidr_el0, %0; msr fpcr, xzr" : : "r"(thread_pointer) : "memory");
    int signal = info->si_signo;
    struct trap trap = {.kind = TRAP_SYNCHRONOUS, .pc = context->uc_mcontext.pc};
    trap.syndrome = signal == SIGTRAP ? ESR_EC_BRK : 0;
    trap.address = (uint64_t)info->si_addr;
    if (info->si_code <= 0 || signal == SIGALRM || signal == SIGSYS)
        return (struct run_exit){.trap_name = "a signal from Linux", .pc = trap.pc};
    if (signal != SIGILL && signal != SIGTRAP && !find_syndrome(context, &trap.syndrome))
        return (struct run_exit){
            .trap_name = signal == SIGFPE ? "floating-point exception" : "bad memory access",
            .pc = trap.pc,
            .has_fault_address = signal != SIGFPE,
            .fault_address = trap.address,
        };
    return trap_decode(&trap);
}

struct interrupted_frame linux_read_registers(const ucontext_t *context)
{
    const mcontext_t *saved = &context->uc_mcontext;
    return (struct interrupted_frame){saved->pc, saved->sp, saved->regs[29], saved->regs[30]};
}

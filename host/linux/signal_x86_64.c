/* CPUID, MSR stubs and signal contexts of an x86-64 Linux process. */
#include "arch/x86_64/calls.h"
#include "arch/x86_64/registers.h"
#include "arch/x86_64/traps.h"
#include "host/linux/system_calls.h"

#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ARCH_REQ_XCOMP_PERM 0x1023
#define XFEATURE_XTILEDATA 18
#define RFLAGS_AC BIT(18)

static long thread_pointer;

struct cpuid x86_cpuid(uint32_t leaf, uint32_t subleaf)
{
    struct cpuid result;
    __cpuid_count(leaf, subleaf, result.eax, result.ebx, result.ecx, result.edx);
    return result;
}

bool msr_read(uint32_t, uint64_t *value)
{
    *value = 0;
    return false;
}

bool msr_write(uint32_t, uint64_t)
{
    return false;
}

void linux_identify_cpu(struct cpu_info *cpu)
{
    cpu_identify(cpu);
}

/* Linux enables AMX tile state only on request. Without AMX, the request fails harmlessly. */
void linux_enable_vectors(void)
{
    syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA);
    thread_pointer = (long)__builtin_thread_pointer();
}

[[gnu::no_stack_protector, gnu::target("general-regs-only")]] long
linux_call_raw(long number, const long arguments[6])
{
    register long fourth __asm__("r10") = arguments[3];
    register long fifth __asm__("r8") = arguments[4];
    register long sixth __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
                       "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

[[gnu::no_stack_protector]] void linux_continue_system_call(ucontext_t *context, uint64_t address)
{
    greg_t *registers = context->uc_mcontext.gregs;
    const long arguments[] = {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                              registers[REG_R10], registers[REG_R8],  registers[REG_R9]};
    if (!address || (registers[REG_RAX] == LINUX_ARCH_PRCTL && arguments[0] == LINUX_ARCH_SET_FS)) {
        registers[REG_RAX] = linux_call_raw(registers[REG_RAX], arguments);
        return;
    }
    registers[REG_RCX] = registers[REG_RIP];
    registers[REG_RIP] = (greg_t)address;
}

[[gnu::no_stack_protector]] struct run_exit linux_decode_signal(const siginfo_t *info,
                                                                const ucontext_t *context)
{
    linux_call_raw(LINUX_ARCH_PRCTL, (long[6]){LINUX_ARCH_SET_FS, thread_pointer});
    /* Linux resets the vector state and the direction flag for a handler, but not the AC flag. */
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~RFLAGS_AC);
    const greg_t *registers = context->uc_mcontext.gregs;
    unsigned vector = (unsigned)registers[REG_TRAPNO];
    uint64_t rip = (uint64_t)registers[REG_RIP];
    /* A signal from kill() or a timer carries the stale vector of an earlier trap. */
    if (info->si_code <= 0 || info->si_signo == SIGALRM || info->si_signo == SIGSYS)
        return (struct run_exit){.trap_name = "a signal from Linux", .pc = rip};
    return trap_decode(&(struct trap){.vector = vector,
                                      .has_error_code = trap_has_error_code(vector),
                                      .error_code = (uint64_t)registers[REG_ERR],
                                      .rip = rip,
                                      .cr2 = (uint64_t)info->si_addr});
}

struct interrupted_frame linux_read_registers(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~RFLAGS_AC);
    return (struct interrupted_frame){(uint64_t)registers[REG_RIP], (uint64_t)registers[REG_RSP],
                                      .fp = (uint64_t)registers[REG_RBP]};
}

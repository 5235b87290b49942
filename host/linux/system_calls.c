/*
 * Syscall user dispatch can be turned off again, so that a body's calls have their normal cost.
 * Where Linux lacks it, a seccomp filter intercepts the calls for the rest of the process's life.
 */
#include "host/linux/system_calls.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PROGRAM_END (PROGRAM_ADDRESS + PROGRAM_LIMIT)
/* The values of si_code, which the C library's headers lack. */
#define SIGSYS_SECCOMP 1
#define SIGSYS_USER_DISPATCH 2

static uint64_t entry_address;
static bool has_filter;

/* The command is position-independent, so all of its own code is above the program. */
static bool set_user_dispatch(bool is_enabled)
{
    if (!is_enabled)
        return prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0UL, 0UL, nullptr) == 0;
    return prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, PROGRAM_END,
                 UINT64_MAX - PROGRAM_END, nullptr) == 0;
}

/* Without SPEC_ALLOW, Linux before 5.16 would disable speculative store bypass for the process. */
static bool install_filter(void)
{
    enum { ADDRESS = offsetof(struct seccomp_data, instruction_pointer) };
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ADDRESS + 4),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ADDRESS),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, PROGRAM_ADDRESS, 0, 2),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, PROGRAM_END, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {ARRAY_SIZE(code), code};
    return prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) == 0 &&
           syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter) ==
               0;
}

bool linux_redirect_system_calls(uint64_t address)
{
    if (address == entry_address)
        return true;
    if (!has_filter && !set_user_dispatch(address != 0)) {
        has_filter = install_filter();
        if (!has_filter)
            return false;
    }
    entry_address = address;
    return true;
}

[[gnu::no_stack_protector]] bool linux_handle_system_call(const siginfo_t *info,
                                                          ucontext_t *context)
{
    if (info->si_signo != SIGSYS || !entry_address ||
        (info->si_code != SIGSYS_SECCOMP && info->si_code != SIGSYS_USER_DISPATCH))
        return false;
    bool is_from_program = (uint64_t)info->si_call_addr - PROGRAM_ADDRESS < PROGRAM_LIMIT;
    linux_continue_system_call(context, is_from_program ? entry_address : 0);
    return true;
}

bool platform_open_runtime(struct cpu_context *, struct runtime_state *state)
{
    state->page_size = getauxval(AT_PAGESZ);
    state->hwcaps[0] = getauxval(AT_HWCAP);
    state->hwcaps[1] = getauxval(AT_HWCAP2);
    state->vdso_address = getauxval(AT_SYSINFO_EHDR);
    state->linux_call_address = (uint64_t)linux_call_raw;
    return !has_filter && set_user_dispatch(entry_address != 0);
}

/* A child process would not inherit the dispatch, so it is off between programs. */
void platform_close_runtime(const struct runtime_state *state)
{
    linux_redirect_system_calls(0);
    for (int descriptor = 0; descriptor < RUNTIME_MAX_DESCRIPTORS; descriptor++)
        if (state->open_descriptors[descriptor / 64] & BIT(descriptor % 64))
            close(descriptor);
}

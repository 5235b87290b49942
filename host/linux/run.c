/* Runs emitted code in this process. Every run ends in a signal, whose handler jumps back. */
#include "host/linux/perf.h"
#include "host/linux/system_calls.h"

#include <setjmp.h>
#include <sys/time.h>
#include <unistd.h>

/* How long after a deadline the parent concludes that a child has blocked SIGALRM. */
#define GRACE_SECONDS 1
/* In words, so that each CPU writes to a cache line of its own. */
#define DEADLINE_STRIDE ((size_t)8)

static sigjmp_buf resume_point;
static volatile sig_atomic_t is_running, has_expired;
static struct run_exit run_exit;
static pid_t runner_pid;

/* The thread pointer may be the kernel's, until linux_decode_signal() has returned. */
[[gnu::no_stack_protector]] static void handle_signal(int number, siginfo_t *info, void *context)
{
    if (linux_handle_system_call(info, context))
        return;
    has_expired |= number == SIGALRM;
    if (!is_running) {
        /* A fault in the command itself recurs on return, and is then fatal. */
        if (number != SIGALRM)
            sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, nullptr);
        return;
    }
    if (getpid() != runner_pid)
        _exit(0); /* a child that the benchmark kernel forked */
    is_running = false;
    run_exit = linux_decode_signal(info, context);
    if (number == SIGALRM)
        run_exit = (struct run_exit){.kind = RUN_EXIT_TIMEOUT, .pc = run_exit.pc};
    struct interrupted_frame registers = linux_read_registers(context);
    run_exit.sp = registers.sp;
    run_exit.fp = registers.fp;
    run_exit.lr = registers.lr;
    siglongjmp(resume_point, 1);
}

void linux_catch_signal(int number, struct sigaction action)
{
    action.sa_flags |= SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    sigaction(number, &action, nullptr);
    sigset_t set = {};
    sigaddset(&set, number);
    sigprocmask(SIG_UNBLOCK, &set, nullptr);
}

void linux_install_trap_handlers(void)
{
    static const int signals[] = {SIGILL, SIGSEGV, SIGBUS, SIGFPE, SIGTRAP, SIGSYS, SIGALRM};
    /* Twice the size of the largest vector register state. */
    static char stack[64 * KiB];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, nullptr);

    /* The handler exits through siglongjmp(), so it must not leave its signal blocked. */
    struct sigaction action = {.sa_sigaction = handle_signal, .sa_flags = SA_NODEFER};
    for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
        linux_catch_signal(signals[i], action);
}

static void set_alarm(long microseconds)
{
    struct itimerval timer = {.it_value = {microseconds / 1000000, microseconds % 1000000}};
    setitimer(ITIMER_REAL, &timer, nullptr);
}

/* Children of a benchmark kernel must not become zombies, but the engine waits for its own. */
static void keep_zombies(bool keep)
{
    struct sigaction action = {.sa_handler = SIG_DFL, .sa_flags = keep ? 0 : SA_NOCLDWAIT};
    sigaction(SIGCHLD, &action, nullptr);
}

void platform_enter_critical(struct cpu_context *cpu, uint64_t deadline)
{
    uint64_t now = clock_read();
    has_expired = false;
    runner_pid = getpid();
    keep_zombies(false);
    *cpu->state->deadline = deadline + GRACE_SECONDS * cpu->clock_hz;
    set_alarm(1 + (long)((double)(MAX(deadline, now) - now) * 1e6 / (double)cpu->clock_hz));
}

void platform_leave_critical(struct cpu_context *cpu)
{
    set_alarm(0);
    keep_zombies(true);
    *cpu->state->deadline = 0;
}

volatile uint64_t *linux_get_deadline(unsigned number)
{
    static volatile uint64_t *deadlines;
    if (!deadlines)
        deadlines = platform_allocate_shared(CPU_SETSIZE * DEADLINE_STRIDE * sizeof(*deadlines));
    return &deadlines[number * DEADLINE_STRIDE];
}

void linux_reset_deadlines(void)
{
    for (unsigned number = 0; number < CPU_SETSIZE; number++)
        *linux_get_deadline(number) = 0;
}

bool linux_has_missed_deadline(void)
{
    for (unsigned number = 0; number < CPU_SETSIZE; number++) {
        uint64_t now = clock_read(), deadline = *linux_get_deadline(number);
        if (deadline && now >= deadline)
            return true;
    }
    return false;
}

struct run_exit platform_run_code(struct cpu_context *cpu, uint64_t entry)
{
    if (!linux_redirect_system_calls(cpu->system_call_address))
        return (struct run_exit){.trap_name = "Linux has neither syscall user dispatch nor seccomp "
                                              "filters, so it cannot run a hosted kernel"};
    if (sigsetjmp(resume_point, 0) == 0) {
        is_running = true;
        if (!has_expired)
            ((void (*)(void))entry)();
        is_running = false;
        run_exit = (struct run_exit){.kind = RUN_EXIT_TIMEOUT};
    }
    run_exit.counters_lost = !perf_is_scheduled();
    return run_exit;
}

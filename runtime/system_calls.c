/*
 * The table of system calls. In an image the runtime serves them all. On Linux it serves only those
 * that concern the program's own memory, thread, signals and files, and passes the others on.
 */
#include "bench/kernel/program.h"
#include "runtime/runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#define STACK_LIMIT (8 << 20)
#define PROCESS_ID 1
#define KERNEL_SIGSET_SIZE 8
#define KERNEL_SIGACTION_SIZE 32

static long succeed(const long *)
{
    return 0;
}

static long report_unsupported(const long *)
{
    return -ENOSYS;
}

static long get_process_id(const long *)
{
    return PROCESS_ID;
}

static long serve_exit(const long *arguments)
{
    runtime_stop(RUNTIME_ABORTED, "the kernel's program exited with status #", (int)arguments[0]);
}

static long serve_kill(const long *arguments)
{
    if ((int)arguments[1] == SIGABRT)
        runtime_stop(RUNTIME_ABORTED, "the kernel called abort()", 0);
    if ((int)arguments[1])
        runtime_stop(RUNTIME_ABORTED, "the kernel raised signal #", (int)arguments[1]);
    return 0;
}

static long serve_tgkill(const long *arguments)
{
    return serve_kill(arguments + 1);
}

static long serve_fork(const long *)
{
    runtime_stop(RUNTIME_FAILED, "the kernel starts a process, which is not supported", 0);
}

static long serve_clone(const long *arguments)
{
    if (!(arguments[0] & CLONE_THREAD))
        return serve_fork(arguments);
    runtime_stop(RUNTIME_FAILED,
                 "the kernel starts a thread, and threads are not supported; use the library's "
                 "single-threaded mode, or run the kernel on several CPUs with --together",
                 0);
}

static bool is_endless_wait(const long *arguments)
{
    long operation = arguments[1] & FUTEX_CMD_MASK;
    return (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) && !arguments[3];
}

static long serve_futex(const long *arguments)
{
    long operation = arguments[1] & FUTEX_CMD_MASK;
    if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)
        return 0;
    if (*(const int *)arguments[0] != (int)arguments[2])
        return -EAGAIN;
    if (!arguments[3])
        runtime_stop(RUNTIME_FAILED,
                     "the kernel waits for another thread, and threads are not supported", 0);
    return -ETIMEDOUT;
}

/* No signal is ever delivered, so the old action and the old mask are the defaults. */
static long serve_sigaction(const long *arguments)
{
    runtime_clear((void *)arguments[2], arguments[2] ? KERNEL_SIGACTION_SIZE : 0);
    return 0;
}

static long serve_sigprocmask(const long *arguments)
{
    runtime_clear((void *)arguments[2], arguments[2] ? KERNEL_SIGSET_SIZE : 0);
    return 0;
}

static long serve_getrandom(const long *arguments)
{
    runtime_fill_random((void *)arguments[0], (size_t)arguments[1]);
    return arguments[1];
}

static long serve_prlimit(const long *arguments)
{
    rlim_t limit = (int)arguments[1] == RLIMIT_STACK ? STACK_LIMIT : RLIM_INFINITY;
    if (arguments[3])
        *(struct rlimit *)arguments[3] = (struct rlimit){limit, limit};
    return 0;
}

static long serve_getrusage(const long *arguments)
{
    runtime_clear((void *)arguments[1], sizeof(struct rusage));
    return 0;
}

static long serve_sched_getaffinity(const long *arguments)
{
    *(unsigned long *)arguments[2] = 1;
    return sizeof(unsigned long);
}

/* qsort() chooses its algorithm by the size of memory. */
static long serve_sysinfo(const long *arguments)
{
    struct sysinfo *info = (struct sysinfo *)arguments[0];
    runtime_clear(info, sizeof(*info));
    info->totalram = info->freeram = bc_runtime_state.heap_end - bc_runtime_state.heap_start;
    info->mem_unit = 1;
    return 0;
}

/* Older versions of glibc refuse to start without a recent release. */
static long serve_uname(const long *arguments)
{
    struct utsname *names = (struct utsname *)arguments[0];
    runtime_clear(names, sizeof(*names));
    runtime_copy(names->sysname, "Linux", sizeof("Linux"));
    runtime_copy(names->release, "6.0.0-barecount", sizeof("6.0.0-barecount"));
    return 0;
}

static long serve_ioctl(const long *)
{
    return -ENOTTY;
}

#ifdef SYS_open
static long serve_open(const long *arguments)
{
    return runtime_serve_openat((long[]){AT_FDCWD, arguments[0], arguments[1]});
}

static long serve_access(const long *arguments)
{
    return runtime_serve_faccessat((long[]){AT_FDCWD, arguments[0]});
}

static bool has_input_path_first(const long *arguments)
{
    return runtime_is_input_path((const char *)arguments[0]);
}
#endif

static bool is_always_private(const long *)
{
    return true;
}

static bool has_own_descriptor(const long *arguments)
{
    return runtime_owns_descriptor(arguments[0]);
}

static bool has_own_path(const long *arguments)
{
    return has_own_descriptor(arguments) || runtime_is_input_path((const char *)arguments[1]);
}

static bool has_heap_address(const long *arguments)
{
    return runtime_is_in_heap(arguments[0]);
}

static bool is_own_mapping(const long *arguments)
{
    if (arguments[3] & MAP_ANONYMOUS)
        return !(arguments[2] & PROT_EXEC);
    return runtime_owns_descriptor(arguments[4]);
}

/* The engine restores the program's data, so no part of it may become read-only. */
static bool is_data_protection(const long *arguments)
{
    bool is_static = (uint64_t)arguments[0] - PROGRAM_ADDRESS < PROGRAM_LIMIT;
    return !(arguments[2] & PROT_EXEC) && (is_static || runtime_is_in_heap(arguments[0]));
}

/* A call that is not in the table fails with ENOSYS in an image. */
static const struct system_call {
    long number;
    const char *name;
    runtime_handler *serve;
    /* Returns whether the runtime serves the call on Linux too. Null if it never does. */
    bool (*is_private)(const long *arguments);
} system_calls[] = {
#define ROW(name, ...) {SYS_##name, #name, __VA_ARGS__}
#define PRIVATE(name, serve) ROW(name, serve, is_always_private)
#define IMAGE(name, serve) ROW(name, serve, nullptr)
    PRIVATE(brk, runtime_serve_brk),
    ROW(mmap, runtime_serve_mmap, is_own_mapping),
    ROW(munmap, runtime_serve_munmap, has_heap_address),
    ROW(mprotect, runtime_serve_mprotect, is_data_protection),
    ROW(madvise, runtime_serve_madvise, has_heap_address),
    ROW(mremap, report_unsupported, has_heap_address),
    IMAGE(mlock, succeed),
    IMAGE(munlock, succeed),

    ROW(openat, runtime_serve_openat, has_own_path),
    ROW(newfstatat, runtime_serve_fstatat, has_own_path),
    ROW(faccessat, runtime_serve_faccessat, has_own_path),
    ROW(statx, report_unsupported, has_own_path),
    ROW(close, runtime_serve_close, has_own_descriptor),
    ROW(read, runtime_serve_read, has_own_descriptor),
    ROW(pread64, runtime_serve_pread, has_own_descriptor),
    ROW(write, runtime_serve_write, has_own_descriptor),
    ROW(writev, runtime_serve_writev, has_own_descriptor),
    ROW(lseek, runtime_serve_lseek, has_own_descriptor),
    ROW(fstat, runtime_serve_fstat, has_own_descriptor),
    ROW(fcntl, succeed, has_own_descriptor),
    ROW(ioctl, serve_ioctl, has_own_descriptor),

    IMAGE(clock_gettime, runtime_serve_clock_gettime),
    IMAGE(clock_getres, runtime_serve_clock_getres),
    IMAGE(gettimeofday, runtime_serve_gettimeofday),
    IMAGE(nanosleep, runtime_serve_nanosleep),
    IMAGE(clock_nanosleep, runtime_serve_clock_nanosleep),

    IMAGE(getpid, get_process_id),
    IMAGE(gettid, get_process_id),
    IMAGE(getppid, succeed),
    IMAGE(getuid, succeed),
    IMAGE(geteuid, succeed),
    IMAGE(getgid, succeed),
    IMAGE(getegid, succeed),
    IMAGE(sched_yield, succeed),
    IMAGE(sched_getaffinity, serve_sched_getaffinity),
    IMAGE(prlimit64, serve_prlimit),
    IMAGE(getrusage, serve_getrusage),
    IMAGE(sysinfo, serve_sysinfo),
    IMAGE(uname, serve_uname),
    PRIVATE(getrandom, serve_getrandom),
    ROW(futex, serve_futex, is_endless_wait),

    /* These would change the state of the process that measures. */
    PRIVATE(set_tid_address, get_process_id),
    PRIVATE(set_robust_list, succeed),
    PRIVATE(rseq, report_unsupported),
    PRIVATE(prctl, report_unsupported),
    PRIVATE(sched_setaffinity, succeed),
    PRIVATE(rt_sigaction, serve_sigaction),
    PRIVATE(rt_sigprocmask, serve_sigprocmask),
    PRIVATE(sigaltstack, succeed),
    PRIVATE(setitimer, report_unsupported),
    PRIVATE(timer_create, report_unsupported),
    PRIVATE(exit, serve_exit),
    PRIVATE(exit_group, serve_exit),
    PRIVATE(kill, serve_kill),
    PRIVATE(tkill, serve_kill),
    PRIVATE(tgkill, serve_tgkill),
    PRIVATE(clone, serve_clone),
    PRIVATE(clone3, report_unsupported), /* so the C library calls clone */
    PRIVATE(execve, serve_fork),

#ifdef SYS_open
    ROW(open, serve_open, has_input_path_first),
    ROW(access, serve_access, has_input_path_first),
    IMAGE(time, runtime_serve_time),
    PRIVATE(alarm, succeed),
    PRIVATE(fork, serve_fork),
    PRIVATE(vfork, serve_fork),
#endif
};

static const struct system_call *find_system_call(long number)
{
    static const struct system_call unknown = {.name = "", .serve = report_unsupported};
    for (size_t i = 0; i < sizeof(system_calls) / sizeof(*system_calls); i++)
        if (system_calls[i].number == number)
            return &system_calls[i];
    return &unknown;
}

/* Once all entries are taken, the last one counts the other calls too. */
static void count_call(long number, const char *name, bool is_emulated)
{
    struct runtime_state *state = &bc_runtime_state;
    struct runtime_call_count *entry = state->call_counts;
    while (entry < state->call_counts + RUNTIME_MAX_CALL_KINDS - 1 && entry->count &&
           entry->number != (uint64_t)number)
        entry++;
    if (!entry->count) {
        runtime_clear(entry, sizeof(*entry));
        entry->number = (uint64_t)number;
        for (size_t i = 0; name[i]; i++)
            entry->name[i] = name[i];
    }
    entry->count++;
    entry->is_emulated |= is_emulated;
    state->system_call_count++;
}

/* The platform closes what a program leaves open, since each placement starts it again. */
static void track_descriptor(long number, const long *arguments, long result)
{
    bool opens = number == SYS_openat || number == SYS_socket || number == SYS_memfd_create ||
                 number == SYS_eventfd2 || number == SYS_epoll_create1;
    uint64_t descriptor = opens ? (uint64_t)result : (unsigned)arguments[0];
    if (descriptor >= RUNTIME_MAX_DESCRIPTORS)
        return;
    uint64_t *word = &bc_runtime_state.open_descriptors[descriptor / 64];
    if (opens)
        *word |= UINT64_C(1) << descriptor % 64;
    else if (number == SYS_close)
        *word &= ~(UINT64_C(1) << descriptor % 64);
}

long runtime_dispatch_system_call(long number, const long *arguments)
{
    auto call_linux = (long (*)(long, const long *))bc_runtime_state.linux_call_address;
    const struct system_call *call = find_system_call(number);
    bool is_emulated = !call_linux || (call->is_private && call->is_private(arguments));
    count_call(number, call->name, is_emulated);
    if (is_emulated)
        return call->serve(arguments);
    long result = call_linux(number, arguments);
    track_descriptor(number, arguments, result);
    return result;
}

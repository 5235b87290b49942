/*
 * The software interrupts by which emitted code calls the trampoline. Assembly includes this too.
 */
#pragma once

/* In ring 3, emitted code runs `int READ_MSR_VECTOR` where it would run rdmsr. */
#define READ_MSR_VECTOR 0x80

/* With this in ECX, in any ring, the same call resets PERF_METRICS and its counter instead. */
#define RDPMC_METRICS 0x20000000

#define IA32_FIXED_CTR0 0x309
#define MSR_PERF_METRICS 0x329
#define IA32_PERF_GLOBAL_CTRL 0x38f
#define GLOBAL_EN_FIXED_CTR3 0x0000000800000000
#define GLOBAL_EN_PERF_METRICS 0x0001000000000000

/* Linux's arch_prctl(ARCH_SET_FS), by which the harness and the C library set the thread pointer.
 */
#define LINUX_ARCH_PRCTL 158
#define LINUX_ARCH_SET_FS 0x1002

/* bc_sleep's call, which arms the timer. A NOP follows, with the nanoseconds at SLEEP_OPERAND. */
#define SLEEP_VECTOR 0x81
#define SLEEP_OPERAND 3

/* Where the sandbox and the harness both map the `page` of a struct overflow_handler. */
#define OVERFLOW_PAGE_ADDRESS 0xffffffb5a7c10000

/* The state that all x86-64 threads share. */
#pragma once

#include "arch/x86_64/bare/smp.h"

struct machine {
    struct board board;
    struct clock clock;
    struct smp smp;

    bool is_started[BOARD_MAX_THREADS]; /* by machine_start_thread() */
    /* Used by machine_sleep_until(). */
    struct idt_entry idt[VECTOR_COUNT];

    double timer_hz; /* of the APIC timer; 0 until measured */
};

/* Parses the ACPI tables for threads, interrupt controllers and timers. It accesses no device. */
#pragma once

#include "arch/bare.h"

#define BOARD_MAX_THREADS 4096

/* An address or a port is 0 where there is no such device. */
struct board {
    uint32_t threads[BOARD_MAX_THREADS]; /* APIC ids of the enabled threads, ascending */
    size_t thread_count;
    bool has_madt;
    uint64_t io_apic; /* the one whose first pin is interrupt 0 */
    uint64_t hpet;
    uint16_t pm_timer;
};

/*
 * Fills in `board` from the tables `madt`, `hpet` and `fadt`, each of which is null or as long as
 * its header states. The threads always include the APIC id `own_id`.
 */
void board_read(struct board *board, const void *madt, const void *hpet, const void *fadt,
                uint32_t own_id);

/* Returns the socket, core and thread counts of `board`, by the APIC id layout of `cpu`. */
struct topology board_get_topology(const struct board *board, const struct cpu_info *cpu);

/* Returns the location of thread `number` of `board`, by the APIC id layout of `cpu`. */
struct cpu_location board_get_location(const struct board *board, const struct cpu_info *cpu,
                                       unsigned number);

/* Returns the index of APIC id `id` in `board->threads`, or the last index if it is absent. */
unsigned board_get_thread_number(const struct board *board, uint32_t id);

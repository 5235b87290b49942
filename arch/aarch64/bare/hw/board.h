/* Parses ACPI or a device tree for the CPUs, the GIC and PSCI. It accesses no register. */
#pragma once

#include "arch/bare.h"
#include "lib/fdt.h"

#define BOARD_MAX_THREADS 1024

enum conduit { CONDUIT_NONE, CONDUIT_SMC, CONDUIT_HVC };

struct board_thread {
    uint64_t affinity;      /* the affinity bits of MPIDR */
    uint64_t capacity;      /* greater for a faster kind of core */
    uint64_t cpu_interface; /* of a GICv2 */
    uint64_t redistributor; /* of a GICv3; 0 if it must be searched for in `redistributors` */
    uint64_t handle;        /* its ACPI UID or phandle, by which the topology refers to it */
    unsigned socket;
};

struct board {
    const char *source;                             /* "acpi", "device tree" or "none" */
    struct board_thread threads[BOARD_MAX_THREADS]; /* sorted by affinity */
    size_t thread_count;
    unsigned sockets; /* 0 if unknown */

    unsigned gic_version; /* 0 without one */
    uint64_t distributor;
    struct fdt_range redistributors[16];
    size_t redistributor_count;

    enum conduit conduit;
    bool is_qemu;
};

/* Fills in `board` from the ACPI tables of `services`, or without a MADT from its device tree. */
void board_read(struct board *board, const struct services *services);

/* Returns the thread of `board` with the affinity of `mpidr`, or null. */
const struct board_thread *board_find_thread(const struct board *board, uint64_t mpidr);

/* Returns the core type of the thread `mpidr`, by comparing the capacities in `board`. */
enum core_type board_get_core_type(const struct board *board, uint64_t mpidr);

/*
 * Returns the location of thread `number` of `board`. `mpidr` is that of any thread: its MT bit
 * says whether affinity level 0 numbers SMT threads.
 */
struct cpu_location board_get_location(const struct board *board, uint64_t mpidr, unsigned number);

/* Returns the socket, core and thread counts of `board`. `mpidr` is that of any thread. */
struct topology board_get_topology(const struct board *board, uint64_t mpidr);

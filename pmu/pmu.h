/* The performance monitoring unit (PMU) of one logical CPU, behind a vendor-neutral interface. */
#pragma once

#include "arch/arch.h"
#include "pmu/catalog.h"
#include "pmu/event.h"

/* A set of counters is a bit mask: programmable counters from bit 0, fixed ones from this bit. */
#define PMU_FIRST_FIXED 32
#define PMU_COUNTERS 64

#define PMU_PROGRAMMABLE GENMASK(PMU_FIRST_FIXED - 1, 0)

/* The previous values of the registers that were written, oldest first. */
struct msr_undo_log {
    struct register_write entries[MAX_REGISTER_WRITES + 6];
    unsigned count;
};

/* The register values that pmu_acquire() saved, and what has been programmed since. */
struct pmu_state {
    uint64_t owned;          /* counters that the driver writes, and restores on release */
    uint64_t firmware_owned; /* counters that firmware is using */
    uint64_t read_only;      /* firmware's counters that stay usable, by reading only */
    uint64_t armed;          /* counters that the current pass has started */
    uint64_t overflowed;     /* counters that wrapped in the last pass, so their counts are wrong */
    uint64_t enabled;        /* owned counters that the global control enables */
    uint64_t controls[PMU_COUNTERS]; /* the last control value of each owned counter */
    struct {
        uint64_t control, value;
    } saved[PMU_COUNTERS];
    uint64_t saved_enabled, saved_status;
    struct msr_undo_log acquire_log, pass_log;  /* rolled back on release, and on disarming */
    struct register_write extras[PMU_COUNTERS]; /* the extra MSR of each armed counter */
    bool has_user_writes;                       /* the pass has made msr/ADDRESS,.../ writes */
    uint64_t watchdog;                          /* the watchdog's counter as a mask, or 0 */
    bool has_alone_event;                       /* an event of the pass is TakenAlone */
    bool perf_metrics_enabled;                  /* the pass has enabled PERF_METRICS */
    bool full_width, freezes_in_smm; /* `full_width`: counters accept writes above 32 bits */
};

struct pmu {
    const struct pmu_driver *driver;         /* null if the PMU is unavailable */
    char unavailable_reason[REASON_SIZE];    /* set when `driver` is null */
    uint64_t present, usable;                /* counter masks */
    char disabled_reasons[PMU_COUNTERS][64]; /* for counters in `present` but not `usable` */

    struct cpu_info cpu;
    const struct pmu_driver *hardware_driver; /* stays set after pmu_mark_unavailable() */
    unsigned version, minor_version;
    unsigned width, fixed_width; /* in bits */
    uint64_t traits;             /* the driver's TRAIT_* flags */
    uint64_t select_fields;      /* x86: the supported event select fields beyond EVTSEL_COMMON */
    unsigned slots_per_cycle;    /* Arm: PMMIR_EL1.SLOTS, or 0 */
    uint64_t pmceid[2];          /* Arm: PMCEID0_EL0 and PMCEID1_EL0 */

    struct catalog_key key;
    struct catalog_set events; /* empty if the catalog does not know the core */
    struct pmu_state state;
};

/* Initializes `pmu` from `cpu` and the ID registers of the calling CPU. Writes no register. */
void pmu_identify(struct pmu *pmu, const struct cpu_info *cpu);

/* Appends the members of the machine record's "pmu" object to `out`. */
void pmu_describe(const struct pmu *pmu, struct text *out);

/* Marks `counter` unusable and records `reason`. Disabling the last one makes `pmu` unavailable. */
void pmu_disable_counter(struct pmu *pmu, unsigned counter, const char *reason);

/* Marks `pmu` unavailable. Counter events are then rejected with `reason`. */
void pmu_mark_unavailable(struct pmu *pmu, const char *reason);

/* Marks `pmu` unavailable and without counters, with the most likely cause as the reason. */
void pmu_mark_missing(struct pmu *pmu);

/*
 * Initializes `event` with the encodings of the specification `text` on `pmu`, or with the reason
 * why it cannot be counted. `event` keeps the pointer `text`.
 */
void pmu_resolve_event(const struct pmu *pmu, const char *text, struct event *event);

/*
 * Assigns a pass, a counter and an encoding to each of the `count` `events` that has no reason, or
 * rejects it. Events with equal encodings share a counter. Returns the number of passes: the
 * minimum that the constraints allow, and at least 1.
 */
unsigned pmu_assign_counters(const struct pmu *pmu, struct event *events, size_t count);

/* What the self-check compares a counter's count with. */
enum check_reference {
    REFERENCE_INSTRUCTIONS, /* the known number of instructions */
    REFERENCE_EVENT,        /* the same event on a programmable counter */
    REFERENCE_CLOCK,        /* the constant-rate clock */
    REFERENCE_NONE,         /* no reference: the count must only grow with the work */
};

/*
 * Chooses the self-check of `counter`, and returns its reference. Resolves `event` so that only
 * `counter` can count it, and for REFERENCE_EVENT also resolves `reference`.
 */
enum check_reference pmu_plan_check(const struct pmu *pmu, unsigned counter, struct event *event,
                                    struct event *reference);

/*
 * Turns the assigned `event` into a sentinel: one that any code increments, in every ring, so that
 * a zero count reveals a stalled counter. On x86 it keeps the event number and unit mask, which a
 * hypervisor's event filter matches. Returns false if the counter has no such event.
 */
bool pmu_make_sentinel(const struct pmu *pmu, struct event *event);

/* An assigned counter event in the terms of perf_event_open(). */
struct perf_encoding {
    uint64_t config, config1;
    uint64_t perf_metric_config;    /* of a topdown-* event, whose group leader has `config` */
    bool counts_user;               /* false if it counts only in ring 0 */
    bool counts_sibling;            /* AnyThread, which Linux treats as system-wide */
    const char *unsupported_reason; /* why Linux would count it wrongly, or null */

    /*
     * Linux silently drops bits that it has no field for, so each `file` of the PMU's sysfs format/
     * directory must contain `text`.
     */
    struct perf_format {
        const char *file, *text;
    } formats[6];
    unsigned format_count;
};

/* Returns the perf encoding of `event`, which must have been assigned to a counter. */
struct perf_encoding pmu_encode_for_perf(const struct event *event);

/* The remaining functions access registers, so only the image calls them. */

/*
 * Saves the registers of `pmu`, and disables the counters that firmware uses or that do not work.
 */
void pmu_acquire(struct pmu *pmu);

/* Stops the counters of `pmu`, and restores the registers that pmu_acquire() saved. */
void pmu_release(struct pmu *pmu);

/*
 * Starts those of the `count` `events` that belong to `pass`. Sets the probe of each, or its reason
 * if the CPU rejects its encoding.
 */
void pmu_arm_pass(struct pmu *pmu, struct event *events, size_t count, unsigned pass);

/* Stops the counters of the armed pass, and undoes its other register writes. */
void pmu_disarm_pass(struct pmu *pmu);

/*
 * Returns true if the counters are still as pmu_arm_pass() programmed them. With `disable_changed`,
 * attributes a change to firmware and disables the counter. Without it, the kernel is the cause and
 * the pass can be armed again. Allocates nothing, so it may run in a critical section.
 */
bool pmu_verify_counters(struct pmu *pmu, bool disable_changed);

/*
 * Sets `probe` to count SMIs during the armed pass, on AMD with a spare counter. Returns false if
 * SMIs cannot be counted.
 */
bool pmu_get_smi_probe(struct pmu *pmu, struct probe *probe);

/*
 * If `reserve` is set, removes a counter from `usable` for the watchdog, and otherwise puts it
 * back. Returns false if no counter is spare.
 */
bool pmu_reserve_watchdog(struct pmu *pmu, bool reserve);

/*
 * Makes the watchdog's counter interrupt after about `cycles` core cycles, or never if `cycles` is
 * 0. A counter that accepts only 32-bit writes interrupts after at most 2^31 cycles.
 */
void pmu_set_watchdog(struct pmu *pmu, uint64_t cycles);

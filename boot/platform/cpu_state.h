/* The state and functions that the files of the UEFI platform share. */
#pragma once

#include "arch/bare.h"
#include "arch/emit.h"
#include "bench/platform/sampler.h"
#include "boot/efi/firmware.h"
#include "boot/tables/memory_map.h"

struct cpu_state {
    struct machine *machine;
    struct thread *thread;
    struct worker *worker; /* null for the boot thread */
    struct {
        bool is_active;
        EFI_TPL saved_tpl;
        uint64_t tick_period; /* to restore, in units of 100 ns; 0 if the tick was not stopped */
    } critical;
    bool is_counting;
    /* The memory of areas that no kernel has accessed, which is therefore still zero. */
    uint8_t *clean_areas[EMIT_AREAS];
    size_t clean_area_count;
    struct sampler *sampler;
    struct precise_state *precise; /* null unless `sampler` is precise */
    volatile bool is_sampling;     /* `sampler` has scheduled an interrupt */
};

extern struct services firmware_services;

/* Returns the cached pages and heap blocks to the firmware. */
void services_trim(void);

/*
 * Returns `page_count` pages on `node`, or on any node if that is full, or null. Any thread may
 * call it.
 */
void *services_allocate_on_node(size_t page_count, struct numa_node node);

/*
 * Returns the highest free pages that satisfy `request`, or null, and stores the result of the
 * search in `range`. Only the boot thread may call it.
 */
void *services_allocate_highest(struct range_request request, struct free_range *range);

/* Sets whether threads that are opened later may use SVE and SME, to `allowed`. */
void services_allow_sve(bool allowed);

/* Returns the NUMA node of the first task's CPU, during platform_run_tasks(). */
struct numa_node tasks_get_first_node(void);

/* Returns the number of tasks of the platform_run_tasks() call in progress, or 0. */
size_t tasks_get_count(void);

/* Returns whether critical_section_enter() can stop the firmware's timer, not just mask it. */
bool critical_section_stops_tick(void);

/*
 * Stops the firmware's timer and disables interrupts, saving their settings in `state`. No firmware
 * may be called until critical_section_leave().
 */
void critical_section_enter(struct cpu_state *state);

/* Restores the firmware's timer and task priority from `state`. */
void critical_section_leave(struct cpu_state *state);

/* Returns whether the job of `cpu` runs kernels in ring 3 or at EL0. */
bool cpu_is_user_mode(const struct cpu_context *cpu);

/*
 * Calls thread_open() for `cpu`, on that CPU, and sets `cpu->state->thread`. Returns false and sets
 * `error` on failure.
 */
bool cpu_open_thread(struct cpu_context *cpu, struct error *error);

/* Identifies and acquires the PMU of `cpu`. It must run on that CPU. */
void cpu_acquire_pmu(struct cpu_context *cpu);

/* Frees the buffers that the tasks of platform_run_tasks() shared. */
void shared_buffers_release(void);

/* Frees the `clean_areas` of `state`. */
void clean_areas_release(struct cpu_state *state);

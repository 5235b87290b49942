/* The internal interface between perf.c, perf_device.c and each architecture's perf_ARCH.c. */
#pragma once

#include "host/linux/perf.h"

#define PERF_DEVICES "/sys/bus/event_source/devices"
#define PERF_NO_FREE_COUNTER "Linux has no counter free: another program holds them all"

/* Per architecture: calls perf_select_device() for `cpu`, unless PERF_TYPE_RAW applies. */
void perf_find_device(const struct cpu_context *cpu);

/*
 * Per architecture: completes `cpu->pmu` from the selected device. Returns false if it marked the
 * PMU unavailable.
 */
bool perf_probe_device(struct cpu_context *cpu);

/*
 * Per architecture: returns the config1 bits that the driver needs in addition to the encoding of
 * `event`.
 */
uint64_t perf_get_driver_config(const struct event *event);

/* The perf events for one kind of precise sample, on the selected device. */
struct precise_plan {
    uint64_t config, config1, config2;
    uint64_t leader_config; /* of an event that must lead the group, or 0 */
    bool is_ibs;
    bool includes_kernel; /* the device cannot exclude ring 0 */
};

/*
 * Per architecture: selects the device for `sampler` on `cpu`, and sets its `method` and `plan`.
 * Returns false with the reason in `sampler->event` if the device cannot take such samples.
 */
bool perf_plan_precise(struct cpu_context *cpu, struct sampler *sampler, struct precise_plan *plan);

/* Per architecture: why the process may not read an open counter, with the remedy. */
extern const char perf_forbidden_message[];

/* Reads the number at the start of the file `path` into `value`. Returns false on failure. */
bool perf_read_number(const char *path, uint64_t *value);
/* Selects the PMU device `name`, which must stay allocated. Returns false if it does not exist. */
bool perf_select_device(const char *name);

/* Selects the PMU device of `cpu`. Linux has one for each core type. */
void perf_select_cpu_device(const struct cpu_context *cpu);

/* Returns the perf_event_attr type of the selected device. */
uint32_t perf_get_device_type(void);

/* Returns true if the selected device supports the config field `format`. */
bool perf_has_format(const struct perf_format *format);

/* Returns true if the sysfs directory of the selected device has the file `name`. */
bool perf_has_file(const char *name);

/* Returns the number in the file `name` of the selected device's caps directory, or 0. */
uint64_t perf_read_capability(const char *name);

/* If the NMI watchdog is enabled, disables the counter of `pmu` that it uses for `cycles`. */
void perf_reserve_watchdog_counter(struct pmu *pmu, const struct event *cycles);

/*
 * Returns how many copies of the event `config` and `config1` Linux schedules at once. Sets
 * `error_number` to the errno of opening the first, or to 0.
 */
unsigned perf_count_free_counters(uint64_t config, uint64_t config1, int *error_number);

/* Marks `pmu` unavailable, with the cause and the remedy for perf_event_open's `error_number`. */
void perf_report_open_error(struct pmu *pmu, int error_number);

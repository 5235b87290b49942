/*
 * The PMU model of one logical CPU: its registers, and how executed instructions change them. The
 * hypervisor reports what the guest has executed, and forwards its cpuid, rdmsr, wrmsr and rdpmc.
 * The model shares no code with pmu/, so that it is an independent check of the drivers.
 */
#pragma once

#include "sim/model/fields.h"
#include "sim/model/options.h"

/* Default counts per instruction. A scenario can override all but the TSC's. */
#define SIM_TSC_RATE 128
#define SIM_APERF_RATE 96
#define SIM_CYCLE_RATE 3
#define SIM_SLOT_RATE 15

#define SIM_SIGNATURE_LEAF 0x4bc00000
#define SIM_SCENARIO_LEAF 0x4bc00001
#define SIM_RATES_LEAF 0x4bc00002

#define SIM_COUNTER_FORMAT "%s%u"
#define SIM_COUNTER_NAME(counter) (counter) >= SIM_FIXED(0) ? "f" : "", (counter) % SIM_FIXED(0)

/* Runs the next statement with `counter` set to the index of each set bit of `set`. */
#define SIM_EACH(counter, set)                                                                     \
    for (uint64_t rest_ = (set), counter;                                                          \
         rest_ && (counter = (uint64_t)__builtin_ctzll(rest_), 1); rest_ &= rest_ - 1)

/* The services that the model needs from the program that contains it. */
struct sim_host {
    struct sim_leaf (*cpuid)(uint32_t leaf, uint32_t subleaf);
    void (*log_line)(const char *format, ...) PRINTF(1); /* prints one line */
    /* These read the state of the guest that `core` models. `address` is linear. */
    struct sim_mapping (*translate)(const struct sim_core *core, uint64_t address);
    struct sim_registers (*read_registers)(const struct sim_core *core);
    uint64_t (*read_tsc)(const struct sim_core *core);
};

/* What increments a counter. A stalled core advances both clocks but retires no instructions. */
enum sim_source { SIM_INSTRUCTIONS, SIM_CYCLES, SIM_OTHER_CLOCK, SIM_SMIS, SIM_INTERRUPTS };

/* AMD's HostOnly and GuestOnly select bits depend on it. SIM_SVM_OFF means that EFER.SVME is 0. */
enum sim_svm_mode { SIM_SVM_OFF, SIM_SVM_HOST, SIM_SVM_GUEST };

/* Flags for the actions that the model requests from the hypervisor. */
enum sim_request { SIM_RAISE_PMI = 1, SIM_RAISE_NMI = 2, SIM_RESET = 4, SIM_RAISE_IBS = 8 };

/* A counter. A window is the interval between the two reads that take one measurement. */
struct sim_counter {
    uint64_t value;
    uint64_t select; /* programmable counters only */
    enum sim_source source;
    uint64_t rate, remainder;       /* per instruction and left over, in millionths */
    uint64_t retired_at_sync[2];    /* the core's `retired` when `value` was last synchronized */
    uint64_t window_start;          /* `value` at the start of the window */
    uint64_t tenths;                /* the remainder of the 10% error of the `wrong` option */
    struct sim_event_filter filter; /* valid if the counter interrupts or is precise */
    struct sim_trigger trigger;
};

struct sim_msr {
    uint32_t address;
    const struct sim_msr_type *type;
    uint64_t *storage; /* points to `value`, or to a field of the core that aliases share */
    uint64_t writable; /* a 1 outside these bits and `ignored` raises #GP */
    uint64_t ignored;  /* bits that are accepted but not stored */
    unsigned argument; /* a counter's index, or another parameter of `type` */
    uint64_t value;
    uint64_t initial; /* the value that the image must restore */
};

/* Counter masks, computed when a select register is written so that a VM exit is cheap. */
struct sim_counter_sets {
    uint64_t in_ring[2], interrupting; /* enabled in each ring; raising a PMI on overflow */
    uint64_t misplaced, taken_alone; /* with an event that is not allowed there; with TakenAlone */
    uint64_t merge, needs_merge;     /* with AMD's merge event; with an event that needs a pair */
    uint64_t scheduled, stalled; /* under KVM, running counters with and without a host counter */
    uint64_t precise, triggered; /* sampling with PEBS or IBS; holding an overflow */
    uint64_t auxiliary;          /* with Golden Cove's auxiliary event for load latency */
};

struct sim_disturbances {
    uint64_t read_count;                                    /* of rdpmc, so far */
    uint64_t next_smi, next_nmi, next_throttle, next_ratio; /* values of `read_count` */
    uint64_t slow_until;        /* the `read_count` at which `slow_clock` ends */
    uint64_t in_window;         /* counters whose window has started */
    bool slow_clock, high_peak; /* each changes the cycle rate by a third: down, and up */
};

struct sim_metrics {
    double slots[SIM_METRIC_COUNT]; /* of each category, since the last reset */
    bool is_synchronized;           /* with fixed counter 3 */
};

enum sim_sampling_violation {
    SIM_DS_UNMAPPED,
    SIM_DS_INDEX_OUTSIDE,
    SIM_DS_AREA_CHANGED,
    SIM_PEBS_UNSUPPORTED,
    SIM_IBS_PERIOD_RESERVED
};

struct sim_audit {
    uint64_t firmware;     /* counters that the image can detect as firmware's */
    uint64_t stolen;       /* counters that firmware took since the image last read their control */
    uint64_t clobbered;    /* firmware's counters whose count the image overwrote */
    uint64_t already_read; /* counters that rdmsr has read since they were programmed */
    uint64_t reported;     /* counters for which a violation has been logged */
    uint64_t reported_sampling; /* a mask of enum sim_sampling_violation */
    bool reported_interrupts, reported_tick, reported_unmask;
};

struct sim_core {
    const struct sim_options *options;
    const struct sim_cpu *cpu;
    const struct sim_host *host;
    unsigned requests; /* of enum sim_request; the hypervisor clears them */
    uint64_t random_state;

    uint64_t time;       /* in TSC ticks, and never written by the guest */
    uint64_t tsc_adjust; /* the guest's TSC, less `time` */
    uint64_t aperf, mperf, irperf, smi_count;
    uint64_t residencies[SIM_C_STATES];
    struct sim_scenario scenario;
    uint64_t remainders[SIM_NAMED_COUNT]; /* for sim_scale_count() */
    uint64_t debugctl, hwcr, de_cfg, tsx_force_abort;

    uint64_t retired[2];   /* instructions, by ring */
    uint64_t until_freeze; /* instructions until a pending freeze, or 0 */
    unsigned width;        /* of the counters, in bits */
    struct sim_counter counters[SIM_COUNTERS];
    uint64_t fixed_control, global_control, global_status;
    enum sim_svm_mode svm_mode;
    struct sim_metrics metrics;
    struct sim_counter_sets sets;

    struct sim_pebs pebs;
    struct sim_ibs ibs;
    struct sim_lbr lbr;
    struct {
        unsigned requests; /* of enum sim_request */
        uint64_t end;      /* the number of retired instructions at which they are made */
    } skid;

    struct sim_msr msrs[192];
    size_t msr_count;
    uint8_t recent_msrs[251]; /* a lookup cache: indexes into `msrs`, hashed by address */
    struct sim_disturbances disturbances;
    struct sim_audit audit;
};

/* Returns the number of instructions that `core` has retired in both rings. */
static inline uint64_t sim_get_total_retired(const struct sim_core *core)
{
    return core->retired[SIM_KERNEL] + core->retired[SIM_USER];
}

/* Defined in core.c: */

/*
 * Initializes `core` to the state that firmware would leave under `options`. `core` keeps the
 * pointers `options` and `host`, and must not be moved afterwards.
 */
void sim_core_init(struct sim_core *core, const struct sim_options *options,
                   const struct sim_host *host);

/* Returns the next value of `core`'s deterministic random number generator. */
uint64_t sim_next_random(struct sim_core *core);

/*
 * Programs `counter` without the image's knowledge, and zeroes it. A programmable counter gets the
 * code `event`, and a fixed counter the control bits `field`.
 */
void sim_program_as_firmware(struct sim_core *core, uint64_t counter, uint64_t event,
                             uint64_t field);

/* Defined in cpuid.c: */

/* Returns the modelled CPUID result for `leaf` and `subleaf`. `cr4` is the guest's CR4. */
struct sim_leaf sim_cpuid(struct sim_core *core, uint32_t leaf, uint32_t subleaf, uint64_t cr4);

/* Returns true if `options` expose SVM to the guest. */
bool sim_has_svm(const struct sim_options *options);

/* Returns the CPUID family of `cpu`, including the extended family. */
unsigned sim_get_family(const struct sim_cpu *cpu);

/* Returns Intel's architectural PMU version of `cpu`, or 0 on AMD. */
unsigned sim_get_perfmon_version(const struct sim_cpu *cpu); /* 0 on AMD */

/* Returns true if the CPU of `options` has HWP, or CPPC on AMD. */
bool sim_has_hwp(const struct sim_options *options); /* or CPPC, on AMD */

/* Defined in msr.c: */

/* Reads the MSR `address` into `value`. Returns false if the guest must get #GP. */
bool sim_rdmsr(struct sim_core *core, uint32_t address, uint64_t *value);

/* Writes `value` to the MSR `address`. Returns false if the guest must get #GP. */
bool sim_wrmsr(struct sim_core *core, uint32_t address, uint64_t value);

/* Returns true if a no-msr= option names `address`. */
bool sim_is_msr_removed(const struct sim_options *options, uint32_t address);

/* Defined in count.c: */

/* Advances the clocks and counters of `core` for `instructions` retired in `ring`. */
void sim_run_instructions(struct sim_core *core, uint64_t instructions, enum sim_ring ring);

/* Adds `ticks` of halted time to `core`. `hint` is mwait's C-state hint, or 0 for hlt. */
void sim_halt(struct sim_core *core, uint64_t ticks, uint32_t hint);

/* Switches `core` to the rates of scenario `number`. */
void sim_select_scenario(struct sim_core *core, uint32_t number);

/* Advances each counter that counts `source` in `ring` by its rate times `instructions`. */
void sim_count_source(struct sim_core *core, enum sim_source source, uint64_t instructions,
                      enum sim_ring ring);

/* Advances the TSC, APERF, MPERF and the residencies by the duration of `instructions`. */
void sim_advance_time(struct sim_core *core, uint64_t instructions);

/* Returns the mask of the counters that are enabled and not frozen. */
uint64_t sim_get_running(const struct sim_core *core);

/* Returns the mask of the counters that advance in `ring`. */
uint64_t sim_get_counting(const struct sim_core *core, enum sim_ring ring);

/* Requests a PMI, and freezes the counters and branch records if the guest has asked for that. */
void sim_raise_pmi(struct sim_core *core);

/* Returns the instructions in which `counter` advances by `event_count`, or UINT64_MAX for never.
 */
uint64_t sim_convert_to_instructions(const struct sim_core *core, uint64_t counter,
                                     uint64_t event_count);

/* Adds the pending counts to the mask `counters`. Call it before changing how they count. */
void sim_sync_counters(struct sim_core *core, uint64_t counters);

/* Returns the current value of `counter`, including the high bits of a merged pair. */
uint64_t sim_read_counter(struct sim_core *core, uint64_t counter);

/* Returns how many instructions can retire before a PMI, or UINT64_MAX if none is armed. */
uint64_t sim_get_pmi_distance(const struct sim_core *core);

/* Defined in metrics.c: */

/* Distributes `slots`, which fixed counter 3 has counted, over the categories of PERF_METRICS. */
void sim_add_slots(struct sim_core *core, uint64_t slots);

/* Defined in decode.c: */

/* Recomputes the source, rate and set memberships of `counter` from its control registers. */
void sim_decode_counter(struct sim_core *core, uint64_t counter);

/* Returns the event number in the event select value `select`, with AMD's high bits. */
uint64_t sim_get_event_number(const struct sim_cpu *cpu, uint64_t select);

/* Returns true if the Intel event `select` counts every cycle through the instruction event. */
bool sim_is_total_cycles_event(uint64_t select);

/* Switches `core` to the SVM mode `mode`, which affects HostOnly and GuestOnly events. */
void sim_set_svm_mode(struct sim_core *core, enum sim_svm_mode mode);

/* Defined in host_counters.c: */

/* On a KVM guest model, decides which running counters have a host counter and which stall. */
void sim_schedule_host_counters(struct sim_core *core);

/* Returns true if `counter` is programmed for retired instructions. */
bool sim_is_instruction_counter(const struct sim_core *core, uint64_t counter);

/* Increments the stalled instruction counters, as KVM does for an instruction that it emulates. */
void sim_count_emulated_instruction(struct sim_core *core);

/* Defined in jitter.c: */

/* Applies the `jitter` option to `counter`. Call it before each rdpmc reads the value. */
void sim_add_jitter(struct sim_core *core, uint64_t counter);

/* On a KVM guest model, advances time by one VM exit, during which no counter advances. */
void sim_charge_exit(struct sim_core *core);

/* Defined in disturb.c: */

/*
 * Injects the disturbances that are due, then reads the counter with the rdpmc index `index` into
 * `value`. `ring` is the caller's. Returns false if the guest must get #GP.
 */
bool sim_rdpmc(struct sim_core *core, uint32_t index, enum sim_ring ring, uint64_t *value);

/* Schedules the first occurrence of each periodic disturbance. */
void sim_plan_disturbances(struct sim_core *core);

/* Defined in audit.c: */

/* Records the current MSR values as those that the image must restore. */
void sim_audit_start(struct sim_core *core);

/* Logs each control MSR and firmware count that the image has not restored. Returns how many. */
unsigned sim_audit_finish(const struct sim_core *core);

/* Logs the register `name` and returns true if its `final` value differs from `initial`. */
bool sim_audit_compare(const struct sim_core *core, const char *name, uint64_t initial,
                       uint64_t final);

/* Checks a counter read: logs one violation for `interrupts_on`, and one for `tick_live`. */
void sim_audit_read(struct sim_core *core, bool interrupts_on, bool tick_live);

/* Checks an unmasking of the PMI: logs a violation if an overflow flag is still set. */
void sim_audit_unmask(struct sim_core *core);

/* Logs `violation`, which concerns `value`, unless it has been logged before. */
void sim_audit_sampling(struct sim_core *core, enum sim_sampling_violation violation,
                        uint64_t value);

/* Checks a write to `counter`: logs a violation if it belongs to firmware. */
void sim_audit_write(struct sim_core *core, uint64_t counter);

/* Records that the image has read the controls of `counters`, so stolen ones become firmware's. */
void sim_audit_control_read(struct sim_core *core, uint64_t counters);

/*
 * Records an rdmsr of `address`. Returns true if it is a measurement: a repeated read of a running
 * counter that is not firmware's. A single read only tests that the register exists.
 */
bool sim_audit_rdmsr(struct sim_core *core, uint32_t address);

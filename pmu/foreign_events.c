/* Recognizes other tools' events that barecount does not count. */
#include "lib/libc.h"
#include "pmu/event_names.h"

#define SOFTWARE_REASON                                                                            \
    "Linux counts this event in software, and barecount reads only hardware counters"
#define UNCORE_REASON "this is an uncore event: read its counter as an MSR, with msr/ADDRESS,.../"

/* Returns true if `name` matches one of the space-separated glob `patterns`. */
static bool is_listed(const char *name, const char *patterns)
{
    for (size_t length; *patterns; patterns += length + strspn(patterns + length, " ")) {
        char pattern[32];
        length = strcspn(patterns, " ");
        if ((*patterns | ' ') != (*name | ' ') && *patterns != '*' && *patterns != '?')
            continue;
        snprintf(pattern, sizeof(pattern), "%.*s", (int)length, patterns);
        if (glob_match(pattern, name))
            return true;
    }
    return false;
}

const char *other_pmu_explain_name(const char *name)
{
    struct catalog catalog = catalog_get_builtin();
    struct catalog_set uncore = catalog_find_name_table(&catalog, UNCORE_TABLE);
    if (is_listed(name, "task-clock cpu-clock duration_time user_time system_time"))
        return "Linux measures this time in software: the event ticks gives the elapsed time";
    if (is_listed(name, "page-faults faults minor-faults major-faults context-switches cs "
                        "cpu-migrations migrations alignment-faults emulation-faults dummy "
                        "bpf-output cgroup-switches PERF_COUNT_SW_*"))
        return SOFTWARE_REASON;
    if (is_listed(name, "topdown-total-slots topdown-recovery-bubbles"))
        return "perf scales this event by a factor that depends on SMT: use -m topdown";
    if (is_listed(name, "UNC_* uncore_* cas_count_read cas_count_write") ||
        catalog_find_event(&uncore, name, &(struct catalog_event){}))
        return UNCORE_REASON;
    return nullptr;
}

const char *other_pmu_explain_prefix(const char *name)
{
    if (is_listed(name, "software tool tracepoint breakpoint kprobe uprobe"))
        return SOFTWARE_REASON;
    if (is_listed(name, "intel_pt intel_bts ibs_op ibs_fetch arm_spe* cs_etm"))
        return "this PMU records a trace or samples, and has no counter";
    if (is_listed(name, "uncore_* *_unc *_unc_* imc imc_* cha cha_* cbox cbox_* arb upi upi_* iio "
                        "iio_* m2m m2m_* pcu ubox i915 rapl amd_l3 amd_df amd_nb amd_umc* "
                        "amd_iommu* amd64_*_l3 amd64_*_nb amd64_rapl arm_cmn* arm_dsu* smmuv3* "
                        "hisi_* nvidia_*"))
        return UNCORE_REASON;
    return nullptr;
}

const char *other_pmu_explain_subsystem(const char *name)
{
    return is_listed(name,
                     "mem sched syscalls raw_syscalls irq irq_vectors block kmem vmscan timer "
                     "power signal task net skb sock tcp udp napi ext4 xfs btrfs jbd2 nvme "
                     "scsi writeback filemap compaction migrate huge_memory tlb exceptions "
                     "kvm lock rcu workqueue module cgroup io_uring ipi nmi msr probe "
                     "probe_* sdt_*")
               ? SOFTWARE_REASON
               : nullptr;
}

const char *other_pmu_explain_counter(const char *name)
{
    return is_listed(name, "?BOX* UPMC? UPMCFIX CPMC? DFC? DFC?? UMC*C? M2M*C? UPI*C? TMP0")
               ? UNCORE_REASON
               : nullptr;
}

/* The names for which LIKWID programs another code than the vendor's, and the sets where it does.
 */
static const char *const likwid_conflicts[][2] = {
    {"ARITH_DIVIDER_ACTIVE", "cascadelakex icelake icelakex rocketlake skylake skylakex tigerlake"},
    {"ARITH_DIV_ACTIVE", "graniterapids"},
    {"ARITH_FPDIV_ACTIVE", "graniterapids"},
    {"ARITH_IDIV_ACTIVE", "graniterapids"},
    {"ASSISTS_ANY", "emeraldrapids sapphirerapids"},
    {"BR_INST_DECODED", "bonnell"},
    {"BR_INST_RETIRED_ALL_BRANCHES", "nehalemex"},
    {"CPU_CLK_UNHALTED_PAUSE_INST", "graniterapids"},
    {"CYCLES_DIV_BUSY", "bonnell"},
    {"CYCLE_ACTIVITY_CYCLES_LDM_PENDING", "cascadelakex skylake skylakex"},
    {"DTLB_LOAD_MISSES_WALK_ACTIVE", "tigerlake"},
    {"EXE_ACTIVITY_2_3_PORTS_UTIL", "graniterapids"},
    {"EXE_ACTIVITY_BOUND_ON_LOADS", "graniterapids tigerlake"},
    {"EXE_ACTIVITY_BOUND_ON_STORES", "graniterapids icelake icelakex rocketlake tigerlake"},
    {"FP_ASSIST_ANY", "broadwell broadwellde broadwellx ivybridge ivytown jaketown sandybridge"},
    {"IDQ_MITE_ALL_UOPS",
     "broadwell broadwellde broadwellx haswell haswellx ivybridge ivytown jaketown sandybridge"},
    {"IDQ_MITE_CYCLES_ANY", "icelake icelakex rocketlake tigerlake"},
    {"IDQ_MS_CYCLES_ANY", "graniterapids icelake icelakex rocketlake tigerlake"},
    {"IDQ_MS_SWITCHES", "emeraldrapids graniterapids sapphirerapids"},
    {"IDQ_MS_UOPS", "graniterapids"},
    {"INST_RETIRED_STALL_CYCLES", "icelake icelakex rocketlake"},
    {"INT_MISC_RAT_STALL_CYCLES", "broadwell broadwellde broadwellx"},
    {"INT_MISC_RECOVERY_CYCLES", "tigerlake"},
    {"INT_MISC_RECOVERY_CYCLES_ANY", "ivybridge ivytown"},
    {"L1D_CACHE_LD", "bonnell"},
    {"L1D_CACHE_LOCK_FB_HIT", "westmereep-dp westmereep-sp westmereex"},
    {"L1D_CACHE_ST", "bonnell"},
    {"L1D_PEND_MISS_FB_FULL", "haswell"},
    {"L1D_PEND_MISS_FB_FULL_PERIODS", "graniterapids"},
    {"L2_LINES_IN_ALL", "skylake"},
    {"L2_RQSTS_CODE_RD_HIT",
     "broadwell broadwellde broadwellx cascadelakex haswell haswellx skylake skylakex"},
    {"L2_RQSTS_DEMAND_DATA_RD_HIT",
     "broadwell broadwellde broadwellx cascadelakex skylake skylakex"},
    {"L2_RQSTS_L2_PF_HIT", "broadwell broadwellde broadwellx haswell haswellx"},
    {"L2_RQSTS_MISS", "icelake rocketlake"},
    {"L2_RQSTS_REFERENCES", "icelake rocketlake"},
    {"L2_RQSTS_RFO_HIT",
     "broadwell broadwellde broadwellx cascadelakex haswell haswellx skylake skylakex"},
    {"L3_LAT_CACHE_MISS", "jaketown sandybridge"},
    {"L3_LAT_CACHE_REFERENCE", "jaketown sandybridge"},
    {"LONGEST_LAT_CACHE_MISS", "icelake icelakex rocketlake"},
    {"MACRO_INSTS_CISC_DECODED", "bonnell"},
    {"MEM_LOAD_RETIRED_DTLB_MISS", "bonnell"},
    {"MEM_LOAD_RETIRED_L2_MISS", "bonnell"},
    {"MEM_LOAD_UOPS_LLC_MISS_RETIRED_LOCAL_DRAM", "ivytown"},
    {"MEM_LOAD_UOPS_LLC_MISS_RETIRED_REMOTE_DRAM", "jaketown"},
    {"MEM_UNCORE_RETIRED_REMOTE_DRAM", "westmereep-dp westmereep-sp"},
    {"OFFCORE_REQUESTS_OUTSTANDING_ALL_DATA_RD", "broadwell broadwellde broadwellx"},
    {"OFFCORE_REQUESTS_OUTSTANDING_DEMAND_DATA_RD", "broadwell broadwellde broadwellx"},
    {"PAGE_WALKS_CYCLES", "bonnell"},
    {"PREFETCH_PREFETCHNTA", "bonnell"},
    {"PREFETCH_PREFETCHT0", "bonnell"},
    {"PREFETCH_SW_L2", "bonnell"},
    {"RS_EMPTY_COUNT", "graniterapids"},
    {"SEGMENT_REG_LOADS_ANY", "bonnell"},
    {"SIMD_UOPS_EXEC_AR", "bonnell"},
    {"SNOOPQ_REQUESTS_CODE", "westmereep-dp westmereep-sp westmereex"},
    {"SNOOPQ_REQUESTS_DATA", "westmereep-dp westmereep-sp westmereex"},
    {"SNOOPQ_REQUESTS_INVALIDATE", "westmereep-dp westmereep-sp westmereex"},
    {"SNOOPQ_REQUESTS_OUTSTANDING_CODE_NOT_EMPTY", "westmereep-dp westmereep-sp westmereex"},
    {"SNOOPQ_REQUESTS_OUTSTANDING_DATA_NOT_EMPTY", "westmereep-dp westmereep-sp westmereex"},
    {"SNOOPQ_REQUESTS_OUTSTANDING_INVALIDATE_NOT_EMPTY", "westmereep-dp westmereep-sp westmereex"},
    {"TLB_FLUSHES", "zen2"},
    {"TOPDOWN_BACKEND_BOUND_SLOTS", "graniterapids"},
    {"TOPDOWN_BAD_SPEC_SLOTS", "graniterapids"},
    {"TOPDOWN_BR_MISPREDICT_SLOTS", "graniterapids"},
    {"TOPDOWN_MEMORY_BOUND_SLOTS", "graniterapids"},
    {"TOPDOWN_SLOTS_P", "graniterapids"},
    {"UOPS_DECODED_STALL_CYCLES", "westmereex"},
    {"UOPS_EXECUTED_CORE_ACTIVE_CYCLES", "nehalemep"},
    {"UOPS_EXECUTED_CORE_ACTIVE_CYCLES_NO_PORT5", "nehalemep"},
    {"UOPS_EXECUTED_CORE_STALL_COUNT", "nehalemep westmereex"},
    {"UOPS_EXECUTED_CORE_STALL_COUNT_NO_PORT5", "nehalemep westmereex"},
    {"UOPS_EXECUTED_CORE_STALL_CYCLES", "nehalemep"},
    {"UOPS_EXECUTED_CORE_STALL_CYCLES_NO_PORT5", "nehalemep"},
    {"UOPS_EXECUTED_PORT015_STALL_CYCLES", "nehalemep westmereep-dp westmereep-sp westmereex"},
    {"UOPS_EXECUTED_PORT2_CORE", "nehalemep nehalemex westmereex"},
    {"UOPS_EXECUTED_PORT3_CORE", "nehalemep nehalemex westmereex"},
    {"UOPS_EXECUTED_PORT4_CORE", "nehalemep nehalemex westmereex"},
    {"UOPS_ISSUED_STALLED_CYCLES", "nehalemep"},
    {"UOPS_RETIRED_ACTIVE_CYCLES", "nehalemep westmereex"},
    {"UOPS_RETIRED_ANY", "bonnell"},
    {"UOPS_RETIRED_CORE_STALL_CYCLES", "jaketown sandybridge"},
    {"UOPS_RETIRED_STALL_CYCLES",
     "cascadelakex icelake icelakex nehalemep rocketlake skylake skylakex tigerlake westmereex"},
    {"UOPS_RETIRED_TOTAL_CYCLES",
     "broadwell broadwellde broadwellx cascadelakex haswell haswellx icelake icelakex rocketlake "
     "skylake skylakex tigerlake westmereep-dp westmereep-sp"},
    {"XQ_FULL_CYCLES", "graniterapids"},
};

bool likwid_has_other_code(const char *name, const char *set_name)
{
    for (size_t i = 0; set_name && i < ARRAY_SIZE(likwid_conflicts); i++)
        if (strcasecmp(name, likwid_conflicts[i][0]) == 0)
            return is_listed(set_name, likwid_conflicts[i][1]);
    return false;
}

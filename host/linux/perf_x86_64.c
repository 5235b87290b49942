/* The x86-64 part of perf_device.h, for Linux's Intel and AMD drivers. */
#include "host/linux/perf_device.h"

#include "pmu/x86_64/precise_drivers.h"

#define CRESTMONT 2 /* the native model ID of Arrow Lake-H's low-power cores */

#define IBS_COUNT_OPS BIT(19)
#define IBS_SOFTWARE_FILTER BIT(0)

const char perf_forbidden_message[] =
    "Linux forbids rdpmc: allow it with 'echo 1 | sudo tee " PERF_DEVICES "/cpu*/rdpmc'";

/* Only a hybrid CPU has these devices. */
void perf_find_device(const struct cpu_context *cpu)
{
    const struct catalog_key *key = &cpu->pmu.key;
    if (key->type != CORE_EFFICIENCY)
        perf_select_device("cpu_core");
    else if (key->native_model != CRESTMONT || !perf_select_device("cpu_lowpower"))
        perf_select_device("cpu_atom");
}

/* pmu_identify() is complete, because a process can execute CPUID. */
bool perf_probe_device(struct cpu_context *)
{
    return true;
}

uint64_t perf_get_driver_config(const struct event *)
{
    return 0;
}

static bool reject_missing_feature(const struct cpu_context *cpu, struct sampler *sampler)
{
    return event_reject(sampler->event, "%s does not provide %s",
                        cpu_is_guest(&cpu->info) ? "the hypervisor"
                                                 : "this CPU, or its driver in Linux,",
                        sampler->method.name);
}

/* Sets `plan` to the encoding of `event`. Returns false with its reason in `sampler` if it has one.
 */
static bool plan_event(struct sampler *sampler, const struct event *event,
                       struct precise_plan *plan)
{
    if (event->reason[0])
        return event_reject(sampler->event, "%s", event->reason);
    struct perf_encoding encoding = pmu_encode_for_perf(event);
    plan->config = encoding.config;
    plan->config1 = encoding.config1;
    return encoding.counts_user ||
           event_reject(sampler->event,
                        "the event counts only ring 0, but the host runs in ring 3");
}

static bool plan_named_event(const struct cpu_context *cpu, struct sampler *sampler,
                             const char *name, struct precise_plan *plan)
{
    struct event event;
    pmu_resolve_event(&cpu->pmu, name, &event);
    return plan_event(sampler, &event, plan);
}

static bool plan_branches(struct cpu_context *cpu, struct sampler *sampler,
                          struct precise_plan *plan)
{
    bool is_amd = cpu->pmu.driver == &amd_driver;
    sampler->method =
        (struct precise_method){is_amd ? "LbrExtV2" : "LBR", .period_event = "taken branches"};
    /* Zen 3's branch sampling has the same capability, and an event of its own. */
    if (!perf_read_capability("branches") || perf_has_file("events/branch-brs"))
        return reject_missing_feature(cpu, sampler);
    return plan_named_event(cpu, sampler, is_amd ? "r0c4" : "BR_INST_RETIRED.NEAR_TAKEN", plan);
}

/* The event must pass the checks of the image's driver, although Linux decodes the records. */
static bool plan_pebs_event(struct cpu_context *cpu, struct sampler *sampler,
                            struct precise_plan *plan)
{
    static const struct pebs_core any_core = {.is_adaptive = true,
                                              .retired_counters = PMU_PROGRAMMABLE};
    struct precise_session session = {.pmu = &cpu->pmu,
                                      .kind = PRECISE_EVENT,
                                      .events = {*sampler->event},
                                      .core = pebs_find_core(&cpu->pmu) ?: &any_core};
    pebs_choose_events(&session);
    return plan_event(sampler, session.events, plan);
}

static bool plan_pebs(struct cpu_context *cpu, struct sampler *sampler, struct precise_plan *plan)
{
    sampler->method = (struct precise_method){.name = "PEBS"};
    if (perf_read_capability("max_precise") < 2)
        return reject_missing_feature(cpu, sampler);
    if (sampler->precise_kind == PRECISE_EVENT)
        return plan_pebs_event(cpu, sampler, plan);
    sampler->method.period_event = "tagged loads";
    if (!perf_has_file("events/mem-loads"))
        return event_reject(sampler->event, "this core's PEBS does not measure load latency");
    if (perf_has_file("events/mem-loads-aux") &&
        !plan_named_event(cpu, sampler, "mem-loads-aux", plan))
        return false;
    plan->leader_config = plan->config;
    return plan_named_event(cpu, sampler, "mem-loads", plan);
}

static bool plan_ibs(struct cpu_context *cpu, struct sampler *sampler, struct precise_plan *plan)
{
    struct precise_session session = {.kind = sampler->precise_kind,
                                      .events = {*sampler->event},
                                      .method = {"IBS", .times_misses_only = true}};
    bool is_supported = ibs_choose_count(&session);
    sampler->method = session.method;
    if (!perf_select_device("ibs_op"))
        return reject_missing_feature(cpu, sampler);
    bool has_filter = perf_has_file("format/swfilt");
    *plan = (struct precise_plan){.config = session.enable_bits & IBS_COUNT_OPS,
                                  .config2 = has_filter ? IBS_SOFTWARE_FILTER : 0,
                                  .is_ibs = true,
                                  .includes_kernel = !has_filter};
    return is_supported || event_reject(sampler->event, "%s", session.events[0].reason);
}

bool perf_plan_precise(struct cpu_context *cpu, struct sampler *sampler, struct precise_plan *plan)
{
    perf_select_cpu_device(cpu);
    if (sampler->precise_kind == PRECISE_BRANCHES)
        return plan_branches(cpu, sampler, plan);
    return (cpu->pmu.driver == &amd_driver ? plan_ibs : plan_pebs)(cpu, sampler, plan);
}

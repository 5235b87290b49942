/* Fuzzes event specifications, one per line: resolves and assigns them on one of several CPUs. */
#include "pmu/event_list.h"
#include "pmu/event_spec.h"
#include "pmu/pmu.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/fake_cpu.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const cpus[] = {"core2", "haswell", "icelake", "lunarlake-p", "zen4"};
    static struct pmu pmu;
    struct cpu_info cpu;
    fake_cpu_load(cpus[size % ARRAY_SIZE(cpus)]);
    cpu_identify(&cpu);
    pmu_identify(&pmu, &cpu);

    struct arena arena = {};
    struct event events[16];
    struct event_spec spec;
    struct listed_group group;
    struct error error;
    size_t count = 0;
    for (char *rest = arena_copy(&arena, data, size); rest && count < ARRAY_SIZE(events);) {
        const char *text = strsep(&rest, "\n");
        assert(event_list_get_first_length(text) <= strlen(text));
        if (event_list_is_group(text) && event_list_parse_group(&arena, text, &group, &error))
            text = group.members.items[group.members.count - 1];
        if (!event_spec_parse(text, &spec, &error))
            break;
        pmu_resolve_event(&pmu, text, &events[count++]);
    }
    unsigned pass_count = pmu_assign_counters(&pmu, events, count);
    for (size_t i = 0; i < count; i++) {
        const struct event *event = &events[i];
        assert(event->reason[0] || event->pass < pass_count);
        assert(event->reason[0] || !event->counters || event->counters & BIT(event->counter));
    }
    arena_free(&arena);
    return 0;
}

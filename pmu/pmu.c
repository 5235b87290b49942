/* Tracks which counters are usable, and reports that in the machine record. */
#include "lib/json.h"
#include "lib/libc.h"
#include "pmu/driver.h"

void pmu_format_counters(uint64_t counters, char *name, size_t size)
{
    struct text text = {};
    const char *prefix = "counter ";
    EACH_COUNTER (counter, counters) {
        if (counter < PMU_FIRST_FIXED)
            text_printf(&text, "%s%lu", prefix, counter);
        else
            text_printf(&text, "%sfixed counter %lu", text.length ? " or " : "",
                        counter - PMU_FIRST_FIXED);
        prefix = " or ";
    }
    snprintf(name, size, "%s", text_string(&text));
    text_free(&text);
}

void pmu_mark_unavailable(struct pmu *pmu, const char *reason)
{
    snprintf(pmu->unavailable_reason, sizeof(pmu->unavailable_reason), "%s", reason);
    pmu->driver = nullptr;
    pmu->usable = 0;
}

void pmu_mark_missing(struct pmu *pmu)
{
    pmu->present = 0;
    pmu_mark_unavailable(pmu, pmu_guess_missing_reason(&pmu->cpu));
}

void pmu_disable_counter(struct pmu *pmu, unsigned counter, const char *reason)
{
    if (!(pmu->usable & BIT(counter)))
        return;
    snprintf(pmu->disabled_reasons[counter], sizeof(pmu->disabled_reasons[counter]), "%s", reason);
    pmu->usable &= ~BIT(counter);
    if (pmu->usable)
        return;
    char message[REASON_SIZE];
    snprintf(message, sizeof(message), "no counter is usable (the last: %s)", reason);
    pmu_mark_unavailable(pmu, message);
}

static void describe_disabled_counters(const struct pmu *pmu, struct text *out)
{
    json_open_array(out, "unused");
    EACH_COUNTER (counter, pmu->present & ~pmu->usable) {
        char name[32];
        if (!pmu->disabled_reasons[counter][0])
            continue;
        pmu_format_counters(BIT(counter), name, sizeof(name));
        json_open(out, nullptr);
        json_put_string(out, "counter", name);
        json_put_string(out, "reason", pmu->disabled_reasons[counter]);
        json_close(out);
    }
    json_close_array(out);
}

void pmu_describe(const struct pmu *pmu, struct text *out)
{
    json_put_string(out, "kind", pmu->driver ? pmu->driver->name : "none");
    if (!pmu->driver)
        json_put_string(out, "absence", pmu->unavailable_reason);
    if (pmu->present) {
        json_put_integer(out, "version", pmu->version);
        if (pmu->minor_version)
            json_put_integer(out, "minor_version", pmu->minor_version);
        json_put_integer(out, "programmable", count_set_bits(pmu->present & PMU_PROGRAMMABLE));
        json_put_integer(out, "fixed", count_set_bits(pmu->present & ~PMU_PROGRAMMABLE));
        json_put_integer(out, "width", pmu->width);
        if (pmu->present & ~PMU_PROGRAMMABLE)
            json_put_integer(out, "fixed_width", pmu->fixed_width);
        json_put_bool(out, "freezes_in_smm", pmu->state.freezes_in_smm);
        describe_disabled_counters(pmu, out);
    }
    if (pmu->events.event_count) {
        json_put_string(out, "events", pmu->events.name);
        json_put_string(out, "event_data", catalog_get_source(&pmu->events.catalog));
    }
}

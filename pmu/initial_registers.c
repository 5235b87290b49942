#include "pmu/initial_registers.h"

#include "lib/json.h"
#include "pmu/driver.h"

void pmu_describe_saved_state(const struct pmu *pmu, struct text *out)
{
    if (!pmu->hardware_driver)
        return;
    json_open(out, "pmu_as_found");
    pmu_describe_saved_globals(pmu, out);
    EACH_COUNTER (counter, pmu->state.owned | pmu->state.firmware_owned) {
        char name[32];
        pmu_format_counters(BIT(counter), name, sizeof(name));
        json_open(out, name);
        json_put_hex(out, "control", pmu->state.saved[counter].control);
        json_put_hex(out, "value", pmu->state.saved[counter].value);
        json_close(out);
    }
    json_close(out);
}

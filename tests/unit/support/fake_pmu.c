#include "tests/unit/support/fake_pmu.h"

#include "lib/libc.h"

struct pmu *fake_pmu_identify(void)
{
    static struct pmu pmu;
    struct cpu_info cpu;
    cpu_identify(&cpu);
    pmu_identify(&pmu, &cpu);
    return &pmu;
}

struct pmu *fake_pmu_select(const char *name)
{
    fake_cpu_load(name);
    return fake_pmu_identify();
}

void fake_cpu_set_model(unsigned family, unsigned model, unsigned stepping)
{
    unsigned base = MIN(family, 15);
    fake_cpu_get_leaf(1, 0)->eax =
        (family - base) << 20 | (model >> 4) << 16 | base << 8 | (model & 15) << 4 | stepping;
}

void fake_cpu_set_hypervisor(const char *signature)
{
    uint32_t words[3] = {};
    memcpy(words, signature, strlen(signature));
    fake_cpu_get_leaf(1, 0)->ecx |= 1U << 31;
    *fake_cpu_get_leaf(0x40000000, 0) = (struct cpuid){0x40000001, words[0], words[1], words[2]};
}

static struct pmu *select_model(const struct packed_model *model)
{
    fake_cpu_load(model->vendor == CATALOG_AMD ? "zen4" : "lunarlake-p");
    fake_cpu_set_model(model->family, model->model, (unsigned)__builtin_ctz(model->steppings));
    if (model->vendor == CATALOG_INTEL) {
        fake_cpu_get_leaf(0xa, 0)->edx &= ~(1U << 15);
        fake_cpu_get_leaf(0x23, 1)->ebx = 0x7f;
        fake_cpu_get_leaf(0x1a, 0)->eax =
            (model->type == CORE_EFFICIENCY ? 0x20000000 : 0x40000000) |
            (model->native_model ? model->native_model : 0xff);
    }
    return fake_pmu_identify();
}

struct pmu *fake_pmu_select_for_set(const char *name)
{
    struct catalog catalog = catalog_get_builtin();
    struct packed_model model;
    struct catalog_set set;
    for (size_t i = 0; catalog_get_model(&catalog, i, &model); i++) {
        if (model.vendor == CATALOG_ARM || !catalog_get_set(&catalog, model.set, &set) ||
            strcmp(set.name, name) != 0)
            continue;
        struct pmu *pmu = select_model(&model);
        if (pmu->events.first_member == set.first_member)
            return pmu;
    }
    return nullptr;
}

struct event fake_resolve_event(const struct pmu *pmu, const char *text)
{
    struct event event;
    pmu_resolve_event(pmu, text, &event);
    return event;
}

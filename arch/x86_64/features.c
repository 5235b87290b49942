/* The CPUID feature bits that kernels can ask for and the machine record lists. */
#include "arch/x86_64/feature_list.h"
#include "arch/x86_64/identify.h"
#include "lib/json.h"
#include "lib/libc.h"

static_assert(ARRAY_SIZE(features) <= 8 * sizeof(((struct cpu_info *)0)->features));

void features_read(struct cpu_info *cpu)
{
    struct cpuid leaf = {};
    for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
        const struct feature *feature = &features[i];
        if (i == 0 || feature->leaf != feature[-1].leaf || feature->subleaf != feature[-1].subleaf)
            leaf = cpuid_get_leaf(feature->leaf, feature->subleaf);
        const uint32_t words[] = {leaf.eax, leaf.ebx, leaf.ecx, leaf.edx};
        if (words[feature->reg] & BIT(feature->bit))
            cpu->features[i / 64] |= BIT(i % 64);
    }
}

bool cpu_has_feature(const struct cpu_info *cpu, const char *feature)
{
    for (size_t i = 0; i < ARRAY_SIZE(features); i++)
        if (features[i].name[0] == (feature[0] | ' ') && strcasecmp(features[i].name, feature) == 0)
            return cpu->features[i / 64] & BIT(i % 64);
    return false;
}

bool cpu_has_vectors(const struct cpu_info *cpu, unsigned bytes)
{
    return bytes == 16 || cpu_has_feature(cpu, bytes == 32 ? "avx" : "avx512f");
}

const char *cpu_get_feature_name(size_t index)
{
    return index < ARRAY_SIZE(features) ? features[index].name : nullptr;
}

void cpu_describe_model(const struct cpu_info *cpu, struct text *out)
{
    json_put_integer(out, "family", cpu->family);
    json_put_integer(out, "model", cpu->model);
    json_put_integer(out, "stepping", cpu->stepping);
    if (cpu->microcode)
        json_put_hex(out, "microcode", cpu->microcode);
    else
        json_put_string(out, "microcode", "unknown");
}

#include "bench/builtin/builtin_files.h"

// clang-format off
static const struct builtin_file measurements[] = {
    {"overview", (const char[]){
#embed "measurements/overview.txt" suffix(, 0)
    }},
    {"topdown", (const char[]){
#embed "measurements/topdown.txt" suffix(, 0)
    }},
    {"stalls", (const char[]){
#embed "measurements/stalls.txt" suffix(, 0)
    }},
    {"dcache", (const char[]){
#embed "measurements/dcache.txt" suffix(, 0)
    }},
    {"icache", (const char[]){
#embed "measurements/icache.txt" suffix(, 0)
    }},
    {"dtlb", (const char[]){
#embed "measurements/dtlb.txt" suffix(, 0)
    }},
    {"itlb", (const char[]){
#embed "measurements/itlb.txt" suffix(, 0)
    }},
    {"branch", (const char[]){
#embed "measurements/branch.txt" suffix(, 0)
    }},
    {"ports", (const char[]){
#embed "measurements/ports.txt" suffix(, 0)
    }},
    {"flops", (const char[]){
#embed "measurements/flops.txt" suffix(, 0)
    }},
    {"energy", (const char[]){
#embed "measurements/energy.txt" suffix(, 0)
    }},
    {"idle", (const char[]){
#embed "measurements/idle.txt" suffix(, 0)
    }},
};
// clang-format on

static const char rules[] = {
#embed "rules.txt" suffix(, 0)
};

const struct builtin_file *builtin_get_measurement(size_t index)
{
    return index < ARRAY_SIZE(measurements) ? &measurements[index] : nullptr;
}

const char *builtin_get_rules(void)
{
    return rules;
}

/* Embeds the headers of C and C++ kernels, so that the command needs no installed data. */
#include "host/compiler/isa/embedded_headers.h"

/* Google Benchmark has more headers than this implementation needs. */
static const char forwarding_header[] = "#include <benchmark/benchmark.h>\n";

/* clang-format off */
const struct temporary_file embedded_headers[] = {
    {"barecount.h", (const char[]){
#embed "../../../include/barecount.h" suffix(, 0)
    }},
    {"bench/kernel/gbench_report.h", (const char[]){
#embed "../../../bench/kernel/gbench_report.h" suffix(, 0)
    }},
    {"benchmark/benchmark.h", (const char[]){
#embed "../../../include/benchmark/benchmark.h" suffix(, 0)
    }},
    {"benchmark/macros.h", (const char[]){
#embed "../../../include/benchmark/macros.h" suffix(, 0)
    }},
    {"benchmark/family.h", (const char[]){
#embed "../../../include/benchmark/family.h" suffix(, 0)
    }},
    {"benchmark/reporter.h", (const char[]){
#embed "../../../include/benchmark/reporter.h" suffix(, 0)
    }},
    {"benchmark/state.h", (const char[]){
#embed "../../../include/benchmark/state.h" suffix(, 0)
    }},
    {"benchmark/utils.h", (const char[]){
#embed "../../../include/benchmark/utils.h" suffix(, 0)
    }},
    {"benchmark/runtime/coroutine.h", (const char[]){
#embed "../../../include/benchmark/runtime/coroutine.h" suffix(, 0)
    }},
    {"benchmark/runtime/registry.h", (const char[]){
#embed "../../../include/benchmark/runtime/registry.h" suffix(, 0)
    }},
    {"benchmark/benchmark_api.h", forwarding_header},
    {"benchmark/counter.h", forwarding_header},
    {"benchmark/export.h", forwarding_header},
    {"benchmark/managers.h", forwarding_header},
    {"benchmark/registration.h", forwarding_header},
    {"benchmark/statistics.h", forwarding_header},
    {"benchmark/sysinfo.h", forwarding_header},
    {"benchmark/types.h", forwarding_header},
    {},
};
/* clang-format on */

const char gbench_runtime_source[] = {
#embed "../../../include/benchmark/runtime/registry.cc" suffix(, )
#embed "../../../include/benchmark/runtime/runner.cc" suffix(, )
#embed "../../../include/benchmark/runtime/main.cc" suffix(, 0)
};

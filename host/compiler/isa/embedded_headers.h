/* The files of include/ that C and C++ kernels are compiled with. */
#pragma once

#include "host/os/temporary_file.h"

/* Every header that a kernel can include, by its name in #include. */
extern const struct temporary_file embedded_headers[];

/* The C++ source of the library behind <benchmark/benchmark.h>. */
extern const char gbench_runtime_source[];

/* The name of their directory in debug information. */
#define EMBEDDED_HEADERS_NAME "/barecount/include"

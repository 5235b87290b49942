/*
 * Sources that are written for Google Benchmark: the library that they link with, and their
 * expansion into one kernel for each benchmark instance. Internal to host/compiler.
 */
#pragma once

#include "host/compiler/c_build.h"
#include "host/compiler/compiler.h"

/* Returns true if `build`, whose symbols `object` has, needs the library and has no bc_body. */
bool gbench_is_used(const struct c_build *build, const struct object *object);

/* Compiles the library behind <benchmark/benchmark.h> into `object`, through the cache. */
bool gbench_compile_runtime(struct compiler *compiler, struct bytes *object);

/*
 * Appends a copy of `kernel`, which `compiler` compiled last, to `kernels` for each instance that
 * --filter selects. Runs its executable as a process to list them.
 */
bool gbench_expand_kernel(struct compiler *compiler, const struct kernel *kernel,
                          struct kernel_list *kernels);

/* Fails if the compiled `job` has a --filter that selected no instance. */
bool gbench_check_filter(const struct job *job, struct error *error);

/*
 * The CPU lists in options: --cpus, and --sites, by which the command describes a KVM guest's CPUs.
 */
#pragma once

#include "arch/arch.h"
#include "lib/arena.h"
#include "lib/error.h"

#define MAX_CPUS 4096

/* A set of CPUs, by number and by core type. All zeros is the empty set. */
struct cpu_list {
    uint64_t numbers[MAX_CPUS / 64];
    unsigned lowest, end; /* the least number, and 1 more than the greatest; `end` is 0 for none */
    unsigned types;       /* a bit for each enum core_type */
    bool has_all;
};

/*
 * Parses `text`, a list of numbers, ranges, core types and "all", into `list`. Fails if it is
 * empty.
 */
bool cpu_list_parse(const char *text, struct cpu_list *list, struct error *error);

/* Returns whether `list` names the CPU `number` explicitly. */
bool cpu_list_has_number(const struct cpu_list *list, unsigned number);

/* Returns whether `list` selects the CPU at `location`, by its number, its core type or "all". */
bool cpu_list_contains(const struct cpu_list *list, const struct cpu_location *location);

/* Returns whether the CPUs at `a` and `b` are threads of one core. */
static inline bool cpu_shares_core(const struct cpu_location *a, const struct cpu_location *b)
{
    return a->socket == b->socket && a->core == b->core;
}

/* Returns the name of `type`: "uniform", "performance" or "efficiency". */
const char *core_type_get_name(enum core_type type);

/* Writes `location` to `out` as the JSON members "socket", "core", "thread" and "type". */
void cpu_location_write(const struct cpu_location *location, struct text *out);

/* Under KVM: the host CPU that each of the guest's CPUs is pinned to, and is reported as. */
struct cpu_map {
    const char *text;               /* the value of --sites, or null */
    struct cpu_location *host_cpus; /* indexed by the guest's CPU number */
    size_t count;
};

/* Appends `count` `locations` to `out` as the value of --sites. */
void cpu_map_format(const struct cpu_location *locations, size_t count, struct text *out);

/* Parses `text`, a list of NUMBER:SOCKET:CORE:THREAD, into `map`, allocating from `arena`. */
bool cpu_map_parse(struct arena *arena, const char *text, struct cpu_map *map, struct error *error);

/* Replaces the numbers in `location` with those of its host CPU, if `map` has an entry for it. */
void cpu_map_translate(const struct cpu_map *map, struct cpu_location *location);

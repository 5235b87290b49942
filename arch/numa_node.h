/* The identity of a NUMA node. */
#pragma once

#include "lib/base.h"

/* The zero value is an unknown node. */
struct numa_node {
    bool is_known;
    uint32_t id; /* ACPI's proximity domain, a device tree's numa-node-id, or Linux's number */
};

/* Returns whether `a` and `b` are the same node, or are both unknown. */
static inline bool numa_nodes_equal(struct numa_node a, struct numa_node b)
{
    return a.is_known == b.is_known && a.id == b.id;
}

/* Places a benchmark kernel's memory on NUMA nodes, through Linux's memory policy. */
#pragma once

#include "bench/platform/platform.h"

/* Returns the number of nodes that are online, or 0 for a Linux without NUMA. */
unsigned linux_count_nodes(void);

/* Returns the node of the CPU that the process runs on. */
struct numa_node linux_get_current_node(void);

/* Fails unless `node`, the value of --node, is AUTOMATIC or a node with memory. */
bool linux_check_node(uint64_t node, struct error *error);

/*
 * Call before mapping `region`. Sets its `expected_node` to the --node of `job`, by default
 * `local_node`, and makes new pages prefer that node. Returns false if --node cannot be applied.
 */
bool linux_set_node_policy(struct region *region, const struct job *job,
                           struct numa_node local_node, struct error *error);

/*
 * Call after mapping `region`. Restores the process's policy. If `mapped_size` is not 0, also sets
 * the region's `node` and `is_misplaced`.
 */
void linux_restore_node_policy(struct region *region, uint64_t mapped_size);

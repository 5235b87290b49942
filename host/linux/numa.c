#include "host/linux/numa.h"

#include "host/linux/platform.h"
#include "lib/libc.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Linux's limit. Its system calls expect the number of bits in a mask plus one. */
#define MAX_NODES 1024
#define MASK_BITS (MAX_NODES + 1)
#define PAGES_PER_QUERY 1024

struct policy {
    int mode;
    unsigned long nodes[MAX_NODES / 64];
};

static struct {
    bool is_read;
    struct cpu_list online, with_memory;
    unsigned node_count;
    struct policy inherited; /* the policy at start-up, as set by numactl */
} numa;

/* Lists of nodes have the syntax of lists of CPUs. */
static void read_node_list(const char *name, struct cpu_list *list)
{
    char line[4 * KiB];
    if (linux_read_line(line, sizeof(line), "/sys/devices/system/node/%s", name))
        cpu_list_parse(line, list, &(struct error){});
}

unsigned linux_count_nodes(void)
{
    if (numa.is_read)
        return numa.node_count;
    numa.is_read = true;
    read_node_list("online", &numa.online);
    read_node_list("has_memory", &numa.with_memory);
    for (unsigned node = 0; node < numa.online.end; node++)
        numa.node_count += cpu_list_has_number(&numa.online, node);
    if (numa.node_count > 1)
        syscall(SYS_get_mempolicy, &numa.inherited.mode, numa.inherited.nodes, MASK_BITS, 0, 0);
    return numa.node_count;
}

struct numa_node linux_get_current_node(void)
{
    unsigned node;
    if (linux_count_nodes() == 0 || getcpu(nullptr, &node) != 0)
        return (struct numa_node){};
    return (struct numa_node){true, node};
}

bool linux_check_node(uint64_t node, struct error *error)
{
    if (node == AUTOMATIC)
        return true;
    if (linux_count_nodes() == 0)
        return fail(error, "--node: this Linux shows no NUMA nodes in /sys/devices/system/node");
    return (node < MAX_NODES && cpu_list_has_number(&numa.with_memory, (unsigned)node)) ||
           fail(error, "--node: node %lu has no memory; see /sys/devices/system/node/has_memory",
                node);
}

/* With MPOL_BIND, a full node would invoke the OOM killer. */
static struct policy make_preference(struct numa_node node)
{
    struct policy policy = {.mode = MPOL_PREFERRED};
    policy.nodes[node.id / 64] = BIT(node.id % 64);
    return policy;
}

static bool set_policy(const struct policy *policy)
{
    return syscall(SYS_set_mempolicy, policy->mode, policy->nodes, MASK_BITS) == 0;
}

bool linux_set_node_policy(struct region *region, const struct job *job,
                           struct numa_node local_node, struct error *error)
{
    bool is_explicit = job->machine.node != AUTOMATIC;
    region->expected_node =
        is_explicit ? (struct numa_node){true, (uint32_t)job->machine.node} : local_node;
    if (!is_explicit && numa.inherited.mode != MPOL_DEFAULT)
        region->expected_node = (struct numa_node){};
    if (linux_count_nodes() <= 1 || !region->expected_node.is_known)
        return true;
    struct policy policy = make_preference(region->expected_node);
    if (set_policy(&policy) || !is_explicit)
        return true;
    return fail(error,
                "--node %lu: set_mempolicy: %s; a container needs CAP_SYS_NICE and that node",
                job->machine.node, strerror(errno));
}

/* Leaves `region->node` unknown if the pages are on several nodes, or if move_pages fails. */
static void find_node(struct region *region, uint64_t size)
{
    uint64_t stride = region->page_size ? region->page_size : (uint64_t)getpagesize();
    bool is_mixed = false;
    int first_node = -1;
    for (uint64_t offset = 0; offset < size;) {
        void *pages[PAGES_PER_QUERY];
        int nodes[PAGES_PER_QUERY];
        size_t page_count = 0;
        for (; page_count < PAGES_PER_QUERY && offset < size; offset += stride)
            pages[page_count++] = region->view + offset;
        if (syscall(SYS_move_pages, 0, page_count, pages, nullptr, nodes, 0) != 0)
            return;
        for (size_t i = 0; i < page_count; i++) {
            first_node = first_node < 0 ? nodes[i] : first_node;
            is_mixed |= nodes[i] >= 0 && nodes[i] != first_node;
        }
    }
    if (first_node >= 0 && !is_mixed)
        region->node = (struct numa_node){true, (uint32_t)first_node};
    region->is_misplaced = first_node >= 0 && region->expected_node.is_known &&
                           !numa_nodes_equal(region->node, region->expected_node);
}

void linux_restore_node_policy(struct region *region, uint64_t mapped_size)
{
    if (linux_count_nodes() <= 1) {
        region->node = region->expected_node;
        return;
    }
    set_policy(&numa.inherited);
    /* mbind covers pages that are touched later, and disables automatic NUMA balancing for them. */
    if (mapped_size && region->expected_node.is_known) {
        struct policy policy = make_preference(region->expected_node);
        syscall(SYS_mbind, region->view, mapped_size, policy.mode, policy.nodes, MASK_BITS, 0);
    }
    if (mapped_size && region->kind == REGION_BUFFER)
        find_node(region, mapped_size);
}

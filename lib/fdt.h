/*
 * Parser of flattened device trees. A corrupt tree gives wrong or empty results, but no access out
 * of bounds.
 */
#pragma once

#include "lib/bytes.h"

#define FDT_MAX_DEPTH 16

/* Builds a null-terminated array of `compatible` names. */
#define FDT_NAMES(...) ((const char *const[]){__VA_ARGS__, nullptr})

/* A cursor in a tree. The root of a missing or invalid tree has no properties and no children. */
struct fdt_node {
    struct bytes structure, strings;
    size_t offsets[FDT_MAX_DEPTH]; /* of the root, and of each node down to this one */
    size_t depth;
};

/* Returns the tree at `address`, with the size in its header. Empty if that is null or invalid. */
struct bytes fdt_open(const void *address);

/* Returns the root node of `tree`. */
struct fdt_node fdt_get_root(struct bytes tree);

/* Advances `node` in depth-first order. Returns false after the last node. */
bool fdt_next(struct fdt_node *node);

/*
 * Advances `node` to the next enabled node that matches one of `names`. Returns false if there is
 * none.
 */
bool fdt_find_compatible(struct fdt_node *node, const char *const *names);

/*
 * Sets `node` to the node of `tree` at `path`, an absolute path or an alias. A colon ends `path`,
 * because options follow one in stdout-path. Returns false if there is no such node.
 */
bool fdt_find_path(struct bytes tree, const char *path, struct fdt_node *node);

/* Returns the name of `node` with its unit address, such as "cpu@0". */
const char *fdt_get_name(const struct fdt_node *node);

/* Returns string number `index` of the property `name`, or "" if there is none. */
const char *fdt_get_string(const struct fdt_node *node, const char *name, size_t index);

/* Returns the one-cell or two-cell property `name`, or `fallback` if `node` lacks it. */
uint64_t fdt_get_number(const struct fdt_node *node, const char *name, uint64_t fallback);

/* Returns true if the `compatible` property of `node` contains one of `names`. */
bool fdt_is_compatible(const struct fdt_node *node, const char *const *names);

/* Returns true if the `status` property of `node` is absent, "okay" or "ok". */
bool fdt_is_enabled(const struct fdt_node *node);

struct fdt_range {
    uint64_t address, size;
};

/*
 * Returns entry `index` of the `reg` property of `node`, translated to a CPU physical address.
 * Returns zeros if the entry is missing or no `ranges` property maps it.
 */
struct fdt_range fdt_get_reg(const struct fdt_node *node, size_t index);

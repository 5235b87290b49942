/* The format is that of the Devicetree Specification, chapter 5. Numbers are big-endian. */
#include "lib/fdt.h"

#include "lib/libc.h"

enum { MAGIC = 0, TOTALSIZE = 4, OFF_DT_STRUCT = 8, OFF_DT_STRINGS = 12 };
enum { FDT_BEGIN_NODE = 1, FDT_END_NODE, FDT_PROP, FDT_NOP };
enum { PROP_LEN = 4, PROP_NAMEOFF = 8, PROP_VALUE = 12 };

#define FDT_MAGIC 0xd00dfeed
#define CELL sizeof(uint32_t)
/* A sanity limit. Linux accepts at most 2 MiB. */
#define MAX_TREE_SIZE (16 * MiB)

static uint32_t read_be32(struct bytes bytes, size_t offset)
{
    return __builtin_bswap32((uint32_t)bytes_read_le(bytes, offset, CELL));
}

/* Removes `count` cells from the front of `bytes`, and returns the value of the last two. */
static uint64_t consume_cells(struct bytes *bytes, size_t count)
{
    uint64_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = value << 32 | read_be32(*bytes, i * CELL);
    *bytes = bytes_slice(*bytes, count * CELL, SIZE_MAX);
    return value;
}

/* Returns the string at `offset`, or "" if it has no NUL within `bytes`. */
static const char *get_string(struct bytes bytes, size_t offset)
{
    bytes = bytes_slice(bytes, offset, SIZE_MAX);
    return bytes.size && memchr(bytes.data, 0, bytes.size) ? (const char *)bytes.data : "";
}

struct bytes fdt_open(const void *address)
{
    struct bytes header = {address, address ? TOTALSIZE + CELL : 0};
    if (read_be32(header, MAGIC) != FDT_MAGIC || read_be32(header, TOTALSIZE) > MAX_TREE_SIZE)
        return (struct bytes){};
    return (struct bytes){address, read_be32(header, TOTALSIZE)};
}

static size_t skip_token(struct bytes structure, size_t at)
{
    size_t size = CELL;
    if (read_be32(structure, at) == FDT_BEGIN_NODE)
        size += strlen(get_string(structure, at + CELL)) + 1;
    if (read_be32(structure, at) == FDT_PROP)
        size = PROP_VALUE + (size_t)read_be32(structure, at + PROP_LEN);
    return at + ALIGN_UP(size, CELL);
}

struct fdt_node fdt_get_root(struct bytes tree)
{
    struct fdt_node root = {
        .structure = bytes_slice(tree, read_be32(tree, OFF_DT_STRUCT), SIZE_MAX),
        .strings = bytes_slice(tree, read_be32(tree, OFF_DT_STRINGS), SIZE_MAX),
    };
    while (read_be32(root.structure, root.offsets[0]) == FDT_NOP)
        root.offsets[0] += CELL;
    bool has_root = read_be32(root.structure, root.offsets[0]) == FDT_BEGIN_NODE;
    return has_root && read_be32(tree, MAGIC) == FDT_MAGIC ? root : (struct fdt_node){};
}

static struct fdt_node get_parent(const struct fdt_node *node)
{
    struct fdt_node parent = *node;
    parent.depth -= parent.depth > 0;
    return parent;
}

/* Nodes deeper than FDT_MAX_DEPTH are skipped. */
bool fdt_next(struct fdt_node *node)
{
    size_t open_count = node->depth + 1;
    for (size_t at = node->offsets[node->depth]; open_count > 0;) {
        at = skip_token(node->structure, at);
        uint32_t token = read_be32(node->structure, at);
        if (token == FDT_BEGIN_NODE && open_count < FDT_MAX_DEPTH) {
            node->depth = open_count;
            node->offsets[open_count] = at;
            return true;
        }
        if (token < FDT_BEGIN_NODE || token > FDT_NOP)
            break;
        open_count += token == FDT_BEGIN_NODE;
        open_count -= token == FDT_END_NODE;
    }
    return false;
}

const char *fdt_get_name(const struct fdt_node *node)
{
    return get_string(node->structure, node->offsets[node->depth] + CELL);
}

/* Sets `value` to the property `name`. Returns false if `node` lacks it. */
static bool find_property(const struct fdt_node *node, const char *name, struct bytes *value)
{
    struct bytes structure = node->structure;
    for (size_t at = node->offsets[node->depth];;) {
        at = skip_token(structure, at);
        uint32_t token = read_be32(structure, at);
        if (token != FDT_PROP && token != FDT_NOP)
            return false;
        uint32_t name_offset = read_be32(structure, at + PROP_NAMEOFF);
        if (token == FDT_PROP && strcmp(get_string(node->strings, name_offset), name) == 0) {
            *value = bytes_slice(structure, at + PROP_VALUE, read_be32(structure, at + PROP_LEN));
            return true;
        }
    }
}

static struct bytes get_property(const struct fdt_node *node, const char *name)
{
    struct bytes value = {};
    find_property(node, name, &value);
    return value;
}

const char *fdt_get_string(const struct fdt_node *node, const char *name, size_t index)
{
    struct bytes list = get_property(node, name);
    size_t at = 0;
    for (; index > 0 && at < list.size; index--)
        at += strlen(get_string(list, at)) + 1;
    return get_string(list, at);
}

uint64_t fdt_get_number(const struct fdt_node *node, const char *name, uint64_t fallback)
{
    struct bytes value = get_property(node, name);
    return value.size >= CELL ? consume_cells(&value, MIN(value.size / CELL, 2)) : fallback;
}

bool fdt_is_compatible(const struct fdt_node *node, const char *const *names)
{
    struct bytes list = get_property(node, "compatible");
    for (size_t at = 0; *get_string(list, at); at += strlen(get_string(list, at)) + 1)
        for (size_t i = 0; names[i]; i++)
            if (strcmp(get_string(list, at), names[i]) == 0)
                return true;
    return false;
}

bool fdt_is_enabled(const struct fdt_node *node)
{
    const char *status = fdt_get_string(node, "status", 0);
    return !*status || !strcmp(status, "okay") || !strcmp(status, "ok");
}

bool fdt_find_compatible(struct fdt_node *node, const char *const *names)
{
    while (fdt_next(node))
        if (fdt_is_compatible(node, names) && fdt_is_enabled(node))
            return true;
    return false;
}

/* Moves `node` to the child named by `length` bytes of `name`. The unit address is optional. */
static bool find_child(struct fdt_node *node, const char *name, size_t length)
{
    for (size_t depth = node->depth + 1; fdt_next(node) && node->depth >= depth;) {
        const char *child_name = fdt_get_name(node);
        if (node->depth != depth || strncmp(child_name, name, length) != 0)
            continue;
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): `length` bytes matched */
        if (strchr("@", child_name[length]))
            return true;
    }
    return false;
}

bool fdt_find_path(struct bytes tree, const char *path, struct fdt_node *node)
{
    if (*path != '/') {
        char alias[32];
        snprintf(alias, sizeof(alias), "%.*s", (int)strcspn(path, ":"), path);
        path = fdt_find_path(tree, "/aliases", node) ? fdt_get_string(node, alias, 0) : "";
    }
    *node = fdt_get_root(tree);
    if (*path != '/')
        return false;
    for (size_t length; *path == '/' && (length = strcspn(path + 1, "/:")); path += 1 + length)
        if (!find_child(node, path + 1, length))
            return false;
    return true;
}

/* The cell counts of an address and a size in the children of `bus`. */
static size_t get_address_cells(const struct fdt_node *bus)
{
    return MIN(fdt_get_number(bus, "#address-cells", 2), 4);
}

static size_t get_size_cells(const struct fdt_node *bus)
{
    return MIN(fdt_get_number(bus, "#size-cells", 1), 4);
}

/* Translates `address` from `bus` to its parent bus. An empty `ranges` is the identity. */
static bool translate_address(const struct fdt_node *bus, uint64_t *address)
{
    struct fdt_node parent = get_parent(bus);
    size_t child_cells = get_address_cells(bus), parent_cells = get_address_cells(&parent);
    size_t size_cells = get_size_cells(bus);
    struct bytes ranges;
    if (!find_property(bus, "ranges", &ranges))
        return false;
    if (ranges.size == 0)
        return true;
    while (child_cells > 0 && ranges.size >= (child_cells + parent_cells + size_cells) * CELL) {
        uint64_t offset = *address - consume_cells(&ranges, child_cells);
        uint64_t base = consume_cells(&ranges, parent_cells);
        if (offset < consume_cells(&ranges, size_cells)) {
            *address = base + offset;
            return true;
        }
    }
    return false;
}

struct fdt_range fdt_get_reg(const struct fdt_node *node, size_t index)
{
    struct fdt_node bus = get_parent(node);
    size_t entry_size = (get_address_cells(&bus) + get_size_cells(&bus)) * CELL;
    struct bytes entry = bytes_slice(get_property(node, "reg"), index * entry_size, entry_size);
    if (entry.size == 0 || entry.size < entry_size)
        return (struct fdt_range){};
    struct fdt_range range = {.address = consume_cells(&entry, get_address_cells(&bus))};
    range.size = consume_cells(&entry, get_size_cells(&bus));
    for (; bus.depth > 0; bus = get_parent(&bus))
        if (!translate_address(&bus, &range.address))
            return (struct fdt_range){};
    return range;
}

/* Helpers for the layout that ACPI tables share. */
#pragma once

#include "lib/bytes.h"

enum { TABLE_LENGTH = 4, MADT_ENTRIES = 44 };

/* Returns the bytes of `table`, as many as its header states. Empty if `table` is null. */
static inline struct bytes acpi_get_bytes(const void *table)
{
    struct bytes header = {table, table ? TABLE_LENGTH + 4 : 0};
    return (struct bytes){table, bytes_read_le(header, TABLE_LENGTH, 4)};
}

/*
 * Sets `entry` to the entry of `table` at `*offset`, which starts with a type byte and a length
 * byte, and advances `*offset`. Returns false at the end, or if the entry is malformed.
 */
static inline bool acpi_next_entry(struct bytes table, size_t *offset, struct bytes *entry)
{
    size_t size = bytes_read_le(table, *offset + 1, 1);
    *entry = bytes_slice(table, *offset, size);
    *offset += size;
    return size >= 2 && entry->size == size;
}

/* Describes the board, its firmware and its memory from SMBIOS. Calls no firmware. */
#pragma once

#include "lib/bytes.h"
#include "lib/text.h"

/*
 * Locates the table through the 32-bit or 64-bit `entry_point`. Returns false if that is null or
 * invalid.
 */
bool smbios_open(const void *entry_point);

/* Makes board_describe() include the `model` and `compatible` properties of the device `tree`. */
void board_use_tree(struct bytes tree);

/* Writes the machine record's member "board" to `out`. It contains no serial number or UUID. */
void board_describe(struct text *out);

/* Like board_describe(), for the `size` bytes of the structure table at `table`. */
void smbios_describe(const void *table, size_t size, struct text *out);

/*
 * Returns a hash of the system UUID, to distinguish machines of one model, or 0 if there is none.
 */
uint64_t smbios_hash_uuid(void);

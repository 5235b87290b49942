/* What the catalog compiler and the event lookup share about libpfm4's event tables. */
#pragma once

#include "pmu/catalog_format.h"

/* One of libpfm4's core PMUs. */
struct libpfm_table {
    const char *name;    /* the prefix before "::" */
    const char *sets[3]; /* glob patterns for the catalog sets of the same cores */
};

/* Returns table `index`, or null if it is out of range. A core's preferred table comes first. */
const struct libpfm_table *libpfm_get_table(size_t index);

/* Returns the table called `name`, ignoring case, or null. */
const struct libpfm_table *libpfm_find_table(const char *name);

/* Returns true if `table` describes the cores of the catalog set `set_name`. */
bool libpfm_table_has_set(const struct libpfm_table *table, const char *set_name);

/* Returns the bits of an extra MSR that the mask `fields` of `packed_event.extra_fields` covers. */
uint64_t libpfm_get_field_bits(unsigned fields);

/*
 * Adds the unit mask `next` to `sum`, a unit mask of the same event. A field of the extra MSR that
 * neither selects keeps the default of the one with the higher field. Returns false if the two
 * differ in anything that cannot be combined.
 */
bool libpfm_combine_unit_masks(struct packed_event *sum, const struct packed_event *next);

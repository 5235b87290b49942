/* An array that a kernel fills, and that its result saves. */
#pragma once

#include "lib/base.h"

#define KERNEL_MAX_ARRAYS 8
#define KERNEL_MAX_ARRAY_VALUES (256 * KiB) /* total of all arrays */
/* Between the areas and the control block of address_map.h. The compiler links code to it. */
#define ARRAY_ADDRESS(index) (1728 * MiB + (index) * (8 * MiB))

/* These values are serialized in jobs, so they must not change. */
enum element_type {
    ELEMENT_U8,
    ELEMENT_U16,
    ELEMENT_U32,
    ELEMENT_U64,
    ELEMENT_I8,
    ELEMENT_I16,
    ELEMENT_I32,
    ELEMENT_I64,
    ELEMENT_F32,
    ELEMENT_F64,
    ELEMENT_TYPE_COUNT,
};

struct output_array {
    const char *name;
    enum element_type type;
    const char *count; /* expression: the number of elements */
    const char *unit;  /* "" if the source has none */
    bool is_appended;  /* bc_append fills it with readings of the event that `unit` names */
};

/* Returns the name of `type` in a directive and in a record, such as "u64". */
const char *element_type_get_name(enum element_type type);

/* Returns the size of an element of `type`, in bytes. */
size_t element_type_get_size(enum element_type type);

/* Returns the type that `name` or a C type of that name denotes, or else ELEMENT_TYPE_COUNT. */
enum element_type element_type_parse(const char *name);

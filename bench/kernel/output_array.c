#include "bench/kernel/output_array.h"

#include "lib/libc.h"

static const struct {
    size_t size;
    const char *names[6]; /* the record's name, and then those of C; a null ends them */
} types[ELEMENT_TYPE_COUNT] = {
    [ELEMENT_U8] = {1, {"u8", "uint8_t", "unsigned char"}},
    [ELEMENT_U16] = {2, {"u16", "uint16_t", "unsigned short"}},
    [ELEMENT_U32] = {4, {"u32", "uint32_t", "unsigned", "unsigned int"}},
    [ELEMENT_U64] = {8, {"u64", "uint64_t", "size_t", "unsigned long", "unsigned long long"}},
    [ELEMENT_I8] = {1, {"i8", "int8_t", "signed char"}},
    [ELEMENT_I16] = {2, {"i16", "int16_t", "short"}},
    [ELEMENT_I32] = {4, {"i32", "int32_t", "int"}},
    [ELEMENT_I64] = {8, {"i64", "int64_t", "long", "long long"}},
    [ELEMENT_F32] = {4, {"f32", "float"}},
    [ELEMENT_F64] = {8, {"f64", "double"}},
};

const char *element_type_get_name(enum element_type type)
{
    return types[type].names[0];
}

size_t element_type_get_size(enum element_type type)
{
    return types[type].size;
}

enum element_type element_type_parse(const char *name)
{
    name += strncmp(name, "std::", strlen("std::")) == 0 ? strlen("std::") : 0;
    for (enum element_type type = 0; type < ELEMENT_TYPE_COUNT; type++)
        for (const char *const *candidate = types[type].names; *candidate; candidate++)
            if (strcasecmp(*candidate, name) == 0)
                return type;
    return ELEMENT_TYPE_COUNT;
}

#include "host/compiler/isa/runtime_object.h"

/* The build makes the object for each architecture whose C library it finds. */
static const uint8_t object_x86_64[] = {
#embed "runtime-x86_64.o" suffix(, )
    0};
static const uint8_t object_aarch64[] = {
#embed "runtime-aarch64.o" suffix(, )
    0};

struct bytes runtime_get_object(const struct isa *isa)
{
    if (isa == &isa_aarch64)
        return (struct bytes){object_aarch64, sizeof(object_aarch64) - 1};
    return (struct bytes){object_x86_64, sizeof(object_x86_64) - 1};
}

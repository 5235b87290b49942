/* The object file of runtime/, which is embedded in the command and linked into each program. */
#pragma once

#include "host/compiler/isa/isa.h"
#include "lib/bytes.h"

/* Returns the runtime for `isa`. Its size is 0 if this build has none. */
struct bytes runtime_get_object(const struct isa *isa);

/* The prompt's commands that access architecture-specific registers of the boot CPU. */
#pragma once

#include "lib/error.h"
#include "lib/text.h"

#define REGISTER_COMMAND_MAX_OPERANDS 2

struct register_command {
    const char *name, *arguments, *summary;
    size_t min_operands, max_operands; /* omitted operands are 0 */
    bool (*run)(const uint64_t *operands, struct text *out, struct error *error);
    bool is_write; /* rejected under Secure Boot */
};

/* The commands, terminated by an entry with a null `name`. */
extern const struct register_command register_commands[];

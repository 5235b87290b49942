#include "arch/commands.h"

/* None: a system register is encoded in the instruction, so accessing one needs a kernel. */
const struct register_command register_commands[] = {{}};

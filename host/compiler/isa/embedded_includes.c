/* Embeds the files of include/, so that the command needs no installed data. */
#include "host/compiler/isa/isa.h"

const char gas_directives[] = {
#embed "../../../include/directives.s" suffix(, 0)
};

const char gas_prelude_x86_64[] = {
#embed "../../../include/x86_64/barecount.s" suffix(, 0)
};

const char gas_prelude_aarch64[] = {
#embed "../../../include/aarch64/barecount.s" suffix(, 0)
};

const char nasm_prelude[] = {
#embed "../../../include/x86_64/barecount.asm" suffix(, 0)
};

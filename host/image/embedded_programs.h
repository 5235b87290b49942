/* The UEFI programs that are built into the command: each architecture's image, and sim.efi. */
#pragma once

#include "lib/bytes.h"

#define ARCH_COUNT 2

struct embedded_program {
    const char *arch;
    const char *path;   /* its default boot path on a USB drive */
    struct bytes bytes; /* with an empty plan; no bytes if the build lacked the cross tools */
};

/* Returns the program of architecture `index`, which is less than ARCH_COUNT. */
struct embedded_program embedded_program_get(size_t index);

/* Returns the program of the architecture named `arch`. */
struct embedded_program embedded_program_find(const char *arch);

/* Returns the bytes of sim.efi. */
struct bytes embedded_program_get_simulator(void);

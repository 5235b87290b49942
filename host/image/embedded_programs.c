#include "host/image/embedded_programs.h"

#include "lib/libc.h"

#define PROGRAM_BYTES(name)                                                                        \
    ({                                                                                             \
        extern const uint8_t name[], name##_end[];                                                 \
        (struct bytes){name, (uintptr_t)name##_end - (uintptr_t)(name)};                           \
    })

struct embedded_program embedded_program_get(size_t index)
{
    const struct embedded_program programs[ARCH_COUNT] = {
        {"x86_64", "/EFI/BOOT/BOOTX64.EFI", PROGRAM_BYTES(program_x86_64)},
        {"aarch64", "/EFI/BOOT/BOOTAA64.EFI", PROGRAM_BYTES(program_aarch64)},
    };
    return programs[index];
}

struct embedded_program embedded_program_find(const char *arch)
{
    size_t index = 0;
    while (index + 1 < ARCH_COUNT && strcmp(embedded_program_get(index).arch, arch) != 0)
        index++;
    return embedded_program_get(index);
}

struct bytes embedded_program_get_simulator(void)
{
    return PROGRAM_BYTES(program_sim);
}

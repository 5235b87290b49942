#include "arch/aarch64/bare/hw/arm.h"

#include "arch/ports.h"

#define CTR_DMINLINE GENMASK(19, 16)
#define PAR_F BIT(0)

#define READ_CASE(name)                                                                            \
    case name:                                                                                     \
        return READ(name);
#define WRITE_CASE(name)                                                                           \
    case name:                                                                                     \
        WRITE(name, value);                                                                        \
        break;

uint64_t sysreg_read(enum sysreg name)
{
    switch (name) {
        READABLE_REGISTERS(READ_CASE)
        WRITABLE_REGISTERS(READ_CASE)
    default:
        return 0;
    }
}

void sysreg_write(enum sysreg name, uint64_t value)
{
    switch (name) {
        WRITABLE_REGISTERS(WRITE_CASE)
    default:
        break;
    }
    EXECUTE("isb");
}

void cache_flush(uint64_t address, uint64_t size)
{
    uint64_t line = UINT64_C(4) << FIELD_GET(CTR_DMINLINE, READ(ctr_el0));
    for (uint64_t cursor = address & -line; cursor < address + size; cursor += line)
        __asm__ volatile("dc civac, %0" : : "r"(cursor) : "memory");
    EXECUTE("dsb sy");
}

/* An instruction cache may be indexed by virtual address, so it is invalidated entirely. */
void cache_sync_code(uint64_t address, uint64_t size)
{
    cache_flush(address, size);
    EXECUTE("ic ialluis; dsb ish; isb");
}

bool address_is_mapped(uint64_t address)
{
    if (get_exception_level() == 2)
        __asm__ volatile("at s1e2w, %0; isb" : : "r"(address));
    else
        __asm__ volatile("at s1e1w, %0; isb" : : "r"(address));
    return !(READ(par_el1) & PAR_F);
}

/* There is no I/O address space, so every port reads as an absent one does. */
uint8_t io_port_read(uint16_t)
{
    return UINT8_MAX;
}

void io_port_write(uint16_t, uint8_t)
{
}

uint16_t com_port_get_address(uint64_t)
{
    return 0;
}

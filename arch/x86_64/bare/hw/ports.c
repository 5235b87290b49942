#include "arch/ports.h"

uint8_t io_port_read(uint16_t port)
{
    uint8_t value;
    __asm__ volatile("inb %1, %0" : "=a"(value) : "Nd"(port));
    return value;
}

void io_port_write(uint16_t port, uint8_t value)
{
    __asm__ volatile("outb %0, %1" : : "a"(value), "Nd"(port));
}

uint16_t com_port_get_address(uint64_t number)
{
    static const uint16_t addresses[] = {0, 0x3f8, 0x2f8, 0x3e8, 0x2e8};
    return number < ARRAY_SIZE(addresses) ? addresses[number] : 0;
}

/* Firmware maps all of the address space that it describes. */
bool address_is_mapped(uint64_t)
{
    return true;
}

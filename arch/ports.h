/* Port I/O and address checks, for the image's serial port drivers. */
#pragma once

#include "lib/base.h"

/* Returns a byte from I/O port `port`; 0xff on an architecture without port I/O. */
uint8_t io_port_read(uint16_t port);

/* Writes `value` to I/O port `port`, if the architecture has port I/O. */
void io_port_write(uint16_t port, uint8_t value);

/* Returns the I/O port of COM`number`, counted from 1, or 0 if there is no such port. */
uint16_t com_port_get_address(uint64_t number);

/* Returns whether the firmware's page tables map `address`, so that an access does not fault. */
bool address_is_mapped(uint64_t address);

/* Detects the serial ports, and matches the firmware's terminals to them. */
#pragma once

#include "boot/efi/firmware.h"
#include "boot/uart/uart.h"

struct uart_list {
    struct uart items[16];
    size_t count;
};

/*
 * Fills `list` with the ports that respond, in this order: the address in `config`, the ports of
 * SPCR, DBG2 and the device tree, the COM ports, and PCI devices.
 */
void uart_probe_ports(struct uart_list *list, const struct serial_config *config);

/* Returns the Serial I/O device of the firmware's `terminal`, or null. */
EFI_HANDLE uart_get_terminal_device(EFI_HANDLE terminal);

/* Returns the port in `list` that `terminal` uses, or null if it cannot be identified. */
const struct uart *uart_find_terminal_port(const struct uart_list *list, EFI_HANDLE terminal);

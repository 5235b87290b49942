/* Parses the console's serial port in a device tree. Calls no firmware. */
#pragma once

#include "boot/uart/uart.h"
#include "lib/bytes.h"

/*
 * Sets `uart` to the port at the stdout-path of `tree`, or at serial0. Returns false if it is
 * absent, is disabled or has no driver.
 */
bool uart_parse_fdt(struct bytes tree, struct uart *uart);

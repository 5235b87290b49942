/* Parses the serial ports in ACPI's SPCR and DBG2 tables. Calls no firmware. */
#pragma once

#include "boot/uart/uart.h"
#include "lib/bytes.h"

/* Sets `uart` to the port in the SPCR `table`. Returns false if it is absent or has no driver. */
bool uart_parse_spcr(struct bytes table, struct uart *uart);

/*
 * Sets `uart` to the first supported serial port in the DBG2 `table`. Returns false if there is
 * none.
 */
bool uart_parse_dbg2(struct bytes table, struct uart *uart);

/*
 * The image's console: the screens, and a serial port that the image drives itself. The firmware's
 * terminal on that port is bypassed.
 */
#pragma once

#include "bench/job/serial_config.h"
#include "lib/text.h"

/* Stores `serial`, the value of --serial. Before this call, text goes only to displays. */
void console_configure(const struct serial_config *serial);

/* Opens the configured port. If that fails, logs the error and opens the default port instead. */
void console_open(void);

/* Flushes the serial port, restores its settings, and returns it to the firmware. */
void console_close(void);

/* Returns true if the image drives a serial port. */
bool console_has_port(void);

/* Writes the JSON member "serial_ports" to `out`: the detected ports, in order of preference. */
void console_describe(struct text *out);

/* Writes `string` to the serial port or, if none is open, to the firmware's terminals. */
void serial_write(const char *string);

/* Writes `string` to the screens and the serial port. */
void console_write(const char *string);

/* Disconnects the firmware's terminals from the port until console_close(), for serial_read(). */
void console_acquire_input(void);

/* Reads one `byte` from the serial port without blocking. Returns false if none has arrived. */
bool serial_read(char *byte);

/* Writes a formatted message to the console, wrapped into lines that start with "barecount: ". */
void console_log(const char *format, ...) PRINTF(1);

/*
 * Text output to the devices of the firmware's console: displays and serial terminals. Each is
 * written separately, so that the terminal on the image's own serial port can be omitted.
 */
#pragma once

#include "boot/efi/firmware.h"

struct screen_size {
    size_t columns, rows;
};

/* Directs text to the displays, and leaves Console Control's graphics mode, which would hide it. */
void screen_start(void);

/* Directs text to ConOut, the firmware's combined console, until screen_open(). */
void screen_use_conout(void);

/*
 * Directs text to the displays and to the terminals that `filter` accepts, and clears the displays
 * unless a UEFI shell started the image. U-Boot's console lists no devices; `port_is_console` tells
 * whether it includes the image's serial port.
 */
void screen_open(bool (*filter)(EFI_HANDLE terminal), bool port_is_console);

/*
 * Reserves the firmware's terminals, or U-Boot's entire console, as a substitute for a serial port.
 * They then receive the text of screen_write_reserved() instead of screen_write().
 */
void screen_reserve_terminals(void);

/* Writes the UTF-8 `string` to the reserved devices. */
void screen_write_reserved(const char *string);

/* Calls `visit` for each serial terminal until it returns true. Returns true if it did. */
bool screen_find_terminal(bool (*visit)(EFI_HANDLE terminal));

/* Returns true if the console has a device other than a serial terminal. */
bool screen_has_display(void);

/* Returns true if the firmware's console consists only of the image's serial port. */
bool screen_is_own_port(void);

/*
 * Switches each display with fewer than `row_count` rows to the smallest text mode that has enough,
 * or else to its largest, which clears it. Returns the minimum size over all screens if that has
 * too few rows, and otherwise zeros.
 */
struct screen_size screen_fit_rows(size_t row_count);

/* Makes the cursor visible on every screen. */
void screen_show_cursor(void);

/* Writes the UTF-8 `string` to every device that is not reserved. */
void screen_write(const char *string);

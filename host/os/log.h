/* The command's diagnostics, on standard error. log.c also defines die(). */
#pragma once

#include "lib/text.h"

/* Prints the printf-style `format` as log_format_message() formats it. */
void log_message(const char *format, ...) PRINTF(1);

/*
 * Appends "barecount: " and the lines of `message` to `out`. Control characters are escaped,
 * because a message may quote untrusted input.
 */
void log_format_message(const char *message, struct text *out);

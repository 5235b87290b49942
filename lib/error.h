/* Error messages for the user. The function that detects an error writes the message. */
#pragma once

#include "lib/base.h"

struct error {
    char message[1024];
};

/* Sets the message of `error`. The format arguments may include the previous message. */
void error_set(struct error *error, const char *format, ...) PRINTF(2);

/* Prepends a formatted location, such as "FILE:LINE" or an option, and ": " to the message. */
void error_prefix(struct error *error, const char *format, ...) PRINTF(2);

/*
 * error_set() and error_prefix() as expressions that are false, for `return fail(error, ...)`. They
 * are macros so that static analysis sees the value.
 */
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_in(...) (error_prefix(__VA_ARGS__), false)

/* Like fail(), for a function that returns a pointer. */
#define fail_null(...) (error_set(__VA_ARGS__), nullptr)

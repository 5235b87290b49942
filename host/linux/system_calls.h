/* Sends the system calls of a hosted kernel to its runtime. */
#pragma once

#include "host/linux/platform.h"

/*
 * Makes each later system call of a program raise SIGSYS, and continue at `address`. With 0 they
 * reach Linux. Returns false if Linux cannot intercept them.
 */
bool linux_redirect_system_calls(uint64_t address);

/* Returns true if `info` is the SIGSYS of an intercepted call, which continues with `context`. */
bool linux_handle_system_call(const siginfo_t *info, ucontext_t *context);

/*
 * Per architecture: makes the system call `number`, and returns Linux's result. It uses neither
 * thread-local data nor vector registers, so a program can call it.
 */
long linux_call_raw(long number, const long arguments[6]);

/*
 * Per architecture: changes the `context` of an intercepted system call so that it continues at the
 * runtime's entry `address`. If that is 0, or the call sets the thread pointer, makes the call.
 */
void linux_continue_system_call(ucontext_t *context, uint64_t address);

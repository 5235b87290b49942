/* Turns the linker's messages into errors and warnings for the user. */
#pragma once

#include "host/compiler/source/source.h"

/*
 * If the `messages` of a failed link report undefined symbols, prints all of them under the objects
 * that need them, since the list may not fit an error, and sets the error of `compiler` to a
 * summary. Otherwise sets it to the messages that matter.
 */
void link_errors_report(struct compiler *compiler, const char *messages);

/* Adds the warnings in `messages` to `compiler`, except those that only concern static linking. */
void link_errors_add_warnings(struct compiler *compiler, const char *messages);

/*
 * Returns the member of an archive that defines or uses the symbol `name`, according to the output
 * of --trace-symbol in `messages`, or null. An object that is not in an archive does not count.
 */
const char *link_errors_find_member(struct arena *arena, const char *messages, const char *name);

/* Types for local variables that are freed at the end of their scope, even on an early return. */
#pragma once

#include "host/os/file.h"
#include "lib/arena.h"

#include <unistd.h>

/* Closes `*descriptor` unless it is negative. */
static inline void close_if_open(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}

#define SCOPED_ARENA [[gnu::cleanup(arena_free)]] struct arena
#define SCOPED_TEXT [[gnu::cleanup(text_free)]] struct text
#define SCOPED_FILE [[gnu::cleanup(memory_file_close)]] struct memory_file
#define SCOPED_DESCRIPTOR [[gnu::cleanup(close_if_open)]] int

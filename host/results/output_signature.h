/* Recognizes the files that barecount writes with -o, from this version and from earlier ones. */
#pragma once

#include "lib/base.h"

/* Enough for the first record of a file, which describes every CPU. */
#define SIGNATURE_READ_SIZE (8 * MiB)

/*
 * Returns true if the string `head`, the start of a file, is in one of barecount's output formats.
 */
bool has_output_signature(const char *head);

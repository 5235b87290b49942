/* Quoting for the command lines that messages suggest. */
#pragma once

#include "lib/text.h"

/* Appends `word` to `out`, quoted as one word for a shell, with control characters escaped. */
void shell_add_word(struct text *out, const char *word);

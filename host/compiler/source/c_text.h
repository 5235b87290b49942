/* What the text of a C or C++ source shows of a function, without preprocessing or parsing it. */
#pragma once

#include "lib/arena.h"

/* Returns a copy of `text` in which comments and the content of literals are spaces. */
char *c_text_mask_comments(struct arena *arena, const char *text);

/* Returns the statements of the function `name` in the masked `text`, or null if it has none. */
const char *c_text_find_body(struct arena *arena, const char *text, const char *name);

/* Returns true if `body` has an operator, or a call other than of a BC_ macro. */
bool c_text_has_computation(const char *body);

/* Returns true if the parentheses of a for or while statement in `body` contain the word `name`. */
bool c_text_has_loop_over(struct arena *arena, const char *body, const char *name);

/* Returns true if `body`, or a function in the masked `text` that it reaches, has a loop. */
bool c_text_reaches_loop(struct arena *arena, const char *text, const char *body);

/* The speculation controls that Linux offers one process. Child processes inherit them. */
#pragma once

#include "arch/cpu_settings.h"

/* Returns the controls whose state Linux reports, as a request that would restore them. */
struct switch_list linux_get_speculation(void);

/*
 * Sets the controls of this process as `request` says. Returns false and sets `error` if a control
 * would not have the requested state.
 */
bool linux_set_speculation(const struct switch_list *request, struct error *error);

/* Appends each control whose state Linux reports to `out`, as a member of "state". */
void linux_describe_speculation(struct text *out);

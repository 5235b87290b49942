/*
 * Detects stalled counters in a guest. A hypervisor may accept an event select value and never run
 * the counter: its host has no physical counter free, or an event filter denies the event. The
 * registers read back unchanged and the count stays 0, so only a sentinel, an event that must
 * count, reveals it.
 */
#pragma once

#include "bench/measure/pass.h"

/*
 * Disables programmable counters, highest first, until all usable counters count when started
 * together. `m` is an open measurement. Does nothing outside a guest.
 */
void guest_limit_counters(struct measurement *m);

/*
 * Verifies each zero count of `pass`, whose counters have been stopped. An event whose counter was
 * stalled is moved to a further pass, or gets a reason. Does nothing outside a guest.
 */
void guest_verify_zero_counts(const struct pass *pass);

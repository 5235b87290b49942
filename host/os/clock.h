/* The host's monotonic clock. */
#pragma once

/* Returns the seconds since an arbitrary origin, from CLOCK_MONOTONIC. */
double clock_get_seconds(void);

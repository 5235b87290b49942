/* The "firmware" record: what the image found in the firmware's tables, without serial numbers. */
#pragma once

#include "lib/text.h"

/* Appends the record to `out`. */
void firmware_write_record(struct text *out);

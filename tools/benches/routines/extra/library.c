#include "../routine.h"

#include <math.h>

#define CALL_COUNT (2 * WORK_PERCENT)

BC_ABOUT("calls the C library's exp");

static volatile double step = 0.01;

void bc_body(void)
{
    for (int i = 0; i < CALL_COUNT; i++)
        BC_KEEP(exp(i * step));
}

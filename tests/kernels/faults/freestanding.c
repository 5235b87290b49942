/* Faults in an inlined function, or by calling a null pointer. */
#include <barecount.h>

BC_PARAM(calls_null, "0,1");

static int *volatile pointer;
static int (*volatile function)(void);

static inline int load(const volatile int *address)
{
    return *address; /* LOAD */
}

void bc_body(void)
{
    if (calls_null)
        BC_KEEP(function() + 1); /* CALL */
    else
        BC_KEEP(load(pointer) + 1);
}

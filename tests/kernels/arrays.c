/* Fills arrays of several types in each stage. tests/support/arrays.bash has the expected values.
 */
#include <barecount.h>

BC_PARAM(n, "3");
BC_OUTPUT_ARRAY(uint64_t, large, "3", "");
BC_OUTPUT_ARRAY(int64_t, negative, "2", "");
BC_OUTPUT_ARRAY(int8_t, stages, "n + 1", "step");
BC_OUTPUT_ARRAY(double, reals, "3", "");
BC_OUTPUT_ARRAY(float, singles, "1", "");
BC_OUTPUT_ARRAY(uint64_t, stamps, "4", "");
BC_OUTPUT_ARRAY(uint64_t, retired, "8", "instructions");

void bc_once(void)
{
    stages[0] = -128;
}

void bc_init(void)
{
    stages[1] = 0;
}

void bc_body(void)
{
    stages[1]++;
    large[0] = UINT64_MAX;
    large[1] = (UINT64_C(1) << 53) + 1;
    large[2] = UINT64_C(1) << 53;
    negative[0] = INT64_MIN;
    negative[1] = -1;
    reals[0] = 0.25;
    reals[1] = -1e300;
    reals[2] = __builtin_inf();
    singles[0] = 0.1F;
    for (int64_t i = 0; i < 2 * n; i++)
        BC_APPEND(stamps);
    BC_APPEND(retired);
    BC_APPEND(retired);
    __asm__ __volatile__("nop; nop; nop");
    BC_APPEND(retired);
}

bool bc_check(void)
{
    stages[2] = 127;
    return true;
}

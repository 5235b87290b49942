/* The main() of every unit test program. */
#include "tests/unit/support/unit.h"

#include <assert.h>

enum { MAX_TEST_COUNT = 128 };

struct unit_fixtures unit_fixtures;

static struct CMUnitTest tests[MAX_TEST_COUNT];
static size_t test_count;

void unit_register_test(const char *name, CMUnitTestFunction function)
{
    assert(test_count < MAX_TEST_COUNT);
    tests[test_count++] = (struct CMUnitTest){
        .name = name,
        .test_func = function,
        .setup_func = unit_fixtures.set_up,
        .teardown_func = unit_fixtures.tear_down,
    };
}

int main(void)
{
    /* cmocka_run_group_tests() expands to this call, but needs an array of exactly that size. */
    return _cmocka_run_group_tests("tests", tests, test_count, unit_fixtures.set_up_group,
                                   unit_fixtures.tear_down_group);
}

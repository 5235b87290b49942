/* What every unit test includes. */
#pragma once

#include "bench/stats/random.h"
#include "lib/error.h"
#include "lib/libc.h"

#include <setjmp.h>

/* cmocka has a fail() of its own. */
#undef fail
#include <cmocka.h>

/* Defines a test and registers it. The tests of a program run in source order. */
#define TEST(name)                                                                                 \
    static void name(void **state);                                                                \
    [[gnu::constructor(1000 + __LINE__)]] static void register_##name(void)                        \
    {                                                                                              \
        unit_register_test(#name, name);                                                           \
    }                                                                                              \
    static void name([[maybe_unused]] void **state)

/* Functions that run around each test, and around all tests of the program. Each may be null. */
struct unit_fixtures {
    CMFixtureFunction set_up, tear_down, set_up_group, tear_down_group;
};

/* Sets the program's fixtures from designated initializers of struct unit_fixtures. */
#define FIXTURES(...)                                                                              \
    [[gnu::constructor(999)]] static void register_fixtures(void)                                  \
    {                                                                                              \
        unit_fixtures = (struct unit_fixtures){__VA_ARGS__};                                       \
    }

extern struct unit_fixtures unit_fixtures;

/* Appends `function` to the tests that main() runs. TEST() calls this. */
void unit_register_test(const char *name, CMUnitTestFunction function);

#define assert_mentions(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("no \"%s\" in \"%s\"", part, text);                                           \
    } while (0)

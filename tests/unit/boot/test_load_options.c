#include "boot/load_options.h"
#include "tests/unit/support/unit.h"

static void assert_decoded(const void *bytes, size_t size, const char *expected)
{
    struct text out = {};
    load_options_decode(bytes, size, &out);
    assert_string_equal(text_string(&out), expected);
    text_free(&out);
}

#define EXPECT(literal, expected)                                                                  \
    assert_decoded(literal, sizeof(literal) - sizeof((literal)[0]), expected)

TEST(test_load_options_decode_accepts_utf16_and_ascii)
{
    EXPECT(u"--then exit", "--then exit");
    EXPECT(u"\ufeff-e caf\u00e9\0\1junk", "-e caf\xc3\xa9");
    EXPECT(u" \\EFI\\Barecount.EFI selftest", " selftest");
    EXPECT(u"x.efi", "");
    EXPECT("--then exit", "--then exit");
    EXPECT("latency/*\n", "latency/*\n");
}

TEST(test_load_options_decode_ignores_binary_data)
{
    /* The GUID with which edk2 marks the entries that it made itself. */
    EXPECT("\x4e\xac\x08\x81\x11\x9f\x59\x4d\x85\x0e\xe2\x1a\x52\x2c\x59\xb2", "");
    EXPECT("WINDOWS\0\1\0\0\0-\0", "");
    EXPECT("\0\0BO", "");
    EXPECT("RC", "");
    EXPECT("A\0\0\0", "");
    assert_decoded(nullptr, 8, "");
    for (uint64_t round = 0, seed = 1; round < 1000; round++) {
        uint64_t guid[2] = {random_next(&seed) | 0x80, random_next(&seed)};
        assert_decoded(guid, 1 + round % sizeof(guid), "");
    }
}

TEST(test_load_options_are_for_linux_rejects_jobs)
{
    static const char *const jobs[] = {
        "",          "selftest",       "latency/* -p size=4K", "--then=exit", "scan --codes 1",
        "@more.cfg", "-e cpu/event=1/"};
    for (int is_bootargs = 0; is_bootargs < 2; is_bootargs++) {
        for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
            assert_false(load_options_are_for_linux(jobs[i], is_bootargs));
        assert_true(load_options_are_for_linux("console=ttyS0,115200 root=/dev/ram0", is_bootargs));
        assert_true(load_options_are_for_linux("quiet root=/dev/sda1 -- single", is_bootargs));
    }
    assert_true(load_options_are_for_linux("earlycon", true));
    assert_false(load_options_are_for_linux("latency/imull", false));
}

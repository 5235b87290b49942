/* Tests the prompt's line editor and its screen output. */
#include "boot/console/line_editor.h"
#include "tests/unit/support/unit.h"

static struct editor editor;

/* Feeds `keys` to the editor, and returns the last line entered, or "none". */
static const char *type_keys(const char *keys)
{
    static char entered[EDITOR_MAX_LINE + 1];
    strcpy(entered, "none");
    for (; *keys; keys++) {
        if (!editor_handle_key(&editor, *keys))
            continue;
        snprintf(entered, sizeof(entered), "%s", text_string(&editor.line));
        editor_reset(&editor);
    }
    return entered;
}

TEST(test_editor_handle_key_decodes_terminal_sequences)
{
    assert_string_equal(type_keys("rum\177n\r\n"), "run");
    assert_string_equal(type_keys("rn\033[Du\033[Hx\b\033OF!\n"), "run!");
    assert_string_equal(type_keys("abc\033[1~\033[3~\033[4~d\033[15~\033[5~\r"), "bcd");
    assert_string_equal(type_keys("one two  \027six\001\006\013ff\r"), "off");
    assert_string_equal(type_keys("junk\025a\tb\r"), "a b");
    assert_string_equal(type_keys("poweroff\003"), "");
}

TEST(test_editor_history_keeps_newest_lines_and_draft)
{
    type_keys("first\rsecond\rsecond\r \r");
    assert_string_equal(type_keys("\033[A\033[A\r"), "first");
    assert_string_equal(type_keys("draft\033[A\033[B\033[B\r"), "draft");
    char line[16];
    for (int i = 0; i < 100; i++) {
        snprintf(line, sizeof(line), "%d\r", i);
        type_keys(line);
    }
    for (int i = 0; i < 100; i++)
        type_keys("\033[A");
    assert_string_equal(type_keys("\r"), "36");
}

TEST(test_editor_handle_key_flags_overflow)
{
    for (int i = 0; i <= EDITOR_MAX_LINE; i++) {
        assert_false(editor.overflowed);
        type_keys("x");
    }
    type_keys("\b");
    assert_true(editor.overflowed);
    type_keys("\025");
    assert_false(editor.overflowed);
}

TEST(test_editor_draw_shows_text_around_cursor)
{
    static const char keys[] = "abcdefgh ijklmnop qrstuvw\001\002\002\002\004\005\006\b\020\016";
    char screen[EDITOR_WIDTH + 1], expected[EDITOR_WIDTH + 1];
    size_t column = 0;
    uint64_t seed = 1;
    memset(screen, ' ', sizeof(screen));
    for (int i = 0; i < 50000; i++) {
        editor_handle_key(&editor, keys[random_next(&seed) % (sizeof(keys) - 1)]);
        if (random_next(&seed) % 3 == 0)
            continue;
        struct text out = {};
        editor_draw(&editor, &out);
        for (const char *at = text_string(&out); *at; at++) {
            assert_true(*at == '\b' ? column > 0 : column < EDITOR_WIDTH);
            if (*at == '\b')
                column--;
            else
                screen[column++] = *at;
        }
        text_free(&out);
        snprintf(expected, sizeof(expected), "%-*s", EDITOR_WIDTH,
                 text_string(&editor.line) + editor.cursor - column);
        assert_memory_equal(screen, expected, EDITOR_WIDTH);
    }
}

static int reset_editor(void **)
{
    editor_free(&editor);
    editor = (struct editor){};
    return 0;
}

FIXTURES(.tear_down = reset_editor)

#include "boot/console/line_editor.h"

#include "lib/libc.h"

#define ESC '\033'
#define DEL '\177'
#define SCROLL_STEP (EDITOR_WIDTH / 2)

static void copy_text(struct text *text, const struct text *source)
{
    text_truncate(text, 0);
    text_add(text, text_string(source));
}

static void erase_range(struct editor *editor, size_t from, size_t to)
{
    struct text *line = &editor->line;
    if (from == to)
        return;
    memmove(line->data + from, line->data + to, line->length - to);
    text_truncate(line, line->length - (to - from));
    editor->cursor = from;
    editor->overflowed &= line->length > 0;
}

static void insert_char(struct editor *editor, char character)
{
    struct text *line = &editor->line;
    editor->overflowed |= line->length == EDITOR_MAX_LINE;
    if (line->length == EDITOR_MAX_LINE)
        return;
    text_add(line, " ");
    char *at = line->data + editor->cursor++;
    memmove(at + 1, at, line->length - editor->cursor);
    *at = character;
}

static size_t find_word_start(const struct editor *editor)
{
    size_t at = editor->cursor;
    while (at > 0 && editor->line.data[at - 1] == ' ')
        at--;
    while (at > 0 && editor->line.data[at - 1] != ' ')
        at--;
    return at;
}

static void recall_history(struct editor *editor, size_t index)
{
    if (index > EDITOR_HISTORY || (index > 0 && editor->history[index].length == 0))
        return;
    if (editor->history_index == 0)
        copy_text(&editor->history[0], &editor->line);
    copy_text(&editor->line, &editor->history[index]);
    editor->history_index = index;
    editor->cursor = editor->line.length;
}

static void add_to_history(struct editor *editor)
{
    struct text *history = editor->history;
    const char *line = text_string(&editor->line);
    if (editor->overflowed || !line[strspn(line, " ")] || !strcmp(line, text_string(&history[1])))
        return;
    struct text oldest = history[EDITOR_HISTORY];
    memmove(&history[2], &history[1], (EDITOR_HISTORY - 1) * sizeof(*history));
    history[1] = oldest;
    copy_text(&history[1], &editor->line);
}

/*
 * Returns the key for ESC [ or ESC O followed by a letter, or by a digit and a tilde; otherwise 0.
 */
static char decode_sequence(char parameter, char final)
{
    static const char names[] = "ABCDHF13478";
    static const char keys[] = {KEY_UP,   KEY_DOWN,   KEY_RIGHT, KEY_LEFT, KEY_HOME, KEY_END,
                                KEY_HOME, KEY_DELETE, KEY_END,   KEY_HOME, KEY_END,  0};
    const char *name = strchr(names, final == '~' ? parameter : final);
    return keys[name ? (size_t)(name - names) : sizeof(keys) - 1];
}

/* Returns the key that `byte` completes, or 0 in the middle of an escape sequence. */
static char decode_byte(struct editor *editor, char byte)
{
    if (editor->state == EDITOR_SEQUENCE && byte >= ' ' && byte < '@') {
        editor->parameter = (char)(editor->parameter ? '?' : byte);
        return 0;
    }
    if (editor->state == EDITOR_ESCAPE && (byte == '[' || byte == 'O')) {
        editor->state = EDITOR_SEQUENCE;
        editor->parameter = 0;
        return 0;
    }
    bool final = editor->state == EDITOR_SEQUENCE && byte >= '@';
    editor->state = byte == ESC ? EDITOR_ESCAPE : EDITOR_TEXT;
    if (final)
        return decode_sequence(editor->parameter, byte);
    return byte;
}

static void apply_key(struct editor *editor, char key)
{
    size_t cursor = editor->cursor, length = editor->line.length;
    size_t before = cursor - (cursor > 0), after = cursor + (cursor < length);
    if (key == KEY_HOME || key == KEY_END)
        editor->cursor = key == KEY_HOME ? 0 : length;
    else if (key == KEY_LEFT || key == KEY_RIGHT)
        editor->cursor = key == KEY_LEFT ? before : after;
    else if (key == KEY_UP || key == KEY_DOWN)
        recall_history(editor,
                       key == KEY_UP ? editor->history_index + 1 : editor->history_index - 1);
    else if (key == '\b' || key == DEL)
        erase_range(editor, before, cursor);
    else if (key == KEY_DELETE || key == CONTROL_KEY('K'))
        erase_range(editor, cursor, key == KEY_DELETE ? after : length);
    else if (key == CONTROL_KEY('U') || key == CONTROL_KEY('W'))
        erase_range(editor, key == CONTROL_KEY('U') ? 0 : find_word_start(editor), cursor);
    else if (key == KEY_CANCEL)
        erase_range(editor, 0, length);
    else if (key == '\t' || (uint8_t)key >= ' ')
        insert_char(editor, (char)(key == '\t' ? ' ' : key));
}

bool editor_handle_key(struct editor *editor, char key)
{
    bool after_return = editor->previous_key == '\r';
    editor->previous_key = key;
    key = decode_byte(editor, key);
    apply_key(editor, key);
    bool entered = key == '\r' || (key == '\n' && !after_return) || key == KEY_CANCEL;
    if (entered)
        add_to_history(editor);
    return entered;
}

static void scroll_to_cursor(struct editor *editor)
{
    while (editor->cursor < editor->scroll_offset + (editor->scroll_offset > 0))
        editor->scroll_offset -= SCROLL_STEP;
    while (editor->cursor >= editor->scroll_offset + EDITOR_WIDTH)
        editor->scroll_offset += SCROLL_STEP;
}

void editor_draw(struct editor *editor, struct text *out)
{
    char view[EDITOR_WIDTH + 1];
    scroll_to_cursor(editor);
    snprintf(view, sizeof(view), "%s", text_string(&editor->line) + editor->scroll_offset);
    for (char *at = view; *at; at++)
        *at = (char)((uint8_t)*at < DEL ? *at : '?');

    size_t column = editor->displayed_cursor, cursor = editor->cursor - editor->scroll_offset;
    if (strcmp(view, editor->displayed) != 0) {
        size_t common = 0, length = strlen(view), end = MAX(length, strlen(editor->displayed));
        while (common < column && view[common] == editor->displayed[common])
            common++;
        text_repeat(out, '\b', column - common);
        text_add(out, view + common);
        text_repeat(out, ' ', end - length);
        column = end;
    }
    if (cursor < column)
        text_repeat(out, '\b', column - cursor);
    else
        text_append(out, view + column, cursor - column);
    memcpy(editor->displayed, view, sizeof(view));
    editor->displayed_cursor = cursor;
}

void editor_reset(struct editor *editor)
{
    text_truncate(&editor->line, 0);
    editor->cursor = editor->history_index = editor->scroll_offset = editor->displayed_cursor = 0;
    editor->overflowed = false;
    editor->displayed[0] = '\0';
}

void editor_free(struct editor *editor)
{
    text_free(&editor->line);
    for (size_t i = 0; i <= EDITOR_HISTORY; i++)
        text_free(&editor->history[i]);
}

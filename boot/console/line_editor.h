/*
 * Line editing and history for the prompt. The only cursor movement is backspace, which every
 * terminal and firmware screen supports, so a long line scrolls horizontally.
 */
#pragma once

#include "lib/text.h"

#define EDITOR_MAX_LINE 4096
#define EDITOR_HISTORY 64
#define EDITOR_WIDTH 68 /* the columns after the prompt on an 80-column screen */

/* Keys are bytes. Editing keys have the control codes of their Emacs bindings. */
#define CONTROL_KEY(letter) ((letter) - '@')
enum key {
    KEY_HOME = CONTROL_KEY('A'),
    KEY_LEFT = CONTROL_KEY('B'),
    KEY_CANCEL = CONTROL_KEY('C'),
    KEY_DELETE = CONTROL_KEY('D'),
    KEY_END = CONTROL_KEY('E'),
    KEY_RIGHT = CONTROL_KEY('F'),
    KEY_DOWN = CONTROL_KEY('N'),
    KEY_UP = CONTROL_KEY('P'),
};

/* Zero-initialize it. */
struct editor {
    struct text line;
    size_t cursor;
    bool overflowed; /* characters beyond EDITOR_MAX_LINE were dropped */

    struct text history[EDITOR_HISTORY + 1]; /* the draft, then earlier lines from the newest */
    size_t history_index;
    char previous_key;
    enum { EDITOR_TEXT, EDITOR_ESCAPE, EDITOR_SEQUENCE } state;
    char parameter; /* the first byte of an escape sequence's parameters */

    char displayed[EDITOR_WIDTH + 1];
    size_t scroll_offset, displayed_cursor; /* an index in `line`, and one in `displayed` */
};

/* Applies `key`, which may be a byte of an escape sequence. Returns true if it ends the line. */
bool editor_handle_key(struct editor *editor, char key);

/* Appends to `out` the characters that update the display to the current line and cursor. */
void editor_draw(struct editor *editor, struct text *out);

/* Clears the line of `editor` for a new prompt, and keeps the history. */
void editor_reset(struct editor *editor);

/* Frees the line and the history of `editor`. */
void editor_free(struct editor *editor);

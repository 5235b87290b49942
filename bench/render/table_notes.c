/* What a table says once, at the end of a run: notes, footnotes and the reasons for no value. */
#include "bench/record/string_set.h"
#include "bench/render/table.h"

#define MAX_NOTES 200
#define MAX_LISTED_NAMES 6
#define MAX_COUNTED_NAMES 500
#define NUMBER_CHARACTERS "-.0123456789"

void table_add_note(struct table *table, const char *format, ...)
{
    char line[320];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    struct text note = {};
    text_add(&note, "\n");
    text_add_printable(&note, line);
    text_add(&note, "\n");
    if (!strstr(text_string(&table->notes), note.data) && table->note_count++ < MAX_NOTES)
        text_add(&table->notes, note.data + (table->notes.length > 0));
    text_free(&note);
}

struct missing_values *table_find_missing(const struct table *table, const char *reason)
{
    for (size_t i = 0; i < table->missing_count; i++)
        if (strcmp(table->missing[i].reason, reason) == 0)
            return &table->missing[i];
    return nullptr;
}

void table_add_missing(struct table *table, const char *name, const char *reason)
{
    struct missing_values *missing = table_find_missing(table, reason);
    if (!missing && table->note_count++ < MAX_NOTES) {
        ARENA_PUSH(&table->arena, table->missing, table->missing_count,
                   (struct missing_values){.reason = arena_printf(&table->arena, "%s", reason)});
        missing = &table->missing[table->missing_count - 1];
    }
    if (missing && missing->names.count < MAX_COUNTED_NAMES)
        string_set_add(&table->arena, &missing->names, name);
}

void table_append_names(struct text *out, const struct string_list *names)
{
    for (size_t i = 0; i < MIN(names->count, MAX_LISTED_NAMES); i++)
        text_printf(out, "%s%.128s", i > 0 ? ", " : "", names->items[i]);
    if (names->count > MAX_LISTED_NAMES)
        text_printf(out, " and %zu more", names->count - MAX_LISTED_NAMES);
}

/* Only a number that starts a word is skipped, so the events r01 and r02 stay distinct. */
static bool is_equal_except_numbers(const char *a, const char *b)
{
    for (char previous = ' ';; previous = *a++, b++) {
        if (previous == ' ' || previous == '(') {
            a += strspn(a, NUMBER_CHARACTERS);
            b += strspn(b, NUMBER_CHARACTERS);
        }
        if (*a != *b || !*a)
            return *a == *b;
    }
}

size_t table_add_footnote(struct table *table, const char *text)
{
    for (size_t i = 0; i < table->footnote_count; i++) {
        struct footnote *footnote = &table->footnotes[i];
        if (is_equal_except_numbers(footnote->text, text)) {
            footnote->has_other_numbers |= strcmp(footnote->text, text) != 0;
            return i + 1;
        }
    }
    if (table->footnote_count == MAX_NOTES)
        return 0;
    ARENA_PUSH(&table->arena, table->footnotes, table->footnote_count,
               (struct footnote){.text = arena_printf(&table->arena, "%s", text)});
    return table->footnote_count;
}

static void add_missing_values(const struct table *table, const struct missing_values *missing,
                               struct text *out)
{
    bool is_in_header = table->pmu_absence && strcmp(missing->reason, table->pmu_absence) == 0;
    struct text names = {};
    table_append_names(&names, &missing->names);
    table_printf(out, 2, "- %s: %s", text_string(&names),
                 is_in_header ? "there is no PMU" : missing->reason);
    text_free(&names);
}

void table_flush(struct table *table, struct text *out)
{
    if (table->note_count + table->footnote_count > 0)
        text_add(out, "\n");
    for (size_t i = 0; i < table->footnote_count; i++)
        table_printf(out, 4, "[%zu] %s%s", i + 1, table->footnotes[i].text,
                     table->footnotes[i].has_other_numbers ? " (numbers from the first such row)"
                                                           : "");
    for (char *line = table->notes.data; line && *line;) {
        char *end = strchr(line, '\n');
        *end = '\0';
        if (*line)
            table_wrap(out, line, 2);
        line = end + 1;
    }
    for (size_t i = 0; i < table->missing_count; i++)
        add_missing_values(table, &table->missing[i], out);
    if (table->note_count > MAX_NOTES)
        text_add(out, "The records hold more reasons than these.\n");
    text_free(&table->notes);
    text_free(&table->heading);
    text_free(&table->last_advice);
    arena_free(&table->arena);
    *table = (struct table){.is_verbose = table->is_verbose};
}

#include "bench/views/view_cpu_matrix.h"

#include "bench/record/record.h"
#include "lib/libc.h"

#define CELL_WIDTH 10
#define LABEL_WIDTH 6
#define COLUMNS ((TABLE_WIDTH - LABEL_WIDTH) / CELL_WIDTH)

static void add_cell(struct cpu_matrix *matrix, const char *title, const struct json *result,
                     const char *text, struct text *out)
{
    struct matrix_cell cell = {.row = json_get_integer(result, "cpu"),
                               .column = (int64_t)table_get_corunner_cpu(result)};
    const struct matrix_cell *last =
        matrix->cell_count ? &matrix->cells[matrix->cell_count - 1] : nullptr;
    if (last && (strcmp(title, matrix->title) != 0 || cell.row < last->row ||
                 (cell.row == last->row && cell.column <= last->column)))
        matrix_flush(matrix, out);
    if (matrix->cell_count == 0)
        matrix->title = arena_printf(&matrix->arena, "%s", title);
    cell.text = arena_printf(&matrix->arena, "%s", text);
    if (matrix->cpu_count == 0 || cell.column > matrix->cpus[matrix->cpu_count - 1])
        ARENA_PUSH(&matrix->arena, matrix->cpus, matrix->cpu_count, cell.column);
    ARENA_PUSH(&matrix->arena, matrix->cells, matrix->cell_count, cell);
}

/* A cell shows time, since the two CPUs' cycles may differ in length. */
void matrix_add_result(struct cpu_matrix *matrix, struct table *table, const struct json *result,
                       struct text *out)
{
    struct text title = {};
    table_append_name(&title, result);
    text_add(&title, ": ns");
    if (json_get(result, "work")) {
        text_add(&title, " per ");
        text_add_printable(&title, json_get_string(result, "work_unit"));
    }
    const struct json *time = json_get(json_get(result, "outputs"), "time");
    struct cell cell =
        time ? table_format_value(table, result, time, "value") : (struct cell){"- "};
    const char *status = json_get_string(result, "status");
    if (status_read(result) != STATUS_OK)
        table_add_note(table, "%s, %ld with %.0f: %s: %s", json_get_string(result, "kernel"),
                       json_get_integer(result, "cpu"), table_get_corunner_cpu(result), status,
                       json_get_string(result, "message"));
    add_cell(matrix, title.data, result, cell.text, out);
    text_truncate(&table->heading, 0);
    text_free(&title);
}

/* Appends the `count` columns for `cpus`. The cells of `matrix` are in row-major order. */
static void add_band(const struct cpu_matrix *matrix, const int64_t *cpus, size_t count,
                     struct text *out)
{
    text_printf(out, "%*s", LABEL_WIDTH, "cpu");
    for (size_t i = 0; i < count; i++)
        text_printf(out, "%*ld", CELL_WIDTH - (i == 0), cpus[i]);
    const struct matrix_cell *last = nullptr;
    size_t column = 0;
    for (const struct matrix_cell *cell = matrix->cells; cell < matrix->cells + matrix->cell_count;
         cell++) {
        if (cell->column < cpus[0] || cell->column > cpus[count - 1])
            continue;
        if (!last || last->row != cell->row) {
            table_end_line(out);
            text_printf(out, "%*ld", LABEL_WIDTH, cell->row);
            column = 0;
        }
        for (; column < count && cpus[column] < cell->column; column++)
            text_repeat(out, ' ', CELL_WIDTH);
        text_printf(out, " %*s", CELL_WIDTH - 1, cell->text);
        column++;
        last = cell;
    }
    table_end_line(out);
}

void matrix_flush(struct cpu_matrix *matrix, struct text *out)
{
    if (matrix->cell_count > 0) {
        text_add(out, "\n");
        table_wrap(out, matrix->title, 4);
    }
    for (size_t first = 0; first < matrix->cpu_count; first += COLUMNS)
        add_band(matrix, matrix->cpus + first, MIN(COLUMNS, matrix->cpu_count - first), out);
    arena_free(&matrix->arena);
    *matrix = (struct cpu_matrix){};
}

#include "bench/views/view_array.h"

#include "bench/record/scientific.h"
#include "lib/libc.h"
#include "lib/parse.h"

#define COLUMNS 64
#define LABEL_WIDTH 13
#define SERIES_ROWS 4
#define HISTOGRAM_ROWS 3
#define LABEL_DIGITS 6
/* An array of at most this many values is listed instead of drawn. */
#define MAX_LISTED 8
/* A rare interrupt would flatten the rest, so one in this many values may lie above the axis. */
#define OUTLIER_DIVISOR 100

/* A value, and the element that has its exact text; that is null for a difference. */
struct point {
    double value;
    const struct json *element;
};

/* The finite values of an array, or the increases of a cumulative one. */
struct points {
    struct point *items, *sorted;
    size_t count, omitted_count;
    double low, high; /* the range that is drawn */
    bool is_integral;
};

/* A record is not trusted, so a string counts only if it is a number. */
static bool parse_element(const struct json *element, double *value)
{
    const char *cursor = element->string;
    *value = element->number;
    if (element->type != JSON_STRING)
        return element->type == JSON_NUMBER;
    return scan_real(&cursor, value) && !*cursor;
}

/* Returns the exact text of `element`, which may be in `digits`, or "" if it is not a number. */
static const char *get_element_text(const struct json *element, char digits[SCIENTIFIC_SIZE])
{
    if (element->type == JSON_NUMBER) {
        scientific_write(digits, element->number, DOUBLE_DIGITS);
        return digits;
    }
    const char *text = element->string ?: "", *magnitude = text + (*text == '-');
    bool is_decimal =
        *magnitude >= '0' && *magnitude <= '9' && !text[strspn(text, "0123456789.e+-")];
    return is_decimal || !strcmp(magnitude, "nan") || !strcmp(magnitude, "inf") ? text : "";
}

/* Integers that round to the same double have texts of one length, which order their magnitudes. */
static int compare_points(const void *a, const void *b)
{
    const struct point *first = a, *second = b;
    if (first->value != second->value)
        return first->value < second->value ? -1 : 1;
    if (!first->element || !first->element->string || !second->element->string)
        return 0;
    int order = strcmp(first->element->string, second->element->string);
    return first->value < 0 ? -order : order;
}

static struct points read_points(struct arena *arena, const struct json *array)
{
    const struct json *values = json_get(array, "values");
    bool is_cumulative = json_get_bool(array, "cumulative");
    size_t size = json_count(values) * sizeof(struct point);
    struct points points = {arena_alloc(arena, size), arena_alloc(arena, size),
                            .is_integral = *json_get_string(array, "type") != 'f'};
    double value, previous = 0;
    JSON_EACH (element, values) {
        if (!parse_element(element, &value)) {
            points.omitted_count++;
            continue;
        }
        if (!is_cumulative || element != json_first(values))
            points.items[points.count++] =
                (struct point){value - previous, is_cumulative ? nullptr : element};
        previous = is_cumulative ? value : 0;
    }
    memcpy(points.sorted, points.items, size);
    qsort(points.sorted, points.count, sizeof(struct point), compare_points);
    if (points.count > 0) {
        points.low = points.sorted[0].value;
        points.high = points.sorted[points.count - 1 - points.count / OUTLIER_DIVISOR].value;
    }
    return points;
}

static void add_point(struct text *line, const char *label, const struct points *points,
                      const struct point *point)
{
    char digits[SCIENTIFIC_SIZE];
    scientific_write(digits, point->value, points->is_integral ? DOUBLE_DIGITS : LABEL_DIGITS);
    bool is_exact = points->is_integral && point->element;
    text_printf(line, "%s%s", label, is_exact ? get_element_text(point->element, digits) : digits);
}

/* Appends the labels of `array` to `line`, each after `separator` or a comma. */
static void add_labels(struct text *line, const struct json *array, const char *separator)
{
    if (json_get_bool(array, "noisy")) {
        text_printf(line, "%snoisy", separator);
        separator = ", ";
    }
    if (json_get_integer(array, "dropped") > 0)
        text_printf(line, "%s%ld more readings did not fit", separator,
                    json_get_integer(array, "dropped"));
}

static void describe_array(struct text *line, const struct json *result, const struct json *array,
                           const struct points *points)
{
    const char *unit = json_get_string(array, "unit");
    struct quantity flags = quantity_read_count(result, array, unit);
    text_printf(line, "  %.100s: %zu %s%s%s%.100s%s%s", array->key, points->count,
                json_get_bool(array, "cumulative") ? "interval" : "value",
                points->count == 1 ? "" : "s", *unit ? " in " : "", unit,
                flags.is_estimate ? ", estimated" : "",
                json_get_bool(result, "emulated") ? ", emulated" : "");
    add_labels(line, array, ", ");
    if (points->omitted_count > 0)
        text_printf(line, ", and %zu not finite", points->omitted_count);
    for (size_t i = 0; points->count <= MAX_LISTED && i < points->count; i++)
        add_point(line, i ? ", " : ": ", points, &points->items[i]);
    if (points->count <= MAX_LISTED)
        return;
    add_point(line, "; min ", points, &points->sorted[0]);
    add_point(line, ", median ", points, &points->sorted[(points->count - 1) / 2]);
    add_point(line, ", max ", points, &points->sorted[points->count - 1]);
}

/* Returns which of `bin_count` bins of `width` has `value`, or `bin_count` if it is above them. */
static size_t get_bin(const struct points *points, double value, double width, size_t bin_count)
{
    if (value > points->high)
        return bin_count;
    double position = (value - points->low) / width;
    return position < (double)bin_count ? (size_t)position : bin_count - 1;
}

static void start_row(struct text *out, const char *label)
{
    text_printf(out, "%*.*s |", LABEL_WIDTH, LABEL_WIDTH, label);
}

static struct cell format_label(double value)
{
    struct cell cell;
    scientific_write(cell.text, value, LABEL_DIGITS + 1);
    return cell;
}

static void add_axis(struct text *out, const char *name, size_t width, double first, double last)
{
    struct cell left = format_label(first);
    text_printf(out, "%*s  %s ", LABEL_WIDTH, name, left.text);
    struct cell right = format_label(last);
    table_pad_field(out, width, strlen(left.text) + 1 + strlen(right.text));
    text_printf(out, "%s\n", right.text);
}

/* Marks each row that has a value of the column. A '^' stands for a value above the axis. */
static void draw_series(const struct points *points, struct text *out)
{
    size_t columns = MIN(points->count, COLUMNS);
    bool is_marked[COLUMNS][SERIES_ROWS + 1] = {};
    double height = (points->high - points->low) / SERIES_ROWS;
    for (size_t i = 0; i < points->count; i++)
        is_marked[i * columns / points->count]
                 [get_bin(points, points->items[i].value, height, SERIES_ROWS)] = true;
    for (size_t row = SERIES_ROWS; row-- > 0;) {
        bool is_top = row == SERIES_ROWS - 1;
        struct cell label = format_label(is_top ? points->high : points->low);
        start_row(out, is_top || row == 0 ? label.text : "");
        for (size_t column = 0; column < columns; column++) {
            const char *mark = is_marked[column][row] ? "*" : " ";
            text_add(out, is_top && is_marked[column][SERIES_ROWS] ? "^" : mark);
        }
        table_end_line(out);
    }
    add_axis(out, "index", columns, 0, (double)points->count - 1);
}

/* Every bin of an integer array covers equally many integers, so that no bin is favoured. */
static double get_bin_width(const struct points *points)
{
    double width = (points->high - points->low) / COLUMNS;
    return points->is_integral && width < 0x1p53 ? (double)((int64_t)width + 1) : width;
}

static void draw_histogram(const struct points *points, struct text *out)
{
    double width = get_bin_width(points);
    size_t columns = get_bin(points, points->high, width, COLUMNS) + 1;
    size_t counts[COLUMNS + 1] = {}, peak = 0;
    for (size_t i = 0; i < points->count; i++)
        counts[get_bin(points, points->items[i].value, width, COLUMNS)]++;
    for (size_t column = 0; column < columns; column++)
        peak = MAX(peak, counts[column]);
    struct cell top = format_label((double)peak);
    const char *labels[HISTOGRAM_ROWS] = {"0", "count", top.text};
    for (size_t row = HISTOGRAM_ROWS; row-- > 0;) {
        start_row(out, labels[row]);
        for (size_t column = 0; column < columns; column++)
            table_add_bar_cell(out, (double)counts[column] / (double)peak * HISTOGRAM_ROWS, row);
        table_end_line(out);
    }
    add_axis(out, "value", columns, points->low, points->high);
}

static void add_array(struct table *table, const struct json *result, const struct json *array,
                      struct text *out)
{
    if (json_get(array, "reason")) {
        table_printf(out, 4, "  %.100s: not counted: %.200s", array->key,
                     json_get_string(array, "reason"));
        return;
    }
    struct arena arena = {};
    struct text line = {};
    struct points points = read_points(&arena, array);
    describe_array(&line, result, array, &points);
    table_wrap(out, line.data, 4);
    if (points.count > MAX_LISTED && points.low == points.high)
        points.high = points.sorted[points.count - 1].value;
    if (points.count > MAX_LISTED && points.low < points.high) {
        draw_series(&points, out);
        draw_histogram(&points, out);
        if (points.high < points.sorted[points.count - 1].value)
            table_add_note(table, "An array's plots end at its 99th percentile, and ^ marks a "
                                  "value above that");
    }
    text_free(&line);
    arena_free(&arena);
}

void table_add_arrays(struct table *table, const struct json *result, struct text *out)
{
    JSON_EACH (array, json_get(result, "arrays")) {
        add_array(table, result, array, out);
        text_truncate(&table->heading, 0);
    }
}

/* The array's members follow those of the row, so the row has its unit too. */
static void start_rows(struct array_row *row)
{
    struct text labels = {};
    add_labels(&labels, row->array, "");
    snprintf(row->note, sizeof(row->note), "%s", text_string(&labels));
    text_free(&labels);
    row->flag = (struct json){JSON_STRING, "flag", row->note, .next = row->array->first};
    row->value =
        (struct json){JSON_NUMBER, "value", .next = *row->note ? &row->flag : row->flag.next};
    row->entry = (struct json){JSON_OBJECT, row->name, .first = &row->value};
    row->element = json_first(json_get(row->array, "values"));
}

bool array_advance_row(struct array_row *row)
{
    if (row->row_count == 0)
        start_rows(row);
    else if (row->element)
        row->element = row->element->next;
    if (!row->element) {
        row->entry = *row->array;
        return row->row_count++ == 0;
    }
    snprintf(row->name, sizeof(row->name), "%.100s[%zu]", row->array->key, row->row_count++);
    row->value.string = get_element_text(row->element, row->digits);
    return true;
}

#include "boot/run/output.h"

#include "boot/console/console.h"
#include "boot/efi/screen.h"

/* The height of the portrait's summary at 80 columns, with its notes and the last messages. */
#define SUMMARY_ROWS 60

void output_reserve_rows(struct run_output *output)
{
    if (output->mode.send)
        return;
    struct screen_size size = screen_fit_rows(SUMMARY_ROWS);
    output->screen.summary.screen = (struct summary_extent){size.columns, size.rows};
}

/* Draws or erases the progress line, which stands in for the rows that the portrait hides. */
static void show_progress(struct run_output *output, bool is_visible)
{
    struct text line = {};
    if (is_visible)
        text_printf(&line, "%zu of %zu results", output->screen.result_count,
                    output->screen.planned_count);
    else
        text_repeat(&line, ' ', output->progress_width);
    output->progress_width = is_visible ? line.length : 0;
    text_add(&line, line.length ? "\r" : "");
    screen_write(text_string(&line));
    if (output->serial.format == FORMAT_TABLE && !output->echoes_records)
        serial_write(text_string(&line));
    text_free(&line);
}

static bool show_record(void *context, struct record *record, struct error *error)
{
    struct run_output *output = context;
    struct text screen_text = {};
    if (!printer_add_record(&output->serial, record, &output->serial_text, error) ||
        !printer_add_record(&output->screen, record, &screen_text, error))
        console_log("a record cannot be shown: %s", error->message);
    if (screen_text.length > 0)
        show_progress(output, false);
    if (!output->echoes_records) {
        serial_write(text_string(&output->serial_text));
        text_truncate(&output->serial_text, 0);
    }
    screen_write(text_string(&screen_text));
    text_free(&screen_text);
    return true;
}

void output_init(struct run_output *output, const struct job *job, struct output_mode mode)
{
    *output = (struct run_output){
        .mode = mode, .screen.format = FORMAT_TABLE, .serial.format = job->output.format};
    output->screen.table.is_verbose = output->serial.table.is_verbose = job->output.is_verbose;
    output->sink = advisor_init(&output->advisor, job, (struct sink){show_record, output});
}

void output_show(struct run_output *output, struct text *records, bool is_saved)
{
    if (output->serial.format != FORMAT_JSON && !output->mode.is_interactive &&
        !output->mode.send) {
        text_append(&output->unsent, records->data, records->length);
        output->echoes_records = !is_saved;
    }
    if (output->echoes_records) {
        serial_write(text_string(&output->unsent));
        text_truncate(&output->unsent, 0);
    }
    RECORD_EACH (record, text_string(records)) {
        if (output->mode.send)
            output->mode.send(record.text, record.length);
        else
            sink_write(&output->sink, &record, &(struct error){});
    }
    text_free(records);
    if (output->screen.summary.is_hiding_rows)
        show_progress(output, true);
}

void output_finish(struct run_output *output)
{
    struct text screen_text = {};
    advisor_finish(&output->advisor, &(struct error){});
    printer_flush(&output->serial, &output->serial_text);
    serial_write(text_string(&output->serial_text));
    printer_flush(&output->screen, &screen_text);
    screen_write(text_string(&screen_text));
    text_free(&screen_text);
    text_free(&output->serial_text);
    text_free(&output->unsent);
}

#include "bench/measure/measurement_status.h"

#include "lib/libc.h"

void status_set(struct measurement_status *status, enum status code, const char *format, ...)
{
    struct error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof(error.message), format, arguments);
    va_end(arguments);
    status->error = error;
    status->code = code;
}

void status_mark_noisy(struct measurement_status *status, const char *format, ...)
{
    if (status->code != STATUS_OK)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(status->error.message, sizeof(status->error.message), format, arguments);
    va_end(arguments);
    status->code = STATUS_NOISY;
}

#include "boot/console/startup_log.h"

#include "boot/console/console.h"
#include "boot/efi/screen.h"
#include "lib/libc.h"

static void (*write_line)(const char *line) = console_write;

void startup_show_step(const char *step)
{
    char line[80];
    snprintf(line, sizeof(line), "starting: %s\n", step);
    if (write_line)
        write_line(line);
}

void startup_leave_serial_port(void)
{
    if (write_line)
        write_line = screen_write;
}

void startup_finish(void)
{
    write_line = nullptr;
}

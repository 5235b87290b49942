#include "sim/machine.h"
#include "lib/libc.h"
#include "sim/x86.h"

#define COM1_DATA 0x3f8
#define COM1_LINE_STATUS 0x3fd
#define TRANSMITTER_EMPTY BIT(5)
#define MAX_POLL_COUNT 100000

#define RESET_CONTROL 0xcf9
#define HARD_RESET 0x06

/* ACPI's PM1a control, where OVMF puts it. Sleep type 0 is QEMU's power-off. */
#define PM1A_CONTROL 0x604
#define SLEEP_ENABLE 0x2000

static void write_serial(const char *text)
{
    for (; *text; text++) {
        for (int wait = 0; wait < MAX_POLL_COUNT; wait++)
            if (port_read(COM1_LINE_STATUS) & TRANSMITTER_EMPTY)
                break;
        port_write(COM1_DATA, (uint8_t)*text);
    }
}

void machine_end_line(void)
{
    write_serial("\n");
}

void machine_log(const char *format, ...)
{
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    write_serial("sim: ");
    write_serial(line);
    machine_end_line();
}

[[noreturn]] static void halt_forever(void)
{
    for (;;)
        __asm__ volatile("cli; hlt");
}

void machine_reset(const char *reason)
{
    machine_end_line();
    machine_log("reset: %s", reason);
    port_write(RESET_CONTROL, HARD_RESET);
    halt_forever();
}

void machine_power_off(void)
{
    __asm__ volatile("outw %w0, %w1" : : "a"(SLEEP_ENABLE), "d"(PM1A_CONTROL));
    halt_forever();
}

void die(const char *message)
{
    machine_end_line();
    machine_log("error: %s", message);
    machine_power_off();
}

#include "boot/console/console.h"

#include "arch/ports.h"
#include "boot/efi/screen.h"
#include "boot/efi/uart_probe.h"
#include "boot/uart/uart_writer.h"
#include "lib/json.h"
#include "lib/libc.h"
#include "lib/text_wrap.h"

#define PREFIX "barecount: "

static struct serial_config config;
static struct uart_list ports;
static struct uart_writer writer = {.delay = firmware_stall};
static bool has_port;
/* The serial devices from which the firmware's terminals have been disconnected. */
static EFI_HANDLE detached[4];
static size_t detached_count;

static bool is_same_port(const struct uart *a, const struct uart *b)
{
    return a->address == b->address && a->is_mmio == b->is_mmio;
}

static const struct uart *find_port(enum port_kind kind)
{
    for (const struct uart *port = ports.items; port < ports.items + ports.count; port++)
        if (port->source == kind &&
            (kind != PORT_COM || port->address == com_port_get_address(config.number)))
            return port;
    return nullptr;
}

static bool is_on_own_port(EFI_HANDLE terminal)
{
    const struct uart *port = uart_find_terminal_port(&ports, terminal);
    return port && is_same_port(port, &writer.uart);
}

static bool is_firmware_console(const struct uart *uart)
{
    return uart->source == PORT_SPCR || uart->source == PORT_DEVICE_TREE;
}

/* Prefers a port that the firmware uses as a console, since it most likely has a cable attached. */
static const struct uart *find_default_port(void)
{
    for (size_t i = 0; i < ports.count; i++) {
        writer.uart = ports.items[i];
        if (is_firmware_console(&writer.uart) || screen_find_terminal(is_on_own_port))
            return &ports.items[i];
    }
    return ports.count > 0 ? &ports.items[0] : nullptr;
}

static bool open_port(const struct uart *port, uint32_t baud, struct error *error)
{
    struct uart *uart = &writer.uart;
    *uart = *port;
    uart->clock_hz = config.clock_hz ? config.clock_hz : uart->clock_hz;
    uart->rtscts |= config.rtscts;
    /* Keep the firmware's baud rate if the firmware uses the port, or if its clock is unknown. */
    if (!baud && !(uart->is_mmio && !uart->clock_hz) && !screen_find_terminal(is_on_own_port))
        baud = uart->baud || is_firmware_console(uart) ? uart->baud : UART_DEFAULT_BAUD;
    /* Let the firmware's output drain, and block its timer from polling the port during set-up. */
    uart_flush(&writer);
    EFI_TPL old_tpl = boot_services->RaiseTPL(TPL_NOTIFY);
    has_port = uart->driver->open(uart, baud, error);
    boot_services->RestoreTPL(old_tpl);
    return has_port;
}

static bool open_configured_port(struct error *error)
{
    if (config.kind == PORT_NONE)
        return true;
    uart_probe_ports(&ports, &config);
    const struct uart *port =
        config.kind == PORT_AUTO ? find_default_port() : find_port(config.kind);
    if (!port && config.kind == PORT_AUTO)
        return true;
    if (!port)
        error_set(error, "no such UART was detected; check the port, or use --serial auto");
    else if (open_port(port, config.baud, error))
        return true;

    port = port ? port : find_default_port();
    config.clock_hz = 0;
    if (port)
        open_port(port, 0, &(struct error){});
    return false;
}

/*
 * Returns true if `terminal` is on another port than the open one. An unidentified terminal counts
 * as being on the open port only if the firmware's tables or the user named that port. Otherwise
 * text may appear twice, which is better than a console without output.
 */
static bool is_other_terminal(EFI_HANDLE terminal)
{
    if (!has_port)
        return false;
    const struct uart *port = uart_find_terminal_port(&ports, terminal);
    if (port)
        return !is_same_port(port, &writer.uart);
    return firmware_path_has_node(terminal, MESSAGING_DEVICE_PATH, MSG_USB_DP) ||
           !(is_firmware_console(&writer.uart) || writer.uart.source == config.kind);
}

void console_configure(const struct serial_config *serial)
{
    config = *serial;
    if (config.kind != PORT_NONE)
        screen_use_conout();
}

bool console_has_port(void)
{
    return has_port;
}

void console_describe(struct text *out)
{
    json_open_array(out, "serial_ports");
    for (const struct uart *port = ports.items; port < ports.items + ports.count; port++) {
        json_open(out, nullptr);
        json_put_hex(out, port->is_mmio ? "mmio" : "io", port->address);
        json_put_bool(out, "is_console", is_firmware_console(port));
        bool is_selected = port->source == writer.uart.source && is_same_port(port, &writer.uart);
        json_put_bool(out, "in_use", has_port && is_selected);
        json_close(out);
    }
    json_close_array(out);
}

void console_open(void)
{
    struct error error;
    bool opened = open_configured_port(&error);
    screen_open(is_other_terminal, has_port && writer.uart.source == PORT_DEVICE_TREE);
    if (!has_port && config.kind != PORT_NONE)
        screen_reserve_terminals();
    /* The firmware may have left the cursor in mid-line. */
    console_write("\n");
    if (!opened)
        console_log("--serial %s: %s", config.text ? config.text : "auto", error.message);
}

static bool add_competing_device(EFI_HANDLE terminal)
{
    EFI_HANDLE device = is_other_terminal(terminal) ? nullptr : uart_get_terminal_device(terminal);
    if (device)
        detached[detached_count++] = device;
    return detached_count == ARRAY_SIZE(detached);
}

/* A firmware terminal reads its port from a timer, even if no program requests keys. */
void console_acquire_input(void)
{
    if (!has_port)
        return;
    screen_find_terminal(add_competing_device);
    for (size_t i = 0; i < detached_count; i++)
        if (EFI_ERROR(boot_services->DisconnectController(detached[i], nullptr, nullptr)))
            console_log("the firmware keeps reading the serial port, so some input may be lost");
    uart_flush(&writer);
    writer.uart.driver->enable_receive(&writer.uart);
}

bool serial_read(char *byte)
{
    return has_port && writer.uart.driver->receive(&writer.uart, (uint8_t *)byte);
}

void console_close(void)
{
    if (!has_port)
        return;
    has_port = false;
    bool complete = uart_flush(&writer);
    EFI_TPL old_tpl = boot_services->RaiseTPL(TPL_NOTIFY);
    writer.uart.driver->close(&writer.uart);
    boot_services->RestoreTPL(old_tpl);
    while (detached_count > 0)
        boot_services->ConnectController(detached[--detached_count], nullptr, nullptr, TRUE);
    if (!complete)
        console_log("a write to the serial port timed out, so its output is incomplete");
}

void serial_write(const char *string)
{
    if (has_port)
        uart_write(&writer, string);
    else
        screen_write_reserved(string);
}

void console_write(const char *string)
{
    screen_write(string);
    serial_write(string);
}

void console_log(const char *format, ...)
{
    char message[2 * sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);

    struct text lines = {};
    text_wrap_printf(&lines, TERMINAL_WIDTH, strlen(PREFIX), PREFIX "%s", message);
    for (char *end = strchr(lines.data, '\n'); end[1]; end = strchr(end + 1, '\n'))
        memcpy(end + 1, PREFIX, sizeof(PREFIX) - 1);
    console_write(text_string(&lines));
    text_free(&lines);
}

#include "boot/efi/screen.h"

#include "lib/libc.h"
#include "lib/text_wrap.h"
#include "lib/unicode.h"

#define CONSOLE_CONTROL_PROTOCOL                                                                   \
    {0xf42f7782, 0x012e, 0x4c12, {0x99, 0x56, 0x49, 0xf9, 0x43, 0x04, 0xf7, 0x21}}
#define CONSOLE_CONTROL_SCREEN_TEXT 0

/* An EFI 1.10 protocol, which gnu-efi lacks. */
struct console_control {
    EFI_STATUS(EFIAPI *get_mode)(struct console_control *, UINT32 *mode, BOOLEAN *has_graphics,
                                 BOOLEAN *is_input_locked);
    EFI_STATUS(EFIAPI *set_mode)(struct console_control *, UINT32 mode);
};

struct screen {
    SIMPLE_TEXT_OUTPUT_INTERFACE *output;
    bool is_terminal;
    bool is_reserved; /* it substitutes for a serial port */
    bool failed;
};

static struct screen screens[16];
static size_t screen_count;
static bool is_own_port;

static bool is_terminal(EFI_HANDLE device)
{
    return firmware_path_has_node(device, MESSAGING_DEVICE_PATH, MSG_UART_DP);
}

/*
 * Calls `visit` for each terminal, or for each display, until it returns true. Skips the console
 * splitter, which has no device path.
 */
static bool find_device(bool terminals, bool (*visit)(EFI_HANDLE device))
{
    size_t count;
    EFI_HANDLE *devices = firmware_list_handles(GUID(SIMPLE_TEXT_OUTPUT_PROTOCOL), &count);
    bool found = false;
    for (size_t i = 0; i < count && !found; i++)
        if (firmware_get_protocol(devices[i], GUID(DEVICE_PATH_PROTOCOL)) &&
            is_terminal(devices[i]) == terminals)
            found = visit(devices[i]);
    free(devices);
    return found;
}

bool screen_find_terminal(bool (*visit)(EFI_HANDLE terminal))
{
    return find_device(true, visit);
}

static bool match_any(EFI_HANDLE)
{
    return true;
}

bool screen_has_display(void)
{
    return find_device(false, match_any);
}

static bool (*terminal_filter)(EFI_HANDLE terminal);

static bool add_device(EFI_HANDLE device)
{
    struct screen screen = {.output =
                                firmware_get_protocol(device, GUID(SIMPLE_TEXT_OUTPUT_PROTOCOL)),
                            .is_terminal = is_terminal(device)};
    if (!screen.is_terminal || terminal_filter(device))
        screens[screen_count++] = screen;
    return screen_count == ARRAY_SIZE(screens);
}

static bool has_shell(void)
{
    return firmware_get_protocol(image_handle, GUID(EFI_SHELL_PARAMETERS_PROTOCOL_GUID));
}

void screen_start(void)
{
    struct console_control *control = firmware_find_protocol(GUID(CONSOLE_CONTROL_PROTOCOL));
    UINT32 mode = CONSOLE_CONTROL_SCREEN_TEXT;
    if (control && (EFI_ERROR(control->get_mode(control, &mode, &(BOOLEAN){}, &(BOOLEAN){})) ||
                    mode != CONSOLE_CONTROL_SCREEN_TEXT))
        control->set_mode(control, CONSOLE_CONTROL_SCREEN_TEXT);
    find_device(false, add_device);
}

void screen_use_conout(void)
{
    screens[0] = (struct screen){.output = system_table->ConOut};
    screen_count = system_table->ConOut != nullptr;
}

void screen_open(bool (*filter)(EFI_HANDLE terminal), bool port_is_console)
{
    terminal_filter = filter;
    screen_count = 0;
    if (!screen_find_terminal(match_any)) {
        screen_use_conout();
        is_own_port =
            port_is_console && !firmware_find_protocol(GUID(EFI_GRAPHICS_OUTPUT_PROTOCOL_GUID));
        screen_count = system_table->ConOut && !is_own_port;
    } else if (!find_device(false, add_device)) {
        find_device(true, add_device);
    }
    /* Clear the firmware's logo, which would show through the table, but keep a shell's text. */
    if (has_shell())
        return;
    for (size_t i = 0; i < screen_count; i++)
        if (!screens[i].is_terminal)
            screens[i].output->ClearScreen(screens[i].output);
}

void screen_reserve_terminals(void)
{
    terminal_filter = match_any;
    if (screen_count < ARRAY_SIZE(screens))
        find_device(true, add_device);
    bool is_u_boot = firmware_is_u_boot();
    for (size_t i = 0; i < screen_count; i++)
        screens[i].is_reserved = screens[i].is_terminal || is_u_boot;
}

bool screen_is_own_port(void)
{
    return is_own_port;
}

/* Returns zeros if `output` does not support `mode`. */
static struct screen_size get_mode_size(SIMPLE_TEXT_OUTPUT_INTERFACE *output, INT32 mode)
{
    UINTN columns, rows;
    EFI_STATUS status = output->QueryMode(output, (UINTN)mode, &columns, &rows);
    return EFI_ERROR(status) ? (struct screen_size){} : (struct screen_size){columns, rows};
}

/* Ranks the modes that fit above all others, smallest first, and the others largest first. */
static size_t rank_mode(SIMPLE_TEXT_OUTPUT_INTERFACE *output, INT32 mode, size_t row_count)
{
    struct screen_size size = get_mode_size(output, mode);
    size_t area = size.columns * size.rows;
    return size.columns >= TERMINAL_WIDTH && size.rows >= row_count ? SIZE_MAX - area : area;
}

static void select_larger_mode(SIMPLE_TEXT_OUTPUT_INTERFACE *output, size_t row_count)
{
    INT32 old_mode = output->Mode->Mode, best_mode = old_mode;
    for (INT32 mode = 0; mode < output->Mode->MaxMode; mode++)
        if (rank_mode(output, mode, row_count) > rank_mode(output, best_mode, row_count))
            best_mode = mode;
    if (best_mode != old_mode && EFI_ERROR(output->SetMode(output, (UINTN)best_mode)))
        output->SetMode(output, (UINTN)old_mode);
}

struct screen_size screen_fit_rows(size_t row_count)
{
    struct screen_size min_size = {SIZE_MAX, SIZE_MAX};
    for (const struct screen *screen = screens; screen < screens + screen_count; screen++) {
        SIMPLE_TEXT_OUTPUT_INTERFACE *output = screen->output;
        if (screen->is_reserved)
            continue;
        if (!screen->is_terminal && !has_shell() &&
            get_mode_size(output, output->Mode->Mode).rows < row_count)
            select_larger_mode(output, row_count);
        struct screen_size size = get_mode_size(output, output->Mode->Mode);
        min_size.columns = MIN(min_size.columns, size.columns);
        min_size.rows = MIN(min_size.rows, size.rows);
    }
    return min_size.rows < row_count ? min_size : (struct screen_size){};
}

void screen_show_cursor(void)
{
    for (size_t i = 0; i < screen_count; i++)
        screens[i].output->EnableCursor(screens[i].output, TRUE);
}

/* A terminal on a disconnected port takes a second to fail, so a failed screen is not retried. */
static void output_string(struct screen *screen, CHAR16 *units)
{
    if (!screen->failed)
        screen->failed = screen->output->OutputString(screen->output, units) == EFI_DEVICE_ERROR;
}

static void output_line(struct screen *screen, const char *line, const char *end)
{
    while (line < end) {
        CHAR16 units[128] = {};
        for (size_t i = 0; i + 1 < ARRAY_SIZE(units) && line < end; i++) {
            uint32_t code = utf8_next(&line);
            units[i] = code < UNICODE_REPLACEMENT ? (CHAR16)code : '?';
        }
        output_string(screen, units);
    }
}

static void write_screen(struct screen *screen, const char *string)
{
    while (*string) {
        size_t length = strcspn(string, "\n");
        output_line(screen, string, string + length);
        string += length;
        if (!*string)
            return;
        /* A line that fills the display's last column has moved the cursor down already. */
        if (length == 0 || screen->is_terminal || screen->is_reserved ||
            screen->output->Mode->CursorColumn != 0)
            output_string(screen, L"\r\n");
        string++;
    }
}

void screen_write(const char *string)
{
    for (size_t i = 0; i < screen_count; i++)
        if (!screens[i].is_reserved)
            write_screen(&screens[i], string);
}

void screen_write_reserved(const char *string)
{
    for (size_t i = 0; i < screen_count; i++)
        if (screens[i].is_reserved)
            write_screen(&screens[i], string);
}

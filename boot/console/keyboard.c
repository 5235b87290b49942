#include "boot/console/keyboard.h"

#include "boot/console/line_editor.h"
#include "boot/efi/firmware.h"

/* Represents the keys that the editor ignores, but that still cancel a job. */
#define KEY_OTHER CONTROL_KEY('G')

char keyboard_read(void)
{
    static const char keys[] = {
        [SCAN_UP] = KEY_UP,      [SCAN_DOWN] = KEY_DOWN,     [SCAN_RIGHT] = KEY_RIGHT,
        [SCAN_LEFT] = KEY_LEFT,  [SCAN_HOME] = KEY_HOME,     [SCAN_END] = KEY_END,
        [SCAN_ESC] = KEY_CANCEL, [SCAN_DELETE] = KEY_DELETE,
    };
    SIMPLE_INPUT_INTERFACE *input = system_table->ConIn;
    EFI_INPUT_KEY key;
    /* Some firmware hangs in ReadKeyStroke() unless WaitForKey has been signaled. */
    if (!input || EFI_ERROR(boot_services->CheckEvent(input->WaitForKey)) ||
        EFI_ERROR(input->ReadKeyStroke(input, &key)))
        return 0;
    if (key.UnicodeChar > 0 && key.UnicodeChar <= INT8_MAX)
        return (char)key.UnicodeChar;
    bool is_mapped = key.ScanCode < sizeof(keys) && keys[key.ScanCode];
    return (char)(is_mapped ? keys[key.ScanCode] : KEY_OTHER);
}

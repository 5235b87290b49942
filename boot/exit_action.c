#include "boot/exit_action.h"

#include "boot/console/console.h"
#include "boot/console/keyboard.h"
#include "boot/efi/screen.h"
#include "boot/efi/variable.h"
#include "boot/efi/volume.h"
#include "boot/run/results_file.h"

#define REBOOTED_FILE RESULTS_DIRECTORY "\\rebooted"
#define REBOOTED_VARIABLE L"BarecountRebooted"
#define RETURNED_VARIABLE L"BarecountReturned" /* volatile, so a reset clears it */

#define ERROR_DISPLAY_US 5000000
#define KEY_POLL_US 100000

/* Deletes the variable `name`, and returns true if it existed. */
static bool test_and_clear_flag(const uint16_t *name)
{
    bool was_set = variable_read(name, &(uint8_t){}, 1);
    if (was_set)
        variable_delete(name);
    return was_set;
}

static bool set_flag(const uint16_t *name, bool persistent)
{
    return variable_write(name, persistent, &(uint8_t){1}, 1);
}

/*
 * Stores the reboot marker on the volume or, failing that, in the firmware's flash. U-Boot reports
 * success for a variable that it could not store, so its variables are not used.
 */
static bool store_marker(void)
{
    if (results_file_can_write() && !EFI_ERROR(volume_touch(REBOOTED_FILE, 0)))
        return true;
    return !firmware_is_u_boot() && set_flag(REBOOTED_VARIABLE, true);
}

/*
 * Returns the action to perform for a requested reboot. A machine that boots this image first would
 * rerun it forever. Therefore a reboot stores a marker, and a run that finds the marker returns to
 * the boot manager instead, which starts the next boot entry.
 */
static enum exit_action prevent_reboot_loop(void)
{
    if (test_and_clear_flag(RETURNED_VARIABLE)) {
        console_log("not rebooting: the firmware keeps starting this image");
        return EXIT_ACTION_WAIT;
    }
    bool has_marker = test_and_clear_flag(REBOOTED_VARIABLE);
    if (results_file_can_write() && volume_delete(REBOOTED_FILE) == EFI_SUCCESS)
        has_marker = true;
    if (!has_marker && store_marker())
        return EXIT_ACTION_REBOOT;
    console_log("not rebooting, as %s: continuing with the next boot entry",
                has_marker ? "the previous run rebooted"
                           : "no storage is writable to prevent a reboot loop");
    set_flag(RETURNED_VARIABLE, false);
    return EXIT_ACTION_RETURN;
}

static void wait_for_q(void)
{
    for (char key; (key = keyboard_read()) != 'q' && key != 'Q';)
        if (!key && !firmware_sleep(KEY_POLL_US))
            firmware_stall(KEY_POLL_US);
}

static void reset_if_requested(enum exit_action action)
{
    EFI_RESET_TYPE type = action == EXIT_ACTION_SHUTDOWN ? EfiResetShutdown : EfiResetCold;
    if (action == EXIT_ACTION_SHUTDOWN || action == EXIT_ACTION_REBOOT)
        system_table->RuntimeServices->ResetSystem(type, EFI_SUCCESS, 0, nullptr);
}

EFI_STATUS exit_action_run_interactive(enum exit_action action)
{
    boot_release_machine();
    volume_close();
    console_close();
    reset_if_requested(action);
    return EFI_SUCCESS;
}

EFI_STATUS exit_action_run(enum exit_action action, enum job_outcome outcome)
{
    boot_release_machine();
    results_file_close();
    /* A boot manager tries its next entry only after an error. */
    EFI_STATUS status =
        outcome == JOB_MEASURED && action != EXIT_ACTION_REBOOT ? EFI_SUCCESS : EFI_ABORTED;
    if (action == EXIT_ACTION_REBOOT)
        action = prevent_reboot_loop();
    volume_close();
    if (action == EXIT_ACTION_WAIT)
        console_log("done; switch off, or press Q to return to the firmware");
    console_close();
    if (action == EXIT_ACTION_WAIT)
        wait_for_q();
    else if (outcome == JOB_STOPPED && screen_has_display())
        firmware_stall(ERROR_DISPLAY_US);
    reset_if_requested(action);
    return status;
}

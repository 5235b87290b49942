/* Performs the exit action, which --then or a prompt command selects. */
#pragma once

#include "boot/efi/firmware.h"
#include "boot/run/run.h"

/*
 * Restores the machine, closes the results file, the volume and the console, and performs `action`.
 * Unless that resets the machine, returns the image's exit status for `outcome`.
 */
EFI_STATUS exit_action_run(enum exit_action action, enum job_outcome outcome);

/* Like exit_action_run(), for an `action` typed at the prompt, which cannot cause a reboot loop. */
EFI_STATUS exit_action_run_interactive(enum exit_action action);

/* The image's entry point: loads the job, runs it, and performs its exit action. */
#include "boot/console/console.h"
#include "boot/console/startup_log.h"
#include "boot/efi/screen.h"
#include "boot/efi/volume.h"
#include "boot/exit_action.h"
#include "boot/load_job.h"
#include "boot/platform/program_heaps.h"
#include "boot/platform/worker.h"
#include "boot/run/run.h"
#include "boot/shell/session.h"
#include "lib/libc.h"

/* Codes below this belong to the firmware. */
#define WATCHDOG_CODE 0x10000
#define RESERVE_SIZE (256 * KiB)

static struct job job;
/* die() frees this, so that it has memory to report an allocation failure. */
static void *emergency_reserve;
static bool is_console_configured;

void die(const char *message)
{
    worker_forward_fatal_error(message);
    EFI_STATUS status = EFI_OUT_OF_RESOURCES;
    if (emergency_reserve) {
        free(emergency_reserve);
        emergency_reserve = nullptr;
        heap_trim();
        boot_release_machine();
        /* Terminals get no text while the job is being loaded, but they must show this message. */
        if (!is_console_configured)
            console_configure(&job.boot.serial);
        console_log("%s", message);
        enum exit_action action = job.boot.exit_action;
        status =
            exit_action_run(action == EXIT_ACTION_PROMPT ? EXIT_ACTION_WAIT : action, JOB_STOPPED);
    }
    for (;;)
        boot_services->Exit(image_handle, status, 0, nullptr);
}

static enum job_outcome run_boot_job(bool valid, struct error *error)
{
    auto outcome = valid ? boot_run_job(&job, (struct output_mode){}, error) : JOB_STOPPED;
    if (outcome == JOB_STOPPED) {
        console_log("%s", error->message);
        console_log("nothing was measured");
    }
    return outcome;
}

/* Before a prompt, the boot job runs only if it names kernels or has an error to report. */
static EFI_STATUS run_and_exit(bool valid, struct error *error)
{
    if (job.boot.exit_action != EXIT_ACTION_PROMPT)
        return exit_action_run(job.boot.exit_action, run_boot_job(valid, error));
    session_open(&job);
    if (!valid || job.request_count > 0)
        run_boot_job(valid, error);
    return exit_action_run_interactive(session_run(&job));
}

static const char *never_cancel(void)
{
    return nullptr;
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    firmware_open(image, system);
    screen_start();
    startup_show_step("reading ACPI, SMBIOS and the device tree");
    firmware_read_tables();
    startup_show_step("cancelling the watchdog");
    /* The boot manager arms the watchdog to reset the machine after five minutes. */
    EFI_STATUS watchdog = boot_services->SetWatchdogTimer(0, WATCHDOG_CODE, 0, nullptr);
    emergency_reserve = xrealloc(nullptr, RESERVE_SIZE);

    struct error error;
    startup_show_step("reading the job and the boot volume");
    volume_open();
    bool ignored_load_options;
    bool valid = load_job(&job, &ignored_load_options, &error);
    services_allow_sve(job.boot.sve == SVE_ON);
    /*
     * U-Boot services its hardware watchdog only when it is called. A cancellation callback makes
     * the engine leave the critical section regularly, which calls it.
     */
    if (!critical_section_stops_tick())
        job.measure.poll_cancel = never_cancel;
    console_configure(&job.boot.serial);
    is_console_configured = true;
    startup_show_step("probing the serial ports");
    console_open();
    if (ignored_load_options)
        console_log("ignoring the load options, which are a command line for Linux");
    if (EFI_ERROR(watchdog) && watchdog != EFI_UNSUPPORTED)
        console_log("cannot cancel the watchdog, which may reset the machine during a long run: %s",
                    firmware_strerror(watchdog));

    EFI_STATUS status = run_and_exit(valid, &error);
    job_free(&job);
    free(emergency_reserve);
    program_heaps_trim();
    heap_trim();
    return status;
}

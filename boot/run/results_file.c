#include "boot/run/results_file.h"

#include "boot/console/console.h"
#include "boot/efi/volume.h"
#include "lib/libc.h"
#include "lib/parse.h"

#define MARKER_PATH RESULTS_DIRECTORY "\\barecnt.txt"
#define NO_VOLUME "the image was not started from a disk"
#define MAX_FILE_NUMBER 99999
#define MAX_FILE_SIZE (256 * MiB)

static unsigned number;
static EFI_FILE *file;
static bool is_writable, has_records, has_warned;

static const char *format_path(unsigned file_number)
{
    static char path[32];
    snprintf(path, sizeof(path), RESULTS_DIRECTORY "\\run%05u.jsl", file_number);
    return path;
}

static void update_highest_number(const char *name, void *context)
{
    uint64_t *highest = context, file_number;
    const char *cursor = name + strlen("run");
    if (glob_match("run?????.jsl", name) && scan_digits(&cursor, 10, &file_number) &&
        *cursor == '.')
        *highest = MAX(*highest, file_number);
}

static bool choose_number(struct error *error)
{
    if (!volume_exists())
        return fail(error, NO_VOLUME);
    if (volume_is_ram_disk())
        return fail(error, "the boot volume is a RAM disk, which would lose them");
    is_writable = true;
    uint64_t highest = 0;
    EFI_STATUS status = volume_list_files(RESULTS_DIRECTORY, update_highest_number, &highest);
    if (status == EFI_NOT_FOUND)
        status = volume_touch(RESULTS_DIRECTORY, EFI_FILE_DIRECTORY);
    if (EFI_ERROR(status))
        return fail(error, RESULTS_DIRECTORY ": %s", firmware_strerror(status));
    if (highest == MAX_FILE_NUMBER)
        return fail(error, "%s is the last file name; move or delete the old results files",
                    format_path(MAX_FILE_NUMBER));
    number = (unsigned)highest + 1;
    return true;
}

void results_file_open(const struct job *job)
{
    struct error error;
    has_records = false;
    if (job->boot.save || volume_has_file(MARKER_PATH)) {
        if (!choose_number(&error))
            console_log("results are not saved: %s", error.message);
    } else if ((job->output.format != FORMAT_JSON || !console_has_port()) && !has_warned) {
        has_warned = true;
        const char *unmarked = "the boot volume has no " MARKER_PATH ", and --save was not given";
        console_log("results are not saved: %s", volume_exists() ? unmarked : NO_VOLUME);
    }
}

unsigned results_file_get_number(void)
{
    return number;
}

bool results_file_can_write(void)
{
    return is_writable;
}

bool results_file_append(const struct text *records)
{
    if (!number)
        return false;
    EFI_STATUS status = file ? EFI_SUCCESS : volume_create(format_path(number), 0, &file);
    if (EFI_ERROR(status))
        file = nullptr;
    else
        status = volume_append(file, records);
    if (!EFI_ERROR(status)) {
        has_records = true;
        return true;
    }
    console_log("%s: %s: %s", has_records ? "no more results are saved" : "results are not saved",
                format_path(number), firmware_strerror(status));
    if (file)
        (has_records ? file->Close : file->Delete)(file);
    file = nullptr;
    number = 0;
    return false;
}

bool results_file_read(unsigned file_number, struct text *content)
{
    return !EFI_ERROR(volume_read_file(format_path(file_number), MAX_FILE_SIZE, content));
}

void results_file_close(void)
{
    if (file) {
        file->Close(file);
        console_log("results are saved in %s", format_path(number));
    }
    file = nullptr;
    number = 0;
}

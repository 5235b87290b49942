#include "boot/efi/volume.h"

#include "lib/arena.h"
#include "lib/libc.h"
#include "lib/unicode.h"

#define MEDIA_RAM_DISK_DP 9
#define MAX_PATH_LENGTH 260
#define READ_CHUNK (64 * KiB)
#define READ_WRITE (EFI_FILE_MODE_READ | EFI_FILE_MODE_WRITE)
/* The firmware's USB driver sends no flush command, so the drive needs time to write its cache. */
#define FLUSH_DELAY_US 500000

static EFI_HANDLE device;
static EFI_FILE *root;
static bool was_written;

void volume_open(void)
{
    EFI_LOADED_IMAGE *image = firmware_get_protocol(image_handle, GUID(LOADED_IMAGE_PROTOCOL));
    device = image ? image->DeviceHandle : nullptr;
    EFI_FILE_IO_INTERFACE *files = firmware_get_protocol(device, GUID(SIMPLE_FILE_SYSTEM_PROTOCOL));
    if (!files || EFI_ERROR(files->OpenVolume(files, &root)))
        root = nullptr;
}

bool volume_exists(void)
{
    return root != nullptr;
}

bool volume_is_ram_disk(void)
{
    return firmware_path_has_node(device, MEDIA_DEVICE_PATH, MEDIA_RAM_DISK_DP);
}

static EFI_STATUS open_path(const char *path, uint64_t mode, uint64_t attributes, EFI_FILE **file)
{
    CHAR16 units[MAX_PATH_LENGTH + 1] = {};
    for (size_t i = 0; *path && i < MAX_PATH_LENGTH; i++) {
        uint32_t code = utf8_next(&path);
        units[i] = code == '/' ? '\\' : (CHAR16)MIN(code, UNICODE_REPLACEMENT);
    }
    return !root || *path ? EFI_NOT_FOUND : root->Open(root, file, units, mode, attributes);
}

bool volume_has_file(const char *path)
{
    EFI_FILE *file;
    if (EFI_ERROR(open_path(path, EFI_FILE_MODE_READ, 0, &file)))
        return false;
    file->Close(file);
    return true;
}

/* An EFI_FILE_INFO, with space for the file name at its end. */
union file_info {
    EFI_FILE_INFO info;
    uint8_t bytes[sizeof(EFI_FILE_INFO) + 2 * MAX_PATH_LENGTH];
};

static EFI_STATUS read_file(EFI_FILE *file, uint64_t limit, struct text *content)
{
    union file_info reply;
    UINTN size = sizeof(reply);
    EFI_STATUS status = file->GetInfo(file, GUID(EFI_FILE_INFO_ID), &size, &reply);
    if (EFI_ERROR(status))
        return status;
    if (reply.info.Attribute & EFI_FILE_DIRECTORY)
        return EFI_NOT_FOUND;
    if (reply.info.FileSize > limit)
        return EFI_BAD_BUFFER_SIZE;
    void *chunk = xrealloc(nullptr, READ_CHUNK);
    for (uint64_t remaining = reply.info.FileSize; remaining > 0 && size > 0; remaining -= size) {
        size = MIN(remaining, READ_CHUNK);
        status = file->Read(file, &size, chunk);
        size = EFI_ERROR(status) ? 0 : size;
        text_append(content, chunk, size);
    }
    free(chunk);
    return status;
}

EFI_STATUS volume_read_file(const char *path, uint64_t limit, struct text *content)
{
    EFI_FILE *file;
    EFI_STATUS status = open_path(path, EFI_FILE_MODE_READ, 0, &file);
    if (EFI_ERROR(status))
        return status;
    status = read_file(file, limit, content);
    file->Close(file);
    return status;
}

EFI_STATUS volume_list_files(const char *path, void (*visit)(const char *name, void *context),
                             void *context)
{
    EFI_FILE *directory;
    EFI_STATUS status = open_path(path, EFI_FILE_MODE_READ, 0, &directory);
    if (EFI_ERROR(status))
        return status;
    for (;;) {
        union file_info entry;
        UINTN size = sizeof(entry);
        status = directory->Read(directory, &size, &entry);
        if (EFI_ERROR(status) || size <= SIZE_OF_EFI_FILE_INFO)
            break;
        struct text name = {};
        utf16_append(&name, entry.bytes + SIZE_OF_EFI_FILE_INFO, size - SIZE_OF_EFI_FILE_INFO,
                     false);
        visit(text_string(&name), context);
        text_free(&name);
    }
    directory->Close(directory);
    return status;
}

EFI_STATUS volume_create(const char *path, uint64_t attributes, EFI_FILE **file)
{
    EFI_STATUS status = open_path(path, READ_WRITE | EFI_FILE_MODE_CREATE, attributes, file);
    was_written |= !EFI_ERROR(status);
    return status;
}

EFI_STATUS volume_touch(const char *path, uint64_t attributes)
{
    EFI_FILE *file;
    EFI_STATUS status = volume_create(path, attributes, &file);
    if (EFI_ERROR(status))
        return status;
    status = file->Flush(file);
    file->Close(file);
    return status;
}

/* Only Write() and Flush() report errors; Close() always returns success. */
EFI_STATUS volume_append(EFI_FILE *file, const struct text *bytes)
{
    UINTN size = bytes->length;
    EFI_STATUS status = file->Write(file, &size, bytes->data);
    if (EFI_ERROR(status))
        return status;
    return size == bytes->length ? file->Flush(file) : EFI_VOLUME_FULL;
}

EFI_STATUS volume_delete(const char *path)
{
    EFI_FILE *file;
    EFI_STATUS status = open_path(path, READ_WRITE, 0, &file);
    return EFI_ERROR(status) ? status : file->Delete(file);
}

void volume_close(void)
{
    if (root)
        root->Close(root);
    root = nullptr;
    if (was_written)
        firmware_stall(FLUSH_DELAY_US);
}

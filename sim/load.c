#include "lib/libc.h"
#include "sim/firmware.h"

static EFI_GUID device_path_guid = EFI_DEVICE_PATH_PROTOCOL_GUID;
static EFI_GUID file_system_guid = EFI_SIMPLE_FILE_SYSTEM_PROTOCOL_GUID;
static EFI_GUID loaded_image_guid = EFI_LOADED_IMAGE_PROTOCOL_GUID;

EFI_LOADED_IMAGE *firmware_get_image_info(EFI_BOOT_SERVICES *boot, EFI_HANDLE image)
{
    void *loaded;
    if (EFI_ERROR(boot->HandleProtocol(image, &loaded_image_guid, &loaded)))
        die("the firmware does not describe a program that it loaded");
    return loaded;
}

static uint8_t *add_node(uint8_t *cursor, uint8_t type, uint8_t subtype, const void *data,
                         size_t size)
{
    size_t length = sizeof(EFI_DEVICE_PATH) + size;
    memcpy(cursor, &(EFI_DEVICE_PATH){type, subtype, {(uint8_t)length, 0}},
           sizeof(EFI_DEVICE_PATH));
    memcpy(cursor + sizeof(EFI_DEVICE_PATH), data, size);
    return cursor + length;
}

/* Returns the loaded image, or null. Loading by device path gives the image its DeviceHandle. */
static EFI_HANDLE load_file(EFI_BOOT_SERVICES *boot, EFI_HANDLE self, EFI_HANDLE volume,
                            const CHAR16 *name, size_t name_size)
{
    uint8_t path[1024];
    void *start;
    if (EFI_ERROR(boot->HandleProtocol(volume, &device_path_guid, &start)))
        return nullptr;
    EFI_DEVICE_PATH *end = start;
    while (!IsDevicePathEnd(end))
        end = NextDevicePathNode(end);
    size_t size = (size_t)((uint8_t *)end - (uint8_t *)start);
    if (size + name_size + 2 * sizeof *end > sizeof path)
        return nullptr;

    memcpy(path, start, size);
    uint8_t *cursor = add_node(path + size, MEDIA_DEVICE_PATH, MEDIA_FILEPATH_DP, name, name_size);
    add_node(cursor, END_DEVICE_PATH_TYPE, END_ENTIRE_DEVICE_PATH_SUBTYPE, "", 0);
    EFI_HANDLE image = nullptr;
    EFI_STATUS status = boot->LoadImage(FALSE, self, (EFI_DEVICE_PATH *)path, nullptr, 0, &image);
    return EFI_ERROR(status) ? nullptr : image;
}

/* OVMF starts a -kernel before it has connected any disk. */
static void connect_all_devices(EFI_BOOT_SERVICES *boot)
{
    EFI_HANDLE *handles;
    UINTN count;
    if (EFI_ERROR(
            boot->LocateHandleBuffer(ByProtocol, &device_path_guid, nullptr, &count, &handles)))
        return;
    for (UINTN i = 0; i < count; i++)
        boot->ConnectController(handles[i], nullptr, nullptr, TRUE);
    boot->FreePool(handles);
}

static EFI_HANDLE load_from_disk(EFI_BOOT_SERVICES *boot, EFI_HANDLE self)
{
    static const CHAR16 name[] = u"\\EFI\\BOOT\\BOOTX64.EFI";
    EFI_HANDLE *volumes, image = nullptr;
    UINTN count;
    connect_all_devices(boot);
    if (EFI_ERROR(
            boot->LocateHandleBuffer(ByProtocol, &file_system_guid, nullptr, &count, &volumes)))
        return nullptr;
    for (UINTN i = 0; i < count && !image; i++)
        image = load_file(boot, self, volumes[i], name, sizeof name);
    boot->FreePool(volumes);
    return image;
}

EFI_HANDLE firmware_load_image(EFI_BOOT_SERVICES *boot, EFI_HANDLE self, BOOLEAN from_initrd)
{
    /* OVMF serves the kernel and the initrd as two files of one small volume. */
    static const CHAR16 initrd[] = u"initrd";
    EFI_HANDLE own_volume = firmware_get_image_info(boot, self)->DeviceHandle;
    EFI_HANDLE image = from_initrd ? load_file(boot, self, own_volume, initrd, sizeof initrd)
                                   : load_from_disk(boot, self);
    if (!image)
        die(from_initrd
                ? "the initrd is not a UEFI program that this firmware will load"
                : "there is no initrd, and no disk has a loadable \\EFI\\BOOT\\BOOTX64.EFI");
    return image;
}

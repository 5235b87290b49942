#include "boot/efi/firmware.h"

#include "boot/tables/acpi.h"
#include "boot/tables/smbios.h"
#include "lib/arena.h"
#include "lib/fdt.h"
#include "lib/libc.h"

EFI_HANDLE image_handle;
EFI_SYSTEM_TABLE *system_table;
EFI_BOOT_SERVICES *boot_services;
struct numa_map firmware_numa_map;

void firmware_open(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    image_handle = image;
    system_table = system;
    boot_services = system->BootServices;
}

void firmware_read_tables(void)
{
    const void *rsdp = firmware_get_table(GUID(ACPI_20_TABLE_GUID));
    acpi_open(rsdp ? rsdp : firmware_get_table(GUID(ACPI_TABLE_GUID)));
    struct bytes tree = firmware_get_device_tree();
    board_use_tree(tree);
    numa_read(&firmware_numa_map, acpi_get_table("SRAT"),
              acpi_get_table("APIC").data ? (struct bytes){} : tree);
    if (!smbios_open(firmware_get_table(GUID(SMBIOS3_TABLE_GUID))))
        smbios_open(firmware_get_table(GUID(SMBIOS_TABLE_GUID)));
}

bool firmware_is_u_boot(void)
{
    static const CHAR16 name[] = L"Das U-Boot";
    const CHAR16 *vendor = system_table->FirmwareVendor;
    size_t length = 0;
    while (vendor && name[length] && vendor[length] == name[length])
        length++;
    return !name[length];
}

void *firmware_get_protocol(EFI_HANDLE handle, EFI_GUID *protocol)
{
    void *interface = nullptr;
    if (!handle || EFI_ERROR(boot_services->HandleProtocol(handle, protocol, &interface)))
        return nullptr;
    return interface;
}

void *firmware_find_protocol(EFI_GUID *protocol)
{
    void *interface = nullptr;
    EFI_STATUS status = boot_services->LocateProtocol(protocol, nullptr, &interface);
    return EFI_ERROR(status) ? nullptr : interface;
}

void *firmware_get_table(const EFI_GUID *guid)
{
    for (size_t i = 0; i < system_table->NumberOfTableEntries; i++) {
        const EFI_CONFIGURATION_TABLE *table = &system_table->ConfigurationTable[i];
        if (memcmp(&table->VendorGuid, guid, sizeof(*guid)) == 0)
            return table->VendorTable;
    }
    return nullptr;
}

struct bytes firmware_get_device_tree(void)
{
    static const EFI_GUID guid = {
        0xb1b621d5, 0xf19c, 0x41a5, {0x83, 0x0b, 0xd9, 0x15, 0x2c, 0x69, 0xaa, 0xe0}};
    return fdt_open(firmware_get_table(&guid));
}

EFI_HANDLE *firmware_list_handles(EFI_GUID *protocol, size_t *count)
{
    EFI_HANDLE *handles = nullptr;
    UINTN size = 0;
    EFI_STATUS status = boot_services->LocateHandle(ByProtocol, protocol, nullptr, &size, nullptr);
    if (status == EFI_BUFFER_TOO_SMALL) {
        handles = xrealloc(nullptr, size);
        status = boot_services->LocateHandle(ByProtocol, protocol, nullptr, &size, handles);
    }
    *count = EFI_ERROR(status) ? 0 : size / sizeof(EFI_HANDLE);
    return handles;
}

bool firmware_path_has_node(EFI_HANDLE device, unsigned type, unsigned subtype)
{
    EFI_DEVICE_PATH *node = firmware_get_protocol(device, GUID(DEVICE_PATH_PROTOCOL));
    while (node && !IsDevicePathEndType(node) && DevicePathNodeLength(node) > 0) {
        if (node->Type == type && node->SubType == subtype)
            return true;
        node = NextDevicePathNode(node);
    }
    return false;
}

void firmware_stall(uint64_t microseconds)
{
    boot_services->Stall(microseconds);
}

bool firmware_sleep(uint64_t microseconds)
{
    EFI_EVENT timer;
    if (EFI_ERROR(boot_services->CreateEvent(EVT_TIMER, 0, nullptr, nullptr, &timer)))
        return false;
    EFI_STATUS status = boot_services->SetTimer(timer, TimerRelative, 10 * microseconds);
    if (!EFI_ERROR(status))
        status = boot_services->WaitForEvent(1, &timer, &(UINTN){});
    boot_services->CloseEvent(timer);
    return !EFI_ERROR(status);
}

struct memory_map firmware_get_memory_map(void)
{
    UINTN capacity = 0, key, stride = 0;
    UINT32 version;
    void *map = nullptr;
    EFI_STATUS status;
    while ((status = boot_services->GetMemoryMap(&capacity, map, &key, &stride, &version)) ==
           EFI_BUFFER_TOO_SMALL)
        map = xrealloc(map, capacity += KiB);
    return (struct memory_map){map, EFI_ERROR(status) ? 0 : capacity, stride};
}

EFI_STATUS firmware_get_variable(CHAR16 *name, EFI_GUID *vendor, struct text *value)
{
    EFI_GET_VARIABLE get = system_table->RuntimeServices->GetVariable;
    UINTN size = 0;
    EFI_STATUS status = get(name, vendor, nullptr, &size, nullptr);
    if (status != EFI_BUFFER_TOO_SMALL)
        return status;
    void *bytes = xrealloc(nullptr, size);
    status = get(name, vendor, nullptr, &size, bytes);
    if (!EFI_ERROR(status))
        text_append(value, bytes, size);
    free(bytes);
    return status;
}

const char *firmware_strerror(EFI_STATUS status)
{
    static const struct {
        EFI_STATUS status;
        const char *reason;
    } reasons[] = {
        {EFI_ACCESS_DENIED, "access is denied"},
        {EFI_DEVICE_ERROR, "the device reports an error"},
        {EFI_MEDIA_CHANGED, "the medium has changed"},
        {EFI_NOT_FOUND, "not found"},
        {EFI_NO_MEDIA, "the medium was removed"},
        {EFI_OUT_OF_RESOURCES, "the firmware is out of resources"},
        {EFI_UNSUPPORTED, "not supported by the firmware"},
        {EFI_VOLUME_CORRUPTED, "the file system is damaged"},
        {EFI_VOLUME_FULL, "the volume is full"},
        {EFI_WRITE_PROTECTED, "the volume is read-only"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
        if (reasons[i].status == status)
            return reasons[i].reason;
    static char other[32];
    snprintf(other, sizeof(other), "EFI error %u", (unsigned)status);
    return other;
}

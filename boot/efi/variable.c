#include "boot/efi/variable.h"

#include "boot/efi/firmware.h"
#include "lib/libc.h"

#define VENDOR_GUID {0x6f1c2b7e, 0x93d4, 0x4a58, {0xb0, 0x6d, 0x2e, 0x51, 0xc8, 0x47, 0xa9, 0x3f}}

bool variable_read(const uint16_t *name, void *value, size_t size)
{
    struct text bytes = {};
    EFI_STATUS status = firmware_get_variable((CHAR16 *)name, GUID(VENDOR_GUID), &bytes);
    bool found = !EFI_ERROR(status) && bytes.length == size;
    if (found)
        memcpy(value, bytes.data, size);
    text_free(&bytes);
    return found;
}

bool variable_write(const uint16_t *name, bool persistent, const void *value, size_t size)
{
    uint32_t attributes =
        EFI_VARIABLE_BOOTSERVICE_ACCESS | (persistent ? EFI_VARIABLE_NON_VOLATILE : 0);
    return !EFI_ERROR(system_table->RuntimeServices->SetVariable((CHAR16 *)name, GUID(VENDOR_GUID),
                                                                 attributes, size, (void *)value));
}

void variable_delete(const uint16_t *name)
{
    system_table->RuntimeServices->SetVariable((CHAR16 *)name, GUID(VENDOR_GUID), 0, 0, nullptr);
}

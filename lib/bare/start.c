/* The entry point of a UEFI program: a static PIE that applies its own ELF relocations. */
#include "lib/bare/efi.h"
#include "lib/base.h"

struct elf_rela {
    uint64_t offset;
    uint64_t info;
    int64_t addend;
};

/* Defined by linker.ld. Hidden, so that their own addresses need no relocation. */
#define FROM_LINKER extern __attribute__((visibility("hidden")))
FROM_LINKER char image_base[];
FROM_LINKER const struct elf_rela relocations_start[], relocations_end[];

EFI_STATUS EFIAPI efi_start(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);

EFI_STATUS EFIAPI efi_start(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    /* tools/check-pe verifies at build time that every relocation is relative. */
    for (const struct elf_rela *rela = relocations_start; rela != relocations_end; rela++)
        *(char **)(image_base + rela->offset) = image_base + rela->addend;
    __asm__ volatile("" ::: "memory");
    return efi_main(image, system);
}

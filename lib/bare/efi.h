/* gnu-efi's types and protocols. None of its code is linked: lib/bare/start.c starts a program. */
#pragma once

/* The Makefile defines EFIAPI. */
#include <efi.h>

/*
 * The main function, which each UEFI program defines. It receives the firmware's `image` handle and
 * `system` table after relocation, and returns the program's exit status.
 */
EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);

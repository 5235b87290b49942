/*
 * A UEFI program that enables five-level paging and returns an error, so that firmware goes on to
 * boot the disk image as newer firmware would. It must be loaded below 4 GiB.
 */
#define CR0_PG_BIT 31
#define CR4_LA57_BIT 12
#define PRESENT_WRITABLE 3
#define EFI_ABORTED 0x8000000000000015

/* Offsets in the system table and the boot services. */
#define BOOT_SERVICES 96
#define ALLOCATE_PAGES 40

    .intel_syntax noprefix
    .text
    .globl efi_main
efi_main:
    /* AllocatePages(AllocateAnyPages, EfiReservedMemoryType, 1, &top) */
    sub rsp, 40
    mov rax, [rsi + BOOT_SERVICES]
    xor ecx, ecx
    xor edx, edx
    mov r8d, 1
    lea r9, [rsp + 32]
    call [rax + ALLOCATE_PAGES]
    mov rsi, [rsp + 32]
    mov rdi, rsi
    mov rax, cr3
    or rax, PRESENT_WRITABLE
    stosq
    xor eax, eax
    mov ecx, 511
    rep stosq

    /* LA57 changes only while paging is off, which takes a 32-bit code segment. */
    cli
    sgdt [rsp]
    mov rdi, rsp
    lea rax, [rip + gdt]
    mov word ptr [rsp + 16], 23
    mov [rsp + 18], rax
    lgdt [rsp + 16]
    mov eax, cs
    push rax
    lea rax, [rip + done]
    push rax
    push rax
    lea rax, [rip + back]
    mov [rsp + 4], dword ptr 16
    mov [rsp], eax
    push 8
    lea rax, [rip + narrow]
    push rax
    retfq

    .code32
narrow:
    mov eax, cr0
    btr eax, CR0_PG_BIT
    mov cr0, eax
    mov ecx, cr4
    bts ecx, CR4_LA57_BIT
    mov cr4, ecx
    mov cr3, esi
    bts eax, CR0_PG_BIT
    mov cr0, eax
    retf

    .code64
back:
    mov edi, edi
    lgdt [rdi]
    retfq
done:
    sti
    add rsp, 40
    movabs rax, EFI_ABORTED
    ret

    .balign 8
gdt:
    .quad 0, 0x00cf9b000000ffff, 0x00af9b000000ffff

/*
 * A UEFI program for testing sim.efi. Its load options are space-separated steps:
 *
 * - NAME:0:HEX or NAME:3:HEX runs the code in that ring. It prints NAME, the vector and offset of
 *   the exception that ended the code, and RAX, RBX, RCX and RDX.
 * - random:COUNT runs COUNT random fragments in ring 3, each after the previous step's code.
 * - services prints the results of several firmware services.
 * - shutdown powers off through the firmware instead of returning.
 */
#include "lib/bare/efi.h"
#include "lib/libc.h"
#include "lib/parse.h"
#include "sim/x86.h"
#include "tests/probe/probe.h"

#define INT3 0xcc
#define RANDOM_BYTES 24
#define COM1 0x3f8

static EFI_SYSTEM_TABLE *firmware;
static EFI_LOADED_IMAGE *self;
static uint8_t *arena;

static PRINTF(1) void print_serial(const char *format, ...)
{
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (const char *cursor = line; *cursor; cursor++)
        port_write(COM1, (uint8_t)*cursor);
}

static void run_in_ring(const uint8_t *code, bool is_user)
{
    run_code(code, arena + ARENA_BYTES / 2, is_user ? USER_CODE : READ_REGISTER(cs),
             is_user ? USER_DATA : READ_REGISTER(ss));
}

static void run_hex(const char *name, bool is_user, const char *hex)
{
    uint8_t *cursor = arena;
    for (; hex[0] && hex[1]; hex += 2)
        *cursor++ = (uint8_t)(digit_value(hex[0]) << 4 | digit_value(hex[1]));
    *cursor = INT3;
    run_in_ring(arena, is_user);
    print_serial("%s %lu %ld %ld %ld %ld %ld\n", name, outcome.vector,
                 outcome.rip - (uint64_t)arena, outcome.rax, outcome.rbx, outcome.rcx, outcome.rdx);
}

static void run_random(uint64_t count)
{
    static uint8_t setup_code[PAGE_BYTES];
    uint64_t state = 1, vectors = 0;
    memcpy(setup_code, arena, sizeof setup_code);
    for (uint64_t i = 0; i < count; i++) {
        uint8_t *code = arena + PAGE_BYTES;
        memcpy(arena, setup_code, sizeof setup_code);
        run_in_ring(arena, false);
        memset(code, INT3, 2 * RANDOM_BYTES);
        for (size_t cursor = 0; cursor < RANDOM_BYTES; cursor++) {
            state = state * 6364136223846793005 + 1442695040888963407;
            code[cursor] = (uint8_t)(state >> 56);
        }
        run_in_ring(code, true);
        vectors |= BIT(outcome.vector);
    }
    print_serial("random %lu\n", vectors);
}

static void EFIAPI count_call(void *calls)
{
    ++*(volatile unsigned *)calls;
}

static void query_services(void)
{
    EFI_BOOT_SERVICES *boot = firmware->BootServices;
    EFI_GUID mp = {0x3fdda605, 0xa76e, 0x4f46, {0xad, 0x29, 0x12, 0xf4, 0x53, 0x1b, 0x3d, 0x08}};
    EFI_GUID blocks = EFI_BLOCK_IO_PROTOCOL_GUID;
    EFI_STATUS(EFIAPI * *calls)(void *, ...);
    EFI_EVENT done;
    void *disk;
    unsigned call_count = 0;
    boot->LocateProtocol(&mp, nullptr, (void **)&calls);
    boot->CreateEvent(0, 0, nullptr, nullptr, &done);
    print_serial("refused %d %d %d %d\n",
                 calls[2](calls, count_call, (UINTN)0, done, (UINTN)0, &call_count, nullptr) ==
                     EFI_UNSUPPORTED,
                 calls[3](calls, count_call, (UINTN)1, done, (UINTN)0, &call_count, nullptr) ==
                     EFI_UNSUPPORTED,
                 calls[4](calls, (UINTN)1, (UINTN)1) == EFI_UNSUPPORTED,
                 calls[5](calls, (UINTN)1, (UINTN)0, nullptr) == EFI_UNSUPPORTED);
    calls[3](calls, count_call, (UINTN)1, nullptr, (UINTN)0, &call_count, nullptr);
    print_serial("blocking %u\n", call_count);
    print_serial("disk %d\n", !EFI_ERROR(boot->HandleProtocol(self->DeviceHandle, &blocks, &disk)));

    UINTN index;
    boot->CreateEvent(EVT_TIMER, 0, nullptr, nullptr, &done);
    boot->SetTimer(done, TimerRelative, 500000);
    print_serial("timer %lu\n", boot->WaitForEvent(1, &done, &index));

    uint64_t start = __builtin_ia32_rdtsc();
    boot->Stall(100000);
    print_serial("milliseconds %lu\n",
                 ((uint64_t)__builtin_ia32_rdtsc() - start + 500000) / 1000000);
}

static void run_step(char *step)
{
    char *colon = strchr(step, ':');
    uint64_t count;
    if (colon)
        *colon = '\0';
    if (strcmp(step, "services") == 0) {
        query_services();
    } else if (strcmp(step, "shutdown") == 0) {
        firmware->RuntimeServices->ResetSystem(EfiResetShutdown, EFI_SUCCESS, 0, nullptr);
    } else if (colon) {
        tables_enter(arena);
        if (parse_unsigned(colon + 1, &count))
            run_random(count);
        else
            run_hex(step, colon[1] == '3', colon + 3);
        tables_leave();
    }
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    static char steps[32768];
    EFI_GUID loaded_image = EFI_LOADED_IMAGE_PROTOCOL_GUID;
    EFI_PHYSICAL_ADDRESS memory = UINT32_MAX;
    firmware = system;
    system->BootServices->HandleProtocol(image, &loaded_image, (void **)&self);
    system->BootServices->AllocatePages(AllocateMaxAddress, EfiLoaderCode,
                                        2 * ARENA_BYTES / PAGE_BYTES, &memory);
    arena = (uint8_t *)ALIGN_UP(memory, ARENA_BYTES);

    size_t length = MIN(self->LoadOptionsSize / sizeof(CHAR16), sizeof steps - 1);
    for (size_t i = 0; i < length; i++) {
        CHAR16 unit = ((const CHAR16 *)self->LoadOptions)[i];
        steps[i] = (char)(unit == ' ' ? 0 : unit);
    }
    print_serial("\n");
    for (char *step = steps, *next; step < steps + length; step = next) {
        next = step + strlen(step) + 1;
        run_step(step);
    }
    return EFI_SUCCESS;
}

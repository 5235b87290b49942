#include "arch/x86_64/bare/machine_check.h"

#include "arch/x86_64/registers.h"
#include "lib/libc.h"

#define IA32_MCG_CAP 0x179
#define MCG_CAP_COUNT GENMASK(7, 0)
#define IA32_MCG_STATUS 0x17a
#define MCG_STATUS_MCIP BIT(2)
#define IA32_MC_STATUS(bank) (0x401 + 4 * (bank))
#define IA32_MC_ADDR(bank) (0x402 + 4 * (bank))
#define MC_STATUS_ADDRV BIT(58)
#define MC_STATUS_VAL BIT(63)
/* Other registers follow these banks. */
#define MAX_BANKS 32

bool machine_check_acknowledge(void)
{
    uint64_t status;
    if (!msr_read(IA32_MCG_STATUS, &status) || !(status & MCG_STATUS_MCIP))
        return false;
    msr_write(IA32_MCG_STATUS, 0);
    return true;
}

/* The banks are not cleared, so that the next operating system can log them. */
void machine_check_stop_if_real(uint64_t address)
{
    if (!machine_check_acknowledge())
        return;
    char message[512];
    size_t length = (size_t)snprintf(message, sizeof(message),
                                     "a machine check at 0x%lx stops the plan: the hardware "
                                     "reports an error",
                                     address);
    uint64_t capabilities = 0;
    msr_read(IA32_MCG_CAP, &capabilities);
    uint64_t bank_count = MIN(FIELD_GET(MCG_CAP_COUNT, capabilities), MAX_BANKS);
    for (uint32_t bank = 0; bank < bank_count && length < sizeof(message); bank++) {
        uint64_t status, error_address;
        char address_text[32] = "";
        if (!msr_read(IA32_MC_STATUS(bank), &status) || !(status & MC_STATUS_VAL))
            continue;
        if ((status & MC_STATUS_ADDRV) && msr_read(IA32_MC_ADDR(bank), &error_address))
            snprintf(address_text, sizeof(address_text), " and address 0x%lx", error_address);
        length += (size_t)snprintf(message + length, sizeof(message) - length,
                                   "; bank %u has status 0x%lx%s", bank, status, address_text);
    }
    die(message);
}

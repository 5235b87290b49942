/* Checks chosen addresses, an alias, an executable buffer and words, on both architectures. */
#include <barecount.h>

BC_PARAM(element, "uint8_t,uint32_t");
BC_PARAM(base, "0xc000000");
BC_BUFFER(volatile uint32_t, data, "8K", "4K");
BC_ALIAS(uint32_t, code, data);
BC_ADDRESS(code, "0x200000000");
BC_EXECUTABLE(code);
BC_OUTPUT(element_size, "byte");

BC_AT(double_value, "base + 64") int double_value(int value)
{
    return 2 * value;
}

static int result;

/* Writes a function that returns 21 through one mapping. The body calls it through the other. */
void bc_once(void)
{
#ifdef __aarch64__
    data[1024] = 0x528002a0;
    data[1025] = 0xd65f03c0;
#else
    data[1024] = 0x000015b8;
    data[1025] = 0x0000c300;
#endif
    __builtin___clear_cache((char *)&code[1024], (char *)&code[1026]);
    element_size = sizeof(element);
}

void bc_body(void)
{
    result = double_value(((int (*)(void))&code[1024])());
}

bool bc_check(void)
{
#if element == uint8_t
    bool is_selected = element_size == 1;
#else
    bool is_selected = element_size == 4;
#endif
    uintptr_t function = (uintptr_t)double_value;
    BC_HIDE(function);
    return is_selected && result == 42 && function == (uintptr_t)base + 64 &&
           (uintptr_t)code == 0x200000000 && (uintptr_t)data != (uintptr_t)code;
}

// Works, faults in the C library, or faults in code that was inlined from a standard header.
#include <barecount.h>
#include <cstring>
#include <vector>

BC_PARAM(behaviour, "0,1,2");

namespace text {
std::vector<char> letters(4000, 'a');
std::vector<char> *volatile missing;

[[gnu::noinline]] size_t measure(const char *string)
{
    return std::strlen(string) + 1; // STRLEN
}
} // namespace text

void bc_once()
{
    text::letters.back() = '\0';
}

void bc_body()
{
    BC_KEEP(text::measure(behaviour == 1 ? nullptr : text::letters.data()));
    if (behaviour == 2)
        BC_KEEP(text::missing->size()); // SIZE
}

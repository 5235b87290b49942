/* Maps the encodings of AArch64's optional instructions to CPU features. */
#include "host/compiler/isa/extensions.h"

#include "lib/libc.h"

/* The first row that matches applies. */
static const struct {
    uint32_t mask, value;
    const char *features;
} encodings[] = {
    {0x9e000000, 0x80000000, "sme"},
    {0xfffff0ff, 0xd503407f, "sme"},
    {0xff20fc00, 0x45009800, "sve+svei8mm"},
    {0xffe0fc00, 0x44807800, "sve+svei8mm"},
    {0xffe0f800, 0x44a01800, "sve+svei8mm"},
    {0xff00f800, 0x44000000, "sve"},
    {0xfffff800, 0x4522e000, "sve+sve2+sveaes"},
    {0xfffffbe0, 0x4520e000, "sve+sve2+sveaes"},
    {0xfffffc00, 0x4523e000, "sve+sve2+svesm4"},
    {0xffe0fc00, 0x4520f000, "sve+sve2+svesm4"},
    {0xffe0fc00, 0x4520f400, "sve+sve2+svesha3"},
    {0xff20f000, 0x4500b000, "sve+sve2+svebitperm"},
    {0xfe000000, 0x44000000, "sve+sve2"},
    {0xff20e000, 0x04206000, "sve+sve2"},
    {0xff20f800, 0x04203800, "sve+sve2"},
    {0xff20fc00, 0x04203400, "sve+sve2"},
    {0xff38e000, 0x64108000, "sve+sve2"},
    {0xff20e400, 0x25200000, "sve+sve2"},
    {0xff20fc00, 0x25203000, "sve+sve2"},
    {0xffe0fc00, 0x64608000, "sve+svebf16"},
    {0xffe0fc00, 0x6460e400, "sve+svebf16"},
    {0xffe0fc00, 0x64a0e400, "sve+svef32mm"},
    {0xffe0fc00, 0x64e0e400, "sve+svef64mm"},
    {0x1e000000, 0x04000000, "sve"},
    {0x3ffffc00, 0x38bfc000, "lrcpc"},
    {0x3f200c00, 0x38200000, "atomics"},
    {0x3fa07c00, 0x08a07c00, "atomics"},
    {0xbfa07c00, 0x08207c00, "atomics"},
    {0x3f200c00, 0x19000000, "ilrcpc"},
    {0x3b200c00, 0x19000400, "mops"},
    {0x7fe0e000, 0x1ac04000, "crc32"},
    {0xffffcc00, 0x4e284800, "aes"},
    {0xbfe0fc00, 0x0ee0e000, "pmull"},
    {0xffe0cc00, 0x5e000000, "sha1"},
    {0xffffec00, 0x5e280800, "sha1"},
    {0xffe0cc00, 0x5e004000, "sha2"},
    {0xfffffc00, 0x5e282800, "sha2"},
    {0xffe0fc00, 0xce608c00, "sha3"},
    {0xffc08000, 0xce000000, "sha3"},
    {0xffe00000, 0xce800000, "sha3"},
    {0xffe0f000, 0xce608000, "sha512"},
    {0xfffffc00, 0xcec08000, "sha512"},
    {0xfffffc00, 0xcec08400, "sm4"},
    {0xffe0fc00, 0xce60c800, "sm4"},
    {0xffe0f800, 0xce60c000, "sm3"},
    {0xffe00000, 0xce400000, "sm3"},
    {0x9fe0fc00, 0x0e809400, "asimddp"},
    {0x9fc0f400, 0x0f80e000, "asimddp"},
    {0xaf20f400, 0x2e008400, "asimdrdm"},
    {0xaf00d400, 0x2f00d000, "asimdrdm"},
    {0xbf009400, 0x2f001000, "fcma"},
    {0xbf20e400, 0x2e00c400, "fcma"},
    {0xbf20ec00, 0x2e00e400, "fcma"},
    {0xbf60fc00, 0x2e40fc00, "bf16"},
    {0xffe0fc00, 0x6e40ec00, "bf16"},
    {0xbf40f400, 0x0f40f000, "bf16"},
    {0xfffffc00, 0x1e634000, "bf16"},
    {0xbffffc00, 0x0ea16800, "bf16"},
    {0xdfe0f400, 0x4e80a400, "i8mm"},
    {0xbfe0fc00, 0x0e809c00, "i8mm"},
    {0xbf40f400, 0x0f00f000, "i8mm"},
    {0xbf60fc00, 0x0e20ec00, "asimdfhm"},
    {0xbf60fc00, 0x2e20cc00, "asimdfhm"},
    {0xfffffc00, 0x1e7e0000, "jscvt"},
    {0xffbe7c00, 0x1e284000, "frint"},
    {0x9fbfec00, 0x0e21e800, "frint"},
    {0x7ec00000, 0x1ec00000, "fphp"},
    {0x8f60c400, 0x0e400400, "asimdhp"},
    {0x8f7e0c00, 0x0e780800, "asimdhp"},
    {0xffffffff, 0xd500401f, "flagm"},
    {0xffe07c10, 0xba000400, "flagm"},
    {0xffffbc1f, 0x3a00080d, "flagm"},
    {0xffffff9f, 0xd500401f, "flagm2"},
    {0xffffffff, 0xd50330ff, "sb"},
    {0xffffffc0, 0xd53b2400, "rng"},
    {0xff200000, 0xd9200000, "mte"},
    {0xffe0f800, 0x9ac01000, "mte"},
    {0xbfc00000, 0x91800000, "mte"},
    {0xffff8000, 0xdac10000, "paca"},
    {0xfe9ff800, 0xd61f0800, "paca"},
    {0xff200400, 0xf8200400, "paca"},
};

size_t a64_find_features(const uint8_t *bytes, size_t size, const char **features)
{
    uint32_t word = 0;
    memcpy(&word, bytes, MIN(size, sizeof(word)));
    *features = "";
    for (size_t i = 0; i < ARRAY_SIZE(encodings) && !**features; i++)
        if ((word & encodings[i].mask) == encodings[i].value)
            *features = encodings[i].features;
    return sizeof(word);
}

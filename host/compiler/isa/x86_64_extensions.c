/* Maps Zydis's instruction sets to CPU features. */
#include "host/compiler/isa/extensions.h"

#include "lib/libc.h"

#include <Zydis/Zydis.h>

enum { VEX3_PREFIX = 0xc4, REX2_PREFIX = 0xd5, VEX_MAP_0F38 = 2 };

#define SET(name) [ZYDIS_ISA_SET_##name]
#define WIDTHS(name, features)                                                                     \
    SET(name##_128) = "avx512f+" features "avx512vl",                                              \
    SET(name##_256) = "avx512f+" features "avx512vl"
#define AVX512(name, feature) WIDTHS(name, feature "+"), SET(name##_512) = "avx512f+" feature

/* clang-format off */
static const char *const set_features[ZYDIS_ISA_SET_MAX_VALUE + 1] = {
    SET(ADOX_ADCX) = "adx", SET(AES) = "aes", SET(AMD3DNOW) = "3dnow",
    SET(AMX_BF16) = "amx_bf16", SET(AMX_INT8) = "amx_int8", SET(AMX_TILE) = "amx_tile",
    SET(AVX) = "avx", SET(AVX2) = "avx2", SET(AVX2GATHER) = "avx2", SET(AVXAES) = "avx+aes",
    SET(AVX_GFNI) = "avx+gfni", SET(AVX_VNNI) = "avx_vnni",
    WIDTHS(AVX512F, ""), SET(AVX512F_512) = "avx512f", SET(AVX512F_128N) = "avx512f",
    SET(AVX512F_KOP) = "avx512f", SET(AVX512F_SCALAR) = "avx512f",
    AVX512(AVX512BW, "avx512bw"), SET(AVX512BW_128N) = "avx512f+avx512bw",
    SET(AVX512BW_KOP) = "avx512f+avx512bw",
    AVX512(AVX512DQ, "avx512dq"), SET(AVX512DQ_128N) = "avx512f+avx512dq",
    SET(AVX512DQ_KOP) = "avx512f+avx512dq", SET(AVX512DQ_SCALAR) = "avx512f+avx512dq",
    AVX512(AVX512_FP16, "avx512_fp16"), SET(AVX512_FP16_128N) = "avx512f+avx512_fp16",
    SET(AVX512_FP16_SCALAR) = "avx512f+avx512_fp16",
    AVX512(AVX512CD, "avx512cd"), AVX512(AVX512_BF16, "avx512_bf16"),
    AVX512(AVX512_BITALG, "avx512_bitalg"), AVX512(AVX512_GFNI, "gfni"),
    AVX512(AVX512_IFMA, "avx512ifma"), AVX512(AVX512_VAES, "vaes"),
    AVX512(AVX512_VBMI, "avx512vbmi"), AVX512(AVX512_VBMI2, "avx512_vbmi2"),
    AVX512(AVX512_VNNI, "avx512_vnni"), AVX512(AVX512_VP2INTERSECT, "avx512_vp2intersect"),
    AVX512(AVX512_VPCLMULQDQ, "vpclmulqdq"), AVX512(AVX512_VPOPCNTDQ, "avx512_vpopcntdq"),
    SET(AVX512ER_512) = "avx512er", SET(AVX512ER_SCALAR) = "avx512er",
    SET(AVX512PF_512) = "avx512pf", SET(AVX512_4VNNIW_512) = "avx512_4vnniw",
    SET(AVX512_4FMAPS_512) = "avx512_4fmaps", SET(AVX512_4FMAPS_SCALAR) = "avx512_4fmaps",
    SET(BMI1) = "bmi1", SET(BMI2) = "bmi2", SET(CLFLUSHOPT) = "clflushopt", SET(CLWB) = "clwb",
    SET(CLZERO) = "clzero", SET(CMPXCHG16B) = "cx16", SET(ENQCMD) = "enqcmd", SET(F16C) = "f16c",
    SET(FMA) = "fma", SET(FMA4) = "fma4", SET(GFNI) = "gfni", SET(HRESET) = "hreset",
    SET(INVPCID) = "invpcid", SET(LAHF) = "lahf_lm", SET(LWP) = "lwp", SET(MONITOR) = "monitor",
    SET(MONITORX) = "mwaitx", SET(MOVBE) = "movbe", SET(MOVDIR) = "movdiri+movdir64b",
    SET(PCLMULQDQ) = "pclmulqdq", SET(PKU) = "ospke", SET(POPCNT) = "popcnt",
    SET(PREFETCHWT1) = "prefetchwt1", SET(PT) = "ptwrite", SET(RDPID) = "rdpid",
    SET(RDPRU) = "rdpru", SET(RDRAND) = "rdrand", SET(RDSEED) = "rdseed", SET(RDTSCP) = "rdtscp",
    SET(RDWRFSGS) = "fsgsbase", SET(RTM) = "rtm", SET(SERIALIZE) = "serialize",
    SET(SHA) = "sha_ni", SET(SSE3) = "pni", SET(SSE3X87) = "pni", SET(SSE4) = "sse4_1",
    SET(SSE42) = "sse4_2", SET(SSE4A) = "sse4a", SET(SSSE3) = "ssse3", SET(SSSE3MMX) = "ssse3",
    SET(TBM) = "tbm", SET(TSX_LDTRK) = "tsxldtrk", SET(VAES) = "vaes",
    SET(VPCLMULQDQ) = "vpclmulqdq", SET(WAITPKG) = "waitpkg", SET(XOP) = "xop",
    SET(XSAVE) = "xsave", SET(XSAVEC) = "xsavec", SET(XSAVEOPT) = "xsaveopt",
    SET(XSAVES) = "xsaves",
};

static const bool is_baseline[ZYDIS_ISA_SET_MAX_VALUE + 1] = {
    SET(I86) = true, SET(I186) = true, SET(I386) = true, SET(I486REAL) = true, SET(CMOV) = true,
    SET(LONGMODE) = true, SET(FAT_NOP) = true, SET(SSE) = true, SET(SSE2) = true,
    SET(SSE_PREFETCH) = true, SET(PENTIUMMMX) = true, SET(X87) = true,
};
/* clang-format on */

/* The opcodes in the VEX map 0F38 of the extensions that are newer than Zydis 4.0. */
static const struct {
    uint8_t first, last;
    const char *features;
} new_opcodes[] = {
    {0x50, 0x51, "avx_vnni_int8"},  {0x5c, 0x5c, "amx_fp16"},       {0x6c, 0x6c, "amx_complex"},
    {0x72, 0x72, "avx_ne_convert"}, {0xb0, 0xb1, "avx_ne_convert"}, {0xb4, 0xb5, "avx_ifma"},
    {0xcb, 0xcd, "sha512"},         {0xd2, 0xd3, "avx_vnni_int16"}, {0xe0, 0xef, "cmpccxadd"},
};

static const char *find_new_features(const uint8_t *bytes, size_t size)
{
    if (*bytes == REX2_PREFIX)
        return "apx";
    if (size < 4 || *bytes != VEX3_PREFIX || (bytes[1] & 0x1f) != VEX_MAP_0F38)
        return "";
    for (size_t i = 0; i < ARRAY_SIZE(new_opcodes); i++)
        if (bytes[3] >= new_opcodes[i].first && bytes[3] <= new_opcodes[i].last)
            return new_opcodes[i].features;
    return "";
}

size_t x86_find_features(const uint8_t *bytes, size_t size, const char **features)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeInstruction(&decoder, nullptr, bytes, size, &instruction))) {
        *features = find_new_features(bytes, size);
        return 1;
    }
    ZydisISASet set = instruction.meta.isa_set;
    *features = is_baseline[set] ? nullptr : set_features[set] ?: "";
    return instruction.length;
}

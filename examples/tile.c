/* A matrix tile with intrinsics: barecount run examples/tile.c */
#include <barecount.h>

BC_ABOUT("an 8 x 8 tile of a float matrix product, with AVX2 and FMA or with NEON");
BC_PARAM(depth, "256");
BC_BUFFER(float, left, "depth * 8 * 4", "64");
BC_BUFFER(float, right, "depth * 8 * 4", "64");
BC_WORK("depth * 8 * 8 * 2", "flop");

static _Alignas(32) float tile[8][8];

void bc_once(void)
{
    for (int64_t i = 0; i < depth * 8; i++) {
        left[i] = (float)(i % 8);
        right[i] = 0.5F;
    }
}

#ifdef __aarch64__
#include <arm_neon.h>

BC_REQUIRES("asimd");

void bc_body(void)
{
    float32x4x2_t sums[8] = {0};
    for (int64_t k = 0; k < depth; k++) {
        float32x4_t halves[2] = {vld1q_f32(&right[8 * k]), vld1q_f32(&right[8 * k + 4])};
#pragma GCC unroll 16
        for (int i = 0; i < 16; i++)
            sums[i / 2].val[i % 2] =
                vfmaq_n_f32(sums[i / 2].val[i % 2], halves[i % 2], left[8 * k + i / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < 16; i++)
        vst1q_f32(&tile[i / 2][i % 2 ? 4 : 0], sums[i / 2].val[i % 2]);
}
#else
#include <immintrin.h>

BC_REQUIRES("avx2 fma");

__attribute__((target("avx2,fma"))) void bc_body(void)
{
    __m256 sums[8] = {0};
    for (int64_t k = 0; k < depth; k++) {
        __m256 row = _mm256_load_ps(&right[8 * k]);
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++)
            sums[i] = _mm256_fmadd_ps(_mm256_set1_ps(left[8 * k + i]), row, sums[i]);
    }
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
        _mm256_store_ps(tile[i], sums[i]);
}
#endif

bool bc_check(void)
{
    return tile[6][3] == 3.0F * (float)depth;
}

// HIP's halves and matrices. It follows prelude.cuda_hip. GFX is the target's generation: 9 for gfx90a, 11 for gfx1100.

#define LAUNCH_BOUNDS __launch_bounds__(THREADS)
#define VECTOR(T, count) T __attribute__((vector_size((count) * sizeof(T))))

typedef VECTOR(_Float16, 2) HalfPair;
FN float halfOf(uint bits, uint which) { return float(__builtin_bit_cast(HalfPair, bits)[which]); }

#if BYTE_DOTS && GFX >= 11
FN int addDots(uint a, uint b, int sum) { return __builtin_amdgcn_sudot4(true, int(a), true, int(b), sum, false); }
#elif BYTE_DOTS
FN int addDots(uint a, uint b, int sum) { return __builtin_amdgcn_sdot4(int(a), int(b), sum, false); }
#endif

#if HALF_DOTS
FN float addHalfDots(uint a, uint b, float sum) {
    return __builtin_amdgcn_fdot2(__builtin_bit_cast(HalfPair, a), __builtin_bit_cast(HalfPair, b), sum, false);
}
#endif

#if HALVES && !BFLOATS
FN uint packHalves(float low, float high) { return __builtin_bit_cast(uint, HalfPair{_Float16(low), _Float16(high)}); }
FN vec4 unpackHalves(uvec2 bits) {
    HalfPair first = __builtin_bit_cast(HalfPair, bits.x), second = __builtin_bit_cast(HalfPair, bits.y);
    return vec4(float(first[0]), float(first[1]), float(second[0]), float(second[1]));
}
#endif

#if MATRIX

// A lane holds DEPTHS neighbouring depths of line LANE % 16, and sums of that column.
#if GFX == 9
#define DEPTHS (MAT_K / 4u)
#define ROW_OF_SUM(e) (LANE / 16u * 4u + (e))
#elif GFX == 11
#define DEPTHS 16u  // both halves of the wave hold the whole operand
#define ROW_OF_SUM(e) (2u * (e) + LANE / 16u)
#else
#define DEPTHS 8u
#define ROW_OF_SUM(e) (LANE / 16u * 8u + (e))
#endif

#if LEVELS
typedef signed char Factor;
#elif BFLOATS
typedef short Factor;
#elif HALVES
typedef _Float16 Factor;
#else
typedef float Factor;
#endif
typedef VECTOR(Factor, DEPTHS) MatA;
typedef VECTOR(Summed, 256u / LANES) MatC;

FN void subgroupSync() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

template <bool alongDepth, class Stored> FN MatA matLoad(const Stored* tile, uint stride) {
    // The tiles are declared with another type, and their lines are aligned to no more than a pack.
    typedef MatA __attribute__((may_alias, aligned(sizeof(MatA) < 16 ? sizeof(MatA) : 16))) StoredDepths;
    typedef Factor __attribute__((may_alias)) StoredFactor;
    uint line = LANE % 16u, share = LANE / 16u % (MAT_K / DEPTHS);
    if (alongDepth) return ((const StoredDepths*)(tile + line * stride))[share];
    MatA m;
    UNROLL for (uint e = 0u; e < DEPTHS; ++e) m[e] = ((const StoredFactor*)(tile + (share * DEPTHS + e) * stride))[line];
    return m;
}

// The 32-bit instructions are shallower. Their depths come in another order here, but in the same for A and B.
FN MatC matMulAdd(MatA a, MatB b, MatC c) {
#if FLOAT8S && GFX == 9
    return __builtin_amdgcn_mfma_f32_16x16x32_fp8_fp8(__builtin_bit_cast(long long, a), __builtin_bit_cast(long long, b), c, 0, 0, 0);
#elif FLOAT8S
    return __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12((VECTOR(int, 2))a, (VECTOR(int, 2))b, c);
#elif LEVELS && GFX == 9 && MAT_K == 32
    return __builtin_amdgcn_mfma_i32_16x16x32_i8(__builtin_bit_cast(long long, a), __builtin_bit_cast(long long, b), c, 0, 0, 0);
#elif LEVELS && GFX == 9
    return __builtin_amdgcn_mfma_i32_16x16x16i8(__builtin_bit_cast(int, a), __builtin_bit_cast(int, b), c, 0, 0, 0);
#elif LEVELS && GFX == 11
    return __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, (VECTOR(int, 4))a, true, (VECTOR(int, 4))b, c, false);
#elif LEVELS
    return __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, (VECTOR(int, 2))a, true, (VECTOR(int, 2))b, c, false);
#elif TF32
    typedef VECTOR(float, 2) Pair;
    c = __builtin_amdgcn_mfma_f32_16x16x8_xf32(Pair{a[0], a[1]}, Pair{b[0], b[1]}, c, 0, 0, 0);
    return __builtin_amdgcn_mfma_f32_16x16x8_xf32(Pair{a[2], a[3]}, Pair{b[2], b[3]}, c, 0, 0, 0);
#elif !HALVES
    UNROLL for (uint e = 0u; e < DEPTHS; ++e) c = __builtin_amdgcn_mfma_f32_16x16x4f32(a[e], b[e], c, 0, 0, 0);
    return c;
#elif GFX == 9 && BFLOATS
    return __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a, b, c, 0, 0, 0);
#elif GFX == 9
    return __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0);
#elif GFX == 11 && BFLOATS
    return __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(a, b, c);
#elif GFX == 11
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, c);
#elif BFLOATS
    return __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(a, b, c);
#else
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, c);
#endif
}

template <class Word> FN void matStore(MatC c, Word* tile, uint stride) {
    UNROLL for (uint e = 0u; e < 256u / LANES; ++e) setBits(tile[ROW_OF_SUM(e) * stride + LANE % 16u], HALVES_FACTORS != 0 ? 4 * c[e] : c[e]);
}
#endif

// What the kernels need from an API, for Vulkan. It follows "#version 460" and a kernel's definitions.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_spirv_intrinsics : require

#if HALVES && !BFLOATS && HAS_FLOAT16
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif
#if FLOAT8S
#extension GL_EXT_float_e4m3 : require
#elif MATRIX && LEVELS
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#endif
#if MATRIX && BFLOATS
#extension GL_EXT_bfloat16 : require
#endif
#if MATRIX
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#endif
#if MATRICES_2
#extension GL_NV_cooperative_matrix2 : require
#endif
#if BYTE_STORES
#extension GL_EXT_shader_8bit_storage : require
layout(buffer_reference, std430, buffer_reference_align = 1) buffer Bytes { uint8_t at[]; };
#define storeByte(tensor, index, v) Bytes(tensor).at[index] = uint8_t(v)
#endif
#if BYTE_DOTS
#extension GL_EXT_integer_dot_product : require
int addDots(uint a, uint b, int sum) { return dotPacked4x8EXT(int(a), int(b)) + sum; }
#endif

#define FN
#define INOUT(T) inout T
#define INOUT_ARRAY(T, name) inout T name
#define SHARED shared
#define UNROLL [[unroll]]
#define NO_UNROLL [[dont_unroll]]
#define BUFFER(Name, T, bytes) layout(buffer_reference, std430, buffer_reference_align = bytes) buffer Name { T at[]; }

// A dispatch may be cut into several, which share their arguments and differ in their first block.
layout(push_constant) uniform Cut { uint firstBlock; };
#define KERNEL(T, name) layout(local_size_x = THREADS) in; layout(std140, binding = 0) uniform Uniforms { T name; }; void main()
#define THREAD gl_LocalInvocationID.x
#define BLOCK (firstBlock + gl_WorkGroupID.x)

uint mulHigh(uint a, uint b) {
    uint high, low;
    umulExtended(a, b, high, low);
    return high;
}

vec4 reciprocal(vec4 v) { return vec4(1.0f) / v; }

// The first or the second float16 of a word.
float halfOf(uint bits, uint which) { return unpackHalf2x16(bits)[which]; }

// A driver may otherwise assume that no value is a NaN or an infinity. The checks look for both, and a ReLU's gate
// compares with infinity. glslang keeps one width per mode, so this is that of the formulas.
#if KEEPS_NANS
spirv_execution_mode(capabilities = [4466], 4461, 32);  // SignedZeroInfNanPreserve
#endif

#if HALVES && !BFLOATS && !HAS_FLOAT16
// Spelled out, since packHalf2x16 may round towards zero.
uint roundToHalf(float v) {
    uint bits = floatBitsToUint(v), size = bits & 0x7fffffffu;
    uint normal = min((size - 0x38000000u + 0xfffu + (size >> 13u & 1u)) >> 13u, 0x7c00u);
    uint subnormal = uint(roundEven(uintBitsToFloat(size) * 16777216.0f));
    return (bits >> 16u & 0x8000u) | (size > 0x7f800000u ? 0x7e00u : size < 0x38800000u ? subnormal : normal);
}
uint packHalves(float low, float high) { return roundToHalf(low) | roundToHalf(high) << 16u; }
vec4 unpackHalves(uvec2 bits) { return vec4(unpackHalf2x16(bits.x), unpackHalf2x16(bits.y)); }
#elif HALVES && !BFLOATS
// Left to themselves, drivers may round towards zero, which hides an overflow, and may flush small gradients to zero.
#if ROUNDS_HALVES_TO_NEAREST
spirv_execution_mode(capabilities = [4467], 4462, 16);  // RoundingModeRTE
#endif
#if KEEPS_SUBNORMAL_HALVES
spirv_execution_mode(capabilities = [4464], 4459, 16);  // DenormPreserve
#endif
uint packHalves(float low, float high) { return packFloat2x16(f16vec2(low, high)); }
vec4 unpackHalves(uvec2 bits) { return vec4(unpackFloat2x16(bits.x), unpackFloat2x16(bits.y)); }
#endif

#if MATRIX
#define SUBGROUP gl_SubgroupID
#define LANE gl_SubgroupInvocationID
#define subgroupSync subgroupBarrier

// Offsets and strides count the array's 16-byte elements. `alongDepth` says which way an operand's neighbours lie.
#if FLOAT8S
#define Factor floate4m3_t
#define Summed float
#elif LEVELS
#define Factor int8_t
#define Summed int
#elif BFLOATS
#define Factor bfloat16_t
#define Summed float
#else
#define Factor float16_t
#define Summed float
#endif
#define MatA coopmat<Factor, gl_ScopeSubgroup, MAT_M, MAT_K, gl_MatrixUseA>
#define MatB coopmat<Factor, gl_ScopeSubgroup, MAT_K, MAT_N, gl_MatrixUseB>
#define MatC coopmat<Summed, gl_ScopeSubgroup, MAT_M, MAT_N, gl_MatrixUseAccumulator>
#define MAT_ORDER(rowMajor) ((rowMajor) ? gl_CooperativeMatrixLayoutRowMajor : gl_CooperativeMatrixLayoutColumnMajor)
#define MAT_LOAD_A(m, array, at, stride, alongDepth) coopMatLoad(m, array, at, stride, MAT_ORDER(alongDepth != 0))
#define MAT_LOAD_B(m, array, at, stride, alongDepth) coopMatLoad(m, array, at, stride, MAT_ORDER(alongDepth == 0))
#define MAT_STORE(m, array, at, stride) coopMatStore(m, array, at, stride, MAT_ORDER(true))
#define matZero() MatC(Summed(0))
#define matMulAdd coopMatMulAdd
#endif

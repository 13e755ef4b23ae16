// The kernels for VK_NV_cooperative_matrix2. No software driver has it, so they run on an emulation.
#include <gmock/gmock.h>

#include "engine/backends/vulkan/glsl.h"
#include "engine/backends/vulkan/recorded_pass.h"
#include "engine/compile/packed_weights.h"
#include "tests/engine/devices.h"
#include "tests/engine/operator_check.h"

namespace tensordyno::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// The addressing of GLSL_NV_cooperative_matrix2. What it leaves undefined reads as NaN.
constexpr std::string_view emulation = R"(
#define gl_CooperativeMatrixClampModeUndefinedNV 0
#define gl_CooperativeMatrixClampModeConstantNV 1
struct Slice { uvec4 sizes, strides, offsets, spans; int mode; };
Slice createTensorLayoutOf(int axes, int mode) { return Slice(uvec4(1u), uvec4(0u), uvec4(0u), uvec4(1u), mode); }
Slice withSizes(Slice s, uint a, uint b, uint c, uint d) {
    return Slice(uvec4(a, b, c, d), uvec4(b * c * d, c * d, d, 1u), uvec4(0u), uvec4(a, b, c, d), s.mode);
}
Slice withSizes(Slice s, uint c, uint d) { return withSizes(s, 1u, 1u, c, d); }
Slice withStrides(Slice s, uint a, uint b, uint c, uint d) {
    bool nest = a >= b * s.sizes.y && b >= c * s.sizes.z && c >= d * s.sizes.w;
    return Slice(nest ? s.sizes : uvec4(0u), uvec4(a, b, c, d), s.offsets, s.spans, nest ? s.mode : 0);
}
Slice sliced(Slice s, uint a, uint aSpan, uint b, uint bSpan, uint c, uint cSpan, uint d, uint dSpan) {
    return Slice(s.sizes, s.strides, uvec4(a, b, c, d), uvec4(aSpan, bSpan, cSpan, dSpan), s.mode);
}
Slice sliced(Slice s, uint c, uint cSpan, uint d, uint dSpan) { return sliced(s, 0u, 1u, 0u, 1u, c, cSpan, d, dSpan); }
uvec4 orderOf(int axes, bool hasSizes, int c, int d) { return uvec4(0, 1, c + 2, d + 2); }
uvec4 orderOf(int axes, bool hasSizes, int a, int b, int c, int d) { return uvec4(a, b, c, d); }
#define createTensorLayoutNV createTensorLayoutOf
#define setTensorLayoutDimensionNV withSizes
#define setTensorLayoutStrideNV withStrides
#define sliceTensorLayoutNV sliced
#define createTensorViewNV orderOf

struct Loaded { Words tensor; uint firstPack; Slice slice; uvec4 order; };
#define TileA Loaded
#define TileB Loaded
#define LOAD_TILE_AS(m, tensor, firstPack, slice, view) m = Loaded(tensor, firstPack, slice, view)
#define LOAD_TILE(m, tensor, firstPack, slice) LOAD_TILE_AS(m, tensor, firstPack, slice, uvec4(0, 1, 2, 3))

float elementOf(Loaded m, uint index) {
    uvec4 at;
    UNROLL for (int axis = 3; axis >= 0; --axis) {
        at[m.order[axis]] = index % m.slice.spans[m.order[axis]];
        index /= m.slice.spans[m.order[axis]];
    }
    at += m.slice.offsets;
    if (any(greaterThanEqual(at, m.slice.sizes))) return m.slice.mode == 1 ? 0.0f : uintBitsToFloat(0x7fc00000u);
    at *= m.slice.strides;
    uint element = at.x + at.y + at.z + at.w;
    return halfOf(m.tensor.at[m.firstPack + element / 8u][element / 2u % 4u], element % 2u);
}

// A thread has eight columns of some rows.
#define OWN_ROWS (TILE_M * TILE_N / 8u / THREADS)
#define OWN_ROW(i) (THREAD / (TILE_N / 8u) * OWN_ROWS + i)
#define OWN_COLUMN(j) (THREAD % (TILE_N / 8u) * 8u + j)
#define EACH_ROW NO_UNROLL for (uint i = 0u; i < OWN_ROWS; ++i)
#define EACH_COLUMN NO_UNROLL for (uint j = 0u; j < 8u; ++j)
struct Sums { float at[OWN_ROWS * 8u]; };
#define VISIT_SUMS(sums, visit, argument) EACH_ROW EACH_COLUMN visit(OWN_ROW(i), OWN_COLUMN(j), sums.at[8u * i + j], argument)

Sums zeroSums() {
    Sums sums;
    EACH_ROW EACH_COLUMN sums.at[8u * i + j] = 0.0f;
    return sums;
}

Sums addTileProduct(Loaded a, Loaded b, Sums sums) {
    NO_UNROLL for (uint k = 0u; k < TILE_K; ++k) {
        float seconds[8];
        EACH_COLUMN seconds[j] = elementOf(b, k * TILE_N + OWN_COLUMN(j));
        EACH_ROW {
            float first = elementOf(a, OWN_ROW(i) * TILE_K + k);
            UNROLL for (uint j = 0u; j < 8u; ++j) sums.at[8u * i + j] += first * seconds[j];
        }
    }
    return sums;
}
)";

kernels::Target nvidiaTarget(Precision factors) {
    return {1024,
            48 << 10,
            {{.factors = factors, .rows = 16, .columns = 16, .depth = 16, .lanes = 32, .spansBlocks = true}}};
}

void replace(std::string& text, std::string_view old, std::string_view with) {
    if (const std::size_t at = text.find(old); at != std::string::npos) text.replace(at, old.size(), with);
}

/// The software driver, which plans as for an NVIDIA card.
class EmulatingDevice final : public Device {
public:
    const DeviceInfo& info() const override { return gpu_.adapter().info; }
    DeviceLimits limits() const override { return softwareDevice().limits(); }
    std::vector<Candidate> candidates(const Step& step, KernelSet /*kernels*/) override {
        return kernels::portableCandidates(step, target_);
    }
    void pack(const Step& /*step*/, const Candidate& /*candidate*/, const HostTensor& filters,
              const Region& packed) override {
        uploadPackedWeights(*this, filters, 1, packed);
    }
    std::unique_ptr<Buffer> allocate(Index bytes) override { return gpu_.allocate(bytes); }
    void upload(const Region& region, std::span<const std::byte> bytes) override { gpu_.upload(region, bytes); }
    void download(const Region& region, std::span<std::byte> bytes) override { gpu_.download(region, bytes); }
    void poison(const Region& region) override { gpu_.fill(region, ~0U); }

    std::unique_ptr<Pass> record(std::span<const Launch> launches) override {
        std::vector<vulkan::Command> commands = vulkan::listCommands(launches, target_);
        for (vulkan::Command& command : commands) {
            kernels::Source& source = command.dispatch.source;
            replace(source.definitions, "MATRICES_2 1", "MATRICES_2 0");
            replace(source.body, kernelTexts().at("workgroup_matrices.glsl"), emulation);
        }
        return vulkan::recordPass(gpu_, pipelines_, std::move(commands), describeRunning(launches));
    }

private:
    kernels::Target target_ = nvidiaTarget(Precision::fp16);
    vulkan::Gpu gpu_{softwareAdapter()};
    vulkan::Pipelines pipelines_{gpu_, {}};
};

bool spansWorkgroup(const Step& /*step*/, const Candidate& candidate) {
    return candidate.name.starts_with("workgroup");
}

TEST(VulkanWorkgroupMatrices, MatchTheReferenceWhenEmulated) {
    EmulatingDevice device;
    EXPECT_THAT(checkOperatorCases({device, Precision::fp16, false, spansWorkgroup}, largeTileCases()),
                Contains(HasSubstr("on decoded weights")));
    const auto isSplit = [](const Step& step, const Candidate& candidate) {
        return spansWorkgroup(step, candidate) && candidate.workspaceBytes > 0;
    };
    const auto checked = checkOperatorCases({device, Precision::fp16, false, isSplit}, {largeTileCases().back()});
    for (const Op op : {Op::conv, Op::convDataGradient, Op::convWeightGradient})
        EXPECT_THAT(checked, Contains(AllOf(StartsWith(std::string(nameOf(op)) + ":"), HasSubstr("parts"))));
}

TEST(VulkanWorkgroupMatrices, Compile) {
    for (const Precision precision : {Precision::fp16, Precision::bf16}) {
        const vulkan::Adapter adapter{.target = nvidiaTarget(precision), .hasHalves = true};
        for (const OperatorCase& each : {largeTileCases().at(0), largeTileCases().at(4)}) {
            int compiled = 0;
            for (const Step& step :
                 compileProgram(buildCase(each, Mode::training), precision, kernels::compileOptions()).steps) {
                const std::vector<Candidate> candidates = kernels::portableCandidates(step, adapter.target);
                for (const kernels::Source& source : kernels::sourcesOf(step, candidates, adapter.target)) {
                    if (source.definitions.find("MATRICES_2 1") == std::string::npos) continue;
                    compiled += vulkan::compileGlsl(vulkan::glslOf(source, adapter), {}).empty() ? 0 : 1;
                }
            }
            EXPECT_GE(compiled, 3) << each.name;
        }
    }
}

}  // namespace
}  // namespace tensordyno::testing

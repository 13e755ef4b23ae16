#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "engine/compile/memory_plan.h"
#include "engine/compile/occupancy.h"
#include "engine/graph/fill.h"
#include "engine/kernels/portable.h"
#include "engine/models/zoo.h"

namespace tensordyno {
namespace {

constexpr Index gibibyte = Index{1} << 30;

Program compileModel(const tensordyno::Test& test) {
    return compileProgram(buildModel(test).graph, test.precision, kernels::compileOptions());
}

MemoryPlan planWithWorkspace(const Program& program, Index arenaLimit) {
    return planMemory(program, std::vector(program.steps.size(), Candidate{.workspaceBytes = 1000}), arenaLimit);
}

auto countSteps(const Program& program, std::optional<Op> mainOp) {
    return std::ranges::count(program.steps, mainOp, &Step::mainOp);
}

TEST(Fusion, InferenceLeavesNoPointwiseStep) {
    const Program program = compileModel({.model = "resnet-50"});
    EXPECT_EQ(countSteps(program, Op::conv), 54);
    EXPECT_EQ(program.steps.size(), 56);  // and the two pools
}

TEST(Fusion, BatchNormTakesTwoReductionsAndThreeMaps) {
    const Program program = compileModel({.model = "mobilenet-v2", .mode = Mode::training, .batch = 2});
    const auto ofLayer = [&](std::optional<Op> mainOp) {
        std::ptrdiff_t count = 0;
        for (const Step& step : program.steps) {
            count += std::ranges::count_if(step.plainParts(), [&](const Step* part) {
                return part->scope.layer == "block5.conv1" && part->mainOp == mainOp && !part->updatesInPlace() &&
                       part->outputs[0].layout.type != DataType::mask;
            });
        }
        return count;
    };
    EXPECT_EQ(ofLayer(Op::sumRows), 2);
    EXPECT_EQ(ofLayer(std::nullopt), 3);  // one of them only picks a pixel
}

TEST(Kernels, ResNetsTrainingAndItsTuningNeedAtMostNinety) {
    const kernels::Target gpu{.threadsPerBlock = 1024,
                              .sharedBytes = 48 << 10,
                              .matrixUnits = {{Precision::fp16, 16, 16, 16, 32}},
                              .hasFastSharedMemory = true};
    for (const Precision precision : {Precision::fp32, Precision::fp16}) {
        std::set<kernels::Source> sources;
        const Program program =
            compileModel({.model = "resnet-50", .mode = Mode::training, .precision = precision, .batch = 64});
        for (const Step& step : program.steps) {
            std::vector<Candidate> tried = kernels::portableCandidates(step, gpu);
            // Beside matrix units, the first of the other tilings is too slow for the rest to be tried.
            const auto plain = std::ranges::find(tried, "shared tiles", &Candidate::family);
            if (tried.front().family.starts_with("matrix units")) tried.erase(plain + 1, tried.end());
            for (const kernels::Source& source : kernels::sourcesOf(step, tried, gpu)) sources.insert(source);
        }
        EXPECT_LE(sources.size(), 90) << nameOf(precision);
    }
}

TEST(Precision, Fp16KeepsLossGradientsAndWeightsIn32Bits) {
    const Program program =
        compileModel({.model = "alexnet", .mode = Mode::training, .precision = Precision::fp16, .batch = 2});
    for (const Tensor& tensor : program.tensors) {
        if (tensor.lifetime == Lifetime::state) {
            EXPECT_EQ(tensor.layout.type, DataType::float32);
        }
    }
    for (const Output& output : program.graph.outputs) {
        const bool isWide = output.role == Role::loss || output.role == Role::gradient;
        EXPECT_EQ(program.tensors[program.tensorOf.at(output.node)].layout.type,
                  isWide ? DataType::float32 : DataType::float16)
            << output.name;
    }
    for (const Step& step : program.steps) {
        if (step.kind() != OpKind::contraction) continue;
        EXPECT_EQ(step.inputs[0].layout.type, DataType::float16);
        EXPECT_EQ(step.inputs[1].layout.type, DataType::float16);
    }
}

TEST(Precision, Fp16KeepsBatchStatisticsIn32Bits) {
    const Program program =
        compileModel({.model = "resnet-50", .mode = Mode::training, .precision = Precision::fp16, .batch = 2});
    for (const Step& step : program.steps) {
        if (step.mainOp != Op::sumRows || step.epilogue.shape.size() > 1) continue;
        for (const Operand& output : step.outputs) EXPECT_EQ(output.layout.type, DataType::float32) << step.describe();
    }
}

TEST(MemoryPlan, EveryModelsPlanIsSound) {
    for (const ModelInfo& info : builtInModels()) {
        const Index batch = std::min<Index>(info.defaultBatch, 32);
        const Mode mode = info.trains ? Mode::training : Mode::inference;
        for (const tensordyno::Test& test :
             {tensordyno::Test{.model = info.name, .batch = batch},
              {.model = info.name, .mode = mode, .optimizer = Optimizer::momentum, .batch = batch},
              {.model = info.name,
               .mode = mode,
               .precision = Precision::fp16,
               .optimizer = Optimizer::adam,
               .batch = batch}}) {
            const Program program = compileModel(test);
            const MemoryPlan plan = planWithWorkspace(program, gibibyte);
            EXPECT_NO_THROW(checkPlan(program, plan)) << info.name;
            EXPECT_LE(plan.largestArena(), gibibyte) << info.name;
        }
    }
}

TEST(MemoryPlan, ReusesMemory) {
    // VGG-16's need is its weights, its images, and its first two layers' outputs.
    const Program program = compileModel({.model = "vgg-16", .batch = 64});
    const Index least = (Index{138'361'641} + Index{64} * 224 * 224 * (4 + 64 + 64)) * 4;
    EXPECT_LT(planWithWorkspace(program, 8 * gibibyte).totalBytes(), least + (1 << 20));
}

TEST(Occupancy, FindsTheOffsetThatTryingEachOneFinds) {
    constexpr std::size_t steps = 37;
    Occupancy occupancy(steps - 1);
    std::vector<std::pair<Life, Placement>> taken;
    for (std::uint64_t draw = 0; draw < 300; ++draw) {
        const std::size_t first = randomBits(1, draw) % steps;
        const Life life{first, first + randomBits(2, draw) % std::min<std::size_t>(steps - first, 12)};
        Placement place{.bytes = static_cast<Index>(1 + randomBits(3, draw) % 9)};
        const auto isInTheWay = [&](const auto& other) {
            return other.first.first <= life.last && life.first <= other.first.last && other.second.overlaps(place);
        };
        while (std::ranges::any_of(taken, isInTheWay)) ++place.offset;
        ASSERT_EQ(occupancy.lowestFreeOffset(life, place.bytes), place.offset) << draw;
        occupancy.take(life, place.offset, place.bytes);
        taken.emplace_back(life, place);
    }
}

TEST(MemoryPlan, TimeStepsShareTheirPackedFilters) {
    const Program program = compileModel({.model = "gnmt"});
    std::vector<Candidate> packing(program.steps.size());
    for (std::size_t index = 0; index < packing.size(); ++index) {
        const Step& step = program.steps[index];
        if (step.mainOp == Op::conv) packing[index].packedBytes = step.inputs[filterSlot].layout.bytes();
    }
    const MemoryPlan plan = planMemory(program, packing, 8 * gibibyte);
    EXPECT_NO_THROW(checkPlan(program, plan));
    constexpr Index weightBytes = Index{281'798'657} * 4;
    EXPECT_LT(plan.totalBytes(), weightBytes + weightBytes / 10);
}

TEST(MemoryPlan, TheCheckMissesNoRemovedBarrier) {
    const Program program = compileModel({.model = "alexnet", .mode = Mode::training, .batch = 4});
    const MemoryPlan plan = planWithWorkspace(program, gibibyte);
    ASSERT_GT(std::ranges::count(plan.barrierBefore, true), 20);
    for (std::size_t step = 0; step < program.steps.size(); ++step) {
        if (!plan.barrierBefore[step]) continue;
        MemoryPlan faulty = plan;
        faulty.barrierBefore[step] = false;
        EXPECT_THROW(checkPlan(program, faulty), std::logic_error) << program.steps[step].describe();
    }
}

TEST(MemoryPlan, TheCheckMissesNoOutputOnTopOfItsInput) {
    const Program program = compileModel({.model = "alexnet", .mode = Mode::training, .batch = 4});
    MemoryPlan plan = planWithWorkspace(program, gibibyte);
    plan.barrierBefore.assign(program.steps.size(), true);
    for (const Step& step : program.steps) {
        if (step.updatesInPlace() || step.inputs.empty()) continue;
        MemoryPlan faulty = plan;
        faulty.tensors[step.outputs[0].tensor] = plan.tensors[step.inputs[0].tensor];
        EXPECT_THROW(checkPlan(program, faulty), std::logic_error) << step.describe();
    }
}

}  // namespace
}  // namespace tensordyno

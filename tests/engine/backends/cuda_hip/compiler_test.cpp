// The portable kernels, through the real NVRTC and hipRTC, which need no GPU.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

#include "engine/backends/cuda/nvrtc.h"
#include "engine/backends/hip/hiprtc.h"
#include "engine/compile/program.h"
#include "engine/kernels/portable.h"
#include "engine/models/operator_cases.h"
#include "engine/models/zoo.h"
#include "tests/engine/devices.h"
#include "tests/engine/operator_check.h"

namespace tensordyno::testing {
namespace {

struct Architecture {
    explicit Architecture(const std::string& name)
        : isAmd(name.starts_with("gfx")),
          compiler(isAmd ? hip::findHiprtc(hip::findRuntime(), name) : cuda::findNvrtc(std::stoi(name.substr(3)), 13)),
          capabilities(isAmd ? hip::capabilitiesOf(name) : cuda::capabilitiesOf(std::stoi(name.substr(3)))) {}

    bool isAmd;
    cuda_hip::Compiler compiler;
    cuda_hip::Capabilities capabilities;
};

/// A small number in the MessagePack notes of an AMD code object. Larger ones come out as at least 128.
int noteIn(const std::string& code, const std::string& key) {
    const std::size_t place = code.find(key);
    if (place == std::string::npos) throw std::runtime_error("the code has no note " + key);
    return static_cast<unsigned char>(code[place + key.size()]);
}

/// Whether the kernel keeps in memory what belongs in registers: spills, or an array on its stack.
bool spills(const Architecture& architecture, const std::string& text) {
    if (architecture.isAmd) {
        const std::string code = architecture.compiler.compile(text).code;
        return noteIn(code, ".private_segment_fixed_size") + noteIn(code, ".vgpr_spill_count") > 0;
    }
    const std::string log = architecture.compiler.compile(text, {"--ptxas-options=--verbose", "--no-cache"}).log;
    if (log.find("serialized") != std::string::npos) throw std::runtime_error(log);
    if (log.find("bytes spill stores") == std::string::npos) throw std::runtime_error("no report on spills in: " + log);
    return log.find(" 0 bytes stack frame, 0 bytes spill stores") == std::string::npos;
}

struct Kernel {
    kernels::Source source;
    std::string title;
    bool isDefault = false;  ///< of a model's step, before any tuning
};

/// The files of source/ that it is made of.
std::string filesOf(const kernels::Source& source) {
    std::string names;
    for (const auto& [name, text] : kernelTexts()) {
        if (source.body.find(text) != std::string::npos) names += fmt::format(" {}", name);
    }
    return names;
}

class Collection {
public:
    /// Kernels with equal keys count as one.
    using Key = std::function<std::string(const kernels::Source&, const Step&)>;

    Collection(const cuda_hip::Capabilities& capabilities, Key key)
        : capabilities_(capabilities), key_(std::move(key)) {}

    void addOperatorTable(const std::vector<OperatorCase>& cases = operatorCases(), bool areDefaults = false) {
        for (const Precision precision : capabilities_.precisions) {
            for (const OperatorCase& operatorCase : cases) {
                for (const Mode mode : operatorCase.modes)
                    add(compileProgram(buildCase(operatorCase, mode, {.optimizer = Optimizer::adam}), precision,
                                       kernels::compileOptions()),
                        areDefaults);
            }
        }
    }

    void addUtilityKernels() {
        for (const Step& step : utilityKernelsOf(capabilities_.target))
            add(step, true, nameOf(step.utility->precision));
    }

    void addModel(const std::string& model, std::int64_t batch = 64, bool trains = true) {
        for (const Precision precision : capabilities_.precisions) {
            for (const Mode mode : {Mode::inference, Mode::training}) {
                if (mode == Mode::training && (!trains || isEightBits(precision))) continue;
                const Test test{.model = model, .mode = mode, .precision = precision, .batch = batch};
                add(compileProgram(buildModel(test).graph, precision, kernels::compileOptions()), true);
            }
        }
    }

    void addTest(const Test& test) {
        add(compileProgram(buildModel(test).graph, test.precision, kernels::compileOptions()), true);
    }

    const std::vector<Kernel>& kernels() const { return kernels_; }

private:
    void add(const Program& program, bool isModel) {
        for (std::size_t index = 0; index < program.steps.size(); ++index) {
            if (program.firstAlike[index] == index) add(program.steps[index], isModel, nameOf(program.precision));
        }
    }

    void add(const Step& step, bool isModel, std::string_view precision) {
        const kernels::Target& target = capabilities_.target;
        const kernels::Addresses addresses = kernels::nowhere(step);
        std::vector<Candidate> candidates = kernels::portableCandidates(step, target);
        if (isModel) candidates.resize(1);
        for (const Candidate& candidate : candidates) {
            std::vector<kernels::Dispatch> dispatches = kernels::planDispatches(step, candidate, target, addresses);
            if (step.kind() == OpKind::contraction)
                dispatches.push_back(kernels::planEpilogue(step, target, addresses, 0, step.outputs[0].layout.type));
            if (step.mainOp == Op::linear && step.mainInputs == 2)
                dispatches.push_back(
                    kernels::planDecoding(step.inputs[filterSlot].layout, 0, DataType::float16, 0, target));
            for (kernels::Dispatch& dispatch : dispatches) {
                if (!keys_.insert(key_(dispatch.source, step)).second) continue;
                kernels_.push_back({std::move(dispatch.source),
                                    fmt::format("{}, {}, {}", step.describe(), precision, candidate.name), isModel});
            }
        }
    }

    const cuda_hip::Capabilities& capabilities_;
    Key key_;
    std::set<std::string> keys_;
    std::vector<Kernel> kernels_;
};

void compileAll(const Architecture& architecture, const std::vector<Kernel>& kernels) {
    const Index count = std::ssize(kernels);
    std::vector<std::string> faults(count);
#pragma omp parallel for schedule(dynamic)
    for (Index index = 0; index < count; ++index) {
        try {
            const bool spilled = spills(architecture, architecture.compiler.textOf(kernels[index].source));
            if (spilled && kernels[index].isDefault) faults[index] = "it spills";
        } catch (const std::runtime_error& error) {
            faults[index] = error.what();
        }
    }
    for (Index index = 0; index < count; ++index)
        EXPECT_EQ(faults[index], "") << kernels[index].title << filesOf(kernels[index].source);
    fmt::print("{} kernels with {} {}\n", count, architecture.compiler.component().name,
               architecture.compiler.component().version);
}

std::string instructionOf(const kernels::Source& source) {
    std::string flags;
    for (const char* flag : {"HALVES 1", "BFLOATS 1", "TF32 1", "LEVELS 1"})
        flags += source.definitions.find(flag) == std::string::npos ? "" : flag;
    return flags;
}

class EachKernel : public ::testing::TestWithParam<std::string> {};
class EachInstruction : public ::testing::TestWithParam<std::string> {};
class EachPeak : public ::testing::TestWithParam<std::string> {};
class EveryVariant : public ::testing::TestWithParam<std::string> {};

TEST_P(EachKernel, Compiles) {
    const Architecture architecture(GetParam());
    Collection collection(architecture.capabilities,
                          [](const kernels::Source& source, const Step&) { return filesOf(source); });
    collection.addOperatorTable();
    collection.addUtilityKernels();
    std::string used;
    for (const Kernel& kernel : collection.kernels()) used += filesOf(kernel.source);
    for (const auto& [name, text] : kernelTexts()) {
        if (name.ends_with(".kernel") && !(architecture.isAmd && name == "attention_registers.kernel")) {
            EXPECT_THAT(used, ::testing::HasSubstr(fmt::format(" {}", name)));
        }
    }
    compileAll(architecture, collection.kernels());
}

TEST_P(EachKernel, ThatSpillsIsNoticed) {
    EXPECT_TRUE(spills(Architecture(GetParam()), R"(
        extern "C" __global__ void entry(int* p) {
            int table[1000];
            for (int i = 0; i < 1000; ++i) table[p[i]] = i;
            p[0] = table[p[1000]];
        })"));
}

// A data gradient reads one operand along its depth and the other across it.
TEST_P(EachInstruction, CompilesWithoutSpills) {
    const Architecture architecture(GetParam());
    Collection collection(architecture.capabilities, [](const kernels::Source& source, const Step& step) {
        return source.usesMatrixUnit && step.mainOp == Op::convDataGradient ? "matrix" + instructionOf(source) : "";
    });
    collection.addModel("alexnet");
    EXPECT_EQ(collection.kernels().size(), 1 + architecture.capabilities.target.matrixUnits.size());
    compileAll(architecture, collection.kernels());
}

TEST_P(EachInstruction, CompilesAttentionWithoutSpills) {
    const Architecture architecture(GetParam());
    Collection collection(architecture.capabilities, [](const kernels::Source& source, const Step& step) {
        return step.attributes.attention ? instructionOf(source) : "other";
    });
    collection.addModel("vit-b16", 2, false);
    EXPECT_GE(collection.kernels().size(), 3);
    compileAll(architecture, collection.kernels());
}

TEST_P(EachInstruction, CompilesEightBitsWithoutSpills) {
    const Architecture architecture(GetParam());
    Collection collection(architecture.capabilities, [](const kernels::Source& source, const Step&) {
        return source.definitions + filesOf(source);
    });
    for (const Precision precision : architecture.capabilities.precisions) {
        if (isEightBits(precision)) collection.addTest({.model = "resnet-50", .precision = precision, .batch = 64});
    }
    EXPECT_TRUE(std::ranges::any_of(collection.kernels(), [](const Kernel& kernel) {
        return kernel.source.usesMatrixUnit && instructionOf(kernel.source) == "LEVELS 1";
    }));
    compileAll(architecture, collection.kernels());
}

TEST(RealGeForces, CompileFloat8sWithoutSpills) {
    for (const char* name : {"sm_89", "sm_120"}) {
        const Architecture architecture(name);
        Collection collection(architecture.capabilities, [](const kernels::Source& source, const Step& step) {
            return step.multipliesFloat8s() ? instructionOf(source) : "other";
        });
        collection.addTest({.model = "resnet-32-cifar", .precision = Precision::fp8, .batch = 64});
        EXPECT_TRUE(std::ranges::any_of(collection.kernels(), [](const Kernel& kernel) {
            return kernel.source.definitions.find("FLOAT8S 1") != std::string::npos;
        }));
        compileAll(architecture, collection.kernels());
    }
}

TEST_P(EachInstruction, CompilesLlamaWithoutSpills) {
    const Architecture architecture(GetParam());
    Collection collection(architecture.capabilities,
                          [](const kernels::Source& source, const Step&) { return filesOf(source); });
    for (const tensordyno::Test& test : languageTestsToCompile()) {
        if (test.model == "llama-2-7b" && test.batch == 1 && test.precision == Precision::int8)
            collection.addTest(test);
    }
    EXPECT_GE(collection.kernels().size(), 8);
    compileAll(architecture, collection.kernels());
}

TEST_P(EachPeak, CompilesWithoutSpills) {
    const Architecture architecture(GetParam());
    Collection collection(architecture.capabilities,
                          [](const kernels::Source& source, const Step&) { return source.body; });
    collection.addUtilityKernels();
    constexpr std::size_t checksumAndScans = 3;  // the scans of both 16-bit types have one body
    EXPECT_EQ(collection.kernels().size(), checksumAndScans + architecture.capabilities.target.peakInstructions.size());
    compileAll(architecture, collection.kernels());
}

TEST_P(EveryVariant, CompilesAndTheDefaultsDoNotSpill) {
    const Architecture architecture(GetParam());
    // Epilogues are endless, so each variant gets the first that it meets; one case brings every function of a formula.
    Collection collection(architecture.capabilities, [](const kernels::Source& source, const Step& step) {
        return source.definitions + (step.mainOp || step.scope.layer != "arithmetic" ? filesOf(source) : source.body);
    });
    for (const ModelInfo& model : builtInModels()) collection.addModel(model.name, model.defaultBatch, model.trains);
    collection.addOperatorTable();
    compileAll(architecture, collection.kernels());
}

TEST_P(EveryVariant, OfLanguageModelsCompilesAndTheDefaultsDoNotSpill) {
    const Architecture architecture(GetParam());
    Collection collection(architecture.capabilities, [](const kernels::Source& source, const Step&) {
        return source.definitions + filesOf(source);
    });
    for (const tensordyno::Test& test : languageTestsToCompile()) collection.addTest(test);
    collection.addOperatorTable(weightTypeCases(), true);
    compileAll(architecture, collection.kernels());
}

TEST_P(EveryVariant, OfGenerativeModelsCompilesAndTheDefaultsDoNotSpill) {
    const Architecture architecture(GetParam());
    Collection collection(architecture.capabilities, [](const kernels::Source& source, const Step&) {
        return source.definitions + filesOf(source);
    });
    for (const tensordyno::Test& test : generativeTestsToCompile()) collection.addTest(test);
    collection.addTest({.model = "bert-base", .mode = Mode::training, .precision = Precision::fp16});
    compileAll(architecture, collection.kernels());
}

TEST(RealNvrtc, IsChosenByCardAndDriver) {
    EXPECT_EQ(cuda::findNvrtc(90, 13).toolkit().major, 13);
    EXPECT_EQ(cuda::findNvrtc(90, 12).toolkit().major, 12);
    EXPECT_EQ(cuda::findNvrtc(70, 13).toolkit().major, 12);
}

TEST(RealNvrtc, GivesMachineCodeUnlessTheCardIsNewerThanItself) {
    const std::string text = "extern \"C\" __global__ void entry() {}";
    EXPECT_THAT(cuda::findNvrtc(86, 13).compile(text).code, ::testing::StartsWith("\177ELF"));
    EXPECT_THAT(cuda::findNvrtc(150, 15).compile(text).code, ::testing::HasSubstr(".target sm_121"));
}

TEST(RealHiprtc, IsSparedATargetThatWouldCrashIt) {
    EXPECT_THAT([] { Architecture("gfx1999"); },
                ::testing::ThrowsMessage<cuda_hip::Obstacle>(::testing::HasSubstr("gfx1999")));
}

const auto nameOfTarget = [](const auto& each) { return each.param; };

INSTANTIATE_TEST_SUITE_P(Real, EachKernel, ::testing::Values("sm_90", "gfx1100"), nameOfTarget);
INSTANTIATE_TEST_SUITE_P(Real, EachInstruction, ::testing::Values("sm_75", "sm_90", "gfx942", "gfx1100", "gfx1201"),
                         nameOfTarget);
INSTANTIATE_TEST_SUITE_P(Real, EachPeak,
                         ::testing::Values("sm_50", "sm_70", "sm_75", "sm_80", "sm_89", "sm_90", "sm_100", "sm_120",
                                           "gfx900", "gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"),
                         nameOfTarget);
INSTANTIATE_TEST_SUITE_P(Exhaustive, EveryVariant,
                         ::testing::Values("sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86", "sm_89", "sm_90",
                                           "sm_100", "sm_120", "gfx900", "gfx90a", "gfx942", "gfx1030", "gfx1100",
                                           "gfx1201"),
                         nameOfTarget);

}  // namespace
}  // namespace tensordyno::testing

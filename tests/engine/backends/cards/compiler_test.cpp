// Our kernels, through the real compilers of AMD's and Intel's cards.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <ranges>
#include <regex>
#include <set>

#include "engine/compile/program.h"
#include "engine/kernels/portable.h"
#include "engine/models/operator_cases.h"
#include "engine/models/zoo.h"
#include "engine/tune/attempts.h"
#include "tests/engine/backends/cards/card.h"
#include "tests/engine/devices.h"
#include "tests/engine/operator_check.h"

namespace tensordyno::testing {
namespace {

using ::testing::IsEmpty;

/// Compiles each source once, and keeps count.
class Survey {
public:
    /// The most that any of the candidate's kernels spills in its main loop.
    std::uint64_t compile(const Step& step, const Candidate& candidate) {
        std::uint64_t most = 0;
        for (const kernels::Source& source : kernels::sourcesOf(step, {&candidate, 1}, card().target)) {
            const auto [spills, isNew] = spills_.try_emplace(source);
            if (isNew) spills->second = spillsOf(source);
            most = std::max(most, spills->second.inMainLoop);
        }
        if (most > 0) {
            std::uint64_t& worst = spilling_[nameKernel(step, candidate)];
            worst = std::max(worst, most);
        }
        return most;
    }

    void print() const {
        const auto count = [&](std::uint64_t Spills::* which) {
            return std::ranges::count_if(spills_, [&](const auto& each) { return each.second.*which > 0; });
        };
        fmt::print("{}, {}: {} kernels compiled, {} spill, {} in their main loop\n", card().info.name,
                   card().info.driver, spills_.size(), count(&Spills::all), count(&Spills::inMainLoop));
        for (const auto& [kernel, spills] : spilling_) fmt::print("  {}: {}\n", kernel, spills);
    }

private:
    std::map<kernels::Source, Spills> spills_;
    std::map<std::string, std::uint64_t> spilling_;
};

/// The first candidate must not spill, and nor must all of those on matrix units.
void compileEveryCandidate(const Program& program, Survey& survey, std::set<std::string>& misfits) {
    for (std::size_t index = 0; index < program.steps.size(); ++index) {
        if (program.firstAlike[index] != index) continue;
        const Step& step = program.steps[index];
        const std::vector<Candidate> candidates = kernels::portableCandidates(step, card().target);
        std::vector<std::uint64_t> onMatrices;
        for (const Candidate& candidate : candidates) {
            const std::uint64_t spills = survey.compile(step, candidate);
            if (candidate.name.starts_with("matrix units")) onMatrices.push_back(spills);
            if (spills > 0 && &candidate == candidates.data())
                misfits.insert(nameKernel(step, candidate) + " comes first");
        }
        if (!onMatrices.empty() && std::ranges::min(onMatrices) > 0)
            misfits.insert(nameKernel(step, candidates.front()) + " and its family");
    }
}

Program programOf(const ModelInfo& model, Mode mode, Precision precision) {
    const Test test{.model = model.name, .mode = mode, .precision = precision, .batch = model.defaultBatch};
    return compileProgram(buildModel(test).graph, precision, kernels::compileOptions());
}

TEST(Card, CompilesOneVariantOfEachKernel) {
    Survey survey;
    std::set<std::string> seen;
    for (const Precision precision : {Precision::fp32, Precision::fp16}) {
        for (const OperatorCase& operatorCase : operatorCases()) {
            for (const Mode mode : operatorCase.modes) {
                for (const Step& step :
                     compileProgram(buildCase(operatorCase, mode), precision, kernels::compileOptions()).steps) {
                    for (const Candidate& candidate : kernels::portableCandidates(step, card().target)) {
                        // Each tiling once, and each direction of a product with one of them.
                        const std::string kind =
                            fmt::format("{} {}", nameOf(precision), step.mainOp ? nameOf(*step.mainOp) : "");
                        const bool isNewKind = seen.insert(kind + candidate.family).second;
                        const bool isNewName = seen.insert(std::string(nameOf(precision)) +
                                                           candidate.name.substr(0, candidate.name.find(" in ")))
                                                   .second;
                        if (isNewKind || isNewName) survey.compile(step, candidate);
                    }
                }
            }
        }
    }
    survey.print();
    EXPECT_GT(seen.size(), 60);
}

TEST(Card, HasKernelsThatFitItsRegisters) {
    const auto& models = builtInModels();
    Survey survey;
    for (const Precision precision : {Precision::fp32, Precision::fp16}) {
        for (const auto& [name, mode] : {std::pair("resnet-50", Mode::training), {"vit-b16", Mode::inference}}) {
            for (const Step& step :
                 programOf(*std::ranges::find(models, name, &ModelInfo::name), mode, precision).steps) {
                if (step.kind() != OpKind::contraction) continue;
                const Candidate first = kernels::portableCandidates(step, card().target).front();
                ASSERT_EQ(survey.compile(step, first), 0) << step.describe() << ": " << nameKernel(step, first);
            }
        }
    }
}

TEST(Card, HasEightBitKernelsThatFitItsRegisters) {
    if (!kernels::hasByteDots(card().target)) GTEST_SKIP() << "it has no dot products of bytes";
    EXPECT_EQ(!card().target.levelUnits.empty(), card().info.matrixUnits);
    Survey survey;
    const auto& models = builtInModels();
    const ModelInfo& resnet = *std::ranges::find(models, "resnet-50", &ModelInfo::name);
    for (const Precision precision : card().info.precisions | std::views::filter(isEightBits)) {
        for (const Step& step : programOf(resnet, Mode::inference, precision).steps) {
            const Candidate first = kernels::portableCandidates(step, card().target).front();
            ASSERT_EQ(survey.compile(step, first), 0) << step.describe() << ": " << nameKernel(step, first);
        }
    }
}

/// The mnemonic, and on Intel the type of its first factor, that a peak loop claims.
std::string claimOf(const UtilityKernel& utility) {
    const bool isAmd = card().info.maker == Maker::amd;
    if (utility.units == Units::matrix) return isAmd ? "v_wmma_" : R"(dpas\.)";
    switch (utility.precision) {
        case Precision::fp64: return isAmd ? "v_fma_f64" : "mad.*DF";
        case Precision::fp16: return isAmd ? "v_pk_fma_f16" : "mad.*HF";
        case Precision::int8: return isAmd ? "v_dot4" : "dp4a";
        default: return isAmd ? "v_(fma|mad)_f32" : "mad.*>F";
    }
}

TEST(Card, PeakLoopsCompileToTheInstructionsThatTheyClaim) {
    for (const Step& step : utilityKernelsOf(card().target)) {
        if (step.utility->kind != UtilityKernel::Kind::arithmetic) continue;
        const Candidate none;
        const std::string assembly = assemblyOf(kernels::sourcesOf(step, {&none, 1}, card().target).at(0));
        const std::regex claim(claimOf(*step.utility));
        const auto found = std::distance(std::sregex_iterator(assembly.begin(), assembly.end(), claim), {});
        const Index chains = kernels::peakLoopOf(card().target, step.utility->units, step.utility->precision)->chains;
        EXPECT_GE(found, chains * (step.utility->units == Units::matrix ? 2 : stepsPerRound))
            << nameOf(step.utility->units) << " " << nameOf(step.utility->precision);
    }
}

TEST(Card, MatrixLoopsDoNotFillTheirOperandsAnew) {
    for (const Step& step : utilityKernelsOf(card().target)) {
        if (step.utility->units != Units::matrix || card().info.maker != Maker::intel) continue;
        const Candidate none;
        const std::string assembly = assemblyOf(kernels::sourcesOf(step, {&none, 1}, card().target).at(0));
        const std::size_t start = assembly.rfind("\nLABEL", assembly.find("dpas"));
        const std::string loop = assembly.substr(start, assembly.find("while(", assembly.rfind("dpas")) - start);
        const auto count = [&](const std::regex& instruction) {
            return std::distance(std::sregex_iterator(loop.begin(), loop.end(), instruction), {});
        };
        EXPECT_LT(count(std::regex(R"(mov\()")), count(std::regex("dpas"))) << nameOf(step.utility->precision);
    }
}

TEST(ExhaustiveCard, CompilesEveryCandidateOfEveryModel) {
    Survey survey;
    std::set<std::string> misfits;
    for (const ModelInfo& model : builtInModels()) {
        for (const Precision precision : card().info.precisions) {
            compileEveryCandidate(programOf(model, Mode::inference, precision), survey, misfits);
            if (model.name != "gnmt" && !isEightBits(precision))
                compileEveryCandidate(programOf(model, Mode::training, precision), survey, misfits);
        }
    }
    survey.print();
    EXPECT_THAT(misfits, IsEmpty());
}

TEST(ExhaustiveCard, CompilesEveryCandidateOfGenerativeModels) {
    Survey survey;
    std::set<std::string> misfits;
    for (const tensordyno::Test& test : generativeTestsToCompile())
        compileEveryCandidate(compileProgram(buildModel(test).graph, test.precision, kernels::compileOptions()), survey,
                              misfits);
    survey.print();
    EXPECT_THAT(misfits, IsEmpty());
}

TEST(ExhaustiveCard, FitsAttentionAndItsGradientIntoItsRegisters) {
    std::vector<tensordyno::Test> tests = generativeTestsToCompile();
    for (const Precision precision : {Precision::fp32, Precision::fp16})
        tests.push_back({.model = "bert-base", .mode = Mode::training, .precision = precision});
    Survey survey;
    std::set<std::string> misfits;
    for (const tensordyno::Test& test : tests) {
        const Program program = compileProgram(buildModel(test).graph, test.precision, kernels::compileOptions());
        for (const Step& step : program.steps) {
            if (!step.attributes.attention) continue;
            const Candidate first = kernels::portableCandidates(step, card().target).at(0);
            if (survey.compile(step, first) > 0)
                misfits.insert(fmt::format("{}, {}, width {}, {}", test.model, nameOf(test.precision),
                                           step.attributes.attention->width, nameKernel(step, first)));
        }
    }
    survey.print();
    EXPECT_THAT(misfits, IsEmpty());
}

TEST(ExhaustiveCard, CompilesEveryCandidateOfLanguageModels) {
    Survey survey;
    std::set<std::string> misfits;
    for (const tensordyno::Test& test : languageTestsToCompile())
        compileEveryCandidate(compileProgram(buildModel(test).graph, test.precision, kernels::compileOptions()), survey,
                              misfits);
    for (const OperatorCase& each : weightTypeCases()) {
        compileEveryCandidate(
            compileProgram(buildCase(each, Mode::inference), Precision::fp16, kernels::compileOptions()), survey,
            misfits);
    }
    survey.print();
    EXPECT_THAT(misfits, IsEmpty());
}

}  // namespace
}  // namespace tensordyno::testing

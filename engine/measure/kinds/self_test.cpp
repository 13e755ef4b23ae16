
#include <fmt/core.h>

#include <ranges>
#include <set>

#include "engine/graph/fill.h"
#include "engine/measure/kinds/kinds.h"
#include "engine/measure/prepare.h"
#include "engine/models/operator_cases.h"
#include "engine/runtime/trial.h"
#include "engine/tune/attempts.h"
#include "engine/tune/tuner.h"
#include "engine/tune/tuning_cache.h"
#include "engine/verify/whole_check.h"

namespace tensordyno {
namespace {

struct Case {
    Program program;
    Rankings candidates;
};

class SelfTest {
public:
    SelfTest(const Context& context, Result& result) : context_(context), result_(result) {
        // From the end, since the first cases have the most kernels to compile, and could use up the time alone.
        for (const OperatorCase& each : std::views::reverse(operatorCases())) {
            for (const Mode mode : each.modes) {
                if (mode == Mode::inference || suitsTraining(result.work.precision)) plan(each, mode);
            }
        }
    }

    void run() {
        std::size_t done = 0;
        while (done < cases_.size() &&
               check(cases_[done], static_cast<double>(done) / static_cast<double>(cases_.size())))
            ++done;
        const std::string extent = done == cases_.size()
                                       ? fmt::format("all {} cases", done)
                                       : fmt::format("{} of {} cases, before the time was up", done, cases_.size());
        result_.notes.insert(result_.notes.begin(),
                             fmt::format("{} of {} launches were right, in {}.", right_, launches_, extent));
    }

private:
    /// Only a product's kernels have names that tell them apart.
    std::string nameOfKernel(const Step& step, const Candidate& candidate) const {
        if (step.kind() == OpKind::contraction) return nameKernel(step, candidate);
        return fmt::format("{} #{:08x}", nameKernel(step, candidate),
                           stableHash(context_.device.sourceOf(step, candidate)) >> 32U);
    }

    /// The kernels that earlier runners died of are reported first, since there may be no time left to reach them.
    void plan(const OperatorCase& operatorCase, Mode mode) {
        Program program = compileProgram(buildCase(operatorCase, mode, {.optimizer = Optimizer::adam}),
                                         result_.work.precision, context_.device.limits().compiling);
        Rankings candidates = listCandidates(context_.device, program, KernelSet::best, context_.workspaceLimit);
        for (std::size_t index = 0; index < candidates.size(); ++index)
            std::erase_if(candidates[index],
                          [&](const Candidate& each) { return reportIfFatal(program.steps[index], each); });
        cases_.push_back({std::move(program), std::move(candidates)});
    }

    bool reportIfFatal(const Step& step, const Candidate& candidate) {
        const std::string kernel = nameOfKernel(step, candidate);
        if (!context_.cache.sitsOut(kernel)) return false;
        if (!reject(kernel, describeFatal(kernel))) return true;
        if (const std::string source = context_.device.sourceOf(step, candidate); !source.empty())
            result_.notes.push_back(fmt::format("{}{}:\n{}", kernelSourceLead, kernel, source));
        if (!candidate.family.empty() && ++fatalInFamily_[candidate.family] == fatalForFamily)
            result_.notes.push_back(fmt::format("The other kernels on {} were not tried.", candidate.family));
        return true;
    }

    bool isTimeUp() const { return context_.tuningBudgetS && watch_.seconds() >= *context_.tuningBudgetS; }

    /// Whether there was time for all of it.
    bool check(Case& next, double fraction) {
        if (isTimeUp()) return false;
        bool isWhole = true;
        forEachExactStep(next.program, [&](const ExactStep& exact) {
            std::vector<Candidate>& own = next.candidates[&exact.step - next.program.steps.data()];
            std::erase_if(own, [&](const Candidate& each) { return fatalInFamily_[each.family] >= fatalForFamily; });
            std::vector<Launch> launches;
            addLaunches(launches, exact.step, own);
            if (own.size() > 1 && !isTimeUp()) compileSideBySide(context_, launches, fraction);
            for (const Candidate& candidate : own) {
                isWhole = isWhole && !isTimeUp();
                if (isWhole) check(exact, candidate, fraction);
            }
        });
        return isWhole;
    }

    void check(const ExactStep& exact, const Candidate& candidate, double fraction) {
        const std::string kernel = nameOfKernel(exact.step, candidate);
        std::optional<std::string> fault;
        try {
            attempt(context_, kernel, {.fraction = fraction},
                    [&] { fault = checkWhole(context_.device, exact, candidate); });
        } catch (const TestFailure& failure) {
            if (failure.status == Status::crashed) throw;
            fault = fmt::format("could not run: {}", failure.what());
        }
        if (fault) reject(kernel, describeFault(exact.step, candidate, *fault));
        ++launches_;
        right_ += fault ? 0 : 1;
    }

    /// Whether it is the kernel's first fault, which alone is listed.
    bool reject(const std::string& kernel, const std::string& fault) {
        if (!rejected_.insert(kernel).second) return false;
        result_.rejected.push_back(fault);
        return true;
    }

    static constexpr int fatalForFamily = 2;  // more crashes would tell nothing new

    const Context& context_;
    Result& result_;
    Stopwatch watch_;
    std::vector<Case> cases_;
    std::map<std::string, int> fatalInFamily_;
    Index launches_ = 0;
    Index right_ = 0;
    std::set<std::string> rejected_;
};

/// Runs every candidate of the operator table in the result's precision, until the tuning budget is spent. The notes
/// say how far it came, and hold the source of each kernel that runners died of.
void runSelfTest(const Context& context, const Test& /*test*/, Result& result) {
    requirePrecision(context.device.info(), result.work.precision);
    if (const std::string features = context.device.features(); !features.empty())
        result.notes.push_back("It has " + features + ".");
    SelfTest(context, result).run();
}

}  // namespace

TestKind selfTestKind() {
    return {.claims = [](const Test& test) { return test.model == selfTestModel; },
            .measure = runSelfTest,
            .hasCeilings = false};
}

}  // namespace tensordyno

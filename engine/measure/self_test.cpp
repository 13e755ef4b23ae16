#include "engine/measure/self_test.h"

#include <fmt/core.h>

#include <set>

#include "engine/graph/fill.h"
#include "engine/measure/attempts.h"
#include "engine/measure/prepare.h"
#include "engine/measure/trial.h"
#include "engine/measure/tuner.h"
#include "engine/measure/whole_check.h"
#include "engine/zoo/operator_cases.h"

namespace tensordyno {
namespace {

class SelfTest {
public:
    SelfTest(const Context& context, Result& result) : context_(context), result_(result) {}

    void run() {
        const std::vector<OperatorCase>& cases = operatorCases();
        std::size_t done = 0;
        // From the end, since the first cases have the most kernels to compile, and could use up the time alone.
        for (; done < cases.size(); ++done) {
            fraction_ = static_cast<double>(done) / static_cast<double>(cases.size());
            const OperatorCase& next = cases[cases.size() - 1 - done];
            if (!check(next, Mode::inference) || !check(next, Mode::training)) break;
        }
        const std::string extent = done == cases.size()
                                       ? fmt::format("all {} cases", done)
                                       : fmt::format("{} of {} cases, before the time was up", done, cases.size());
        result_.notes.insert(result_.notes.begin(),
                             fmt::format("{} of {} launches were right, in {}.", right_, launches_, extent));
    }

private:
    bool isTimeUp() const { return context_.tuningBudgetS && watch_.seconds() >= *context_.tuningBudgetS; }

    /// Whether there was time for all of it.
    bool check(const OperatorCase& operatorCase, Mode mode) {
        if (isTimeUp()) return false;
        Device& device = context_.device;
        const Program program = compileProgram(buildCase(operatorCase, mode, {.optimizer = Optimizer::adam}),
                                               result_.precision, device.limits().padRows);
        const Rankings candidates = listCandidates(device, program, KernelSet::best, context_.workspaceLimit);
        bool isWhole = true;
        forEachExactStep(program, [&](const ExactStep& exact) {
            const std::vector<Candidate>& own = candidates[&exact.step - program.steps.data()];
            std::vector<Launch> launches;
            addLaunches(launches, exact.step, own);
            if (own.size() > 1 && !isTimeUp()) compileSideBySide(context_, launches, fraction_);
            for (const Candidate& candidate : own) {
                isWhole = isWhole && !isTimeUp();
                if (isWhole) check(exact, candidate);
            }
        });
        return isWhole;
    }

    void check(const ExactStep& exact, const Candidate& candidate) {
        const std::string source = context_.device.sourceOf(exact.step, candidate);
        const std::string kernel =
            fmt::format("{} #{:08x}", nameKernel(exact.step, candidate), stableHash(source) >> 32U);
        ++launches_;
        if (context_.cache.sitsOut(kernel)) {
            if (reject(kernel, describeFatal(kernel)) && !source.empty())
                result_.notes.push_back(fmt::format("{}{}:\n{}", kernelSourceLead, kernel, source));
            return;
        }
        std::optional<std::string> fault;
        try {
            attempt(context_, kernel, {.fraction = fraction_},
                    [&] { fault = checkWhole(context_.device, exact, candidate); });
        } catch (const TestFailure& failure) {
            if (failure.status == Status::crashed) throw;
            fault = fmt::format("could not run: {}", failure.what());
        }
        if (fault) reject(kernel, describeFault(exact.step, candidate, *fault));
        right_ += fault ? 0 : 1;
    }

    /// Whether it is the kernel's first fault, which alone is listed.
    bool reject(const std::string& kernel, const std::string& fault) {
        if (!rejected_.insert(kernel).second) return false;
        result_.rejected.push_back(fault);
        return true;
    }

    const Context& context_;
    Result& result_;
    Stopwatch watch_;
    double fraction_ = 0;
    Index launches_ = 0;
    Index right_ = 0;
    std::set<std::string> rejected_;
};

}  // namespace

void runSelfTest(const Context& context, Result& result) {
    requirePrecision(context.device.info(), result.precision);
    if (const std::string features = context.device.features(); !features.empty())
        result.notes.push_back("It has " + features + ".");
    SelfTest(context, result).run();
}

}  // namespace tensordyno

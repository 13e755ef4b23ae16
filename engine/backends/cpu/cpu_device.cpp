#include "engine/backends/cpu/cpu_device.h"

#include <fmt/format.h>
#include <omp.h>

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

#include <algorithm>

#include "engine/backends/cpu/language.h"
#include "engine/backends/cpu/widening.h"
#include "engine/compile/packed_weights.h"
#include "engine/system/host.h"
#include "engine/system/platform.h"

namespace tensordyno::cpu {
namespace {

class Pages final : public Buffer {
public:
    explicit Pages(Index bytes) : size_(bytes), data_(static_cast<std::byte*>(allocatePages(size_))) {
        if (data_ == nullptr) throw std::bad_alloc();
    }
    Pages(const Pages&) = delete;
    Pages& operator=(const Pages&) = delete;
    ~Pages() override { freePages(data_, size_); }

    static std::byte* addressOf(const Region& region) {
        return region.buffer == nullptr ? nullptr : dynamic_cast<Pages&>(*region.buffer).data_ + region.offset;
    }

private:
    std::size_t size_;
    std::byte* data_;
};

/// x86 computes up to a hundred times slower on subnormal numbers, which fading gradients pass through.
class FlushedSubnormals {
public:
    FlushedSubnormals() { setOnAllThreads(true); }
    FlushedSubnormals(const FlushedSubnormals&) = delete;
    FlushedSubnormals& operator=(const FlushedSubnormals&) = delete;
    ~FlushedSubnormals() { setOnAllThreads(false); }

private:
    static void setOnAllThreads([[maybe_unused]] bool flushes) {
#ifdef __SSE2__
#pragma omp parallel
        _MM_SET_FLUSH_ZERO_MODE(flushes ? _MM_FLUSH_ZERO_ON : _MM_FLUSH_ZERO_OFF);
#endif
    }
};

class TaskList final : public Pass {
public:
    explicit TaskList(std::vector<Task> tasks) : tasks_(std::move(tasks)) {}

    std::optional<double> run() override {
        const FlushedSubnormals flushed;
        for (const Task& task : tasks_) task();
        return std::nullopt;
    }

private:
    std::vector<Task> tasks_;
};

Candidate ownCandidate(const Step& step) {
    if (step.mainOp == Op::matmul) return ownMatmul(step);
    if (step.kind() == OpKind::language || step.attributes.attention) return languageCandidate(step);
    if (step.kind() == OpKind::contraction)
        return isWeightGradient(*step.mainOp) ? ownWeightGradient(step) : ownContraction(step);
    if (step.kind() == OpKind::row)
        return {.name = fmt::format("whole rows, {}", simd().name), .workspaceBytes = rowWorkspace(step)};
    return {.name = fmt::format("rows, {}", simd().name),
            .workspaceBytes = step.kind() == OpKind::window ? windowWorkspace(step) : 0};
}

std::vector<Candidate> ownCandidates(const Step& step) {
    if (multipliesPairs(step)) return {pairsCandidate(step)};
    if (needsWidening(step)) return widenedCandidates(step, ownCandidates);
    std::vector found{ownCandidate(step)};
    std::ranges::move(winogradCandidates(step), std::back_inserter(found));
    return found;
}

Task bindOwn(const Bound& bound, const Candidate& candidate) {
    if (multipliesPairs(*bound.step)) return bindPairs(bound);
    if (needsWidening(*bound.step)) return bindWidened(bound, candidate, bindOwn);
    if (keepsLevels(*bound.step)) return bindKeptLevels(bound);
    if (sumsLevels(*bound.step)) return bindLevelSum(bound);
    if (isWinograd(candidate)) return bindWinograd(bound, candidate);
    if (bound.step->mainOp == Op::matmul) return bindMatmul(bound);
    if (bound.step->attributes.attention) return bindLanguageOperator(bound);
    switch (bound.step->kind()) {
        case OpKind::contraction:
            return isWeightGradient(*bound.step->mainOp) ? bindWeightGradient(bound) : bindContraction(bound);
        case OpKind::copy: return bindCopy(bound);
        case OpKind::reduce: return bindReduction(bound);
        case OpKind::row: return bindRowOperator(bound);
        case OpKind::language: return bindLanguageOperator(bound);
        case OpKind::pointwise: return bindEpilogue(bound, {});
        default: return bindWindow(bound);
    }
}

std::vector<Tensor> tensorsAt(const std::vector<Region>& regions, const std::vector<Operand>& operands) {
    std::vector<Tensor> tensors;
    tensors.reserve(regions.size());
    for (std::size_t slot = 0; slot < regions.size(); ++slot)
        tensors.push_back({Pages::addressOf(regions[slot]), operands[slot].layout.type});
    return tensors;
}

Task bind(const Launch& launch) {
    const Bound bound{launch.step, tensorsAt(launch.inputs, launch.step->inputs),
                      tensorsAt(launch.outputs, launch.step->outputs), Pages::addressOf(launch.workspace)};
    if (launch.step->utility) return bindUtilityKernel(bound);
    const Candidate& candidate = launch.candidate;
    return candidate.isOurs() ? bindOwn(bound, candidate) : bindOneDnn(bound, candidate);
}

std::vector<std::string> overridesOfCpu() {
    std::vector<std::string> variables{"OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "OMP_MAX_ACTIVE_LEVELS", "OMP_PROC_BIND",
                                       "OMP_PLACES",      "OMP_WAIT_POLICY",  "GOMP_CPU_AFFINITY"};
    for (const std::string library : {"ONEDNN_", "DNNL_"}) {
        for (const char* name : {"MAX_CPU_ISA", "CPU_ISA_HINTS", "DEFAULT_FPMATH_MODE"})
            variables.push_back(library + name);
    }
    std::vector<std::string> settings = settingsOf(variables);
    if (const std::optional<double> quota = processorQuota())
        settings.push_back(fmt::format("cgroup.cpu_quota={:g}", *quota));
    return settings;
}

/// Training does better with a row operator's parts, which its backward pass shares or recomputes. A very long row's
/// sums need the reductions' care.
bool claims(const Node& node, Mode mode) {
    constexpr Index longestRow = 16384;
    if (isAttention(node.op)) return node.attributes.attention->scale > 0;
    return mode == Mode::inference && kindOf(node.op) == OpKind::row && channelsOf(node.shape) <= longestRow;
}

class CpuDevice final : public Device {
public:
    explicit CpuDevice(DeviceInfo info) : info_(std::move(info)) {}

    const DeviceInfo& info() const override { return info_; }

    DeviceLimits limits() const override {
        const Index budget = hostMemoryBudget();
        return {.budgetBytes = budget,
                .largestBufferBytes = std::max(budget, info_.memoryBytes),
                .compiling = {.recomputes = true, .claims = claims}};
    }

    std::vector<Candidate> candidates(const Step& step, KernelSet kernels) override {
        std::vector<Candidate> found =
            kernels != KernelSet::portable ? oneDnnCandidates(step) : std::vector<Candidate>();
        std::ranges::move(ownCandidates(step), std::back_inserter(found));
        return found;
    }

    void pack(const Step& step, const Candidate& candidate, const HostTensor& filters, const Region& packed) override {
        if (step.mainOp == Op::linear) {
            uploadPackedWeights(*this, filters, simd().lanes, packed);
            return;
        }
        const Layout& layout = filters.layout();
        const DataType type = candidate.isOurs() ? DataType::float32 : layout.type;
        const bool isAligned =
            reinterpret_cast<std::uintptr_t>(filters.bytes().data()) % bytesOf(type) == 0;  // a file's need not be
        std::optional<HostTensor> copy;
        if (layout.type != type || !isAligned) copy = filters.convertedTo(Layout::dense(type, layout.shape));
        const std::byte* values = (copy ? *copy : filters).bytes().data();
        std::byte* target = Pages::addressOf(packed);
        std::fill_n(target, candidate.packedBytes, std::byte{0});
        const auto* floats = reinterpret_cast<const float*>(values);
        if (!candidate.isOurs()) {
            packOneDnnFilters(step, candidate, values, target);
        } else if (isWinograd(candidate)) {
            packWinogradFilters(step, candidate, floats, reinterpret_cast<float*>(target));
        } else {
            (multipliesPairs(step) ? packPairs : packOwnFilters)(step, floats, reinterpret_cast<float*>(target));
        }
    }

    std::optional<PeakLoop> peakLoop(Units units, Precision precision) const override {
        return peakLoopOf(units, precision);
    }

    std::unique_ptr<Buffer> allocate(Index bytes) override { return std::make_unique<Pages>(bytes); }
    void upload(const Region& region, std::span<const std::byte> bytes) override {
        copyInParallel(bytes, Pages::addressOf(region));
    }
    void download(const Region& region, std::span<std::byte> bytes) override {
        copyInParallel({Pages::addressOf(region), bytes.size()}, bytes.data());
    }
    std::span<std::byte> hostView(const Region& region) override {
        return {Pages::addressOf(region), static_cast<std::size_t>(region.bytes)};
    }
    void poison(const Region& region) override { std::fill_n(Pages::addressOf(region), region.bytes, std::byte{0xff}); }

    std::unique_ptr<Pass> record(std::span<const Launch> launches) override {
        std::vector<Task> tasks;
        for (const Launch& launch : launches) tasks.push_back(bind(launch));
        return std::make_unique<TaskList>(std::move(tasks));
    }

private:
    DeviceInfo info_;
};

}  // namespace

DeviceInfo describeCpu() {
    const SystemInfo system = describeSystem();
    std::vector precisions{Precision::fp32};
    if (oneDnnHasBfloatInstructions()) precisions.push_back(Precision::bf16);
    precisions.push_back(Precision::int8);
    return {.id = "cpu:0",
            .api = "cpu",
            .name = system.cpu,
            .kind = DeviceKind::cpu,
            .physical = "cpu",
            .library = oneDnnVersion(),
            .overrides = overridesOfCpu(),
            .memoryBytes = system.memoryBytes,
            .sharedMemory = true,
            .threads = threadCount(),
            .precisions = precisions};
}

std::unique_ptr<Device> openCpu(DeviceInfo info) { return std::make_unique<CpuDevice>(std::move(info)); }

int threadCount() { return omp_get_max_threads(); }

Share shareOf(Index count) {
    const Index thread = omp_get_thread_num();
    return {count * thread / omp_get_num_threads(), count * (thread + 1) / omp_get_num_threads()};
}

}  // namespace tensordyno::cpu

// The few calls that we need have not changed since NCCL 2.7, so no header is included.
#include "engine/backends/cuda_hip/collectives.h"

#include <fmt/format.h>

#include <array>

namespace tensordyno::cuda_hip {
namespace {

using UniqueId = std::array<std::byte, 128>;

constexpr int int8Type = 0;
constexpr int float32Type = 7;
constexpr int sumOperation = 0;

struct Calls {
    explicit Calls(const Library& library) {
        library.bind(getVersion, "ncclGetVersion");
        library.bind(getErrorString, "ncclGetErrorString");
        library.bind(getUniqueId, "ncclGetUniqueId");
        library.bind(join, "ncclCommInitRank");
        library.bind(destroy, "ncclCommDestroy");
        library.bind(abort, "ncclCommAbort");
        library.bind(allReduce, "ncclAllReduce");
        library.bind(send, "ncclSend");
        library.bind(receive, "ncclRecv");
    }

    int (*getVersion)(int* version) = nullptr;
    const char* (*getErrorString)(int error) = nullptr;
    int (*getUniqueId)(UniqueId* id) = nullptr;
    int (*join)(Handle* group, int members, UniqueId id, int rank) = nullptr;
    int (*destroy)(Handle group) = nullptr;
    int (*abort)(Handle group) = nullptr;
    int (*allReduce)(Address from, Address to, std::size_t count, int type, int operation, Handle group,
                     Handle stream) = nullptr;
    int (*send)(Address from, std::size_t count, int type, int peer, Handle group, Handle stream) = nullptr;
    int (*receive)(Address to, std::size_t count, int type, int peer, Handle group, Handle stream) = nullptr;
};

std::string versionOf(const Calls& calls) {
    int code = 0;
    calls.getVersion(&code);
    const int perMajor = code >= 10'000 ? 10'000 : 1000;  // a digit was added in 2.9
    return fmt::format("{}.{}.{}", code / perMajor, code % perMajor / 100, code % 100);
}

/// It has a stream of its own, so that its kernels run beside the passes.
class VendorCollectives final : public Collectives {
public:
    VendorCollectives(const Gpu& gpu, const Calls& calls, std::string name, const RankInfo& rankInfo)
        : gpu_(gpu), calls_(calls), name_(std::move(name)) {
        gpu.makeCurrent();
        Handle stream = nullptr;
        gpu.check(gpu.driver().createStream(&stream, nonBlockingStream), "joining the team");
        stream_ = gpu.own(stream, gpu.driver().destroyStream);
        UniqueId id{};
        if (rankInfo.rank == 0) check(calls.getUniqueId(&id));
        rankInfo.takeFromFirst(id);
        check(calls.join(&group_, rankInfo.members, id, rankInfo.rank));
    }
    VendorCollectives(const VendorCollectives&) = delete;
    VendorCollectives& operator=(const VendorCollectives&) = delete;

    ~VendorCollectives() override {
        gpu_.tryToMakeCurrent();
        (std::uncaught_exceptions() > 0 ? calls_.abort : calls_.destroy)(group_);  // the latter waits for the others
    }

    void sum(const Region& from, const Region& to) override {
        gpu_.makeCurrent();
        check(calls_.allReduce(addressOf(from), addressOf(to), from.bytes / sizeof(float), float32Type, sumOperation,
                               group_, stream_.get()));
    }

    void send(const Region& region, int peer) override {
        gpu_.makeCurrent();
        check(calls_.send(addressOf(region), region.bytes, int8Type, peer, group_, stream_.get()));
    }

    void receive(const Region& region, int peer) override {
        gpu_.makeCurrent();
        check(calls_.receive(addressOf(region), region.bytes, int8Type, peer, group_, stream_.get()));
    }

    void finish() override { gpu_.check(gpu_.driver().waitForStream(stream_.get()), "exchanging data with its team"); }

private:
    void check(int error) const {
        if (error == success) return;
        throw TestFailure(
            Status::crashed,
            fmt::format("{} failed ({}). NCCL_DEBUG=INFO shows why, and --transport host does without it.", name_,
                        calls_.getErrorString(error)));
    }

    const Gpu& gpu_;
    Calls calls_;
    std::string name_;
    Owned stream_;
    Handle group_ = nullptr;
};

}  // namespace

CollectivesLibrary findCollectives(const Gpu& gpu) {
    const bool isCuda = gpu.card().info.api == "cuda";
    CollectivesLibrary found{.name = isCuda ? "NCCL" : "RCCL"};
    // PyTorch's wheels ship RCCL without a version in its name.
    const auto files =
        isCuda ? std::vector<std::string>{"libnccl.so.2"} : std::vector<std::string>{"librccl.so.1", "librccl.so"};
    try {
        useFirstLibrary(files, [&](const Library& library) {
            const Calls calls(library);
            found.name += " " + versionOf(calls);
            found.open = [&gpu, calls, name = found.name](const RankInfo& rankInfo) {
                return std::make_unique<VendorCollectives>(gpu, calls, name, rankInfo);
            };
        });
    } catch (const std::runtime_error& error) {
        found.whyNot = error.what();
    }
    return found;
}

}  // namespace tensordyno::cuda_hip

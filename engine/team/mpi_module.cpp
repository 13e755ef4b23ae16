// MPI's default is to end all ranks on an error, so no call's answer is looked at.
#include "engine/team/mpi_module.h"

#include <mpi.h>

#include <algorithm>
#include <array>
#include <list>
#include <stdexcept>
#include <vector>

namespace tensordyno {
namespace {

constexpr int onlyTag = 0;
constexpr std::size_t mostFloatsPerCall = 1 << 28;  // MPI counts in 31 bits

bool isDone(MPI_Request& request) {
    int done = 0;
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    return done != 0;
}

MPI_Comm copyOfWorld() {
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    return copy;
}

class MpiChannel final : public HostChannel {
public:
    explicit MpiChannel(MPI_Comm group) : group_(group) {
        MPI_Comm_rank(group, &rank_);
        MPI_Comm_size(group, &size_);
    }
    MpiChannel(const MpiChannel&) = delete;
    MpiChannel& operator=(const MpiChannel&) = delete;
    ~MpiChannel() override { MPI_Comm_free(&group_); }

    int rank() const override { return rank_; }
    int size() const override { return size_; }

    std::string name() const override {
        std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
        int length = 0;
        MPI_Get_library_version(text.data(), &length);
        const std::string whole = text.data();
        return whole.substr(0, whole.find_first_of(",\n"));
    }

    void arrive() override { MPI_Ibarrier(group_, &barrier_); }
    bool haveAllArrived() override { return isDone(barrier_); }

    void sum(std::span<const float> from, std::span<float> to) override {
        for (std::size_t done = 0; done < from.size(); done += mostFloatsPerCall) {
            MPI_Allreduce(from.data() == to.data() ? MPI_IN_PLACE : from.data() + done, to.data() + done,
                          static_cast<int>(std::min(mostFloatsPerCall, from.size() - done)), MPI_FLOAT, MPI_SUM,
                          group_);
        }
    }

    void gather(std::span<const std::byte> own, std::span<std::byte> all) override {
        const auto count = static_cast<int>(own.size());
        MPI_Allgather(own.data(), count, MPI_BYTE, all.data(), count, MPI_BYTE, group_);
    }

    void send(std::span<const std::byte> bytes, int peer, int messages) override {
        stream(MPI_Isend, bytes, peer, messages);
    }
    void receive(std::span<std::byte> bytes, int peer, int messages) override {
        stream(MPI_Irecv, bytes, peer, messages);
    }

    std::unique_ptr<HostChannel> first(int members) override {
        MPI_Comm part = MPI_COMM_NULL;
        MPI_Comm_split(group_, rank_ < members ? 0 : MPI_UNDEFINED, rank_, &part);
        return rank_ < members ? std::make_unique<MpiChannel>(part) : nullptr;
    }

private:
    void stream(auto start, auto bytes, int peer, int messages) {
        const auto each = static_cast<int>(bytes.size() / messages);
        requests_.resize(messages);
        for (int message = 0; message < messages; ++message)
            start(bytes.data() + message * each, each, MPI_BYTE, peer, onlyTag, group_, &requests_[message]);
        MPI_Waitall(messages, requests_.data(), MPI_STATUSES_IGNORE);
    }

    MPI_Comm group_;
    int rank_ = 0;
    int size_ = 0;
    MPI_Request barrier_ = MPI_REQUEST_NULL;
    std::vector<MPI_Request> requests_;
};

class Rank final : public MpiRank {
public:
    HostChannel& channel() override { return channel_; }

    void post(int to, std::string text) override {
        Outgoing& letter = outbox_.emplace_back(Outgoing{std::move(text)});
        // Synchronous, so that a letter counts as sent only once it has been received.
        MPI_Issend(letter.text.data(), static_cast<int>(letter.text.size()), MPI_CHAR, to, onlyTag, mail_,
                   &letter.request);
    }

    std::optional<Letter> collect() override {
        outbox_.remove_if([](Outgoing& letter) { return isDone(letter.request); });
        int found = 0;
        MPI_Status status;
        MPI_Iprobe(MPI_ANY_SOURCE, onlyTag, mail_, &found, &status);
        if (found == 0) return std::nullopt;
        int length = 0;
        MPI_Get_count(&status, MPI_CHAR, &length);
        Letter letter{status.MPI_SOURCE, std::string(length, '\0')};
        MPI_Recv(letter.text.data(), length, MPI_CHAR, letter.from, onlyTag, mail_, MPI_STATUS_IGNORE);
        return letter;
    }

    void finish() override {
        // No rank may leave while a letter is under way to it, or from it.
        waitUntil([&] { return !collect() && outbox_.empty(); });
        MPI_Request barrier = MPI_REQUEST_NULL;
        MPI_Ibarrier(mail_, &barrier);
        waitUntil([&] { return !collect() && isDone(barrier); });
        MPI_Finalize();
    }

private:
    struct Outgoing {
        std::string text;
        MPI_Request request = MPI_REQUEST_NULL;
    };

    MpiChannel channel_{copyOfWorld()};
    MPI_Comm mail_ = copyOfWorld();
    std::list<Outgoing> outbox_;
};

}  // namespace
}  // namespace tensordyno

extern "C" tensordyno::MpiRank* tensordynoMpi() {
    int level = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
    if (level < MPI_THREAD_MULTIPLE) throw std::runtime_error("this MPI was built without MPI_THREAD_MULTIPLE");
    return new tensordyno::Rank;  // never destroyed, since nothing may be called after MPI_Finalize
}

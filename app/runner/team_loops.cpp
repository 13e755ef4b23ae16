#include "app/runner/team_loops.h"

#include <fmt/format.h>

#include "app/runner/member.h"
#include "engine/runtime/backends.h"
#include "engine/system/host.h"
#include "engine/system/library.h"
#include "engine/system/platform.h"
#include "engine/team/mpi_module.h"
#include "engine/team/network.h"
#include "engine/team/shared_memory.h"

namespace tensordyno {
namespace {

using namespace std::chrono_literals;

constexpr auto pulseInterval = 200ms;
constexpr auto mailInterval = 20ms;
constexpr auto longestFarewell = 5s;

// What the first rank tells the others, besides jobs.
constexpr auto stillThere = "alive";
constexpr auto farewell = "end";

std::string spokenBy(int rank, const std::string& line) { return fmt::format("{} {}", rank, line); }

/// Carries lines between the worker, which only the first rank has, and all ranks.
class Relay {
public:
    Relay(MpiRank& mpi, std::FILE* output, ParentWatch& parentWatch)
        : mpi_(mpi),
          rank_(mpi.channel().rank()),
          output_(output),
          parentWatch_(parentWatch),
          channel_([this](const std::string& line) { events_.push(line); }),
          work_(rank_, [&mpi]() -> HostChannel& { return mpi.channel(); }, channel_, parentWatch) {}

    [[noreturn]] void run(Launcher launcher) {
        if (rank_ == 0) {
            watchInput([this](std::string job) { orders_.push(std::move(job)); }, [this] { orders_.push(farewell); });
        } else if (launcher == Launcher::outside) {  // mpirun gives the others no input
            watchInput([](const std::string& /*unused*/) {}, [this] { parentWatch_.pull(EXIT_FAILURE); });
        }
        for (std::int64_t round = 0; !isEnding_; ++round) {
            if (round % (pulseInterval / mailInterval) == 0) pulse();
            carryMail();
            // Not every launcher ends the others when the first is gone.
            if (++quietRounds_ * mailInterval > 2 * pulseLimitS * 1s) parentWatch_.pull(EXIT_FAILURE);
            std::this_thread::sleep_for(mailInterval);
        }
        end();
    }

private:
    void pulse() {
        work_.pulse();
        if (rank_ == 0) orders_.push(stillThere);
    }

    void carryMail() {
        while (const std::optional<std::string> event = events_.pop())
            rank_ == 0 ? writeLine(output_, spokenBy(0, *event)) : mpi_.post(0, *event);
        while (const std::optional<std::string> order = orders_.pop()) {
            for (int other = 1; other < mpi_.channel().size(); ++other) mpi_.post(other, *order);
            obey(*order);
        }
        while (const std::optional<Letter> letter = mpi_.collect())
            rank_ == 0 ? writeLine(output_, spokenBy(letter->from, letter->text)) : obey(letter->text);
    }

    void obey(const std::string& order) {
        quietRounds_ = 0;
        if (order == farewell) {
            isEnding_ = true;
        } else if (order != stillThere) {
            work_.take(order);
        }
    }

    /// Launchers take it for a failure if a rank leaves without finishing MPI, which only idle ranks can do.
    [[noreturn]] void end() {
        if (work_.isBusy()) parentWatch_.pull(EXIT_FAILURE);
        std::thread([this] {
            std::this_thread::sleep_for(longestFarewell);
            parentWatch_.pull(EXIT_FAILURE);
        }).detach();
        mpi_.finish();
        parentWatch_.pull();
    }

    MpiRank& mpi_;
    int rank_;
    std::FILE* output_;
    ParentWatch& parentWatch_;
    LineQueue events_;
    LineQueue orders_;
    Channel channel_;
    MemberWork work_;
    std::int64_t quietRounds_ = 0;
    bool isEnding_ = false;
};

MpiEntry loadMpi() {
    try {
        MpiEntry entry = nullptr;
        Library(backendDirectory() / "mpi.so").bind(entry, mpiEntryName);
        return entry;
    } catch (const std::runtime_error& error) {
        throw std::runtime_error(
            fmt::format("MPI cannot be loaded on {} ({}); install Open MPI there, as in 'apt install openmpi-bin'",
                        hostName(), error.what()));
    }
}

}  // namespace

void serveAsMember(const LocalRank& own, std::FILE* output, ParentWatch& parentWatch) {
    Channel channel([&](const std::string& line) { writeLine(output, spokenBy(own.rank, line)); });
    std::unique_ptr<HostChannel> hostChannel;
    const auto join = [&]() -> HostChannel& {
        return *(hostChannel = joinThroughSharedMemory(own.memoryName, own.rank, own.size));
    };
    MemberWork work(own.rank, join, channel, parentWatch);
    watchInput([&](std::string job) { work.take(std::move(job)); },
               [&] {
                   forgetSharedMemory(own.memoryName);
                   parentWatch.pull();
               });
    for (;; std::this_thread::sleep_for(pulseInterval)) work.pulse();
}

void serveAsRank(Launcher launcher, const std::string& adapter, std::FILE* output, ParentWatch& parentWatch) {
    for (const auto& [name, value] : settingsFor(adapter, networkPortsOf(hostRoot())))
        setEnvironment(name.c_str(), value.c_str());
    const MpiEntry start = loadMpi();
    // Starting MPI waits for all ranks, so this tells which of them never came.
    if (const char* rank = std::getenv("OMPI_COMM_WORLD_RANK"); rank != nullptr && launcher == Launcher::mpirun)
        writeLine(output, spokenBy(std::stoi(rank), toLine(Pulse{Doing::waiting})));
    Relay(*start(), output, parentWatch).run(launcher);
}

}  // namespace tensordyno

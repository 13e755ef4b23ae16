// The calls of GCC's OpenMP ABI that the CPU backend and oneDNN make, for MinGW.
//
// MinGW's libgomp puts its threads to sleep at every barrier, and a token has hundreds. These spin first, as on Linux.

#include <immintrin.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

namespace {

using Count = unsigned long long;  // NOLINT(google-runtime-int): the ABI's type
using Region = void (*)(void*);

constexpr int spins = 10'000;  // the runner's GOMP_SPINCOUNT
constexpr std::size_t cacheLine = 64;

/// A counter whose next step can be waited for.
class alignas(cacheLine) Event {
public:
    [[nodiscard]] unsigned count() const { return count_; }

    void raise() {
        ++count_;
        if (sleepers_ == 0) return;
        const std::scoped_lock lock(mutex_);
        raised_.notify_all();
    }

    void waitPast(unsigned seen) {
        for (int spin = 0; spin < spins; ++spin) {
            if (count_ != seen) return;
            _mm_pause();
        }
        std::unique_lock lock(mutex_);
        ++sleepers_;
        raised_.wait(lock, [&] { return count_ != seen; });
        --sleepers_;
    }

private:
    std::atomic<unsigned> count_ = 0;
    std::atomic<int> sleepers_ = 0;
    std::mutex mutex_;
    std::condition_variable raised_;
};

/// What the threads of a region share.
struct Team {
    Event released;
    alignas(cacheLine) std::atomic<int> arrived = 0;
    alignas(cacheLine) std::atomic<Count> claimed = 0;  ///< chunks, numbered through all the region's loops
};

struct Loop {
    Count start = 0;
    Count end = 0;
    Count stride = 0;  ///< of a chunk; it wraps around in a loop that counts down
    Count firstChunk = 0;
    Count endChunk = 0;
};

/// A thread's part in a region.
struct Member {
    Team* team = nullptr;  ///< none if it is alone
    int number = 0;
    int size = 1;
    bool isInParallel = false;  ///< here, or in a region around this one
    Loop loop;
    Count claimedAlone = 0;

    void arrive() const {
        if (++team->arrived < size) return;
        team->arrived = 0;
        team->released.raise();
    }

    void barrier() const {
        if (team == nullptr) return;
        const unsigned seen = team->released.count();
        arrive();
        team->released.waitPast(seen);
    }

    void beginLoop(Count start, Count end, Count stride, Count chunks) {
        loop = {start, end, stride, loop.endChunk, loop.endChunk + chunks};
    }

    /// Never counts past this loop's end, where threads that did not wait may be in the next one.
    Count claimChunk() {
        if (team == nullptr) return claimedAlone < loop.endChunk ? claimedAlone++ : claimedAlone;
        Count chunk = team->claimed;
        while (chunk < loop.endChunk && !team->claimed.compare_exchange_weak(chunk, chunk + 1)) _mm_pause();
        return chunk;
    }
};

thread_local Member self;

void runAs(const Member& member, Region region, void* data) {
    const Member outer = std::exchange(self, member);
    region(data);
    self = outer;
}

class Pool {
public:
    void run(Region region, void* data, int size) {
        const std::scoped_lock lock(oneRegionAtATime_);
        while (std::ssize(starts_) < size - 1) addWorker();
        region_ = region;
        data_ = data;
        size_ = size;
        team_.claimed = 0;
        std::for_each_n(starts_.begin(), size - 1, [](Event& start) { start.raise(); });
        const Member first = member(0);
        runAs(first, region, data);
        first.barrier();
    }

private:
    Member member(int number) { return {.team = &team_, .number = number, .size = size_, .isInParallel = true}; }

    void addWorker() {
        Event& start = starts_.emplace_back();
        std::thread([this, &start, number = static_cast<int>(starts_.size())] {
            for (unsigned regions = 0;; ++regions) {
                start.waitPast(regions);
                const Member own = member(number);
                runAs(own, region_, data_);
                own.arrive();
            }
        }).detach();
    }

    Team team_;
    std::mutex oneRegionAtATime_;
    std::deque<Event> starts_;  ///< one for each worker
    Region region_ = nullptr;
    void* data_ = nullptr;
    int size_ = 1;
};

/// Never destroyed, since its threads wait in it until the process ends.
Pool& pool() {
    static Pool* const only = new Pool;
    return *only;
}

int initialThreads() {
    const char* setting = std::getenv("OMP_NUM_THREADS");
    const int chosen = setting == nullptr ? 0 : static_cast<int>(std::strtol(setting, nullptr, 10));
    return chosen > 0 ? chosen : static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

std::atomic<int>& maxThreads() {
    static std::atomic<int> threads = initialThreads();
    return threads;
}

Count divideUp(Count a, Count b) { return (a + b - 1) / b; }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the ABI's names
extern "C" {

int omp_get_max_threads() { return maxThreads(); }
int omp_get_num_threads() { return self.size; }
int omp_get_thread_num() { return self.number; }
int omp_in_parallel() { return self.isInParallel ? 1 : 0; }
void omp_set_num_threads(int threads) { maxThreads() = std::max(threads, 1); }
void omp_set_dynamic(int /*allowed*/) {}  // a region always gets the threads that it asks for

void GOMP_parallel(Region region, void* data, unsigned threads, unsigned /*flags*/) {
    const int size = threads > 0 ? static_cast<int>(threads) : omp_get_max_threads();
    if (size == 1 || self.isInParallel) {
        runAs({.isInParallel = self.isInParallel}, region, data);
    } else {
        pool().run(region, data, size);
    }
}

void GOMP_barrier() { self.barrier(); }

bool GOMP_single_start() {
    self.beginLoop(0, 1, 1, 1);
    return self.claimChunk() < self.loop.endChunk;
}

bool GOMP_loop_ull_nonmonotonic_dynamic_next(Count* from, Count* to) {
    const Count chunk = self.claimChunk();
    const Loop& loop = self.loop;
    if (chunk >= loop.endChunk) return false;
    *from = loop.start + (chunk - loop.firstChunk) * loop.stride;
    *to = chunk + 1 == loop.endChunk ? loop.end : *from + loop.stride;
    return true;
}

bool GOMP_loop_ull_nonmonotonic_dynamic_start(bool up, Count start, Count end, Count step, Count chunkSize, Count* from,
                                              Count* to) {
    const Count distance = up ? std::max(start, end) - start : start - std::min(start, end);
    self.beginLoop(start, end, step * chunkSize, divideUp(divideUp(distance, up ? step : -step), chunkSize));
    return GOMP_loop_ull_nonmonotonic_dynamic_next(from, to);
}

void GOMP_loop_end() { self.barrier(); }
void GOMP_loop_end_nowait() {}
}
// NOLINTEND(readability-identifier-naming)

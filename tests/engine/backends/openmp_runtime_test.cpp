// The OpenMP runtime of the Windows build, through the compiler's own pragmas. This program has no libgomp.

#include <gmock/gmock.h>
#include <omp.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

namespace {

using ::testing::Each;

// With this type GCC makes the calls that it makes on Windows for any 64-bit index.
using Count = unsigned long long;  // NOLINT(google-runtime-int)

TEST(OpenMpRuntime, GivesEachRegionItsThreadsAndKeepsThemInStep) {
    for (int round = 0; round < 200; ++round) {
        const int threads = 1 + round * 3 % 5;
        std::vector<int> written(threads);
        std::vector<int> read(threads);
#pragma omp parallel num_threads(threads)
        {
            const int own = omp_get_thread_num();
            // Long enough for the others to fall asleep.
            if (round % 20 == 1 && own == 1) std::this_thread::sleep_for(std::chrono::milliseconds(5));
            written.at(own) = omp_get_num_threads();
#pragma omp barrier
            read.at(own) = written.at((own + 1) % threads);
        }
        ASSERT_THAT(read, Each(threads));
    }
}

void expectEachIterationOnce(int threads, Count count) {
    std::vector<int> up(count);
    std::vector<int> down(count);
    std::atomic<int> singles = 0;
#pragma omp parallel num_threads(threads)
    {
#pragma omp for schedule(dynamic, 3) nowait
        for (Count index = 0; index < 2 * count; index += 2) ++up.at(index / 2);
#pragma omp single nowait
        ++singles;
#pragma omp for schedule(dynamic, 2)
        for (Count index = count; index > 0; --index) ++down.at(index - 1);
        EXPECT_THAT(down, Each(1)) << "the loop ends in a barrier";
#pragma omp single
        ++singles;
    }
    EXPECT_THAT(up, Each(1));
    EXPECT_EQ(singles, 2);
}

TEST(OpenMpRuntime, HandsOutEachIterationAndEachSingleOnce) {
    for (const int threads : {1, 2, 5}) {
        for (const Count count : {0, 1, 6, 7, 100'000}) expectEachIterationOnce(threads, count);
    }
}

TEST(OpenMpRuntime, RunsANestedRegionOnItsOwnThread) {
    omp_set_num_threads(3);
    std::atomic<int> sum = 0;
#pragma omp parallel
    {
#pragma omp parallel
        sum += 100 * omp_get_num_threads() + 10 * omp_in_parallel() + omp_get_thread_num();
        sum += omp_get_thread_num();
    }
    EXPECT_EQ(sum, 3 * 110 + 0 + 1 + 2);
    EXPECT_EQ(omp_in_parallel(), 0);
}

TEST(OpenMpRuntime, ServesTwoCallersAtOnce) {
    const auto work = [] {
        for (int round = 0; round < 50; ++round) expectEachIterationOnce(3, 50);
    };
    const std::jthread other(work);
    work();
}

}  // namespace

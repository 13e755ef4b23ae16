// A yardstick for the CPU's peak that shares no code with the engine. Prints the FLOP/s of its median pass.
#include <omp.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

namespace {

#ifdef __AVX512F__
constexpr int lanes = 16;
#elif defined(__AVX__)
constexpr int lanes = 8;
#else
constexpr int lanes = 4;
#endif
using Floats = float __attribute__((vector_size(4 * lanes)));

constexpr int sums = 10;
constexpr int rounds = 4'000'000;

/// Each sum tends to 2.
float halveAndAdd(float half, float one) {
    std::array<Floats, sums> x{};
    for (int sum = 0; sum < sums; ++sum) x.at(sum) += static_cast<float>(sum) * one;
    for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 10
        for (Floats& each : x) each = each * half + one;
    }
    Floats total{};
    for (const Floats& each : x) total += each;
    float mean = 0;
    for (int lane = 0; lane < lanes; ++lane) mean += total[lane] / (sums * lanes);
    return mean;
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 3) return std::fputs("Usage: fma_loop THREADS SECONDS\n", stderr), 2;
    const int threads = std::stoi(argv[1]);
    const volatile float one = 1;
    std::vector<double> seconds;
    for (const double end = omp_get_wtime() + std::stod(argv[2]); seconds.empty() || omp_get_wtime() < end;) {
        const double start = omp_get_wtime();
        float total = 0;
#pragma omp parallel num_threads(threads) reduction(+ : total)
        total += halveAndAdd(one / 2, one);
        seconds.push_back(omp_get_wtime() - start);
        if (std::abs(total / static_cast<float>(threads) - 2) > 1e-3F) return 1;
    }
    std::ranges::sort(seconds);
    std::printf("%.0f\n", 2.0 * lanes * sums * rounds * threads / seconds[seconds.size() / 2]);
}

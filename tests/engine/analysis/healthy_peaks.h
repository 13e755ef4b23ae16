// What healthy cards have measured, as published with clpeak, vkpeak and OpenCL-Benchmark. 0 is not reported.
#pragma once

#include <array>
#include <string_view>

namespace tensordyno {

struct HealthyPeak {
    std::string_view card;
    double tflops;
    double gbPerS;
};

inline constexpr auto healthyPeaks = std::to_array<HealthyPeak>({
    {"GeForce GTX 1080", 9.26, 236.81},
    {"GeForce GTX 1080 Ti", 13.32, 410.15},
    {"GeForce RTX 2080", 11.26, 400.79},
    {"GeForce RTX 2080 SUPER", 11.93, 421.57},
    {"GeForce RTX 2080 Ti", 16.91, 556.57},
    {"GeForce RTX 4090", 76.97, 921.32},
    {"GeForce RTX 5060", 21.03, 425.8},
    {"GeForce RTX 3060 12 GB", 9.1, 0},
    {"GeForce RTX 4070", 21.84, 0},
    {"GeForce RTX 5060 Ti 16 GB", 17.14, 0},
    {"Tesla T4", 8.03, 263.44},
    {"Tesla V100 PCIe 32 GB", 14.14, 810.35},
    {"Tesla V100 SXM2 16 GB", 15.6, 836.36},
    {"A100 SXM4 40 GB", 19.39, 1464.44},
    {"B200", 69.46, 6668.71},
    {"Radeon RX 570 4 GB", 5.13, 193.05},
    {"Radeon RX 5500 XT 8 GB", 5.05, 190.36},
    {"Radeon VII", 13.71, 840.63},
    {"Radeon RX 6900 XT", 24.48, 477.69},
    {"Radeon RX 6900 XT", 25.41, 500.41},
    {"Radeon RX 7700 XT", 17.68, 380.32},
    {"Instinct MI100", 22.28, 987.27},
    {"Instinct MI250X", 39.94, 1300.87},
    {"Arc A750", 11.39, 409.6},
    {"Arc A770 16 GB", 13.02, 421.01},
    {"Arc A770 16 GB", 19.2, 0},
    {"Arc B580", 14.43, 586.3},
});

}  // namespace tensordyno

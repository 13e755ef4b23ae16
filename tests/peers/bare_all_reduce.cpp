// The yardstick of ./dev bench --mpi: prints the median milliseconds of a bare MPI_Allreduce.
//
//   bare_all_reduce FLOATS SECONDS
#include <mpi.h>

#include <algorithm>
#include <iostream>
#include <string>
#include <vector>

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    MPI_Init(&argc, &argv);
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int floats = std::stoi(argv[1]);
    const std::vector<float> terms(floats, 1);
    std::vector<float> sums(floats);

    constexpr std::size_t warmUps = 3;
    std::vector<double> times;
    const double end = MPI_Wtime() + std::stod(argv[2]);
    for (int goesOn = 1; goesOn != 0; MPI_Bcast(&goesOn, 1, MPI_INT, 0, MPI_COMM_WORLD)) {
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        MPI_Allreduce(terms.data(), sums.data(), floats, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
        times.push_back(MPI_Wtime() - start);
        goesOn = times.size() < 2 * warmUps || MPI_Wtime() < end ? 1 : 0;
    }
    times.erase(times.begin(), times.begin() + warmUps);
    std::ranges::sort(times);
    if (rank == 0) std::cout << 1000 * times[times.size() / 2] << '\n';
    MPI_Finalize();
    return std::ranges::count(sums, static_cast<float>(size)) == floats ? 0 : 1;
}

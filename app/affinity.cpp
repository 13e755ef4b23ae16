#include "app/affinity.h"

#ifdef __linux__
#include <dlfcn.h>
#include <sched.h>

#include <vector>

namespace tensordyno {
namespace {

/// Null unless some library has loaded OpenMP.
template <class Function>
Function* functionOfOpenMp(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

}  // namespace

void unbindThisThread() {
    auto* countPlaces = functionOfOpenMp<int()>("omp_get_num_places");
    auto* countProcessors = functionOfOpenMp<int(int)>("omp_get_place_num_procs");
    auto* listProcessors = functionOfOpenMp<void(int, int*)>("omp_get_place_proc_ids");
    if (countPlaces == nullptr || countPlaces() == 0) return;
    cpu_set_t allowed{};
    for (int place = 0; place < countPlaces(); ++place) {
        std::vector<int> processors(countProcessors(place));
        listProcessors(place, processors.data());
        for (const int processor : processors) CPU_SET(processor, &allowed);
    }
    sched_setaffinity(0, sizeof allowed, &allowed);
}

}  // namespace tensordyno
#else
void tensordyno::unbindThisThread() {}
#endif

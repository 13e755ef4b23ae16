#pragma once

#include <exception>
#include <optional>

#include "engine/kernels/portable.h"

namespace tensordyno::kernels {

/// For Device::anticipate, where addSources(launch, sources) adds what one needs. A failure is left to recur when that
/// launch is recorded.
template <class AddSources, class Compile>
void compileAhead(std::span<const Launch> launches, AddSources addSources, Compile compile) {
    std::vector<Source> sources;
    for (const Launch& launch : launches) {
        try {
            addSources(launch, sources);
        } catch (const TestFailure&) {  // NOLINT(bugprone-empty-catch)
        }
    }
    std::vector<const Source*> pointers;
    pointers.reserve(sources.size());
    for (const Source& source : sources) pointers.push_back(&source);
    try {
        compile(pointers);
    } catch (const TestFailure&) {  // NOLINT(bugprone-empty-catch)
    }
}

/// Calls compile(source), on several threads, for the sources that `compiled` lacks. Keeps what compiled, and then
/// throws one of the failures.
template <class Kernel, class Compile>
void compileMissing(std::map<Source, Kernel>& compiled, const std::vector<const Source*>& sources, Compile compile) {
    std::map<Source, std::optional<Kernel>> fresh;
    std::vector<typename decltype(fresh)::iterator> missing;
    for (const Source* source : sources) {
        if (!compiled.contains(*source) && !fresh.contains(*source))
            missing.push_back(fresh.try_emplace(*source).first);
    }
    std::exception_ptr failure;
    const Index count = std::ssize(missing);
#pragma omp parallel for schedule(dynamic) if (count > 1)
    for (Index index = 0; index < count; ++index) {
        try {
            missing[index]->second = compile(missing[index]->first);
        } catch (...) {
#pragma omp critical
            failure = std::current_exception();
        }
    }
    for (auto& [source, kernel] : fresh) {
        if (kernel) compiled.emplace(source, std::move(*kernel));
    }
    if (failure) std::rethrow_exception(failure);
}

}  // namespace tensordyno::kernels

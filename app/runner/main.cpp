// tensordyno-runner: the only process that loads drivers. See engine/core/protocol.h.
#include <cstdlib>
#include <iostream>

#include "app/affinity.h"
#include "app/exits.h"
#include "app/runner/open_device.h"
#include "app/runner/team_loops.h"
#include "engine/formats/model_file.h"
#include "engine/measure/benchmark.h"
#include "engine/measure/dump.h"
#include "engine/measure/kinds/kinds.h"
#include "engine/runtime/backends.h"
#include "engine/runtime/fit.h"
#include "engine/system/files.h"
#include "engine/system/platform.h"

namespace tensordyno {
namespace {

void runOnDevice(const Job& job, Channel& channel, ParentWatch& parentWatch) {
    OpenDevice device(job.device, job, channel, parentWatch);
    const Context& context = device.context();
    if (job.kind == JobKind::inspect) channel.send(inspectIdleDevice(context.device.info()));
    for (const Test& test : job.tests) {
        if (job.kind == JobKind::fit) {
            channel.send(fitOfBenchmark(context, test));
            continue;
        }
        const Result result = job.kind == JobKind::dump
                                  ? dumpFromDevice(context, test, pathFromUtf8(job.outputDirectory))
                                  : runBenchmark(context, test);
        channel.send(result);
        if (result.status == Status::crashed) exitAtOnce(EXIT_SUCCESS);  // a lost device may hang in its clean-up
    }
}

Catalog catalogOf(const std::vector<ModelFile>& files) {
    Catalog catalog{files.empty() ? offeredModels() : std::vector<ModelInfo>()};
    for (const ModelFile& file : files) catalog.models.push_back(inspectModelFile(file));
    return catalog;
}

void runJob(const Job& job, Channel& channel, ParentWatch& parentWatch) {
    if (job.kind == JobKind::models) {
        channel.send(catalogOf(job.modelFiles));
    } else if (job.kind == JobKind::devices) {
        constexpr double patienceS = 60;  // waking many idle GPUs takes seconds for each
        channel.send(Progress{.patienceS = patienceS});
        channel.send(surveyApi(job.device));
    } else if (job.kind == JobKind::describe) {
        for (const Test& test : job.tests) channel.send(describeTest(test));
    } else if (job.kind == JobKind::dump && job.device == referenceDevice) {
        channel.send(dumpFromReference(job.tests.at(0), pathFromUtf8(job.outputDirectory),
                                       [&](const Event& event) { channel.send(event); }));
    } else {
        runOnDevice(job, channel, parentWatch);
    }
}

void serveAlone(std::FILE* output, ParentWatch& parentWatch) {
    Channel channel([output](const std::string& line) { writeLine(output, line); });
    try {
        std::string line;
        std::getline(std::cin, line);
        const Job job = parseJob(line);
        watchInput([](const std::string& /*unused*/) {}, [&parentWatch] { parentWatch.pull(); });
        runJob(job, channel, parentWatch);
    } catch (const UsageError& error) {
        channel.send(Refusal{error.what()});
    }
}

int serve(const std::vector<std::string>& arguments, ParentWatch& parentWatch) {
    std::FILE* output = detachFromConsole();
    try {
        if (arguments.empty()) {
            serveAlone(output, parentWatch);
        } else if (arguments[0] == memberFlag) {
            serveAsMember({std::stoi(arguments.at(1)), std::stoi(arguments.at(2)), arguments.at(3)}, output,
                          parentWatch);
        } else if (arguments[0] == mpirunFlag || arguments[0] == launchedFlag) {
            serveAsRank(arguments[0] == mpirunFlag ? Launcher::mpirun : Launcher::outside,
                        arguments.size() > 1 ? arguments[1] : "", output, parentWatch);
        } else {
            throw std::runtime_error("this program is only started by tensordyno and tensordyno-cli");
        }
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

}  // namespace
}  // namespace tensordyno

int main(int argc, char** argv) {
    tensordyno::unbindThisThread();
    tensordyno::preferNewerRuntime(argv);
    tensordyno::ParentWatch parentWatch;
    tensordyno::beforeTermination([&parentWatch] { parentWatch.closeCache(); });
    // A normal exit would wait for the lock on standard input, which another thread holds.
    tensordyno::exitAtOnce(tensordyno::serve({argv + 1, argv + argc}, parentWatch));
}

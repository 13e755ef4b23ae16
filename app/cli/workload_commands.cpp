#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <QDir>
#include <QFileInfo>
#include <QRegularExpression>

#include "app/cli/cluster_run.h"
#include "app/cli/commands.h"
#include "app/cli/device_choice.h"
#include "app/cli/output.h"
#include "app/cli/run_display.h"
#include "app/worker/discovery.h"
#include "app/worker/supervisor.h"
#include "db/history.h"
#include "db/test_lists.h"
#include "engine/analysis/acceptance.h"
#include "engine/analysis/text/wording.h"
#include "engine/core/quantities.h"
#include "engine/core/spelling.h"
#include "engine/planning/lambda_batches.h"
#include "engine/planning/rerun.h"
#include "engine/planning/run_setup.h"
#include "engine/planning/selection.h"
#include "engine/planning/suite.h"
#include "engine/planning/team_plan.h"

namespace tensordyno {
namespace {

LanguageChoices languageChoicesOf(const Invocation& invocation) {
    LanguageChoices choices;
    if (const auto text = invocation.option("--weights")) choices.weights = parseWeights(*text);
    if (const auto text = invocation.option("--prompt")) choices.prompts = parseTokenCounts("a prompt", *text);
    if (const auto text = invocation.option("--generate")) choices.generations = parseTokenCounts("--generate", *text);
    if (const auto text = invocation.option("--depth")) choices.depths = parseTokenCounts("a depth", *text);
    return choices;
}

std::optional<QString> listFileOf(const Invocation& invocation) {
    const QString suite = QString::fromStdString(invocation.option("--suite").value_or(""));
    return suite.endsWith(".json", Qt::CaseInsensitive) ? std::optional(suite) : std::nullopt;
}

TestSelection selectionOf(const Invocation& invocation) {
    TestSelection selection{.suite = invocation.option("--suite"),
                            .tests = invocation.list("--test"),
                            .models = invocation.list("--model")};
    if (listFileOf(invocation)) selection.suite.reset();
    if (selection.suite) selection.suite = findSuite(*selection.suite).name;
    for (const std::string& word : invocation.list("--mode")) selection.modes.push_back(parseName<Mode>(word));
    for (const std::string& word : invocation.list("--precision")) selection.precisions.push_back(parsePrecision(word));
    selection.together = invocation.option("--together") || invocation.option("--hosts");
    selection.withTransfers = invocation.option("--with-transfers").has_value();
    selection.layers = invocation.list("--layer");
    if (!selection.layers.empty() && !selection.suite) selection.suite = layersSuite;
    if (const auto text = invocation.option("--batch")) chooseBatches(selection, *text);
    if (const auto text = invocation.option("--size")) selection.sizes = parseSizes(*text);
    if (const auto text = invocation.option("--kernels")) selection.kernels = parseName<KernelSet>(*text);
    if (const auto text = invocation.option("--optimizer")) selection.optimizer = parseName<Optimizer>(*text);
    if (const auto text = invocation.option("--variant")) selection.variant = parseName<Variant>(*text);
    if (const auto text = invocation.option("--duration")) selection.durationS = parseDuration(*text);
    if (const auto text = invocation.option("--iterations"))
        selection.iterations = parseCount("iterations", *text, 1, maxIterations);
    selection.language = languageChoicesOf(invocation);
    if (const auto text = invocation.option("--steps")) selection.steps = parseCount("steps", *text, 1, maxSteps);
    return selection;
}

Job jobWithLimits(JobKind kind, const Invocation& invocation) {
    Job job{.kind = kind, .profiles = invocation.option("--profile").has_value()};
    if (const auto text = invocation.option("--memory-limit")) job.memoryLimit = parseMemoryLimit(*text);
    if (const auto text = invocation.option("--workspace-limit"))
        job.workspaceLimit = parseBytes("the workspace limit", *text);
    if (const auto text = invocation.option("--tuning-limit"))
        job.tuningBudgetS = parseSeconds("the tuning limit", *text, 0);
    if (const auto text = invocation.option("--silence-limit"))
        job.silenceLimitS = parseSeconds("the silence limit", *text, 1);
    return job;
}

std::optional<std::int64_t> expectedDevices(const Invocation& invocation, const std::string& suite) {
    const auto text = invocation.option("--expect-devices");
    if (!text) return std::nullopt;
    if (suite != acceptanceSuite) throw UsageError("--expect-devices is for --suite acceptance");
    return parseCount("--expect-devices", *text, 1, mostLocalMembers);
}

/// A built-in model's name has no slash, and a dot only in a version, as in llama-3.1-8b.
bool isModelFile(const std::string& name) {
    static const QRegularExpression ofFile(R"([/\\]|\.(?![0-9]+([-_ ]?[0-9]+[bB])?$))");
    const QString text = QString::fromStdString(name);
    return !isMicrobenchmark(name) && (text.contains(ofFile) || (text.contains('.') && QFileInfo(text).isFile()));
}

Catalog catalogOf(const Invocation& invocation) {
    return askRunnerFor<Catalog>(invocation.locations, Job{.kind = JobKind::models}).front();
}

/// Reads its model files into the catalog too.
std::vector<Test> listedTests(const Invocation& invocation, const QString& path, Catalog& catalog) {
    if (invocation.option("--model") || invocation.option("--test"))
        throw UsageError("a list runs whole; leave out --model and --test");
    const TestList list = readTestList(path);
    for (const TestList::Entry& entry : list.entries) {
        if (!isUnread(entry, catalog)) continue;
        try {
            catalog.models.push_back(
                openModelFile(invocation.locations, {.path = entry.model, .settings = entry.settings}));
        } catch (const UsageError& error) {
            throw UsageError(
                fmt::format("cannot use the list '{}': line {}: {}", path.toStdString(), entry.line, error.what()));
        }
    }
    return testsOfListFile(path, list, catalog);
}

/// Also has the selection's files, which are then named as the catalog names them.
Catalog catalogWithFiles(const Invocation& invocation, TestSelection& selection) {
    Catalog catalog = catalogOf(invocation);
    if (const auto path = listFileOf(invocation)) selection.listed = listedTests(invocation, *path, catalog);
    const std::vector<FileSettings> sweep =
        parseSettings({invocation.option("--dim"), invocation.option("--shape"), invocation.option("--input"),
                       invocation.option("--output")});
    if (const auto whole = invocation.option("--model");
        whole && isModelFile(*whole) && QFileInfo::exists(QString::fromStdString(*whole)))
        selection.models = {*whole};  // its name may hold a comma
    for (const std::string& name : std::exchange(selection.models, {})) {
        if (!isModelFile(name)) {
            selection.models.push_back(name);
            continue;
        }
        if (selection.suite) throw UsageError("a model from a file is in no suite; leave out --suite");
        for (const FileSettings& settings : sweep) {
            const ModelInfo model = openModelFile(invocation.locations, {.path = name, .settings = settings});
            if (std::ranges::count(selection.models, model.name) == 0) selection.models.push_back(model.name);
            selection.files.push_back(model);
            addModel(catalog, model);
        }
    }
    if (sweep.front() != FileSettings() && selection.files.empty())
        throw UsageError("--dim, --shape, --input and --output are for --model FILE.onnx");
    return catalog;
}

/// For describe and dump, where a model's batch is 1 unless it is given or fixed.
std::vector<Test> testsToInspect(const Invocation& invocation) {
    TestSelection selection = selectionOf(invocation);
    if (selection.lambdaBatches) throw UsageError("--batch lambda is only for run; give a number");
    Catalog catalog = catalogWithFiles(invocation, selection);
    for (std::vector<ModelInfo>* models : {&catalog.models, &selection.files}) {
        for (ModelInfo& model : *models) model.defaultBatch = model.hasFixedBatch ? model.defaultBatch : 1;
    }
    return selectTests(selection, catalog);
}

/// A dump runs one sequence, so a language model's prompt and generation are one test.
void joinLanguageTests(std::vector<Test>& tests) {
    Test& first = tests.front();
    if (!first.language) return;
    if (first.batch > 1 || first.language.depth > 0) throw UsageError("dump runs one sequence, from its start");
    Test rest = tests.back();
    std::swap(rest.language.prompt, rest.language.generate);
    rest.language.prompt = first.language.prompt;
    if (tests.size() != 2 || rest != first) return;
    first.language.generate = tests.back().language.generate;
    tests.pop_back();
}

/// So that nobody waits for a model that will be left out.
void announceModelsThatDoNotFit(const Invocation& invocation, const RunInfo& run) {
    for (Job job : run.request.jobs) {
        job.kind = JobKind::fit;
        std::erase_if(job.tests,
                      [](const Test& test) { return !test.language && !test.id.starts_with("generative/"); });
        if (job.tests.size() < 2) continue;
        try {
            const std::vector<Fit> fits = askRunnerFor<Fit>(invocation.locations, job);
            for (std::size_t index = 0; index < fits.size(); ++index) {
                const Result work = blankResult(job.tests[index], job.device);
                if (fits[index].fits) continue;
                const bool isOneChat = work.work.language && work.work.batch == 1;
                printNotice(fmt::format("{}, {}, needs {}, and will not run: {} has {} for it.", workTitle(run, work),
                                        isOneChat ? llamaBenchName(work.work.language) : workDetails(work),
                                        formatBytes(fits[index].neededBytes), job.device,
                                        formatBytes(fits[index].availableBytes)));
            }
        } catch (const RunnerLost&) {
            continue;  // the run itself will report on that device
        }
    }
}

/// As in a run, a quantised file falls back to fp32 on a device that lacks its precision.
std::string deviceToDump(const Invocation& invocation, Job& job) {
    if (lowercase(invocation.option("--device").value_or("")) == referenceDevice) return std::string(referenceDevice);
    DeviceChoice devices(invocation.locations, invocation.list("--device"));
    if (devices.ids().size() > 1) {
        throw UsageError(fmt::format("dump takes one device; choose from {}", fmt::join(devices.ids(), ", ")));
    }
    devices.settle(job);
    const DeviceInfo& device = *std::ranges::find(devices.inventory().devices, devices.ids().front(), &DeviceInfo::id);
    if (Test& test = job.tests.front(); test.file && !test.language && !invocation.option("--precision") &&
                                        std::ranges::count(device.precisions, test.precision) == 0)
        test.precision = Precision::fp32;
    return device.id;
}

/// Only the runner knows which variants a model has, and what a file can do. It refuses the rest.
void checkWithRunner(const Invocation& invocation, const std::vector<Test>& tests) {
    Job job{.kind = JobKind::describe, .tests = tests};
    std::erase_if(job.tests, [&](const Test& test) {
        return isMicrobenchmark(test.model) || !(test.file || invocation.option("--variant"));
    });
    if (job.tests.empty()) return;
    for (Test& test : job.tests) test.batch = test.file ? std::max<std::int64_t>(test.batch, 1) : 1;
    askRunner(invocation.locations, job);
}

std::vector<Test> lambdaTestsFor(const DeviceInfo& device, const std::vector<Test>& tests) {
    LambdaBatches lambda = withLambdaBatches(tests, device);
    printNotice(lambda.explanation);
    return std::move(lambda.tests);
}

/// Darknet's unit: a thousand million FLOPs.
double bflopsOf(std::int64_t macs) { return 2 * static_cast<double>(macs) / 1e9; }

void printInputs(const std::vector<InputInfo>& inputs) {
    if (inputs.empty()) return;
    std::vector<TableRow> rows{{"Input", "Type", "Shape", "Axes"}};
    for (const InputInfo& input : inputs)
        rows.push_back({input.name, input.type, describeShape(input.shape), axesText(input)});
    printTable("llll", rows);
    printLine();
}

void printDescription(const Description& description, const Test& test) {
    const Variant variant = test.variant;
    const std::string name = test.file && test.language
                                 ? QFileInfo(QString::fromStdString(test.file->path)).fileName().toStdString()
                                 : description.model;
    const LanguageWork& language = description.language;
    const std::string size =
        language ? fmt::format("{}, {}, ", weightsTitle(language.weights), llamaBenchName(language))
        : isMicrobenchmark(description.model)
            ? ""
            : formatSizes(description.size) + (test.steps ? fmt::format(", steps {}, ", *test.steps) : ", ");
    printLine(fmt::format("{} {}, batch {}, {}{}{}", name, nameOf(description.mode), description.batch, size,
                          nameOf(description.precision),
                          variant == Variant::usual ? "" : fmt::format(", {} variant", nameOf(variant))));
    if (test.file) printInputs(description.inputs);
    const auto bflops = [](std::int64_t macs) { return macs > 0 ? fmt::format("{:.3f}", bflopsOf(macs)) : ""; };
    std::vector<TableRow> rows{{"Layer", "Kind", "Output", "Parameters", "MACs", "BFLOPs"}};
    for (const LayerInfo& layer : description.layers) {
        rows.push_back({layer.name, layer.kind, fmt::to_string(fmt::join(layer.shape, "x")),
                        std::to_string(layer.parameters), std::to_string(layer.macs), bflops(layer.macs)});
    }
    rows.push_back({"Total", "", "", std::to_string(description.parameters), std::to_string(description.macs),
                    bflops(description.macs)});
    printTable("lllrrr", rows);
    printLine(fmt::format("One pass takes {} and {} of memory.",
                          formatScaled(static_cast<double>(description.flops), operationUnit(description.precision)),
                          formatBytes(description.memoryBytes)));
    if (description.calibrationBytes)
        printLine(fmt::format("Calibrating it, in fp32, takes {}.", formatBytes(*description.calibrationBytes)));
    if (description.weightBytes)
        printLine(
            fmt::format("Its weights have {}, of which a table of embeddings can stay in main memory. A device's "
                        "kernels may add a workspace.",
                        formatBytes(*description.weightBytes)));
}

}  // namespace

ExitCode describeCommand(const Invocation& invocation) {
    const Job job{.kind = JobKind::describe, .tests = testsToInspect(invocation)};
    if (std::ranges::count(job.tests, largestBatch, &Test::batch) > 0) {
        throw UsageError("describe needs a number for --batch, since 'max' depends on a device");
    }
    const std::vector<Description> descriptions = askRunnerFor<Description>(invocation.locations, job);
    if (invocation.json) {
        Json list = Json::array();
        for (std::size_t index = 0; index < descriptions.size(); ++index) {
            list.push_back(toJson(descriptions[index]));
            list.back().update({{"test", job.tests[index].id}, {"variant", nameOf(job.tests[index].variant)}});
            for (Json& layer : list.back()["layers"]) layer["bflops"] = bflopsOf(layer["macs"].get<std::int64_t>());
        }
        printJson(list.size() == 1 ? list.front() : list);
        return allWell;
    }
    for (std::size_t index = 0; index < descriptions.size(); ++index) {
        if (index > 0) printLine();
        printDescription(descriptions[index], job.tests[index]);
    }
    return allWell;
}

ExitCode runCommand(const Invocation& invocation) {
    // From the cheapest check to the dearest, so that a slip is refused before any driver loads.
    TestSelection selection = selectionOf(invocation);
    if (!invocation.option("--suite") && !selection.suite && selection.tests.empty() && selection.models.empty())
        selection.suite = defaultSuite;
    RunRequest request{.suite = selection.suite.value_or(""),
                       .repeats = parseCount("repeat", invocation.option("--repeat").value_or("1"), 1, maxRepeats)};
    if (const auto path = listFileOf(invocation)) request.list = readTestList(*path).title;
    Job job = jobWithLimits(JobKind::run, invocation);
    const Catalog catalog = catalogWithFiles(invocation, selection);
    job.tests = selectTests(selection, catalog);
    checkWithRunner(invocation, job.tests);
    for (const Precision precision : selection.precisions) {
        if (isEightBits(precision) && std::ranges::count(selection.modes, Mode::training) > 0)
            printNotice(fmt::format("{} is only for inference, so training is not measured in it.", nameOf(precision)));
    }
    const std::optional<std::int64_t> expected = expectedDevices(invocation, request.suite);
    if (const auto file = invocation.option("--report")) requireReportFile(*file);
    if (invocation.option("--with-identifiers") && !invocation.option("--report"))
        throw UsageError("--with-identifiers is for --report");
    const TeamPlan plan = teamPlanOf(invocation, job);
    if (plan.launcher != Launcher::none) {
        request.jobs = {job};
        return runOnCluster(invocation, request, plan, catalog);
    }
    DeviceChoice devices(invocation.locations, invocation.list("--device"));
    const History history(invocation.locations.history);  // refuses a bad --db as bad usage

    devices.settle(job);
    for (const std::string& device : devices.ids()) {
        Job& own = request.jobs.emplace_back(job);
        own.device = device;
        const DeviceInfo& info = *std::ranges::find(devices.inventory().devices, device, &DeviceInfo::id);
        own.tests = testsForDevice(job.tests, info, selection, catalog);
        if (selection.lambdaBatches) own.tests = lambdaTestsFor(info, own.tests);
    }
    request.jobs = arrangeJobs(request.jobs, plan);
    if (request.suite == acceptanceSuite)
        request.deviceCount = countDevices(devices.inventory(), devices.ids(), expected);
    const std::string label = invocation.option("--label").value_or("");
    const RunInfo run = prepareRun(request, label, devices.inventory(), catalog);
    announceModelsThatDoNotFit(invocation, run);
    return runInTerminal(invocation, {.info = run});
}

ExitCode rerunCommand(const Invocation& invocation) {
    const RunInfo earlier = namedRuns(invocation).front().info;
    RunInfo run;
    if (invocation.option("--device")) {
        DeviceChoice devices(invocation.locations, invocation.list("--device"));
        devices.settle(earlier.request.jobs.front());
        run = prepareRunOn(devices.ids(), earlier, devices.inventory(), catalogOf(invocation));
    } else {
        run = prepareRunAgain(earlier, surveyMachine(invocation.locations), catalogOf(invocation));
    }
    run.label = invocation.option("--label").value_or(run.label);
    return runInTerminal(invocation, {.info = run});
}

ExitCode resumeCommand(const Invocation& invocation) {
    RunRecord run = namedRuns(invocation).front();
    if (invocation.option("--failed")) run = withFailuresReopened(std::move(run));
    requireResumable(run, surveyMachine(invocation.locations));
    if (invocation.option("--failed")) History(invocation.locations.history).reopenFailures(run.info.id);
    return runInTerminal(invocation, run);
}

ExitCode dumpCommand(const Invocation& invocation) {
    const std::string folder = invocation.option("--out").value_or("");
    if (folder.empty()) throw UsageError("dump needs --out DIR");
    Job job = jobWithLimits(JobKind::dump, invocation);
    job.tests = testsToInspect(invocation);
    joinLanguageTests(job.tests);
    if (job.tests.size() > 1) throw UsageError(fmt::format("dump takes one test, not {}", job.tests.size()));
    if (isMicrobenchmark(job.tests.front().model)) throw UsageError("dump takes a model, and no single layer or peak");
    if (Test& test = job.tests.front(); !test.language && !invocation.option("--precision") &&
                                        test.id.starts_with("model/") && !isEightBits(test.precision))
        test.precision = Precision::fp32;  // which every device has
    job.device = deviceToDump(invocation, job);
    if (job.tests.front().language && job.device == referenceDevice)
        throw UsageError("the reference runs no whole language model; use the CPU, with --precision fp32");
    const QDir directory(QString::fromStdString(folder));
    if (!QDir().mkpath(directory.absolutePath())) throw UsageError(fmt::format("cannot make the folder '{}'", folder));
    job.outputDirectory = directory.absolutePath().toStdString();

    const Result result = askRunnerFor<Result>(invocation.locations, job).front();
    const bool written = result.status == Status::ok;
    for (const std::string& remark : remarksOn(result)) printNotice(remark);
    if (invocation.json) {
        printJson({{"directory", job.outputDirectory}, {"result", toJson(result)}});
    } else {
        printLine(written ? fmt::format("Wrote one pass of {} on {} to {}", result.work.model, job.device, folder)
                          : fmt::format("No pass was written: {}", nameOf(result.status)));
    }
    return written ? allWell : testFailed;
}

}  // namespace tensordyno

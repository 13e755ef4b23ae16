// The grammar of the command line. It is the only file that includes CLI11, which is slow to compile.
#include "app/cli/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>

#include "app/cli/commands.h"

namespace tensordyno {
namespace {

struct OptionSyntax {
    std::string name;
    std::string value;  ///< one that ends in "..." is a list, and may be given several times; a flag has none
    std::string help;
};

using Options = std::vector<OptionSyntax>;

struct CommandSyntax {
    std::string name;
    std::string help;
    ExitCode (*action)(const Invocation&);
    std::vector<Options> options;
    int mostOperands = 0;
    std::pair<const char*, const char*> operand{"RUN", "an id, a unique prefix of one, or 'last'"};
};

Options workloadOptions() {
    return {
        {"--suite", "NAME", "a suite, as 'suites' lists them; or your own list of tests, as FILE.json"},
        {"--test", "SUITE/ID,...", "some tests of a suite"},
        {"--model", "NAME,...",
         "see 'models', or your own .onnx, .gguf or .cfg file. With --suite, its tests of these"},
        {"--dim", "NAME=N,...", "the size of an ONNX file's named axes; NAME=16,64 sweeps one"},
        {"--shape", "NAME=1x3x48x320,...", "the whole shape of one of its inputs"},
        {"--input", "NAME=FILE.npy,...", "the values of one; or NAME=NUMBER"},
        {"--output", "NAME,...", "cut its graph at these tensors"},
        {"--layer", "SHAPE,...", "for conv-layers: your own, as CxHxW:KxRxS[:sSTRIDE][:pPAD]"},
        {"--mode", "MODE,...", "inference (default for models) or training"},
        {"--batch", "N,...", "a number, a list to sweep, max, or lambda: Lambda's, by memory size"},
        {"--size", "HxW,...", "the size of the images, or the length of the sequences; a list sweeps"},
        {"--precision", "NAME,...",
         "fp32, tf32, fp16, bf16, int8 or fp8; default: fp32, fp16 for generative models, or a quantised file's own"},
        {"--weights", "NAME,...", "of a built-in language model: q4_0, q4_k_m, q8_0, f16 or bf16"},
        {"--prompt", "N,...", "the tokens of a language model's prompt; default: 512; 0: no such test"},
        {"--generate", "N,...", "the tokens that it generates; default: 128; 0: no such test"},
        {"--depth", "N,...", "the tokens in its cache before the clock starts; default: 0"},
        {"--steps", "N", "Stable Diffusion's steps, 20 by default; or Whisper's tokens, 128"},
        {"--optimizer", "NAME", "sgd (default), momentum, adam, or adamw (gpt-2's default)"},
        {"--variant", "NAME", "the form of the network: usual (default), ai-benchmark or small"}};
}

Options exportOptions() {
    return {
        {"--format", "NAME",
         "csv, md, json, png, svg, pdf, html, or trace for Perfetto; default: by the ending of --out"},
        {"--out", "FILE", "the file to write, or - for standard output"},
        {"--table", "NAME",
         "of CSV or Markdown: comparison, scores or systems. Of CSV also results (default), samples, sensors, profile, "
         "transfers, members, scaling, all-reduce, pairs or network"},
        {"--separator", "NAME", "of a CSV: comma (default), or semicolon with decimal commas"},
        {"--chart", "NAME",
         "of a PNG or SVG: overall, tests, per-watt, value, heat, speed, score, efficiency, memory, sweep, sizes, "
         "latency, p90, p99, speed-latency, depth, "
         "first-token, loss, sensors, trend, summary, transfers, stability, layers, roofline, scaling, links or "
         "checkup"},
        {"--size", "HxW", "of a PNG, in pixels, with the height first"},
        {"--pages", "", "split a long PNG into 16:9 pages, as the chart 'tests' always is"},
        {"--theme", "NAME", "of a chart or report: light (default) or dark"}};
}

Options comparisonOptions() {
    return {{"--saved", "NAME", "a saved comparison, in the place of runs"},
            {"--baseline", "N", "the contender that the others are judged against, by number or name"},
            {"--across", "WHAT,...", "precision, batch, model or nothing; default: as little as needed"},
            {"--merge", "", "several runs of one card are one contender"},
            {"--test", "NAME,...", "only these tests or models"},
            {"--highlight", "N", "the card that charts pick out, by number or name"},
            {"--title", "TEXT", "of charts and reports"},
            {"--logo", "FILE", "a PNG for their corner"}};
}

std::vector<CommandSyntax> commandSyntax() {
    const Options workload = workloadOptions();
    const Options device{{"--device", "ID,...", "such as cuda:0 or cpu:0; default: all, each GPU by its fastest API"},
                         {"--kernels", "SET", "best (default); portable: without vendors' libraries; or vendor"},
                         {"--memory-limit", "SIZE", "use no more memory than this, such as 512MiB or 4GB"},
                         {"--workspace-limit", "SIZE", "the most scratch memory for one kernel; default: 1GiB"},
                         {"--tuning-limit", "SECONDS", "per test; default: none, but 90 on a software device"}};
    const Options measuring{
        {"--iterations", "N", "time exactly this many passes"},
        {"--duration", "SECONDS", "time each test for this long"},
        {"--repeat", "N", "run everything N times, in fresh runners"},
        {"--with-transfers", "", "time each pass with the upload of its inputs and the download of its outputs"},
        {"--profile", "", "also time each layer"},
        {"--silence-limit", "SECONDS", "when to take a silent device for hung; default: 120 and more"},
        {"--report", "FILE", "also write the run as .html, .png, .json or .csv"},
        {"--expect-devices", "N", "for acceptance: fail unless there are so many GPUs"}};
    const Options confirming{{"--yes", "", "start even if that makes more than 10,000 tests"}};
    const Options sharing{{"--with-identifiers", "", "keep paths, host names and UUIDs in what is written"}};
    const Options teaming{
        {"--together", "", "train one model across the devices; in inference, run all at once"},
        {"--hosts", "NAME,...", "and across these machines, through mpirun; NAME:N starts N ranks"},
        {"--adapter", "NAME", "between hosts, use this one, such as eth1 or mlx5_0"},
        {"--transport", "NAME", "best (default); or host: through main memory, without NCCL or RCCL"}};
    const Options labelling{{"--label", "TEXT", "a name for the run"}};
    const Options noting{{"--notes", "TEXT", "anything worth remembering about the run"}};
    const Options filtering{{"--search", "WORDS", "in the id, label, notes, tests or devices"},
                            {"--device", "NAME", "a part of a device's name"},
                            {"--suite", "NAME", "a suite"},
                            {"--since", "DATE", "such as 2026-01-31"},
                            {"--until", "DATE", "the last day"},
                            {"--deleted", "", "list the deleted runs instead"}};
    const Options comparing = comparisonOptions();
    const Options gating{{"--fail-below", "PERCENT", "exit with 1 if a test is this much slower than the baseline's"},
                         {"--fail-above-ms", "N", "exit with 1 if a test's median pass takes longer"},
                         {"--percentile", "N", "hold the 90th or 99th percentile to that limit instead"},
                         {"--save", "NAME", "keep this comparison under that name"},
                         {"--yes", "", "even in the place of another"}};
    const Options naming{{"--device-name", "TEXT", "your name for its card; empty: its own"},
                         {"--price", "NUMBER", "of its card, in any one currency; empty: none"},
                         {"--device", "ID", "which card, if the run has several"}};
    const Options moving{{"--device", "ID,...", "run them on these instead; 'all' is whatever is fitted now"}};
    const Options retrying{{"--failed", "", "also make up the tests that failed"}};
    const Options selfTesting{
        {"--report", "FILE", "test every kernel, for at most three minutes, and write a text that is safe to post"}};
    const Options dumping{{"--out", "DIR", "the folder to write"}};
    constexpr int anyNumber = -1;
    return {{"devices", "List every GPU once, with the APIs that reach it, and the CPU", devicesCommand},
            {"doctor", "Show what each API found, why any is missing, and the remedy", doctorCommand, {selfTesting}},
            {"models", "List the models", modelsCommand},
            {"suites", "List the suites and their tests", suitesCommand},
            {"describe", "Show a workload's layers, parameters, FLOPs and memory", describeCommand, {workload}},
            {"run",
             "Measure; with no arguments, the quick suite",
             runCommand,
             {workload, device, measuring, sharing, teaming, labelling, confirming}},
            {"rerun", "Run a saved run's tests again", rerunCommand, {moving, labelling, confirming}, 1},
            {"resume", "Finish a run, and make up its skipped tests", resumeCommand, {retrying}, 1},
            {"dump",
             "Write out one pass for other engines to check; --device may be 'reference'",
             dumpCommand,
             {workload, device, dumping}},
            {"history", "List the saved runs, newest first", historyCommand, {filtering}},
            {"references", "List the results that ship with the program, to compare with", referencesCommand},
            {"comparisons", "List the saved comparisons", comparisonsCommand},
            {"show", "Show a saved run", showCommand, {}, 1},
            {"compare",
             "Say which devices or runs are faster, allowing for noise",
             compareCommand,
             {comparing, gating},
             anyNumber},
            {"annotate",
             "Change a saved run's label or notes, or name and price its card",
             annotateCommand,
             {labelling, noting, naming},
             1},
            {"delete", "Delete saved runs; 'restore' undoes it", deleteCommand, {}, anyNumber},
            {"restore", "Bring deleted runs back", restoreCommand, {}, anyNumber},
            {"export",
             "Write saved runs as CSV, JSON, a chart or a report",
             exportCommand,
             {exportOptions(), sharing, comparing},
             anyNumber},
            {"import",
             "Add runs to the history",
             importCommand,
             {labelling},
             anyNumber,
             {"FILE", "Tensordyno's JSON, llama-bench's output, or a log of AI Benchmark"}}};
}

void addOption(CLI::App& app, const OptionSyntax& syntax, Invocation& invocation) {
    const auto store = [&invocation, name = syntax.name](const std::string& value) {
        invocation.options[name] = value;
    };
    if (syntax.value.empty()) {
        app.add_flag_callback(syntax.name, [store] { store(""); }, syntax.help);
        return;
    }
    CLI::Option* option =
        app.add_option_function<std::string>(syntax.name, store, syntax.help)->type_name(syntax.value);
    if (syntax.value.ends_with("...")) option->join(',');
}

void addCommonOptions(CLI::App& app, Invocation& invocation) {
    addOption(app, {"--db", "FILE", "the history; default: in the user's data folder"}, invocation);
    app.add_flag_callback("--json", [&invocation] { invocation.json = true; }, "print one JSON document");
}

void addCommand(CLI::App& app, const CommandSyntax& syntax, Invocation& invocation) {
    CLI::App* command = app.add_subcommand(syntax.name, syntax.help);
    if (syntax.mostOperands != 0) {
        command->add_option(syntax.operand.first, invocation.operands, syntax.operand.second)
            ->required(syntax.name != "compare" && syntax.name != "export")  // --saved can take their place
            ->expected(1, syntax.mostOperands);
    }
    for (const Options& group : syntax.options) {
        for (const OptionSyntax& option : group) addOption(*command, option, invocation);
    }
    addCommonOptions(*command, invocation);
}

}  // namespace

ExitCode runCommandLine(std::vector<std::string> words) {
    Invocation invocation{.locations = standardLocations()};
    CLI::App app("Tensordyno: verified deep-learning speeds of GPUs and CPUs", "tensordyno-cli");
    app.set_version_flag("--version", std::string(engineVersion()));
    app.require_subcommand(0, 1);
    addCommonOptions(app, invocation);
    const std::vector<CommandSyntax> commands = commandSyntax();
    for (const CommandSyntax& command : commands) addCommand(app, command, invocation);

    try {
        std::ranges::reverse(words);  // as CLI11 wants them
        app.parse(words);
    } catch (const CLI::Success& helpOrVersion) {
        app.exit(helpOrVersion);
        return allWell;
    } catch (const CLI::ParseError& error) {
        throw UsageError(std::string(error.what()) + " (see --help)");
    }

    if (const auto path = invocation.option("--db")) invocation.locations.history = QString::fromStdString(*path);
    for (const CommandSyntax& command : commands) {
        if (app.got_subcommand(command.name)) return command.action(invocation);
    }
    throw UsageError("name a command, such as 'run' or 'devices' (see --help)");
}

}  // namespace tensordyno

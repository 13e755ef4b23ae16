#include "engine/formats/model_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <variant>

#include "engine/core/text.h"
#include "engine/formats/darknet/network.h"
#include "engine/formats/default_loss.h"
#include "engine/formats/files.h"
#include "engine/formats/gguf/reading.h"
#include "engine/formats/model_names.h"
#include "engine/formats/onnx/conversion.h"
#include "engine/formats/onnx/preparation.h"
#include "engine/formats/onnx/quantisation.h"
#include "engine/graph/lower.h"
#include "engine/system/files.h"

namespace tensordyno {
namespace {

using Cfg = std::vector<darknet::Section>;

struct Contents {
    std::string path;
    std::string sha256;
    std::variant<Cfg, onnx_import::FileModel, gguf::FileModel> model;
    FileSettings settings;
};

Contents readContents(const std::string& path, const FileSettings& settings) {
    if (gguf::isGguf(pathFromUtf8(path))) {
        gguf::FileModel model = gguf::readModel(pathFromUtf8(path));
        return {path, model.sha256, std::move(model), settings};
    }
    if (lowercase(path).ends_with(".safetensors"))
        throw std::invalid_argument("it holds only weights; convert the model to GGUF, or export it to ONNX");
    if (!lowercase(path).ends_with(".cfg") && !lowercase(path).ends_with(".cfg.txt")) {  // as Notepad saves it
        onnx_import::FileModel model = onnx_import::readModel(pathFromUtf8(path));
        onnx_import::prepare(model, settings);
        return {path, model.sha256, std::move(model), settings};
    }
    const std::string text(textOf(openModelFile(pathFromUtf8(path), darknet::mostCfgBytes).bytes));
    const Cfg sections = darknet::parseCfg(text);
    darknet::requireSupported(sections);
    Sha256 hash;
    hash.add(text);
    return {path, hash.finish(), sections, settings};
}

/// A test builds its model several times, so the last file is kept.
std::optional<Contents>& lastContents() {
    static std::optional<Contents> last;
    return last;
}

/// One of its files that has been written to since it was mapped, or null.
const FileStamp* changedFileOf(const Contents& contents) {
    std::span<const FileStamp> files;
    if (const auto* model = std::get_if<gguf::FileModel>(&contents.model)) files = model->files;
    if (const auto* model = std::get_if<onnx_import::FileModel>(&contents.model)) files = model->files;
    const auto changed = std::ranges::find_if_not(files, &FileStamp::holds);
    return changed == files.end() ? nullptr : &*changed;
}

constexpr auto changedFault = "it has changed since it was opened; start a new run with it";

const Contents& contentsOf(const ModelFile& file) {
    std::optional<Contents>& last = lastContents();
    if (!last || last->path != file.path || last->sha256 != file.sha256 || last->settings != file.settings ||
        changedFileOf(*last) != nullptr) {
        last.reset();
        last = readContents(file.path, file.settings);
    }
    if (!file.sha256.empty() && last->sha256 != file.sha256) throw std::invalid_argument(changedFault);
    return *last;
}

template <class Error = ModelError, class Work>
auto namingFile(const ModelFile& file, Work work) {
    try {
        return work();
    } catch (const std::logic_error& error) {
        throw Error(fmt::format("{}: {}", printable(utf8FromPath(pathFromUtf8(file.path).filename())), error.what()));
    }
}

void requireNoSettings(const ModelFile& file, std::string_view format) {
    if (file.settings != FileSettings())
        throw std::invalid_argument(fmt::format("{} has no named dimensions, inputs or outputs", format));
}

ModelInfo infoOf(const Cfg& sections, const ModelFile& file) {
    requireNoSettings(file, "a Darknet file");
    const Batch batch = darknet::batchOf(sections);
    return {.name = "darknet",
            .summary = fmt::format("Darknet, {} layers, with seeded weights", sections.size() - 1),
            .size = batch.size,
            .defaultBatch = batch.count};
}

ModelInfo infoOf(const onnx_import::FileModel& model, const ModelFile& /*file*/) { return onnx_import::infoOf(model); }

ModelInfo infoOf(const gguf::FileModel& contents, const ModelFile& file) {
    requireNoSettings(file, "a GGUF file");
    const LanguageModel& model = contents.model;
    ModelInfo info = languageModelInfo(
        "gguf", "",
        fmt::format("GGUF, {} with {} layers and {} parameters", model.shape.architecture, model.shape.layers,
                    formatScaled(static_cast<double>(parametersOf(model.shape)), "")),
        model.mix);
    info.network = networkNameOf(model.shape.architecture, static_cast<double>(parametersOf(model.shape)));
    return info;
}

std::vector<Value> addForwardPass(Model& /*model*/, const gguf::FileModel& /*file*/, const Test& /*test*/) {
    throw std::invalid_argument("a language model needs a prompt, or tokens to generate");
}

std::vector<Value> addForwardPass(Model& model, const Cfg& sections, const Test& test) {
    model.graph.isBuiltIn = false;
    Net net(model.graph, test.mode, Variant::usual);
    std::vector<Value> outputs = darknet::buildNetwork(net, sections, {test.batch, model.size}, model.notes);
    model.layers = net.table();
    return outputs;
}

/// A quantised file keeps its rounding in every precision. Only in 8 bits are its levels multiplied as they are.
void heedQuantisation(Model& model, const onnx_import::FileGraph& file, const Test& test) {
    const std::optional<Precision> stated = onnx_import::statedPrecisionOf(file);
    if (test.mode == Mode::training) throw std::invalid_argument("a quantised file cannot be trained");
    model.graph.statesLevels = isEightBits(test.precision);
    if (model.graph.statesLevels && test.precision != stated) {
        throw std::invalid_argument(
            fmt::format("it is quantised already, {}; use the float file for {}",
                        stated ? fmt::format("to {}", nameOf(*stated)) : "but rounds no activation to 8 bits",
                        nameOf(test.precision)));
    }
    if (stated && !model.graph.statesLevels)
        model.notes.push_back(fmt::format(
            "The file is quantised to {}. In {} its values keep that rounding, but are multiplied in floating point.",
            nameOf(*stated), nameOf(test.precision)));
}

std::vector<Value> addForwardPass(Model& model, const onnx_import::FileModel& file, const Test& test) {
    if (onnx_import::isQuantised(file.graph)) heedQuantisation(model, file.graph, test);
    const onnx_import::InputSizes sizes{test.batch, model.size};
    onnx_import::requireHonoured(file, sizes);
    try {
        return onnx_import::convert(model, file, sizes, test.mode);
    } catch (const onnx_import::NodeFault& fault) {
        throw std::invalid_argument(fault.what() + onnx_import::adviceOnInputs(file, sizes, fault));
    }
}

/// Work is named after the shapes that ran, and not after the options that gave them.
FileSettings settingsThatMatter(const Contents& contents) {
    FileSettings settings = contents.settings;
    const auto* model = std::get_if<onnx_import::FileModel>(&contents.model);
    const bool hasSizes = !settings.dimensions.empty() || !settings.shapes.empty();
    if (model != nullptr && hasSizes && onnx_import::followsFromBatchAndSize(*model)) {
        settings.dimensions.clear();
        settings.shapes.clear();
    }
    return settings;
}

void requireVaryingOutput(const Graph& graph) {
    const std::vector<bool> constant = constantNodes(graph);
    if (std::ranges::all_of(graph.outputs, [&](const Output& output) { return constant[output.node]; }))
        throw std::invalid_argument("none of its outputs depends on an input, so there is nothing to measure");
}

}  // namespace

ModelInfo inspectModelFile(const ModelFile& file) {
    ModelInfo info = namingFile(file, [&] {
        const Contents& contents = contentsOf(file);
        ModelInfo own = std::visit([&](const auto& model) { return infoOf(model, file); }, contents.model);
        own.file = {file.path, contents.sha256, file.settings};
        const std::string suffix = suffixOf(settingsThatMatter(contents));
        own.name += "-" + contents.sha256.substr(0, 12) + suffix;
        own.title =
            fmt::format("{} ({}{})", fileTitleOf(pathFromUtf8(file.path)), contents.sha256.substr(0, 6), suffix);
        return own;
    });
    if (info.hasFixedSize) {  // no option could mend its faults
        Model model;
        buildFromFile(model, {.batch = info.defaultBatch, .file = info.file}, {});
    }
    return info;
}

void buildFromFile(Model& model, const Test& test, const TrainingRecipe& recipe) {
    constexpr double maskedOutInHalves = -16384;
    if (test.precision == Precision::fp16) model.graph.maskedOut = maskedOutInHalves;
    const Contents* contents = namingFile<UnreadableModel>(*test.file, [&] { return &contentsOf(*test.file); });

    namingFile(*test.file, [&] {
        if (test.variant != Variant::usual) throw std::invalid_argument("a model from a file has no variants");
        model.graph.limits = limitsOfFiles;

        const auto forward = [&](const auto& file) {
            const ModelInfo info = infoOf(file, *test.file);
            model.size = test.size.value_or(info.size);
            model.unit = info.unit;
            model.items = test.batch * info.newTokens.value_or(1);
            return addForwardPass(model, file, test);
        };
        const std::vector<Value> outputs = std::visit(forward, contents->model);
        requireVaryingOutput(model.graph);
        if (test.mode == Mode::inference) return;
        addTraining(defaultLoss(model, outputs, test.batch), recipe);
        if (std::ranges::count(model.graph.outputs, Role::gradient, &Output::role) == 0)
            throw std::invalid_argument("no weight of it has a gradient, so it cannot be trained");
    });
}

LanguageModel languageModelIn(const ModelFile& file) {
    return namingFile<UnreadableModel>(file, [&] {
        const auto* contents = std::get_if<gguf::FileModel>(&contentsOf(file).model);
        if (contents == nullptr) throw std::invalid_argument("it is no language model");
        return contents->model;
    });
}

void requireUnchanged(const ModelFile& file) {
    const std::optional<Contents>& last = lastContents();
    if (const FileStamp* changed = last && last->path == file.path ? changedFileOf(*last) : nullptr)
        namingFile<UnreadableModel>({.path = utf8FromPath(changed->file())},
                                    [] { throw std::invalid_argument(changedFault); });
}

}  // namespace tensordyno

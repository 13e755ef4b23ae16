// Damages sound ONNX files at random, and converts them: onnx_fuzz SEED ROUNDS FILE...
// Each must be refused with a reason, or else compile and run. Anything else ends this program abnormally.
#include <fmt/core.h>

#include "engine/formats/default_loss.h"
#include "engine/formats/onnx/conversion.h"
#include "tests/engine/formats/fuzzing.h"

namespace tensordyno::onnx_import {
namespace {

class Vandal {
public:
    Vandal(Dice& dice, const std::vector<FileModel>& files) : dice_(dice), files_(files), file_(dice.pick(files)) {}

    FileModel damaged() {
        constexpr std::array kinds{&Vandal::changeInput, &Vandal::changeAttribute, &Vandal::changeTensor,
                                   &Vandal::rewire,      &Vandal::appendNode,      &Vandal::appendNode,
                                   &Vandal::changeType,  &Vandal::changeOpset};
        for (Index left = 1 + dice_.below(3); left > 0; --left) (this->*dice_.pick(kinds))();
        return file_;
    }

private:
    FileNode& anyNode() { return dice_.pick(file_.graph.nodes); }

    template <class Number>
    void change(std::vector<Number>& numbers) {
        const Index kind = dice_.below(8);
        if (numbers.empty() || kind == 0) {
            numbers.push_back(static_cast<Number>(dice_.awkwardNumber()));
        } else if (kind == 1) {
            numbers.pop_back();
        } else {
            dice_.pick(numbers) = static_cast<Number>(dice_.awkwardNumber());
        }
    }

    void changeInput() {
        if (file_.inputs.empty()) return;
        FileInput& input = dice_.pick(file_.inputs);
        if (dice_.below(8) == 0) input.element = static_cast<Element>(dice_.below(18));
        Shape shape;
        for (const FileAxis& axis : input.axes) shape.push_back(axis.size.value_or(2));
        change(shape);
        input.axes.clear();
        for (const Index size : shape) input.axes.push_back({size >= 0 ? std::optional(size) : std::nullopt});
    }

    void changeAttribute() {
        FileNode& node = anyNode();
        const FileNode& other = dice_.pick(dice_.pick(files_).graph.nodes);
        if (node.attributes.empty() || dice_.below(4) == 0)
            node.attributes.insert(other.attributes.begin(), other.attributes.end());
        if (node.attributes.empty()) return;
        auto& [name, attribute] = dice_.pick(node.attributes);
        if (!attribute.texts.empty() && !attribute.texts[0].empty())
            dice_.pick(attribute.texts[0]) = dice_.pick(std::string_view("ij.,->"));
        if (!attribute.reals.empty()) change(attribute.reals);
        if (attribute.reals.empty()) change(attribute.integers);
        if (dice_.below(8) == 0) node.attributes.erase(std::string(name));
    }

    void changeTensor() {
        if (file_.graph.initializers.empty()) return;
        FileTensor& tensor = dice_.pick(file_.graph.initializers);
        std::vector<double> values(elementsOf(tensor.shape));
        for (Index place = 0; place < std::ssize(values); ++place)
            values[place] = decode(tensor.element, tensor.data.bytes, place);
        change(values);
        if (std::ssize(values) != elementsOf(tensor.shape)) tensor.shape = {std::ssize(values)};
        tensor.element = Element::float64;
        const auto owner = std::make_shared<std::vector<double>>(std::move(values));
        tensor.data = {std::as_bytes(std::span(*owner)), owner};
    }

    std::string anyName() {
        std::vector<std::string> names{""};
        for (const FileNode& node : file_.graph.nodes) {
            names.insert(names.end(), node.inputs.begin(), node.inputs.end());
            names.insert(names.end(), node.outputs.begin(), node.outputs.end());
        }
        return dice_.pick(names);
    }

    void rewire() {
        FileNode& node = anyNode();
        std::vector<std::string>& names = dice_.below(6) == 0 ? node.outputs : node.inputs;
        names.resize(std::max<Index>(std::ssize(names) + dice_.below(3) - 1, 0));
        if (!names.empty()) dice_.pick(names) = anyName();
    }

    /// Another file's first node, on this one's output: so each operator meets the layouts that the others leave.
    void appendNode() {
        const FileModel& other = dice_.pick(files_);
        FileNode node = other.graph.nodes.front();
        const std::string prefix = fmt::format("{}/", file_.graph.nodes.size());
        for (std::string& name : node.outputs) name.insert(0, prefix);
        for (std::string& name : node.inputs) {
            const auto tensor = std::ranges::find(other.graph.initializers, name, &FileTensor::name);
            if (tensor != other.graph.initializers.end()) {
                file_.graph.initializers.emplace_back(*tensor).name = name.insert(0, prefix);
            } else if (!name.empty()) {
                name = file_.graph.outputs.front();
            }
        }
        file_.graph.outputs = {node.outputs.front()};
        file_.graph.nodes.push_back(node);
    }

    void changeType() { anyNode().type = dice_.pick(dice_.pick(files_).graph.nodes).type; }
    void changeOpset() { file_.opset = oldestOpset + dice_.below(newestOpset - oldestOpset + 1); }

    Dice& dice_;
    const std::vector<FileModel>& files_;
    FileModel file_;
};

bool runs(const FileModel& file, Mode mode) {
    return testing::isAcceptedAndRuns([&](Model& model) {
        requireSupported(file);
        const ModelInfo info = infoOf(file);
        const std::vector<Value> outputs = convert(model, file, {info.defaultBatch, info.size}, mode);
        if (mode == Mode::training) addTraining(defaultLoss(model, outputs, info.defaultBatch), {});
    });
}

}  // namespace
}  // namespace tensordyno::onnx_import

int main(int argc, char** argv) {
    using namespace tensordyno;
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    std::vector<onnx_import::FileModel> files;
    for (const std::string& path : std::span(arguments).subspan(2)) files.push_back(onnx_import::readModel(path));
    const Index first = std::stoll(arguments.at(0));
    Index accepted = 0;
    for (Index seed = first; seed < first + std::stoll(arguments.at(1)); ++seed) {
        Dice dice(seed);
        const onnx_import::FileModel file = onnx_import::Vandal(dice, files).damaged();
        fmt::print(stderr, "seed {}:", seed);
        for (const onnx_import::FileNode& node : file.graph.nodes) fmt::print(stderr, " {}", node.type);
        fmt::print(stderr, "\n");
        accepted += onnx_import::runs(file, dice.below(2) == 0 ? Mode::training : Mode::inference) ? 1 : 0;
    }
    fmt::print("{}\n", accepted);
}

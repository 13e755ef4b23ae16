#include "engine/formats/onnx/proto.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "engine/core/quantities.h"
#include "engine/formats/files.h"
#include "engine/formats/onnx/file.h"
#include "engine/formats/onnx/wire.h"
#include "engine/system/files.h"

namespace tensordyno::onnx_import {
namespace {

namespace fs = std::filesystem;

constexpr Index mostExternalBytes = Index{32} << 30;

bool isInside(const fs::path& file, const fs::path& folder) {
    return std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// Links may lead to where the model's own link does, as in Hugging Face's cache.
fs::path locate(const std::string& location, const fs::path& model) {
    const fs::path relative = pathFromUtf8(location).lexically_normal();
    if (!relative.empty() && !relative.has_root_path() && *relative.begin() != "..") {
        fs::path file = fs::weakly_canonical(model.parent_path() / relative);
        if (isInside(file, fs::canonical(model.parent_path())) || isInside(file, fs::canonical(model).parent_path()))
            return file;
    }
    throw std::invalid_argument("that is outside the model's folder");
}

class ExternalWeights {
public:
    ExternalWeights(fs::path path, MappedModel& model, Sha256& hash)
        : path_(std::move(path)), model_(model), hash_(hash) {}

    void map(onnx::TensorProto& tensor) {
        if (tensor.data_location() != onnx::TensorProto::EXTERNAL) return;
        std::map<std::string, std::string> entries;
        for (const onnx::StringStringEntryProto& entry : tensor.external_data()) entries[entry.key()] = entry.value();
        try {
            model_.values[&tensor] = find(entries);
        } catch (const std::exception& error) {
            throw std::invalid_argument(fmt::format("the weights '{}' lie in '{}': {}", printable(tensor.name()),
                                                    printable(entries["location"]), error.what()));
        }
        hash_.add(textOf(model_.values[&tensor].bytes));
        tensor.clear_external_data();
        tensor.clear_data_location();
    }

private:
    const SharedBytes& open(const fs::path& file) {
        if (!opened_.contains(file)) {
            model_.files.emplace_back(file);
            opened_.emplace(file, openFile(file));
        }
        return opened_.at(file);
    }

    SharedBytes find(std::map<std::string, std::string>& entries) {
        const SharedBytes& file = open(locate(entries["location"], path_));
        const Index size = std::ssize(file.bytes);
        const auto countOr = [&](const std::string& key, Index otherwise) {
            return entries.contains(key) ? parseCount("its " + key, entries[key], 0, mostExternalBytes) : otherwise;
        };
        const Index offset = countOr("offset", 0);
        const Index length = countOr("length", std::max<Index>(size - offset, 0));
        total_ += length;
        if (total_ > mostExternalBytes)
            throw std::invalid_argument("external weights may have at most " + formatBytes(mostExternalBytes));
        if (size < offset + length)
            throw std::invalid_argument(fmt::format("it is cut short, with {} of {} bytes", size, offset + length));
        return {file.bytes.subspan(offset, length), file.owner};
    }

    fs::path path_;
    MappedModel& model_;
    Sha256& hash_;
    std::map<fs::path, SharedBytes> opened_;
    Index total_ = 0;
};

void forEachTensor(onnx::GraphProto& graph, const std::function<void(onnx::TensorProto&)>& visit) {
    for (onnx::TensorProto& tensor : *graph.mutable_initializer()) visit(tensor);
    for (onnx::NodeProto& node : *graph.mutable_node()) {
        for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
            if (attribute.has_t()) visit(*attribute.mutable_t());
        }
    }
}

}  // namespace

Index opsetOf(const onnx::ModelProto& proto) {
    for (const onnx::OperatorSetIdProto& opset : proto.opset_import()) {
        if (isOwnDomain(opset.domain())) return opset.version();
    }
    throw std::invalid_argument("it names no opset of ONNX, so it may be cut short");
}

void forEachGraph(onnx::GraphProto& graph, const std::function<void(onnx::GraphProto&)>& visit) {
    visit(graph);
    for (onnx::NodeProto& node : *graph.mutable_node()) {
        for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
            if (attribute.has_g()) forEachGraph(*attribute.mutable_g(), visit);
        }
    }
}

MappedModel mapModel(const fs::path& path) {
    MappedModel model;
    model.files.emplace_back(path);
    const SharedBytes file = openModelFile(path, std::numeric_limits<int>::max());
    if (!parseAroundWeights(file, model.proto, model.values) || !model.proto.has_graph())
        throw std::invalid_argument("it is cut short or damaged, or is no ONNX file");
    Sha256 hash;
    hash.add(textOf(file.bytes));
    ExternalWeights weights(path, model, hash);
    std::size_t nodes = 0;
    forEachGraph(*model.proto.mutable_graph(), [&](onnx::GraphProto& graph) {
        nodes += graph.node_size();
        if (nodes > mostFileNodes) throw std::invalid_argument(fmt::format("it has more than {} nodes", mostFileNodes));
        forEachTensor(graph, [&](onnx::TensorProto& tensor) { weights.map(tensor); });
    });
    model.sha256 = hash.finish();
    return model;
}

onnx::ModelProto parseWithWeights(const fs::path& path) {
    MappedModel model = mapModel(path);
    forEachGraph(*model.proto.mutable_graph(), [&](onnx::GraphProto& graph) {
        forEachTensor(graph, [&](onnx::TensorProto& tensor) {
            if (model.values.contains(&tensor))
                tensor.set_raw_data(std::string(textOf(model.values.at(&tensor).bytes)));
        });
    });
    return std::move(model.proto);
}

}  // namespace tensordyno::onnx_import

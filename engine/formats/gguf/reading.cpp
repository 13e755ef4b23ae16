#include "engine/formats/gguf/reading.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "engine/graph/language_operators.h"
#include "engine/graph/weight_blocks.h"
#include "engine/system/files.h"

namespace tensordyno::gguf {
namespace {

namespace fs = std::filesystem;

constexpr Index mostFileBytes = Index{1} << 42;
constexpr Index mostParts = 1000;
constexpr Index mostWidth = 1 << 17;

[[noreturn]] void refuse(const std::string& fault) { throw std::invalid_argument(fault); }

/// Those that start with a prefix.
class Keys {
public:
    Keys(const File& file, std::string prefix) : file_(file), prefix_(std::move(prefix)) {}

    Index count(std::string_view key, Index least, Index most, std::optional<Index> otherwise = {}) const {
        const Index value = get(key, otherwise);
        if (value >= least && value <= most) return value;
        refuse(fmt::format("its {}{} is {}, and must be from {} to {}", prefix_, key, value, least, most));
    }

    double positive(std::string_view key, std::optional<double> otherwise = {}) const {
        const double value = get(key, otherwise);
        if (!std::isnormal(value) || value < 0) refuse(fmt::format("its {}{} is {}", prefix_, key, value));
        return value;
    }

    template <class T>
    T get(std::string_view key, std::optional<T> otherwise) const {
        const auto found = file_.keys.find(prefix_ + std::string(key));
        if (found == file_.keys.end() && otherwise) return *otherwise;
        if (found == file_.keys.end()) refuse(fmt::format("it lacks the key {}{}", prefix_, key));
        if (const T* value = std::get_if<T>(&found->second)) return *value;
        refuse(fmt::format("its {}{} {}", prefix_, key,
                           std::holds_alternative<List>(found->second) ? "differs by layer" : "has the wrong type"));
    }

private:
    const File& file_;
    std::string prefix_;
};

std::string architectureOf(const File& file) {
    constexpr std::array<std::string_view, 4> known{"llama", "qwen2", "qwen3", "qwen3moe"};
    const Keys general(file, "general.");
    if (const auto type = general.get<std::string_view>("type", "model"); type != "model")
        refuse(fmt::format("it holds no model, but has the type '{}'", printable(type)));
    const auto name = general.get<std::string_view>("architecture", std::nullopt);
    if (std::ranges::count(known, name) > 0) return std::string(name);
    refuse(fmt::format("its architecture is '{}'; those that run are {}", printable(name), fmt::join(known, ", ")));
}

void requireKernelsFor(const DecoderShape& shape, const Keys& keys) {
    if (shape.headWidth % headWidthMultiple != 0 || shape.heads % shape.cacheHeads != 0)
        refuse(
            fmt::format("it has {} heads of {} values on {} in the cache; a head must be a multiple of {} wide, and "
                        "the cache's must be shared evenly",
                        shape.heads, shape.headWidth, shape.cacheHeads, headWidthMultiple));
    for (const Index width : {shape.width, shape.mlpWidth, shape.heads * shape.headWidth}) {
        if (width % depthMultiple != 0)
            refuse(fmt::format("it has rows of {} weights, and those must be multiples of {}", width, depthMultiple));
    }
    for (const char* key : {"attention.value_length", "rope.dimension_count"})
        keys.count(key, shape.headWidth, shape.headWidth, shape.headWidth);
}

DecoderShape shapeOf(const File& file) {
    DecoderShape shape{.architecture = architectureOf(file), .isTied = !file.tensors.contains("output.weight")};
    const Keys keys(file, shape.architecture + ".");
    const bool needsExperts = shape.architecture == "qwen3moe";
    shape.layers = keys.count("block_count", 1, 1024);
    shape.width = keys.count("embedding_length", 1, mostWidth);
    shape.heads = keys.count("attention.head_count", 1, 1024);
    shape.cacheHeads = keys.count("attention.head_count_kv", 1, shape.heads, shape.heads);
    shape.headWidth = keys.count("attention.key_length", 1, mostHeadWidth, shape.width / shape.heads);
    shape.experts = keys.count("expert_count", needsExperts ? 2 : 0, mostExperts, 0);
    shape.chosenExperts = keys.count("expert_used_count", shape.experts > 0 ? 1 : 0, shape.experts, 0);
    shape.mlpWidth = keys.count(needsExperts ? "expert_feed_forward_length" : "feed_forward_length", 1, mostWidth);
    shape.ropeBase = keys.positive("rope.freq_base", shape.ropeBase);
    shape.epsilon = keys.positive("attention.layer_norm_rms_epsilon");
    const auto embedding = file.tensors.find(embeddingName);
    if (embedding == file.tensors.end()) refuse(fmt::format("it lacks the tensor {}", embeddingName));
    shape.vocabulary = embedding->second.shape.front();
    requireKernelsFor(shape, keys);
    return shape;
}

RopeScaling scalingOf(const File& file, const std::string& architecture) {
    const Keys keys(file, architecture + ".");
    const auto type = keys.get<std::string_view>("rope.scaling.type", "linear");
    if (type == "none") return {};
    const double factor = keys.positive("rope.scaling.factor", keys.positive("rope.scale_linear", 1));
    if (type == "linear") return {factor};
    if (type != "yarn") refuse(fmt::format("its positions are scaled by '{}'; linear and yarn run", printable(type)));
    constexpr Index longest = Index{1} << 30;
    return {factor, keys.count("rope.scaling.original_context_length", 1, longest,
                               keys.count("context_length", 0, longest, 0))};
}

/// One that would be passed over could make it another model.
void requireRightTensors(const LanguageModel& model) {
    std::vector<TensorShape> expected = tensorsOf(model.shape);
    expected.push_back({ropeDivisorsName, {model.shape.headWidth / 2}, true});
    std::set<std::string_view> names;
    for (const auto& [name, sizes, isOptional] : expected) {
        names.insert(name);
        const auto found = model.weights.find(name);
        if (found == model.weights.end() && !isOptional) refuse(fmt::format("it lacks the tensor {}", name));
        if (found != model.weights.end() && found->second.shape != sizes)
            refuse(fmt::format("its tensor {} is {}, where its keys say {}", name, describeShape(found->second.shape),
                               describeShape(sizes)));
    }
    for (const auto& [name, weight] : model.weights) {
        if (!names.contains(name))
            refuse(fmt::format("its tensor {} is no part of a {} model", printable(name), model.shape.architecture));
    }
}

/// The file's own label, unless the tensors belie it.
std::string mixOf(const File& file) {
    std::map<DataType, Index> values;
    for (const auto& [name, weight] : file.tensors) values[weight.type] += elementsOf(weight.shape);
    const DataType commonest =
        std::ranges::max_element(values, {}, [](const auto& each) { return each.second; })->first;
    if (commonest == DataType::float32) return "f32";
    if (!isQuantised(commonest)) return commonest == DataType::float16 ? "f16" : "bf16";
    const auto label = mixOfFileType(Keys(file, "general.").get<Index>("file_type", -1));
    return std::string(label && areQuantised(*label) ? *label : infoOf(commonest).name);
}

/// NAME-00002-of-00003.gguf
fs::path pathOfPart(const fs::path& given, Index own, Index wanted, Index parts) {
    const auto ending = [&](Index part) { return fmt::format("-{:05}-of-{:05}", part + 1, parts); };
    std::string stem = utf8FromPath(given.stem());
    if (!stem.ends_with(ending(own)))
        refuse(fmt::format("it is part {} of {}, so its name must end in {}.gguf", own + 1, parts, ending(own)));
    stem.replace(stem.size() - ending(own).size(), std::string::npos, ending(wanted));
    return given.parent_path() / pathFromUtf8(stem + utf8FromPath(given.extension()));
}

File readPart(const fs::path& path, Index part, Index parts) {
    const std::string name = printable(utf8FromPath(path.filename()));
    if (std::error_code unknown; !fs::exists(path, unknown)) refuse(fmt::format("its part {} is missing", name));
    try {
        File file = parseFile(openModelFile(path, mostFileBytes));
        Keys(file, "split.").count("no", part, part);
        Keys(file, "split.").count("count", parts, parts);
        return file;
    } catch (const std::invalid_argument& error) {
        refuse(fmt::format("its part {}: {}", name, error.what()));
    }
}

void addToHash(Sha256& hash, const File& file) {
    constexpr std::size_t bytesOfEach = 4096;
    hash.add(textOf(file.header.bytes));
    for (const auto& [name, weight] : file.tensors) hash.add(textOf(weight.fill.stored.bytes).substr(0, bytesOfEach));
}

}  // namespace

bool isGguf(const fs::path& file) {
    return lowercase(utf8FromPath(file.extension())) == ".gguf" || textOf(openFile(file).bytes).starts_with(magic);
}

LanguageModel modelIn(File file) {
    LanguageModel model{.shape = shapeOf(file), .mix = mixOf(file), .isBuiltIn = false};
    model.scaling = scalingOf(file, model.shape.architecture);
    model.weights = std::move(file.tensors);
    requireRightTensors(model);
    return model;
}

FileModel readModel(const fs::path& path) {
    FileModel result{.files = {FileStamp(path)}};
    File whole = parseFile(openModelFile(path, mostFileBytes));
    const Index parts = std::max<Index>(Keys(whole, "split.").count("count", 0, mostParts, 1), 1);
    const Index own = Keys(whole, "split.").count("no", 0, parts - 1, 0);
    Sha256 hash;
    if (parts == 1) addToHash(hash, whole);
    for (Index index = 0; parts > 1 && index < parts; ++index) {
        const fs::path other = pathOfPart(path, own, index, parts);
        result.files.emplace_back(other);
        File part = readPart(other, index, parts);
        addToHash(hash, part);
        if (index == 0) {
            whole = std::move(part);
            continue;
        }
        whole.tensors.merge(part.tensors);
        if (!part.tensors.empty())
            refuse(fmt::format("two of its parts have the tensor {}", printable(part.tensors.begin()->first)));
    }
    result.sha256 = hash.finish();
    result.model = modelIn(std::move(whole));
    return result;
}

}  // namespace tensordyno::gguf

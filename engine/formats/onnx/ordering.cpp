#include "engine/formats/onnx/ordering.h"

#include <fmt/core.h>

#include <algorithm>
#include <queue>
#include <unordered_map>

#include "engine/formats/files.h"

namespace tensordyno::onnx_import {
namespace {

using Makers = std::unordered_map<std::string_view, std::size_t>;

Makers makersOf(const FileGraph& graph) {
    Makers makers;
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
        for (const std::string& output : graph.nodes[index].outputs) {
            if (output.empty() || makers.emplace(output, index).second) continue;
            throw std::invalid_argument(
                fmt::format("{} makes '{}' a second time", describe(graph.nodes[index]), printable(output)));
        }
    }
    return makers;
}

void addMakers(std::vector<std::size_t>& found, const std::vector<std::string>& names, const Makers& makers) {
    for (const std::string& name : names) {
        if (const auto maker = makers.find(name); maker != makers.end()) found.push_back(maker->second);
    }
}

/// For each needed node, the nodes that it reads.
std::map<std::size_t, std::vector<std::size_t>> dependencies(const FileGraph& graph) {
    const Makers makers = makersOf(graph);
    std::map<std::size_t, std::vector<std::size_t>> reads;
    std::vector<std::size_t> open;
    addMakers(open, graph.outputs, makers);
    while (!open.empty()) {
        const auto [entry, isNew] = reads.try_emplace(open.back());
        open.pop_back();
        if (!isNew) continue;
        addMakers(entry->second, namesReadBy(graph.nodes[entry->first]), makers);
        open.insert(open.end(), entry->second.begin(), entry->second.end());
    }
    return reads;
}

}  // namespace

std::set<std::string> namesDefinedIn(const FileGraph& graph) {
    std::set<std::string> names(graph.inputs.begin(), graph.inputs.end());
    for (const FileTensor& tensor : graph.initializers) names.insert(tensor.name);
    for (const FileNode& node : graph.nodes) names.insert(node.outputs.begin(), node.outputs.end());
    return names;
}

std::vector<std::string> namesReadBy(const FileNode& node) {
    std::vector<std::string> names = node.inputs;
    for (const auto& [name, attribute] : node.attributes) {
        if (!attribute.graph) continue;
        const std::set<std::string> own = namesDefinedIn(*attribute.graph);
        const auto addOuter = [&](const std::vector<std::string>& read) {
            std::ranges::copy_if(read, std::back_inserter(names),
                                 [&](const auto& each) { return !own.contains(each); });
        };
        addOuter(attribute.graph->outputs);
        for (const FileNode& inner : attribute.graph->nodes) addOuter(namesReadBy(inner));
    }
    return names;
}

std::vector<const FileNode*> neededNodes(const FileGraph& graph) {
    const auto reads = dependencies(graph);
    std::vector<std::size_t> awaited(graph.nodes.size());
    std::vector<std::vector<std::size_t>> readers(graph.nodes.size());
    std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;  // keeps a sound file's order
    for (const auto& [node, own] : reads) {
        awaited[node] = own.size();
        for (const std::size_t maker : own) readers[maker].push_back(node);
        if (own.empty()) ready.push(node);
    }
    std::vector<const FileNode*> order;
    while (!ready.empty()) {
        const std::size_t node = ready.top();
        ready.pop();
        order.push_back(&graph.nodes[node]);
        for (const std::size_t reader : readers[node]) {
            if (--awaited[reader] == 0) ready.push(reader);
        }
    }
    if (order.size() == reads.size()) return order;

    const auto waits = [&](std::size_t node) { return awaited[node] > 0; };
    std::size_t node = std::ranges::find_if(reads, waits, [](const auto& entry) { return entry.first; })->first;
    for (std::vector<bool> seen(graph.nodes.size()); !seen[node]; node = *std::ranges::find_if(reads.at(node), waits))
        seen[node] = true;
    throw std::invalid_argument(
        fmt::format("{} is part of a cycle: it depends on its own output", describe(graph.nodes[node])));
}

}  // namespace tensordyno::onnx_import

#include <gmock/gmock.h>

#include "engine/compile/program.h"
#include "engine/graph/evaluation.h"
#include "engine/graph/rearranging.h"
#include "engine/models/zoo.h"
#include "engine/verify/summary.h"

namespace tensordyno {
namespace {

double storedAs(DataType type, double value) {
    HostTensor tensor(Layout::dense(type, {1}));
    tensor.write({0, 0, 1}, &value);
    return tensor.at(0, 0);
}

TEST(Types, IntegersAndBooleansHoldWhatFloatsCannot) {
    EXPECT_EQ(storedAs(DataType::int32, 16'777'217), 16'777'217);
    EXPECT_EQ(storedAs(DataType::int32, -1e30), -0x1p31);
    EXPECT_EQ(storedAs(DataType::boolean, -3), 1);
    EXPECT_EQ(Layout::dense(DataType::boolean, {5, 3}).bytes(), 15);
}

TEST(Types, TokensAreIntegersInEveryPrecision) {
    for (const Precision precision : {Precision::fp32, Precision::fp16}) {
        const Graph graph = compileProgram(buildModel({.model = "bert-base"}).graph, precision, {}).graph;
        EXPECT_EQ(graph[graph.findSource("tokens").value()].type, DataType::int32);
    }
}

TEST(Types, WhatAMainOperatorReadsIsAFloat) {
    Graph graph;
    const Value ids = source(graph, Op::input, "ids", {2, 4}, {.below = 9});
    const Value doubled = ids * 2;
    for (const Value& each : {ids, doubled}) graph.markInteger(each.id);
    graph.outputs.push_back({.node = concat({doubled, doubled}).id});
    const Program program = compileProgram(graph, Precision::fp32, {});
    EXPECT_EQ(program.steps.at(0).inputs.at(0).layout.type, DataType::int32);
    EXPECT_EQ(program.steps.at(1).inputs.at(0).layout.type, DataType::float32);
}

TEST(StartingValues, AreTheSameWholeInPiecesAndOnDemand) {
    Graph graph;
    const Value weights = source(graph, Op::parameter, "w", {5000, 1001}, {.deviation = 1});
    for (const Value value : {weights, weights * source(graph, Op::state, "gain", {1001}, {1, 0.1})}) {
        const Layout layout{DataType::float32, value.shape(), 1004};
        const HostTensor whole = startingValue(graph, value.id, layout);
        HostTensor joined(layout);
        int pieces = 0;
        forEachStartingPiece(graph, value.id, layout, [&](Index offset, std::span<const std::byte> bytes) {
            std::ranges::copy(bytes, joined.bytes().begin() + offset);
            ++pieces;
        });
        EXPECT_GT(pieces, 1);
        EXPECT_TRUE(std::ranges::equal(joined.bytes(), whole.bytes()));
        EXPECT_EQ(compareTensors(startingValueOnDemand(graph, value.id, layout), whole).norm, 0);
    }
}

}  // namespace
}  // namespace tensordyno

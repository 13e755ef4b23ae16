// State that routines hand to one another, or to their own next run. See Routine in graph.h.
#pragma once

#include "engine/graph/operators.h"

namespace tensordyno {

/// Zeros, until a routine gives it a value. Each name must be new.
Value variable(Graph& graph, const std::string& name, const Shape& shape);

/// The variable holds the value once this routine has run. Call it after all of the routine's reads of the variable.
void assign(Value variable, Value value);

/// A variable that this routine sets to the value, for later ones to read.
Value carried(const std::string& name, Value value);

/// An integer that this routine sets to 0. `advance` adds 1, after all of a routine's reads.
Value counter(Graph& graph, const std::string& name);
void advance(Value counter);

/// The variable is seen as blocks of as many rows as `rows` has, and the block of that number is replaced in place.
/// Returns the variable as it is then. The position is one integer on the device, so one recording serves them all.
Value writeRows(Value variable, Value rows, Value position);

/// The same pass as one routine, with each repeat spelled out and no variable written. It is what files and the
/// reference get. Positions must follow from constants alone.
Graph unrolled(const Graph& graph);

}  // namespace tensordyno

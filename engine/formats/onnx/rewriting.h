// What `dump` writes for an ONNX file: that file itself, as the pass ran it.
#pragma once

#include <iosfwd>

#include "engine/formats/onnx/call.h"
#include "engine/graph/host_tensor.h"

namespace tensordyno::onnx_import {

inline std::string maskNameOf(const Port& mask) { return mask.name + ".mask"; }

/// For each port, a name that is safe for a file. Most are their own.
std::map<std::string, std::string> safeNamesOf(const Ports& ports);

/// With its weights inside it, fixed shapes and those names. In training, its batch norms use the batch's statistics,
/// and its dropout masks are inputs. Throws a UsageError if it is too large.
void writeAsRun(std::ostream& stream, const std::filesystem::path& original, const Ports& ports);

/// The array's values in its own order, from those of its node, which a known array does not have.
std::vector<double> valuesOf(const Array& array, const HostTensor* node);

/// As an .npy file of the array's own type, or of the nearest that NumPy has.
void writeArray(std::ostream& stream, const Array& array, const std::vector<double>& values);

}  // namespace tensordyno::onnx_import

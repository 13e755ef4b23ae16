// The platform's own calls.
#pragma once

#include <cstddef>
#include <optional>

namespace tensordyno {

/// Makes the terminal read this program's output as UTF-8.
void prepareTerminal();

/// The columns of the terminal that shows standard error; nothing if it goes to a file or a pipe.
std::optional<std::size_t> errorTerminalWidth();

}  // namespace tensordyno

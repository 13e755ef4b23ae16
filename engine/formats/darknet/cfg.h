// The text of a Darknet .cfg file. Faults are thrown as std::invalid_argument, and name their line.
#pragma once

#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "engine/graph/shape.h"

namespace tensordyno::darknet {

inline constexpr Index mostCfgBytes = 1 << 20;

struct Setting {
    std::string value;
    int line = 0;
};

/// Its name, keys and values are in lower case.
struct Section {
    std::string name;
    int line = 0;
    std::multimap<std::string, Setting> settings;

    /// The first, if it is set twice.
    const Setting* find(const std::string& key) const;

    /// One without a default must be there.
    Index count(const std::string& key, Index least, std::optional<Index> otherwise = std::nullopt) const;
    std::vector<Index> integers(const std::string& key) const;
    double real(const std::string& key, double otherwise) const;
    std::string word(const std::string& key, const std::string& otherwise) const;
};

/// The first is [net], and at least one follows.
std::vector<Section> parseCfg(std::string_view text);

/// A fault that already names its line.
class LineError : public std::invalid_argument {
public:
    LineError(int line, std::string_view fault);
};

}  // namespace tensordyno::darknet

#pragma once

#include <map>
#include <string>

#include "engine/graph/operators.h"

namespace tensordyno::darknet {

struct Activator {
    Value (*apply)(Value);
    bool halvesVariance = true;
};

/// By the names that follow `activation=`.
const std::map<std::string, Activator>& activators();

}  // namespace tensordyno::darknet

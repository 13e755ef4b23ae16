// The user's own model files, which the window keeps offering after a restart.
#pragma once

#include "engine/core/inventory.h"

class QSettings;

namespace tensordyno {

/// Those whose file is still there. Nothing reads the files, which may be huge, until a test does.
std::vector<ModelInfo> rememberedModels(const QSettings& settings);

/// It replaces what was known of the same file. Only the last twelve are kept.
void rememberModel(QSettings& settings, const ModelInfo& model);

}  // namespace tensordyno

#include "ui/own_models.h"

#include <nlohmann/json.hpp>

#include <QFileInfo>
#include <QSettings>

#include "engine/core/json.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr auto key = "models/own";
constexpr qsizetype mostKept = 12;

/// Nothing if the settings were damaged.
std::optional<ModelInfo> modelIn(const QString& text) {
    try {
        auto model = fromJson<ModelInfo>(Json::parse(text.toStdString()));
        return model.file ? std::optional(std::move(model)) : std::nullopt;
    } catch (const std::exception&) {
        return std::nullopt;
    }
}

}  // namespace

std::vector<ModelInfo> rememberedModels(const QSettings& settings) {
    std::vector<ModelInfo> models;
    for (const QString& text : settings.value(key).toStringList()) {
        if (const auto model = modelIn(text); model && QFileInfo::exists(toQString(model->file->path)))
            models.push_back(*model);
    }
    return models;
}

void rememberModel(QSettings& settings, const ModelInfo& model) {
    QStringList texts = settings.value(key).toStringList();
    texts.removeIf([&](const QString& text) {
        const std::optional<ModelInfo> known = modelIn(text);
        return !known || known->name == model.name || known->file->path == model.file.value().path;
    });
    texts.append(toQString(jsonText(toJson(model))));
    settings.setValue(key, texts.last(std::min(texts.size(), mostKept)));
}

}  // namespace tensordyno

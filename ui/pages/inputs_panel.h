#pragma once

#include <QWidget>

#include <array>

#include "engine/core/inventory.h"

class QLabel;
class QLineEdit;
class QTableView;
class QVBoxLayout;

namespace tensordyno {

/// An ONNX file's inputs, with fields for what the command line's --dim, --shape, --input and --output take. It is
/// hidden for any other model.
class InputsPanel : public QWidget {
    Q_OBJECT

public:
    InputsPanel();

    void showModel(const ModelInfo& model);

    /// Other settings may mend it.
    void showRefused(const ModelFile& file, const QString& reason);

signals:
    void applied(const tensordyno::ModelFile& file);

private:
    void showFile(const ModelFile& file, const std::vector<InputInfo>& inputs);
    void apply();

    std::string path_;
    QWidget* panel_;
    QLabel* title_;
    QLabel* fault_;
    QVBoxLayout* tableSection_;
    std::array<QLineEdit*, 4> fields_{};  ///< in the order of TypedSettings
};

}  // namespace tensordyno

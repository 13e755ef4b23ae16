#pragma once

#include <QCoreApplication>
#include <QDialog>
#include <functional>

#include "ui/report/picture.h"

class QLabel;
class QPushButton;

namespace tensordyno {

/// A chart's pages as they will be saved, with the user's title and logo.
class Preview : public QDialog {
    Q_DECLARE_TR_FUNCTIONS(Preview)

public:
    using Listener = std::function<void(const ComparisonChoices&)>;

    /// `retitled` hears of each change of the title or the logo.
    Preview(QWidget* parent, Subject subject, Listener retitled);

private:
    void addHeadingRow();
    void addButtonRow();
    void setLogo(const QString& path);
    void layOut();
    void showPage(std::size_t page);

    Subject subject_;
    Listener retitled_;
    Poster poster_;
    std::vector<Poster> pages_;
    std::size_t page_ = 0;
    QLabel* picture_;
    QLabel* place_;
    QPushButton* previous_;
    QPushButton* next_;
    QPushButton* noLogo_;
};

}  // namespace tensordyno

#include "ui/pages/filter_bar.h"

#include <QComboBox>
#include <QLineEdit>

#include <set>

#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

void replaceOffers(QComboBox* box, const std::set<std::string>& offers) {
    const QVariant chosen = box->currentData();
    box->model()->removeRows(1, box->count() - 1);
    for (const std::string& offer : offers) box->addItem(toQString(offer), toQString(offer));
    box->setCurrentIndex(std::max(0, box->findData(chosen)));
}

}  // namespace

FilterBar::FilterBar() : search_(new QLineEdit) {
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(0, 0, 0, 0);
    row->setSpacing(8);
    search_->setAccessibleName(tr("Search"));
    search_->setPlaceholderText(tr("Search labels, notes, tests and devices"));
    row->addWidget(search_, 2);
    setFocusProxy(search_);
    connect(search_, &QLineEdit::textEdited, this, &FilterBar::changed);
    device_ = addChoice(tr("Device"), tr("All devices"));
    workload_ = addChoice(tr("Tests"), tr("All tests"));
    age_ = addChoice(tr("Date"), tr("Any date"));
    age_->addItem(tr("Today"), 1);
    for (const int days : {7, 30, 365}) age_->addItem(tr("The last %1 days").arg(days), days);
}

QComboBox* FilterBar::addChoice(const QString& name, const QString& any) {
    auto* box = new QComboBox;
    box->setAccessibleName(name);
    box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    box->addItem(any);
    static_cast<QHBoxLayout*>(layout())->addWidget(box, 1);
    connect(box, &QComboBox::activated, this, &FilterBar::changed);
    return box;
}

void FilterBar::offer(const std::vector<RunSummary>& runs) {
    std::set<std::string> devices;
    std::set<std::string> workloads;
    for (const RunSummary& run : runs) {
        devices.insert(run.deviceNames.begin(), run.deviceNames.end());
        workloads.insert(run.workload);
    }
    replaceOffers(device_, devices);
    replaceOffers(workload_, workloads);
}

void FilterBar::clear() {
    search_->clear();
    for (QComboBox* box : {device_, workload_, age_}) box->setCurrentIndex(0);
}

RunFilter FilterBar::filter() const {
    return {
        .words = search_->text(),
        .device = device_->currentData().toString(),
        .wholeDeviceName = true,
        .workload = workload_->currentData().toString(),
        .since = age_->currentIndex() > 0 ? QDate::currentDate().addDays(1 - age_->currentData().toInt()) : QDate()};
}

}  // namespace tensordyno

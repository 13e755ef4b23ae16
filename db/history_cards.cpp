// The part of the history that the user adds: cards' names and prices, and saved comparisons.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "db/history.h"
#include "db/sqlite.h"
#include "engine/core/json.h"
#include "engine/core/text.h"
#include "engine/planning/identity.h"

namespace tensordyno {
namespace {

ComparisonChoices comparisonAt(const QSqlQuery& row) {
    const QByteArray text = row.value(0).toByteArray();
    return fromJson<ComparisonChoices>(Json::parse(text.begin(), text.end()));
}

}  // namespace

void History::labelCard(const std::string& reference, const DeviceInfo& device) {
    insertLabel(find(reference).number, device, true);
}

/// Other software names its devices too vaguely for a label to pass to other runs.
void History::insertLabel(qint64 run, const DeviceInfo& device, bool replaces) {
    database_->execute(
        QString("INSERT OR %1 INTO card_labels (run, device, card, nickname, price) VALUES (?, ?, ?, ?, ?)")
            .arg(replaces ? "REPLACE" : "IGNORE"),
        {run, sqlText(device.id), sqlText(device.kind == DeviceKind::unknown ? "" : cardKeyOf(device)),
         sqlText(device.nickname), device.price ? QVariant(*device.price) : QVariant()});
}

void History::insertLabels(qint64 run, const RunInfo& info) {
    for (const DeviceInfo& device : info.devices) {
        if (!device.nickname.empty() || device.price) insertLabel(run, device, false);
    }
}

/// Two cards of one model may look alike, so a run's own label goes before the newest one of its card.
void History::readLabel(qint64 run, DeviceInfo& device) {
    QSqlQuery row = database_->execute(
        "SELECT nickname, price, run = ? AND device = ? AS own FROM card_labels WHERE own OR card = ? ORDER BY own "
        "DESC, rowid DESC LIMIT 1",
        {run, sqlText(device.id), sqlText(cardKeyOf(device))});
    if (nextRow(row)) {
        device.nickname = textAt(row, 0);
        device.price = row.isNull(1) ? std::nullopt : std::optional(row.value(1).toDouble());
    }
    row = database_->execute(
        "SELECT coalesce(min(number) - 1, (SELECT count(*) FROM card_colors)) FROM card_colors WHERE name = ?",
        {sqlText(device.name)});
    if (nextRow(row)) device.color.index = row.value(0).toULongLong();
}

void History::recogniseCards(RunInfo& run) {
    for (DeviceInfo& device : run.devices) readLabel(0, device);
}

std::map<qint64, std::string> History::readNicknames() {
    std::map<std::string, std::string> ofCards;
    std::map<std::pair<qint64, std::string>, std::string> ofRuns;
    for (QSqlQuery row = database_->execute("SELECT card, nickname, run, device FROM card_labels ORDER BY rowid");
         nextRow(row);)
        ofCards[textAt(row, 0)] = ofRuns[{row.value(2).toLongLong(), textAt(row, 3)}] = textAt(row, 1);
    std::map<qint64, std::string> nicknames;
    if (ofCards.empty()) return nicknames;
    for (QSqlQuery row = database_->execute("SELECT run, device, name, uuid FROM run_devices"); nextRow(row);) {
        const qint64 run = row.value(0).toLongLong();
        const auto own = ofRuns.find({run, textAt(row, 1)});
        const DeviceInfo device{.name = textAt(row, 2),
                                .uuid = row.isNull(3) ? std::nullopt : std::optional(textAt(row, 3))};
        nicknames[run] = dotted({nicknames[run], own != ofRuns.end() ? own->second : ofCards[cardKeyOf(device)]});
    }
    return nicknames;
}

void History::saveComparison(const ComparisonChoices& comparison) { insertComparison(comparison, true); }

void History::insertComparison(const ComparisonChoices& comparison, bool replaces) {
    if (comparison.name.empty()) throw UsageError("a saved comparison needs a name");
    database_->execute(QString("INSERT OR %1 INTO comparisons VALUES (?, ?)").arg(replaces ? "REPLACE" : "IGNORE"),
                       {sqlText(comparison.name), sqlText(jsonText(toJson(comparison)))});
}

void History::removeComparison(const std::string& name) {
    database_->execute("DELETE FROM comparisons WHERE name = ?", {sqlText(name)});
}

std::vector<ComparisonChoices> History::comparisons(const std::string& runId) {
    std::vector<ComparisonChoices> all;
    QSqlQuery row = database_->execute(
        "SELECT CAST(document AS BLOB) FROM comparisons WHERE ? = '' OR EXISTS "
        "(SELECT 1 FROM json_each(document, '$.runs') WHERE value = ?) ORDER BY name",
        {sqlText(runId), sqlText(runId)});
    while (nextRow(row)) all.push_back(comparisonAt(row));
    return all;
}

ComparisonChoices History::comparisonNamed(const std::string& name) {
    const std::vector<ComparisonChoices> all = comparisons();
    if (all.empty()) throw UsageError(fmt::format("there is no saved comparison '{}', nor any other", name));
    std::vector<std::string_view> names(all.size());
    std::ranges::transform(all, names.begin(), &ComparisonChoices::name);
    return all[indexOfWord({.subject = "saved comparison", .words = names}, name)];
}

}  // namespace tensordyno

#include "db/exchange/checkup_json.h"

#include <nlohmann/json.hpp>

#include "engine/analysis/checkup/checkup.h"

namespace tensordyno {
namespace {

template <class T>
Json orNull(const std::optional<T>& value) {
    return value ? Json(*value) : Json();
}

template <class Item, class Convert>
Json listOf(const std::vector<Item>& items, Convert convert) {
    Json list = Json::array();
    for (const Item& item : items) list.push_back(std::invoke(convert, item));
    return list;
}

Json rungJson(const Rung& rung) {
    return {{"name", rung.name},           {"throughput", rung.throughput}, {"measured_by", rung.measuredBy},
            {"owner", nameOf(rung.owner)}, {"marks", rung.marks},           {"sources", rung.sources}};
}

Json outlookJson(const Outlook& outlook) {
    const auto& [title, test, fit] = outlook.model;
    return {{"model", test.model},
            {"title", title},
            {"fits", fit.fits},
            {"needed_bytes", fit.neededBytes},
            {"available_bytes", fit.availableBytes},
            {"throughput", orNull(outlook.throughput)},
            {"unit", outlook.throughput ? Json(outlook.unit) : Json()},
            {"estimated", outlook.isEstimated}};
}

Json checkupJson(const Checkup& checkup) {
    const auto shareOf = [](const std::optional<RatedPeak>& peak) { return peak ? orNull(peak->share()) : Json(); };
    return {{"device", checkup.device.id},
            {"card", orNull(checkup.card)},
            {"condition", nameOf(checkup.condition)},
            {"headline", checkup.headline},
            {"advice", checkup.advice},
            {"findings", listOf(checkup.findings, &Finding::text)},
            {"passed", checkup.passed},
            {"share_of_rated_arithmetic", shareOf(checkup.arithmetic)},
            {"share_of_rated_bandwidth", shareOf(checkup.bandwidth)},
            {"fits", listOf(checkup.outlooks, outlookJson)},
            {"ladder", listOf(checkup.chatLadder.rungs, rungJson)},
            {"training_ladder", listOf(checkup.trainingLadder.rungs, rungJson)}};
}

}  // namespace

Json checkupsJson(const RunRecord& run) { return listOf(checkupsOf(run), checkupJson); }

}  // namespace tensordyno

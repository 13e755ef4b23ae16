#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>
#include <thread>

#include "tests/stand_ins/simulated_driver.h"

namespace tensordyno::stand_in {
namespace {

thread_local Card* current = nullptr;

std::optional<std::string> variable(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

std::vector<std::string> split(const std::string& text, char separator) {
    std::vector<std::string> parts;
    std::istringstream stream(text);
    for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
    return parts;
}

std::vector<Card> readCards(const std::string& api, const std::string& defaultCards) {
    std::vector<Card> all;
    for (const std::string& entry : split(setting(api + "_CARDS").value_or(defaultCards), ';')) {
        const std::vector<std::string> fields = split(entry, ',');
        all.push_back({fields.at(0), fields.at(1), fields.at(2), fields.at(3), std::stoul(fields.at(4)) << 20U});
    }
    const std::optional<std::string> indices = variable(api + "_VISIBLE_DEVICES");
    if (!indices) return all;
    std::vector<Card> visible;
    for (const std::string& index : split(*indices, ',')) {
        if (std::stoul(index) >= all.size()) break;
        visible.push_back(all[std::stoul(index)]);
    }
    return visible;
}

}  // namespace

std::optional<std::string> setting(const std::string& name) { return variable("STAND_IN_" + name); }

void reportMisuse(const std::string& what) { std::cerr << "Stand-in misuse: " << what << '\n'; }

std::string currentArchitecture() { return current == nullptr ? "" : current->architecture; }

std::vector<Card>& cardsOf(const std::string& api) {
    static auto& cards = *new std::map<std::string, std::vector<Card>>;  // outlives the devices of static tests
    return cards[api];
}

Code start(const std::string& api, const std::string& defaultCards) {
    const std::string fault = setting(api + "_START").value_or("0");
    if (fault == "crash") std::abort();
    if (fault == "hang") std::this_thread::sleep_for(std::chrono::hours(1));
    if (fault != "0") return static_cast<Code>(std::stoi(fault));
    if (cardsOf(api).empty()) cardsOf(api) = readCards(api, defaultCards);
    return cardsOf(api).empty() ? noDevice : ok;
}

void makeCurrent(Card* card) { current = card; }
Card* currentCard() { return current; }

Code health() {
    return current == nullptr ? refuse(invalidContext, "a call without a current device")
                              : static_cast<Code>(current->lostWith);
}

bool strikes(const std::string& fault) {
    if (setting("FAULT") != fault || setting("FAULT_CARD").value_or(current->pciAddress) != current->pciAddress ||
        current->allocatedBytes <= std::stoul(setting("FAULT_ABOVE_BYTES").value_or("0")))
        return false;
    static const auto first = std::chrono::steady_clock::now();
    return std::chrono::steady_clock::now() - first >=
           std::chrono::duration<double>(std::stod(setting("FAULT_AFTER_S").value_or("0")));
}

void logLine(const std::string& line) {
    if (const std::optional<std::string> file = setting("LOG")) std::ofstream(*file, std::ios::app) << line << '\n';
}

Code refuse(Code code, const std::string& misuse) {
    reportMisuse(misuse);
    return code;
}

Code copyText(const std::string& text, char* to, int size) {
    if (size <= 0) return invalidValue;
    to[text.copy(to, size - 1)] = '\0';
    return ok;
}

}  // namespace tensordyno::stand_in

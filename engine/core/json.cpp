#include "engine/core/json.h"

#include <nlohmann/json.hpp>

#include <array>
#include <limits>
#include <utility>

#include "engine/core/json_fields.h"

namespace tensordyno {
namespace {

template <class T>
constexpr bool isOptional = false;
template <class T>
constexpr bool isOptional<std::optional<T>> = true;
template <class T>
constexpr bool isVector = false;
template <class T>
constexpr bool isVector<std::vector<T>> = true;
template <class T>
constexpr bool isScalar =
    std::is_arithmetic_v<T> || std::same_as<T, std::string> || std::same_as<T, decltype(Measurement::values)>;

constexpr std::array eventNames{"progress", "sample",  "result",  "catalog", "inventory", "description",
                                "fit",      "refusal", "reading", "host",    "pulse",     "inspection"};
static_assert(eventNames.size() == std::variant_size_v<Event>);

template <std::size_t Index = 0>
Event eventFrom(const Json& json) {
    if constexpr (Index == eventNames.size()) {
        throw std::runtime_error("unknown event");
    } else {
        const auto found = json.find(eventNames[Index]);
        if (found == json.end()) return eventFrom<Index + 1>(json);
        return fromJson<std::variant_alternative_t<Index, Event>>(*found);
    }
}

}  // namespace

template <class T>
Json toJson(const T& value) {
    if constexpr (isScalar<T>) {
        return value;
    } else if constexpr (Named<T>) {
        return nameOf(value);
    } else if constexpr (std::same_as<T, Sizes>) {
        return toJson(value.sides());
    } else if constexpr (isOptional<T>) {
        return value ? toJson(*value) : Json();
    } else if constexpr (isVector<T>) {
        Json array = Json::array();
        for (const auto& item : value) array.push_back(toJson(item));
        return array;
    } else {
        Json object = Json::object();
        eachField(value, [&](const char* key, const auto& field) { object[key] = toJson(field); });
        return object;
    }
}

template <class T>
T fromJson(const Json& json) {
    if constexpr (std::floating_point<T>) {
        // JSON writes what is not finite as null, and the loss of an invalid result may well be.
        return json.is_null() ? std::numeric_limits<T>::quiet_NaN() : json.get<T>();
    } else if constexpr (isScalar<T>) {
        return json.get<T>();
    } else if constexpr (Named<T>) {
        return parseName<T>(json.get<std::string>());
    } else if constexpr (std::same_as<T, Sizes>) {
        const auto [height, width] = fromJson<ImageSize>(json);
        return Sizes(height, width);
    } else if constexpr (isOptional<T>) {
        return json.is_null() ? T() : T(fromJson<typename T::value_type>(json));
    } else if constexpr (isVector<T>) {
        T items;
        for (const Json& item : json.get_ref<const Json::array_t&>())
            items.push_back(fromJson<typename T::value_type>(item));
        return items;
    } else {
        T value;
        const auto& object = json.get_ref<const Json::object_t&>();
        eachField(value, [&]<class Field>(const char* key, Field& field) {
            if (const auto found = object.find(key); found != object.end()) field = fromJson<Field>(found->second);
        });
        return value;
    }
}

template Json toJson(const Sizes&);
template Sizes fromJson(const Json&);
template Json toJson(const PassRule&);
template PassRule fromJson(const Json&);
template Json toJson(const Test&);
template Test fromJson(const Json&);
template Json toJson(const KernelUse&);
template KernelUse fromJson(const Json&);
template Json toJson(const Fit&);
template Fit fromJson(const Json&);
template Json toJson(const Result&);
template Result fromJson(const Json&);
template Json toJson(const DeviceInfo&);
template DeviceInfo fromJson(const Json&);
template Json toJson(const Problem&);
template Problem fromJson(const Json&);
template Json toJson(const SystemInfo&);
template SystemInfo fromJson(const Json&);
template Json toJson(const Inventory&);
template Inventory fromJson(const Json&);
template Json toJson(const ModelInfo&);
template ModelInfo fromJson(const Json&);
template Json toJson(const LayerInfo&);
template LayerInfo fromJson(const Json&);
template Json toJson(const Description&);
template Description fromJson(const Json&);
template Json toJson(const Job&);
template Job fromJson(const Json&);
template Json toJson(const Progress&);
template Progress fromJson(const Json&);
template Json toJson(const Sample&);
template Sample fromJson(const Json&);
template Json toJson(const Catalog&);
template Catalog fromJson(const Json&);
template Json toJson(const Refusal&);
template Refusal fromJson(const Json&);
template Json toJson(const RunInfo&);
template RunInfo fromJson(const Json&);
template Json toJson(const ComparisonChoices&);
template ComparisonChoices fromJson(const Json&);

std::string jsonText(const Json& json, int indent) {
    return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string toLine(const Job& job) { return jsonText(toJson(job)); }

std::string toLine(const Event& event) {
    Json json;
    json[eventNames.at(event.index())] = std::visit([](const auto& value) { return toJson(value); }, event);
    return jsonText(json);
}

Job parseJob(std::string_view line) { return fromJson<Job>(Json::parse(line)); }

Event parseEvent(std::string_view line) { return eventFrom(Json::parse(line)); }

}  // namespace tensordyno

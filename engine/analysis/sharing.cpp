#include "engine/analysis/sharing.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <regex>

#include "engine/core/spelling.h"
#include "engine/planning/identity.h"

namespace tensordyno {
namespace {

constexpr auto nowhere = std::string::npos;
constexpr std::string_view separators = "/\\";

bool isLetterOrDigit(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }
bool isPartOfName(char letter) { return isLetterOrDigit(letter) || letter == '-' || letter == '_'; }

std::string fileNameOf(const std::string& path) { return path.substr(path.find_last_of(separators) + 1); }

/// "/opt", "~/lib", "C:\Users" or "\\server", but neither "GB/s", an address nor an ONNX layer such as "/conv1/Conv".
bool startsPath(std::string_view text, std::size_t place) {
    const std::string_view lead = text.substr(0, place);
    const std::string_view rest = text.substr(place);
    if (!lead.empty() && std::string_view(" '\"`([=:;,").find(lead.back()) == nowhere) return false;
    if (rest.size() < 2 || lead.ends_with("layer ") || lead.ends_with("node '") || lead.ends_with("output '"))
        return false;
    const bool hasDrive =
        rest.size() > 2 && isLetterOrDigit(rest[0]) && rest[1] == ':' && separators.find(rest[2]) != nowhere;
    return hasDrive || rest.starts_with("~/") || rest.starts_with("\\\\") ||
           (rest[0] == '/' && rest[1] != '/' && rest[1] != ' ');
}

bool isNameOfFile(std::string_view word) {
    const std::string name = lowercase(std::string(word));
    constexpr std::array endings{".so", ".dll", ".exe", ".onnx", ".cfg", ".json", ".bin"};
    return name.find(".so.") != nowhere || std::ranges::any_of(endings, [&](auto end) { return name.ends_with(end); });
}

/// A folder's name may hold anything, so a path is taken to go on to the first name of a file, which stays. Failing
/// that, it goes on to the end of the clause of its last separator.
std::string withoutPaths(std::string text) {
    for (std::size_t start = 0; start < text.size(); ++start) {
        if (!startsPath(text, start)) continue;
        std::size_t end = start;
        std::string kept = "…";
        for (std::size_t slash = text.find_first_of(separators, start); slash != nowhere;
             slash = text.find_first_of(separators, slash + 1)) {
            end = std::min(text.find_first_of("/\\'\":;)", slash + 1), text.size());
            std::string word = text.substr(slash + 1, std::min(end, text.find_first_of(" ,", slash)) - slash - 1);
            if (word.ends_with('.')) word.pop_back();
            if (!isNameOfFile(word) || text.find_first_of(separators, slash + 1) == slash + 1 + word.size()) continue;
            end = slash + 1;
            kept.clear();
            break;
        }
        text.replace(start, end - start, kept);
    }
    return text;
}

/// Replaces identifiers wherever they stand as a word, all in one pass.
class Aliases {
public:
    void add(const std::string& name, const std::string& alias) {
        if (!name.empty()) aliases_.try_emplace(name, alias);
    }

    /// "host1", "host2" and so on, in the order in which they are first met.
    void number(const std::string& name, const std::string& kind) {
        if (!name.empty() && !aliases_.contains(name)) add(name, kind + std::to_string(++counts_[kind]));
    }

    std::string apply(std::string_view text) const {
        std::string result;
        for (std::size_t place = 0; place < text.size();) {
            const bool startsWord = place == 0 || !isPartOfName(text[place - 1]);
            const auto found = startsWord ? longestAt(text.substr(place)) : aliases_.end();
            result += found == aliases_.end() ? text.substr(place, 1) : std::string_view(found->second);
            place += found == aliases_.end() ? 1 : found->first.size();
        }
        return result;
    }

private:
    using Map = std::map<std::string, std::string, std::greater<>>;  // a name comes before its own beginnings

    Map::const_iterator longestAt(std::string_view text) const {
        for (auto each = aliases_.lower_bound(text); each != aliases_.end() && each->first[0] == text[0]; ++each) {
            const std::size_t length = each->first.size();
            if (text.starts_with(each->first) && (length == text.size() || !isPartOfName(text[length]))) return each;
        }
        return aliases_.end();
    }

    Map aliases_;
    std::map<std::string, int> counts_;
};

class Redactor {
public:
    explicit Redactor(const RunRecord& run) {
        for (const Host& host : run.info.hosts) {
            hosts_.number(host.name, "host");
            for (const NetworkPort& port : host.adapters) learnAdapter(port.name);
        }
        for (const DeviceInfo& device : run.info.devices) learn(device);
        for (const Job& job : run.info.request.jobs) {
            if (!job.team) continue;
            for (const Member& member : job.team->members) hosts_.number(member.host, "host");
            learnAdapter(job.team->adapter);
        }
        for (const Result& result : run.results) {
            for (const std::string& adapter : result.adapters) learnAdapter(adapter);
        }
    }

    void clean(RunInfo& run) const {
        for (DeviceInfo& device : run.devices) clean(device);
        for (ModelInfo& model : run.models) clean(model);
        for (Job& job : run.request.jobs) clean(job);
        for (Host& host : run.hosts) {
            host.name = hosts_.apply(host.name);
            for (NetworkPort& port : host.adapters) port.name = others_.apply(port.name);
        }
        if (run.request.deviceCount) clean(run.request.deviceCount->unreached);
        if (run.origin && !run.origin->published) run.origin->source = fileNameOf(run.origin->source);
    }

    void clean(Result& result) const {
        cleanMember(result.device);
        if (result.measurement.slowest) cleanMember(*result.measurement.slowest);
        for (PairTime& pair : result.measurement.pairs) {
            cleanMember(pair.from);
            cleanMember(pair.to);
        }
        for (StreamTime& stream : result.measurement.streams) stream.to = hosts_.apply(stream.to);
        for (auto* texts : {&result.notes, &result.rejected, &result.adapters}) clean(*texts);
        for (auto* text : {&result.reason, &result.transport}) clean(*text);
        for (Result& member : result.members) clean(member);
    }

    void clean(std::vector<std::string>& texts) const {
        for (std::string& text : texts) clean(text);
    }

private:
    /// A port's number stays: "mlx5_0:1" is "adapter1:1". Every machine has a loopback.
    void learnAdapter(const std::string& name) {
        if (name != "lo") others_.number(name.substr(0, name.find(':')), "adapter");
    }

    void learn(const DeviceInfo& device) {
        hosts_.number(device.host, "host");
        if (device.uuid) others_.add(*device.uuid, aliasOfUuid(*device.uuid));
        for (const DeviceInfo& member : device.members) learn(member);
    }

    void clean(std::string& text) const {
        for (const std::string_view lead : {lastOutputLead, mpiOutputLead})
            text.erase(std::min(text.find(lead), text.size()));
        text = hosts_.apply(others_.apply(withoutPaths(text)));
    }

    void clean(std::optional<std::string>& text) const {
        if (text) clean(*text);
    }

    static void clean(std::optional<ModelFile>& file) {
        if (!file) return;
        file->path = fileNameOf(file->path);
        for (InputValues& input : file->settings.values) input.path = fileNameOf(input.path);
    }

    /// A title may begin with the file's folder: "MiniLM model.onnx (d9fad2)".
    static void clean(ModelInfo& model) {
        clean(model.file);
        if (!model.file) return;
        if (const std::size_t name = model.title.find(model.file->path + " ("); name != nowhere)
            model.title.erase(0, name);
    }

    /// "HOST/DEVICE", where a host may well be called "cuda".
    void cleanMember(std::string& name) const {
        if (const std::size_t slash = name.find('/'); slash != nowhere)
            name.replace(0, slash, hosts_.apply(name.substr(0, slash)));
    }

    void clean(DeviceInfo& device) const {
        if (device.uuid) device.uuid = aliasOfUuid(*device.uuid);
        device.host = hosts_.apply(device.host);
        for (std::string* text : {&device.driver, &device.library}) *text = withoutPaths(*text);
        for (std::string& setting : device.overrides) setting = withoutPaths(setting);
        // It quotes a variable such as CUDA_VISIBLE_DEVICES, which may list other cards' UUIDs.
        if (const std::size_t sign = device.onlyByName.value_or("").find('='); sign != nowhere)
            device.onlyByName = device.onlyByName->substr(0, sign) + " hides it";
        clean(device.chosenBecause);
        for (DeviceInfo& member : device.members) clean(member);
    }

    void clean(Job& job) const {
        job.cacheDirectory.clear();
        job.outputDirectory.clear();
        job.modelFiles.clear();
        for (Test& test : job.tests) clean(test.file);
        if (!job.team) return;
        for (Member& member : job.team->members) member.host = hosts_.apply(member.host);
        job.team->adapter = others_.apply(job.team->adapter);
    }

    Aliases hosts_;
    Aliases others_;
};

}  // namespace

RunRecord forSharing(RunRecord run, Identifiers identifiers) {
    if (identifiers == Identifiers::kept) return run;
    const Redactor redactor(run);
    redactor.clean(run.info);
    for (Result& result : run.results) redactor.clean(result);
    for (RelatedResult& other : run.related) {
        const RunRecord own = forSharing({.info = {.devices = {other.device}}, .results = {other.result}}, identifiers);
        other.device = own.info.devices.front();
        other.result = own.results.front();
    }
    return run;
}

std::vector<RunRecord> forSharing(std::vector<RunRecord> runs, Identifiers identifiers) {
    for (RunRecord& run : runs) run = forSharing(std::move(run), identifiers);
    return runs;
}

std::vector<std::string> linesForSharing(std::vector<std::string> lines, const std::vector<DeviceInfo>& devices) {
    Redactor({.info = {.devices = devices}}).clean(lines);
    // A problem may quote a variable that names other cards.
    const std::regex uuid("(GPU|MIG)-[-0-9a-fA-F]+");
    for (std::string& line : lines) line = std::regex_replace(line, uuid, "$1-…");
    return lines;
}

}  // namespace tensordyno

// Finds the cards of either API, what they need, and why any is left out.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "engine/backends/cuda_hip/device.h"
#include "engine/backends/cuda_hip/gpu.h"
#include "engine/system/files.h"
#include "engine/system/host.h"

namespace tensordyno::cuda_hip {
namespace {

template <class T>
void addOnce(std::vector<T>& items, const T& item) {
    if (std::ranges::find(items, item) == items.end()) items.push_back(item);
}

/// As Vulkan and Linux spell it, "0000:3b:00.0", from whatever case and width the driver uses.
std::optional<std::string> normalPciAddress(const std::string& text) {
    std::array<unsigned, 4> parts{};
    char separator = 0;
    std::istringstream stream(text);
    if (!(stream >> std::hex >> parts[0] >> separator >> parts[1] >> separator >> parts[2] >> separator >> parts[3]))
        return std::nullopt;
    return formatPciAddress(parts[0], parts[1], parts[2], parts[3]);
}

std::string textFrom(int (*query)(char*, int, int), int device) {
    std::array<char, 256> text{};
    return query(text.data(), text.size() - 1, device) == success ? text.data() : "";
}

class CardBackend final : public Backend {
public:
    CardBackend(std::string apiName, ApiStarter start) : apiName_(std::move(apiName)) {
        try {
            api_ = start(found_.components);
            if (api_->driver().countDevices(&cards_) != success || cards_ == 0) {
                throw Obstacle(ProblemKind::noDevice,
                               fmt::format("{} {} finds no GPU", api_->component().name, api_->component().version),
                               "If this machine has one, see that no variable ending in VISIBLE_DEVICES hides it.");
            }
        } catch (const Obstacle& obstacle) {
            found_.problems.push_back({apiName_, obstacle.what(), obstacle.remedy, obstacle.kind});
        } catch (const std::runtime_error& lackingCall) {
            found_.problems.push_back({apiName_, lackingCall.what(), "Update the driver.", ProblemKind::oldDriver});
        }
    }

    void survey(Inventory& inventory) override {
        std::ranges::copy(found_.components, std::back_inserter(inventory.components));
        std::ranges::copy(found_.problems, std::back_inserter(inventory.problems));
        for (int ordinal = 0; ordinal < cards_; ++ordinal) {
            if (const std::optional<Equipped> equipped = examine(ordinal, inventory))
                inventory.devices.push_back(equipped->card.info);
        }
    }

    std::unique_ptr<Device> open(const std::string& id, const std::filesystem::path& cacheDirectory) override {
        for (int ordinal = 0; ordinal < cards_; ++ordinal) {
            if (id != idOf(ordinal)) continue;
            Inventory ignored;
            if (const std::optional<Equipped> equipped = examine(ordinal, ignored))
                return openCard(*api_, *equipped, cacheDirectory);
        }
        return nullptr;
    }

private:
    std::string idOf(int ordinal) const { return fmt::format("{}:{}", apiName_, ordinal); }

    /// Adds the components and problems that it meets.
    std::optional<Equipped> examine(int ordinal, Inventory& inventory) const {
        Card card = identify(ordinal);
        try {
            api_->describe(card);
            Equipped equipped{card, api_->findCompiler(card)};
            addOnce(inventory.components, equipped.compiler.component());
            tryOut(equipped);
            loadLibraries(equipped, inventory);
            return equipped;
        } catch (const Obstacle& obstacle) {
            inventory.problems.push_back(
                {apiName_, obstacle.what(), obstacle.remedy, obstacle.kind, card.info.pciAddress});
        } catch (const TestFailure& failure) {
            inventory.problems.push_back({apiName_, card.info.name + " cannot be opened", failure.what(),
                                          ProblemKind::other, card.info.pciAddress});
        }
        return std::nullopt;
    }

    Card identify(int ordinal) const {
        const Driver& driver = api_->driver();
        Card card{.device = ordinal, .info = {.id = idOf(ordinal), .api = apiName_, .physical = idOf(ordinal)}};
        driver.deviceAt(&card.device, ordinal);
        card.info.name = textFrom(driver.deviceName, card.device);
        card.info.pciAddress = normalPciAddress(textFrom(driver.pciAddress, card.device));
        card.info.driver = fmt::format("{} {}", api_->component().name, api_->component().version);
        std::size_t bytes = 0;
        driver.totalMemory(&bytes, card.device);
        card.info.memoryBytes = static_cast<Index>(bytes);
        return card;
    }

    /// A card is listed only if it can tell its memory and load a kernel, so that no test fails for want of either.
    void tryOut(const Equipped& equipped) const {
        const DeviceInfo& info = equipped.card.info;
        const Component& compiler = equipped.compiler.component();
        std::string code;
        try {
            code = equipped.compiler.compile("extern \"C\" __global__ void entry() {}").code;
        } catch (const CompileError& error) {
            throw Obstacle(ProblemKind::noCompiler,
                           fmt::format("{} {} cannot compile for {}, the target of {} ({})", compiler.name,
                                       compiler.version, info.architecture, info.name, error.what()),
                           "A part of it may be missing. Install it again, or use Vulkan.");
        }
        const Gpu gpu(*api_, equipped.card);
        std::size_t free = 0;
        std::size_t total = 0;
        if (const int error = gpu.driver().memoryInfo(&free, &total); error != success || total == 0) {
            throw Obstacle(
                ProblemKind::memoryQuery,
                fmt::format("{} was not tested: {} cannot tell its free memory ({})", info.name, info.driver,
                            api_->nameOfError(error)),
                "The kernel's driver is probably older than these libraries. Update it and restart, or use Vulkan.");
        }
        Handle module = nullptr;
        if (const int error = gpu.driver().loadModule(&module, code.data()); error != success)
            throw api_->rejectedCode(equipped.card, equipped.compiler, error);
        gpu.driver().unloadModule(module);
    }

    void loadLibraries(Equipped& equipped, Inventory& inventory) const {
        const auto titleOf = [](const Component& component) { return component.name + " " + component.version; };
        DeviceInfo& info = equipped.card.info;
        info.library = titleOf(equipped.compiler.component());
        for (const VendorLoader& loader : api_->vendorLoaders()) {
            try {
                const Component& component =
                    equipped.libraries.emplace_back(loader.load(equipped.compiler.toolkit())).component;
                info.library += ", " + titleOf(component);
                addOnce(inventory.components, component);
            } catch (const std::runtime_error& error) {
                const std::string cause = fmt::format("{} is not used: {}", loader.name, error.what());
                addOnce(inventory.problems, {apiName_, cause, loader.remedy, ProblemKind::missingLibrary});
                equipped.notes.push_back(cause + ". With it, this may be faster.");
            }
        }
    }

    std::string apiName_;
    std::unique_ptr<Api> api_;
    int cards_ = 0;
    Inventory found_;  // when the API was started
};

}  // namespace

Obstacle Api::rejectedCode(const Card& card, const Compiler& compiler, int error) const {
    return {ProblemKind::oldDriver,
            fmt::format("{} was not tested: {} does not load the {} code of {} {} ({})", card.info.name,
                        card.info.driver, card.info.architecture, compiler.component().name,
                        compiler.component().version, nameOfError(error)),
            "Update the driver, or install the compiler of the driver's own release. Vulkan needs neither."};
}

void adopt(Card& card, const Capabilities& capabilities, bool isIntegrated) {
    card.target = capabilities.target;
    card.target.hasFastSharedMemory = true;
    card.info.precisions = capabilities.precisions;
    card.info.matrixUnits = !capabilities.target.matrixUnits.empty();
    card.info.kind = isIntegrated ? DeviceKind::integratedGpu : DeviceKind::discreteGpu;
    card.info.sharedMemory = isIntegrated;
}

std::unique_ptr<Backend> makeBackend(std::string apiName, ApiStarter start) {
    return std::make_unique<CardBackend>(std::move(apiName), start);
}

}  // namespace tensordyno::cuda_hip

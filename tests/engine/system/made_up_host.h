#pragma once

#include <filesystem>
#include <fstream>
#include <random>
#include <string>

namespace tensordyno {

/// The parts of `/sys`, `/proc` and `/dev` that tell of GPUs, in a temporary folder.
class MadeUpHost {
public:
    static constexpr auto nvidia = "0x10de";
    static constexpr auto amd = "0x1002";
    static constexpr auto intel = "0x8086";

    MadeUpHost() { std::filesystem::create_directories(root_); }
    ~MadeUpHost() {
        std::error_code ignored;
        std::filesystem::remove_all(root_, ignored);
    }
    MadeUpHost(const MadeUpHost&) = delete;
    MadeUpHost& operator=(const MadeUpHost&) = delete;

    [[nodiscard]] const std::filesystem::path& root() const { return root_; }

    void addFile(const std::string& name, const std::string& text = "") const {
        std::filesystem::create_directories((root_ / name).parent_path());
        std::ofstream(root_ / name) << text << '\n';
    }

    /// A folder in its place, which not even root can open for writing.
    void addForbiddenFile(const std::string& name) const { std::filesystem::create_directories(root_ / name); }

    void addCard(const std::string& address, const std::string& vendor, const std::string& kernelDriver,
                 const std::string& pciClass = "0x030000") const {
        const std::string folder = "sys/bus/pci/devices/" + address;
        addFile(folder + "/vendor", vendor);
        addFile(folder + "/class", pciClass);
        if (!kernelDriver.empty())
            std::filesystem::create_symlink("../../drivers/" + kernelDriver, root_ / folder / "driver");
    }

private:
    std::filesystem::path root_ =
        std::filesystem::temp_directory_path() / ("tensordyno-host-" + std::to_string(std::random_device()()));
};

}  // namespace tensordyno

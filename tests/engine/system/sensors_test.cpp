#include <gtest/gtest.h>

#include <atomic>
#include <future>

#include "engine/system/sensors/monitor.h"
#include "tests/engine/system/made_up_host.h"

namespace tensordyno {
namespace {

class HostSensors : public testing::Test, public MadeUpHost {
protected:
    void addToCard(const std::string& bus, const std::string& file, const std::string& text) const {
        addFile("sys/bus/pci/devices/0000:" + bus + ":00.0/" + file, text);
    }

    [[nodiscard]] Reading readCard(const std::string& bus) const {
        return cardSensors(root(), {.pciAddress = "0000:" + bus + ":00.0"}).read();
    }
};

TEST_F(HostSensors, OfAmdsCardsAreFoundByAddressAndNotByNumber) {
    addToCard("01", "hwmon/hwmon7/power1_average", "215000000");
    addToCard("01", "hwmon/hwmon7/temp1_input", "61000");
    addToCard("01", "hwmon/hwmon7/freq1_input", "2400000000");
    addToCard("01", "hwmon/hwmon7/freq2_input", "1000000000");
    addToCard("01", "mem_info_vram_used", "4096");
    addToCard("02", "hwmon/hwmon0/power1_input", "30000000");
    addToCard("02", "hwmon/hwmon0/temp1_input", "not available");
    addToCard("02", "hwmon/hwmon0/freq1_input", "0");
    EXPECT_EQ(
        readCard("01"),
        (Reading{
            .powerW = 215, .temperatureC = 61, .clockMhz = 2400, .memoryClockMhz = 1000, .memoryUsedBytes = 4096}));
    EXPECT_EQ(readCard("02"), Reading{.powerW = 30});
    EXPECT_EQ(readCard("03"), Reading());
}

TEST_F(HostSensors, GiveTheLinkToTheSlotAndNotTheOneInsideTheCard) {
    std::string device = "sys/devices/pci0000:00";
    for (const auto& [vendor, speed, width] :
         {std::tuple(intel, "8.0", "4"), {amd, "8.0", "4"}, {amd, "16.0", "16"}, {amd, "16.0", "16"}}) {
        device += "/next";
        addFile(device + "/vendor", vendor);
        addFile(device + "/current_link_speed", std::string(speed) + " GT/s PCIe");
        addFile(device + "/current_link_width", width);
        addFile(device + "/max_link_speed", "16.0 GT/s PCIe");
        addFile(device + "/max_link_width", "16");
    }
    addFile(device + "/ras/umc_err_count", "ue: 1\nce: 7");
    addToCard("02", "current_link_speed", "Unknown");
    std::filesystem::create_directory_symlink(root() / device, root() / "sys/bus/pci/devices/0000:01:00.0");
    const Inspection found = cardSensors(root(), {.pciAddress = "0000:01:00.0"}).inspect();
    EXPECT_EQ(found.link, (PcieLink{3, 4, 4, 16}));
    EXPECT_EQ(found.eccErrors, (EccErrors{.corrected = 7, .uncorrected = 1}));
    EXPECT_EQ(cardSensors(root(), {.pciAddress = "0000:02:00.0"}).inspect().link, std::nullopt);
}

TEST_F(HostSensors, OfAmdsCardsBelieveAFlagOfHeatOnlyNearTheLimit) {
    std::string metrics(120, '\0');
    metrics.replace(0, 4, {120, 0, 1, 3});
    metrics[112] = 1;     // PPT0
    metrics[116] = 0x10;  // the hot spot
    addToCard("01", "gpu_metrics", metrics);
    addToCard("01", "hwmon/hwmon1/temp2_crit", "110000");
    addToCard("01", "hwmon/hwmon1/temp2_input", "95000");
    EXPECT_EQ(readCard("01").throttles, std::vector{Throttle::power});
    addToCard("01", "hwmon/hwmon1/temp2_input", "109000");
    EXPECT_EQ(readCard("01").throttles, (std::vector{Throttle::power, Throttle::thermal}));
    metrics[2] = 2;  // an APU's, whose layout differs
    addToCard("01", "gpu_metrics", metrics);
    EXPECT_EQ(readCard("01").throttles, std::nullopt);
}

TEST_F(HostSensors, GiveACardsIdItsPowerLimitAndItsLoad) {
    addToCard("01", "device", "0x744c");
    addToCard("01", "revision", "0xc8");
    addToCard("01", "gpu_busy_percent", "97");
    addToCard("01", "hwmon/hwmon1/power1_cap", "200000000");
    addToCard("01", "hwmon/hwmon1/power1_cap_default", "303000000");
    const Sensors sensors = cardSensors(root(), {.pciAddress = "0000:01:00.0"});
    EXPECT_EQ(sensors.inspect(),
              (Inspection{.pciId = PciId{0x744c, 0xc8}, .powerLimitW = 200, .defaultPowerLimitW = 303}));
    EXPECT_EQ(sensors.busyShare(), 0.97);
}

TEST_F(HostSensors, OfTheBatteryIgnoreAMouseAndTheMains) {
    const auto addBattery = [&](const std::string& name) {
        addFile("sys/class/power_supply/" + name + "/type", "Battery");
        addFile("sys/class/power_supply/" + name + "/status", "Discharging");
    };
    addBattery("mouse");
    addFile("sys/class/power_supply/mouse/scope", "Device");
    EXPECT_FALSE(batteryUnder(root()).isPresent);
    addBattery("BAT0");
    EXPECT_TRUE(batteryUnder(root()).isInUse);
    addFile("sys/class/power_supply/AC/online", "1");
    EXPECT_FALSE(batteryUnder(root()).isInUse);
}

TEST_F(HostSensors, OfIntelsCardsTakeNoLimitForAReading) {
    addToCard("01", "hwmon/hwmon2/power1_max", "190000000");
    addToCard("01", "hwmon/hwmon2/energy1_input", "5000000");
    addToCard("01", "tile0/gt0/freq0/act_freq", "2850");
    addToCard("01", "tile0/gt0/freq0/throttle/reason_pl1", "1");
    addToCard("01", "tile0/gt0/freq0/throttle/reason_thermal", "0");
    addToCard("02", "drm/card1/gt/gt0/rps_act_freq_mhz", "2400");
    addToCard("02", "drm/card1/gt/gt0/throttle_reason_thermal", "1");
    EXPECT_EQ(readCard("01"), (Reading{.energyJ = 5, .clockMhz = 2850, .throttles = std::vector{Throttle::power}}));
    EXPECT_EQ(readCard("02"), (Reading{.clockMhz = 2400, .throttles = std::vector{Throttle::thermal}}));
}

TEST_F(HostSensors, OfTheProcessorCountEachPackageOnceAndSurviveAWrap) {
    const auto setZone = [&](const std::string& zone, const std::string& name, const std::string& count) {
        addFile("sys/class/powercap/intel-rapl:" + zone + "/name", name);
        addFile("sys/class/powercap/intel-rapl:" + zone + "/energy_uj", count);
        addFile("sys/class/powercap/intel-rapl:" + zone + "/max_energy_range_uj", "100000000");
    };
    const std::string throttleCount = "sys/devices/system/cpu/cpu0/thermal_throttle/package_throttle_count";
    setZone("0", "package-0", "95000000");
    setZone("0:0", "core", "1000000");
    addFile("sys/class/hwmon/hwmon0/name", "nvme");
    addFile("sys/class/hwmon/hwmon0/temp1_input", "99000");
    addFile("sys/class/hwmon/hwmon1/name", "coretemp");
    addFile("sys/class/hwmon/hwmon1/temp1_input", "70000");
    addFile("sys/devices/system/cpu/cpufreq/policy0/scaling_cur_freq", "800000");
    addFile("sys/devices/system/cpu/cpufreq/policy1/scaling_cur_freq", "4200000");
    addFile(throttleCount, "12");
    const Sensors sensors = processorSensors(root());
    EXPECT_EQ(sensors.read(),
              (Reading{.energyJ = 0, .temperatureC = 70, .clockMhz = 4200, .throttles = std::vector<Throttle>()}));

    setZone("0", "package-0", "3000000");
    setZone("0:0", "core", "6000000");
    addFile(throttleCount, "13");
    const Reading later = sensors.read();
    EXPECT_DOUBLE_EQ(later.energyJ.value(), 8);
    EXPECT_EQ(later.throttles, std::vector{Throttle::thermal});
}

TEST(SensorMonitor, CountsTheEnergyOfItsWindowAloneAndDerivesPower) {
    std::atomic<double> joules = 10;
    std::promise<void> gotPower;
    std::once_flag once;
    SensorMonitor monitor({"made up", [&] { return Reading{.energyJ = joules}; }}, [&](const Reading& reading) {
        if (reading.powerW > 0) std::call_once(once, [&] { gotPower.set_value(); });
    });
    monitor.openWindow();  // of a test that fails
    joules = 100;
    gotPower.get_future().wait();
    monitor.openWindow();
    joules = 130;
    EXPECT_EQ(monitor.closeWindow().energyJ, 30);
}

}  // namespace
}  // namespace tensordyno

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/core/protocol.h"

namespace tensordyno {

/// Tells from a team's events when it has stalled, and whose fault that is. One member's silence means nothing, since
/// it may be waiting for another.
class VitalSigns {
public:
    VitalSigns(TeamPlan plan, std::optional<double> silenceLimitS);

    /// For the next job of the same runners.
    void restart(TeamPlan plan);

    void hear(int rank, const Event& event);
    void letPass(double seconds);

    /// The cause and the remedy.
    [[nodiscard]] std::optional<std::string> stall() const;

private:
    struct Signs {
        bool hasStarted = false;
        bool isConnected = false;  ///< its pulses get through
        Doing doing = Doing::working;
        double pulselessS = 0;
        double silentS = 0;
        double patienceS = defaultPatienceS;
    };

    [[nodiscard]] std::string namesOf(const auto& concerns) const;
    [[nodiscard]] std::string failedStart(double limitS) const;
    [[nodiscard]] std::string standstill(double limitS) const;
    [[nodiscard]] std::string lostPulse(double limitS) const;

    TeamPlan plan_;
    std::optional<double> silenceLimitS_;
    std::vector<Signs> signs_;
};

}  // namespace tensordyno

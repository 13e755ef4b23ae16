#pragma once

#include "tests/app/cli_fixture.h"

namespace tensordyno {

/// The real command line, runner and backends, on the stand-in drivers.
class OnStandIns : public CliFixture {
protected:
    OnStandIns() : CliFixture(REAL_CLI) {
        set("OMP_WAIT_POLICY", "passive");
        set("STAND_IN_LOG", path("log"));
        set("CUDA_VISIBLE_DEVICES", "0,1,2");
        set("HIP_VISIBLE_DEVICES", "0");
        install({"cuda-driver", "nvrtc12", "nvrtc13", "rocm6"});
    }

    ~OnStandIns() override {
        for (const char* name : names_) qunsetenv(name);
    }

    void set(const char* name, const QString& value) {
        qputenv(name, value.toUtf8());
        names_.push_back(name);
    }

    void install(QStringList folders) {
        for (QString& folder : folders) folder.prepend(STAND_INS "/");
        set("TENSORDYNO_LIBRARY_PATH", folders.join(':'));
    }

private:
    std::vector<const char*> names_;
};

}  // namespace tensordyno

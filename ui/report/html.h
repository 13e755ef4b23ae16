#pragma once

#include "ui/report/picture.h"

namespace tensordyno {

/// One page with every chart and table of these runs. It needs no other file, and holds no script.
QByteArray htmlReport(const Subject& subject, const Theme& theme);

}  // namespace tensordyno

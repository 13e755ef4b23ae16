// What a report says, whether it becomes HTML or PDF.
#pragma once

#include <variant>

#include "engine/analysis/text/review_tables.h"
#include "ui/report/picture.h"

namespace tensordyno {

struct Report {
    using Block = std::variant<Poster::Caption, Drawing, ReviewTable>;

    std::vector<Poster::Caption> heading;  ///< its title first
    QImage logo;
    std::vector<Block> blocks;  ///< no table is too wide to print
};

Report reportOf(const Subject& subject);

QByteArray pdfReport(const Subject& subject, const Theme& theme);

}  // namespace tensordyno

#include "ui/report/html.h"

#include <array>

#include "ui/report/report.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

// A piece of a chart fits a printed page, upright or lying.
constexpr QSize mostChartSize(1000, 620);

constexpr auto head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
html { background: %1; color: %2; print-color-adjust: exact; -webkit-print-color-adjust: exact; }
body { max-width: 1000px; margin: 2em auto; padding: 0 1em; font: 15px/1.45 system-ui, sans-serif; }
h1 { margin: 0; }
h2 { margin: 1.6em 0 0.4em; }
h1, h2, h3 { break-after: avoid; overflow-wrap: anywhere; }
p { margin: 0.3em 0; white-space: pre-wrap; overflow-wrap: anywhere; }
img { float: right; max-width: 200px; max-height: 60px; margin-left: 1em; }
svg { display: block; clear: both; width: 100%; height: auto; margin: 1.6em 0; break-inside: avoid; }
table { width: 100%; border-collapse: collapse; margin: 1em 0; font-size: 13px; }
tr { break-inside: avoid; }
th, td { padding: 0.3em 0.6em; border-bottom: 1px solid %3; text-align: left; vertical-align: top; }
th, .subtitle, .note { color: %4; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
.tests td:nth-child(-n + 2) { min-width: 11em; }
.long { overflow-wrap: anywhere; }
.figure { font-size: 18px; font-weight: 600; }
.warning { color: %5; }
@media print { body { margin: 0; padding: 0; font-size: 12px; } table { font-size: 9.5px; } }
</style>
)";

/// Text reaches the page only through this, which escapes it.
QString element(const QString& tag, const QString& text, const QString& look = {}) {
    return QString("<%1%2>%3</%1>\n").arg(tag, look.isEmpty() ? look : " class=\"" + look + '"', text.toHtmlEscaped());
}

QString htmlOf(const Poster::Caption& caption, const Theme& /*theme*/) {
    constexpr std::array tags{"h1", "p", "p", "p", "p", "p", "h2", "h3"};
    constexpr std::array looks{"", "subtitle", "", "figure", "note", "warning", "", ""};
    const auto look = static_cast<std::size_t>(caption.look);
    return element(tags.at(look), caption.text, looks.at(look));
}

QString htmlOf(const Drawing& drawing, const Theme& theme) {
    QString html;
    const QFont font = posterFont(15);
    for (const Drawing& piece : piecesOf(drawing, mostChartSize.height(), font))
        html += QString::fromUtf8(svgOf(piece, mostChartSize.width(), theme, font));
    return html;
}

/// Only a word that could push a column off the page is broken.
QString cellOf(const char* tag, const QString& text, bool isNumber) {
    constexpr qsizetype longestWord = 16;
    QStringList looks;
    if (isNumber) looks.append("number");
    if (std::ranges::any_of(text.split(' '), [](const QString& word) { return word.size() > longestWord; }))
        looks.append("long");
    return element(tag, text, looks.join(' '));
}

QString htmlOf(const ReviewTable& table, const Theme& /*theme*/) {
    QString html;
    for (const std::vector<std::string>& row : table.texts()) {
        const bool isHeading = html.isEmpty();
        html += isHeading ? "<thead><tr>" : "<tr>";
        for (std::size_t column = 0; column < row.size(); ++column)
            html += cellOf(isHeading ? "th" : "td", toQString(row[column]), table.hasNumbers(column));
        html += isHeading ? "</tr></thead>\n" : "</tr>\n";
    }
    return (table.leadingColumns > 2 ? "<table class=\"tests\">\n" : "<table>\n") + html + "</table>\n";
}

}  // namespace

QByteArray htmlReport(const Subject& subject, const Theme& theme) {
    const Report report = reportOf(subject);
    QString html = QString(head).arg(theme.surface.name(), theme.text.name(), theme.border.name(), theme.muted.name(),
                                     theme.warning.name());
    html += element("title", report.heading.front().text);
    if (!report.logo.isNull())
        html += R"(<img alt="" src="data:image/png;base64,)" + pngOf(report.logo).toBase64() + "\">\n";
    for (const Poster::Caption& caption : report.heading) html += htmlOf(caption, theme);
    for (const Report::Block& block : report.blocks)
        html += std::visit([&](const auto& each) { return htmlOf(each, theme); }, block);
    return (html + "</html>\n").toUtf8();
}

}  // namespace tensordyno

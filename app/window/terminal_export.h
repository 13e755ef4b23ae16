// The command line links no display library, so it has this program draw its charts and reports.
#pragma once

class QCommandLineParser;
class QString;

namespace tensordyno {

/// They are no part of the help.
void addExportOptions(QCommandLineParser& parser);

/// Reads the choices as JSON from standard input, and prints the files that it has written.
void exportForTerminal(const QCommandLineParser& parser, const QString& historyPath);

}  // namespace tensordyno

// Every page in a small window.
#include <QScrollArea>
#include <QScrollBar>

#include "tests/made_up_team.h"
#include "tests/ui/window_fixture.h"
#include "ui/theme.h"

namespace tensordyno {
namespace {

const QSize smallScreen(1280, 720);

class Layout : public Window, public testing::WithParamInterface<ThemeChoice> {
protected:
    void openSmall() {
        open();
        applyTheme(GetParam());
        window().resize(smallScreen);
        label("nothing is downloaded");
    }

    void inspect(const QString& page) {
        SCOPED_TRACE(page.toStdString());
        settle();
        EXPECT_EQ(window().size(), smallScreen);
        for (QWidget* widget : window().findChildren<QWidget*>()) {
            if (widget->isVisible()) inspect(*widget);
        }
        keepScreenshot(page + "-" + toQString(nameOf(GetParam())));
    }

    static void inspect(const QWidget& widget) {
        const char* type = widget.metaObject()->className();
        if (const auto* area = qobject_cast<const QScrollArea*>(&widget)) {
            EXPECT_EQ(area->horizontalScrollBar()->maximum(), 0) << "the page is wider than the window";
        }
        const auto* pressed = qobject_cast<const QAbstractButton*>(&widget);
        if ((widget.focusPolicy() & Qt::TabFocus) != 0 && (pressed == nullptr || pressed->text().isEmpty())) {
            EXPECT_FALSE(widget.accessibleName().isEmpty()) << type;
        }
        if (const auto* text = qobject_cast<const QLabel*>(&widget); text != nullptr && text->wordWrap()) {
            EXPECT_GE(text->height(), text->heightForWidth(text->width())) << text->text().toStdString();
        }
        if (qobject_cast<const QPushButton*>(&widget) != nullptr) {
            EXPECT_GE(widget.width(), widget.sizeHint().width()) << pressed->text().toStdString();
        }
    }
};

TEST_P(Layout, OfEmptyPagesFits) {
    openSmall();
    for (const QString page : {"Benchmark", "Compare", "History", "Models", "System"}) {
        click(page + " page");
        if (page == "Models") named<QTableView>("Layers");
        inspect("empty-" + page.toLower());
    }
}

TEST_P(Layout, OfEightDevicesAndFortyTwoTestsFits) {
    qputenv("STAND_IN_GPUS", "eight");
    qputenv("STAND_IN_SENSORS", "1");
    qputenv("STAND_IN_FAULT", "inception-v3@cuda:0:waits");
    std::vector runs{made_up::runOnCards(8, "aaaaaaaaaaaa"), made_up::runOnCards(8, "bbbbbbbbbbbb")};
    runs[1].info.started = "2026-01-20T03:04:05Z";
    runs[1].info.devices[0].driver = "A newer made-up driver";
    history().importRuns(runs);
    openSmall();
    inspect("full-first-screen");
    chooseSuite("ai-benchmark");
    click("Options");
    inspect("full-benchmark");
    click("Start");
    label("Test 3 of 336");
    click("Skip this test");
    label("training, live");
    inspect("full-running");
    click("Stop");
    button("New run");

    click("History page");
    clickRow(named<QTableView>("Runs"), 1);
    inspect("full-history");
    click("Trend");
    inspect("full-trend");
    click("Back to the list");
    click("Open");
    inspect("full-results");
    click("Compare");
    inspect("full-compare");
    click("System page");
    inspect("full-system");
}

TEST_P(Layout, OfAnAcceptanceFits) {
    history().importRuns(std::vector{made_up::acceptanceOf(8)});
    openSmall();
    click("History page");
    clickRow(named<QTableView>("Runs"), 0);
    click("Open");
    inspect("acceptance");
}

INSTANTIATE_TEST_SUITE_P(Themes, Layout, testing::Values(ThemeChoice::light, ThemeChoice::dark),
                         [](const auto& each) { return std::string(nameOf(each.param)); });

}  // namespace
}  // namespace tensordyno

// Check my card, from the first screen to what is shared.
#include <QClipboard>
#include <QScrollArea>
#include <QScrollBar>
#include <QTextBlock>
#include <QTextBrowser>

#include "tests/made_up_checkup.h"
#include "tests/ui/window_fixture.h"
#include "ui/charts/ladder_view.h"
#include "ui/theme.h"

namespace tensordyno {
namespace {

class CheckMyCard : public Window {
protected:
    void check(const char* scene) {
        qputenv("STAND_IN_CARD", scene);
        open();
        window().resize(1280, 720);
        runToTheEnd();
    }

    void expectNoScrolling(const QString& name) {
        for (const ThemeChoice theme : {ThemeChoice::dark, ThemeChoice::light}) {
            applyTheme(theme);
            settle();
            EXPECT_EQ(window().size(), QSize(1280, 720));
            EXPECT_EQ(named<QScrollArea>("Page contents")->verticalScrollBar()->maximum(), 0);
            EXPECT_EQ(named<QScrollArea>("Page contents")->horizontalScrollBar()->maximum(), 0);
            keepScreenshot(name + "-" + toQString(nameOf(theme)));
        }
    }

    QString ladder() { return named<LadderView>("Ladder")->accessibleDescription(); }

    void share(Qt::Key choice) {
        QMenu* menu = named<QPushButton>("Share")->menu();
        QTimer::singleShot(0, menu, [menu, choice] { QTest::keyClick(menu, choice); });
        click("Share");
    }
};

struct Scene {
    const char* card;
    const char* headline;
    const char* rating;
};

class Headlines : public CheckMyCard, public testing::WithParamInterface<Scene> {};

TEST_P(Headlines, AndAllAnswersAreOnTheFirstScreen) {
    const auto [card, headline, rating] = GetParam();
    check(card);
    const auto* verdict = shown<QLabel>([](QLabel* each) { return each->property("role") == "verdict"; });
    EXPECT_EQ(verdict->accessibleName().toStdString(), headline);
    label(rating);
    EXPECT_TRUE(ladder().contains("Your "));
    label("needs 18 GB");
    expectNoScrolling(QString("checkup-") + card);
}

INSTANTIATE_TEST_SUITE_P(
    Cards, Headlines,
    testing::Values(
        Scene{"healthy", "Healthy: This card is healthy", "Yes: that is normal for the GeForce RTX 4070"},
        Scene{"hot", "Needs attention: It gets too hot, and slows down at 91 °C", "Yes"},
        Scene{"narrow", "Needs attention: It has only 4 of its 16 PCIe lanes", "Yes"},
        Scene{"half-bandwidth", "Needs attention: Its memory reaches only 52 % of its rating", "No: that is too slow"},
        Scene{"flipped-bit", "Faulty: It computed wrong numbers in the test “Burn-in”", "Yes"},
        Scene{"laptop", "Not judged: No fault was found, but its speed is not judged", "Not judged. Each laptop"},
        Scene{"unknown", "Not judged: No fault was found, but its speed is not judged", "no rating for this card"}),
    [](const auto& each) { return QString(each.param.card).remove('-').toStdString(); });

TEST_F(CheckMyCard, TheFirstScreenHasNoJargonAndNeedsNoScrolling) {
    qputenv("STAND_IN_CARD", "healthy");
    open();
    window().resize(1280, 720);
    label("nothing is downloaded");
    for (const QLabel* each : window().findChildren<QLabel*>()) {
        const bool isJargon =
            each->text().contains("cuDNN") || each->text().contains("0000:") || each->text().contains("vulkan:");
        EXPECT_FALSE(isJargon && each->isVisible()) << each->text().toStdString();
    }
    expectNoScrolling("first-screen");
    click("Your card may be faster with its maker's libraries");
    label("Install cuDNN.");
}

TEST_F(CheckMyCard, RanksEarlierCardsAndMeasuresItsEstimates) {
    history().importRuns(std::vector{made_up::checkupOf(made_up::cardNamed("old"))});
    check("healthy");
    EXPECT_TRUE(ladder().contains("Your GeForce GTX 1080 · 52 tokens/s · Tensordyno, 2026-05-02"));
    EXPECT_FALSE(ladder().contains("RTX 5090"));
    expectNoScrolling("checkup-earlier");
    click("All cards");
    EXPECT_TRUE(ladder().contains("GeForce RTX 5090 · 300 tokens/s · llama.cpp"));
    expectNoScrolling("checkup-all-cards");
    click("Training");
    EXPECT_TRUE(ladder().contains("Your GeForce GTX 1080 · 252 images/s · Tensordyno, 2026-05-02, batch 112"));

    label("about 400 tokens/s");
    click("Measure them");
    EXPECT_EQ(label("450 tokens/s")->text(), "450 tokens/s");
}

TEST_F(CheckMyCard, IsSharedAsAPictureOrAsText) {
    check("narrow");
    share(Qt::Key_T);
    const QString text = QApplication::clipboard()->text();
    EXPECT_TRUE(text.contains("Needs attention: It has only 4 of its 16 PCIe lanes"));
    EXPECT_FALSE(text.contains("0000:01"));
    share(Qt::Key_P);
    const QImage picture = QImage::fromData(saveAs(path("checkup.png")));
    EXPECT_EQ(picture.size(), QSize(1920, 1080));
    keepScreenshot("checkup-shared", picture);
    share(Qt::Key_C);
    EXPECT_EQ(QApplication::clipboard()->image(), picture);
}

TEST_F(CheckMyCard, ASkippedTestIsMadeUpInTheSameRun) {
    qputenv("STAND_IN_CARD", "healthy");
    qputenv("STAND_IN_FAULT", "whisper-small:waits");
    open();
    click("Start");
    label("Test 6 of 8");
    click("Skip this test");
    label("The check is not complete");
    const RunRecord before = history().load("last");
    qunsetenv("STAND_IN_FAULT");
    click("Make up skipped tests");
    label("This card is healthy");
    ASSERT_EQ(history().list().size(), 1U);
    EXPECT_EQ(history().list()[0].verified, 8);
    const RunRecord after = history().load("last");
    EXPECT_EQ(after.results.at(5).work.model, "whisper-small");
    EXPECT_EQ(after.results.at(6), before.results.at(6));

    History elsewhere(path("elsewhere.db"));
    elsewhere.importRuns({&before, 1});
    EXPECT_EQ(elsewhere.importRuns({&after, 1}).at(0), Arrival::extended);
    EXPECT_EQ(elsewhere.load("last").results, after.results);
}

TEST_F(CheckMyCard, OtherSuitesAlsoLeadWithWhatHoldsACardBack) {
    qputenv("STAND_IN_CARD", "narrow");
    openSuite("quick");
    runToTheEnd();
    EXPECT_LT(label("only 4 of its 16 PCIe lanes")->mapTo(&window(), QPoint()).y(),
              label("results were verified")->mapTo(&window(), QPoint()).y());
}

TEST_F(CheckMyCard, HelpHasTheManualOffline) {
    open();
    QTest::keyClick(&window(), Qt::Key_F1);
    auto* manual = named<QTextBrowser>("Manual");
    EXPECT_TRUE(manual->toPlainText().contains("Check my card"));
    emit manual->anchorClicked(QUrl("../reference/sensors.md#derived-figures"));
    EXPECT_EQ(manual->textCursor().block().text(), "Derived figures");
    click("Back");
    EXPECT_TRUE(manual->source().path().endsWith("benchmark-a-card.md"));
}

}  // namespace
}  // namespace tensordyno

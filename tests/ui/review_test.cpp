// A reviewer's whole job by clicks: one list, six cards, two histories, and every export.
#include <QClipboard>
#include <QHeaderView>
#include <QListWidget>
#include <QXmlStreamReader>

#include "db/files.h"
#include "tests/ui/window_fixture.h"

namespace tensordyno {
namespace {

const QString oddName = "=Strix <b>OC</b> | R&D";
const QString title = "Six <cards> & more";

class Review : public Window {
protected:
    Review() { qputenv("STAND_IN_CARD", "review-0"); }

    static void fit(int card) { qputenv("STAND_IN_CARD", "review-" + QByteArray::number(card)); }

    static void type(QWidget* field, const QString& text) {
        QTest::keyClick(field, Qt::Key_A, Qt::ControlModifier);
        QTest::keyClicks(field, text);
    }

    void giveName(const QString& name) {
        type(named<QComboBox>("Name"), name);
        click("OK");
    }

    void makeList() {
        openSuite("single-models");
        click("VGG-16");
        click("Add these tests to a list…");
        giveName("Spring");
        click("VGG-16");
        click("Inference");
        click("Training");
        click("Options");
        choose("Precision", "fp16");
        QTest::keyClicks(named<QLineEdit>("Batch"), "64");
        click("Add these tests to a list…");
        giveName("Spring");
        click("All choices");
        click("Spring");
        label("3 tests, about");
    }

    void runListOn(int card) {
        fit(card);
        open();
        label("nothing is downloaded");
        click("Spring");
        runToTheEnd();
    }

    void runOnAnotherMachine() {
        fit(4);
        openHistoryAt(path("elsewhere/history.db"));
        label("nothing is downloaded");
        click("More suites");
        click("Open a list of tests…");
        chooseFile(path("spring.json"));
        label("3 tests, about");
        runToTheEnd();
        fit(5);
        open();
        label("nothing is downloaded");
        click("History page");
        clickRow(named<QTableView>("Runs"), 0);
        click("Run on the fitted card");
        button("New run");
        click("History page");
        named<QTableView>("Runs")->selectAll();
        exportAs(Qt::Key_J, path("elsewhere.json"));
    }

    QModelIndex cellOf(const QString& card, const QString& heading) {
        const QAbstractItemModel* model = named<QTableView>("Cards")->model();
        const std::vector<std::string> headings = textsOf(*model).front();
        const QModelIndexList rows = model->match(model->index(0, 0), exportRole, card, 1, Qt::MatchExactly);
        return rows.value(0).siblingAtColumn(
            static_cast<int>(std::ranges::find(headings, heading.toStdString()) - headings.begin()));
    }

    void edit(const QString& card, const QString& heading, const QString& text) {
        auto* table = named<QTableView>("Cards");
        const QPoint place = table->visualRect(cellOf(card, heading)).center();
        QTest::mouseClick(table->viewport(), Qt::LeftButton, {}, place);
        if (heading == "Card") QTest::mouseDClick(table->viewport(), Qt::LeftButton, {}, place);
        auto* editor = shown<QLineEdit>([&](QLineEdit* each) { return table->isAncestorOf(each); });
        type(editor, text);
        QTest::keyClick(editor, Qt::Key_Return);
        settle();
    }

    void giveTitleAndLogo() {
        QImage logo(900, 300, QImage::Format_RGB32);
        logo.fill(Qt::magenta);
        logo.save(path("logo.png"));
        ASSERT_TRUE(pick("Export", {"Preview, title and logo…"}));
        type(named<QLineEdit>("Title"), title);
        click("Logo…");
        chooseFile(path("logo.png"));
        button("No logo");
        label("Page 1 of 1 · 1920 pixels wide, 1080 high");
        keepScreenshot("review-preview", named<QLineEdit>("Title")->window()->grab().toImage());
        click("Close");
    }

    static QStringList textsIn(const QByteArray& svg) {
        QStringList texts;
        QXmlStreamReader reader(svg);
        while (!reader.atEnd()) {
            if (reader.readNext() == QXmlStreamReader::StartElement && reader.name() == u"text")
                texts.append(reader.readElementText());
        }
        EXPECT_FALSE(reader.hasError()) << reader.errorString().toStdString();
        return texts;
    }

    void expectCharts() {
        const QImage overall = QImage::fromData(exportAs(Qt::Key_P, path("overall.png")));
        EXPECT_EQ(overall.size(), QSize(1920, 1080));
        EXPECT_EQ(overall.pixelColor(1800, 100), QColor(Qt::magenta));
        const QStringList texts = textsIn(exportAs(Qt::Key_G, path("overall.svg")));
        for (const QString& text : {title, oddName, QString("Arc B580 Graphics"), QString("100 %")})
            EXPECT_TRUE(texts.contains(text)) << text.toStdString();
        EXPECT_TRUE(texts.join("").contains("throttled"));
        click("By test");
        keepScreenshot("review-tests");
        exportAs(Qt::Key_P, path("tests.png"));
        EXPECT_EQ(QImage(path("tests-page-2.png")).size(), QSize(1920, 1080));
    }

    void expectTablesAndReports() {
        ASSERT_TRUE(pick("Export", {"Tables for an article", "Test by test", "As Markdown…"}));
        EXPECT_TRUE(saveAs(path("tests.md"))
                        .startsWith(R"(| Test | Work | Unit | =Strix \<b\>OC\</b\> \| R\&D | Radeon RX 7900 XTX |)"));
        ASSERT_TRUE(pick("Export", {"Tables for an article", "Cards and scores", "As CSV…"}));
        EXPECT_TRUE(saveAs(path("cards.csv")).contains("\r\nGeForce RTX 4070,100,220,100,599,100,Vulkan,\r\n"));
        const QString html = exportAs(Qt::Key_H, path("report.html"));
        EXPECT_LT(html.indexOf("Overall speed"), html.indexOf("<table>"));
        EXPECT_TRUE(html.contains("<h1>Six &lt;cards&gt; &amp; more</h1>"));
        EXPECT_FALSE(html.contains("<b>"));
        EXPECT_TRUE(exportAs(Qt::Key_D, path("report.pdf")).contains("/FontFile2"));
    }
};

TEST_F(Review, OfSixCardsFromTwoHistories) {
    makeList();
    click("Save a copy…");
    saveAs(path("spring.json"));
    for (const int card : {0, 0, 1, 2, 3}) runListOn(card);
    runOnAnotherMachine();

    openHistoryAt(historyPath());
    window().resize(1280, 720);
    click("History page");
    click("Import…");
    chooseFile(path("elsewhere.json"));
    label("Imported: 2 new");
    click("Compare page");
    EXPECT_EQ(named<QTableView>("Cards")->model()->rowCount(), 6) << "the newest run of each card";
    click("History page");
    named<QTableView>("Runs")->selectAll();
    click("Compare");
    EXPECT_EQ(named<QTableView>("Cards")->model()->rowCount(), 7);
    ASSERT_TRUE(pick("Options", {"Merge the runs of each card"}));
    ASSERT_TRUE(pick("Baseline", {"GeForce RTX 4070"}));

    edit("GeForce RTX 4090", "Card", oddName);
    edit(oddName, "Price", "$1,999");
    edit("GeForce RTX 4070", "Price", "599");
    ASSERT_TRUE(pick("Highlight", {"Radeon RX 7900 XTX"}));
    // (83 / 30) to the power of the three tests' mean exponent, and that for 1999 against 599.
    EXPECT_EQ(chartText().section('\n', 1, 1), oddName + ": 235 % · ▲ 135 % faster");
    EXPECT_EQ(cellOf(oddName, "For the money, %").data(), "70");
    EXPECT_TRUE(chartText().endsWith("▼ 50 % slower · throttled"));
    giveTitleAndLogo();
    ASSERT_TRUE(pick("Saved comparisons", {"Save as…"}));
    giveName("Spring review");
    settle();
    keepScreenshot("review-overall");

    open();
    window().resize(1280, 720);
    click("Compare page");
    ASSERT_TRUE(pick("Saved comparisons", {"Spring review"}));
    expectCharts();
    expectTablesAndReports();
    exportAs(Qt::Key_J, path("review.json"));
    click("History page");
    keepScreenshot("review-history");

    openHistoryAt(path("editor/history.db"));
    click("History page");
    click("Import…");
    chooseFile(path("review.json"));
    label("Imported: 7 new");
    click("Compare page");
    ASSERT_TRUE(pick("Saved comparisons", {"Spring review"}));
    EXPECT_EQ(cellOf(oddName, "Price").data(exportRole), "1,999");
}

TEST_F(Review, TheTableIsSortedAndCopiedAndTestsAreChosen) {
    makeList();
    for (const int card : {0, 1, 3}) runListOn(card);
    click("Compare");
    auto* table = named<QTableView>("Cards");
    const QHeaderView* header = table->horizontalHeader();
    QTest::mouseClick(header->viewport(), Qt::LeftButton, {}, {20, 10});
    edit("GeForce RTX 4090", "Card", "=1+1");
    table->setFocus();
    QTest::keyClick(table, Qt::Key_A, Qt::ControlModifier);
    useContextMenu(table, Qt::Key_O);
    const QStringList lines = QApplication::clipboard()->text().split('\n');
    EXPECT_TRUE(lines.at(0).startsWith("Card\tSpeed, %\t"));
    EXPECT_TRUE(lines.at(1).startsWith("'=1+1\t235\t"));
    EXPECT_TRUE(lines.at(3).startsWith("GeForce RTX 4070\t100\t"));

    edit("=1+1", "Price", "cheap");
    label("a price is a positive number");
    click("OK");
    click("Tests");
    click("None");
    EXPECT_FALSE(button("OK")->isEnabled());
    named<QListWidget>("Tests to compare")->item(2)->setCheckState(Qt::Checked);
    click("OK");
    EXPECT_TRUE(chartText().section('\n', 0, 0).endsWith("ResNet-50 training · batch 64 · 224x224 · fp16 · sgd"));
}

TEST_F(Review, AListNamesItsBadLineReadsItsModelsAndCanBeShortened) {
    writeExport(path("net.onnx"), "made up");
    writeExport(path("bad.json"), "{\"tests\": [\n{\"model\": \"vgg-16\"},\n{\"model\": \"vgg-16\", \"bacth\": 2}]}");
    writeExport(path("own.json"), R"({"tests": [{"model": "net.onnx"}, {"model": "vgg-16"}]})");
    open();
    label("nothing is downloaded");
    click("More suites");
    click("Open a list of tests…");
    chooseFile(path("bad.json"));
    label("line 3");
    click("OK");
    click("Open a list of tests…");
    chooseFile(path("own.json"));
    label("2 tests, about");
    click("Remove tests…");
    named<QListWidget>("Tests to keep")->item(1)->setCheckState(Qt::Unchecked);
    click("OK");
    label("1 test, about");
    runToTheEnd();
    EXPECT_EQ(history().load("last").results.at(0).work.model, "onnx-0123");
    EXPECT_EQ(history().list().at(0).workload, "own");
    EXPECT_TRUE(contentsOf(path("own.json")).contains("vgg-16")) << "the window changes only its own copy";
}

}  // namespace
}  // namespace tensordyno

// The example in docs/examples/file_search.
#include <QPointer>
#include <QTemporaryDir>

#include "application.hpp"
#include "file_search/window.hpp"

namespace weft {
namespace {

using namespace support;
using example::SearchState;
using example::SearchWindow;

class SearchFolder {
 public:
  SearchFolder() {
    QDir(folder_.path()).mkdir("inner");
    for (int i = 0; i < kFillers; ++i) write(QString("inner/%1.txt").arg(i), "filler\n");
    write("a.txt", "warp\n<b>Weft</b>\nweft again");
    write("binary", QByteArray("\0weft", 5));
  }

  void write(const QString& name, const QByteArray& bytes) const {
    QFile file(folder_.filePath(name));
    EXPECT_TRUE(file.open(QFile::WriteOnly) && file.write(bytes) == bytes.size());
  }
  QString path() const { return folder_.path(); }

  static constexpr int kFillers = 450;

 private:
  QTemporaryDir folder_;
};

template <class Widget>
Widget& part(const QWidget& window, const char* name = nullptr) {
  return *window.findChild<Widget*>(name, Qt::FindDirectChildrenOnly);
}

QString status_line(const QWidget& window) { return part<QLabel>(window).text(); }

class FileSearchInVirtualTime : public WithApplication {
 protected:
  const SearchFolder folder_;
  test::TestScheduler clock_{with_qt()};
};

TEST_F(FileSearchInVirtualTime, SearchesOnceTheTypingPausesAndShowsTheHitsAsText) {
  const SearchWindow window(QDir().relativeFilePath(folder_.path()));
  for (const char* text : {"w", "we", "weft"}) {
    part<QLineEdit>(window).setText(text);
    clock_.advance_by(199ms);
    EXPECT_EQ(status_line(window), "Type to search");
  }
  clock_.advance_by(1ms);
  EXPECT_EQ(status_line(window), "Hits: 2. Files: 452 of 452");
  const QTreeWidgetItem& first = *part<QTreeWidget>(window).topLevelItem(0);
  EXPECT_EQ(first.text(0) + ':' + first.text(1) + ' ' + first.text(2), "a.txt:2 <b>Weft</b>");
  EXPECT_FALSE(part<QPushButton>(window, "cancel").isEnabled());

  part<QLineEdit>(window).setText("warp");
  clock_.run_until_idle();
  EXPECT_EQ(part<QTreeWidget>(window).topLevelItemCount(), 1);
}

TEST_F(FileSearchInVirtualTime, StreamsItsHitsAndKeepsThemWhenCancelled) {
  const SearchWindow window(folder_.path());
  QObject::connect(&part<QProgressBar>(window), &QProgressBar::valueChanged, [&](int searched) {
    if (searched != 0) part<QPushButton>(window, "cancel").click();
  });
  part<QLineEdit>(window).setText("filler");
  clock_.run_until_idle();
  EXPECT_TRUE(status_line(window).endsWith("Files: 200 of 452. Cancelled")) << status_line(window).toStdString();
  EXPECT_GE(part<QTreeWidget>(window).topLevelItemCount(), 198);
}

TEST_F(FileSearchInVirtualTime, ReportsAMissingFolderAndTooManyHitsAndGoesOn) {
  folder_.write("many", QByteArray("weft\n").repeated(6000));
  example::SearchViewModel model(folder_.path() + "/missing");
  model.type("weft");
  clock_.run_until_idle();
  EXPECT_TRUE(model.state().value().error.startsWith("there is no folder"));
  model.open(folder_.path());
  clock_.run_until_idle();
  EXPECT_EQ(model.state().value().phase, SearchState::Phase::TooMany);
  EXPECT_EQ(model.state().value().hits.size(), example::kMostHits);
}

using FileSearch = WithMainLoop;

TEST_F(FileSearch, FindsEverythingOnRealThreadsInAFolderThatItsDialogChose) {
  const SearchFolder folder;
  const SearchWindow window(folder.path());
  part<QPushButton>(window, "choose").click();
  part<QFileDialog>(window).selectFile(folder.path() + "/inner");
  static_cast<QDialog&>(part<QFileDialog>(window)).accept();
  part<QLineEdit>(window).setText("filler");
  run_until([&] { return status_line(window) == "Hits: 450. Files: 450 of 450"; });
  EXPECT_EQ(part<QTreeWidget>(window).topLevelItemCount(), SearchFolder::kFillers);
}

// The search may run to its end between two looks, so each moment is a condition that stays true.
TEST_F(FileSearch, ClosesInMidSearchAndWithItsDialogOpen) {
  const SearchFolder folder;
  using Moment = std::pair<const char*, int>;  // How the status starts, and the files that have been searched.
  for (const Moment& moment : {Moment("Type", 0), Moment("Hits", 0), Moment("Hits", 1)}) {
    const QPointer<SearchWindow> window = new SearchWindow(folder.path());
    window->setAttribute(Qt::WA_DeleteOnClose);
    window->show();
    part<QLineEdit>(*window).setText("filler");
    part<QPushButton>(*window, "choose").click();
    loop_.run([&]() -> Task<> {
      while (!status_line(*window).startsWith(moment.first)) co_await yield();
      while (moment.second != 0 && part<QProgressBar>(*window).value() < moment.second) co_await yield();
      window->close();
    });
    run_ready();
    EXPECT_TRUE(window.isNull());
    EXPECT_EQ(QApplication::activeModalWidget(), nullptr);
  }
}

}  // namespace
}  // namespace weft

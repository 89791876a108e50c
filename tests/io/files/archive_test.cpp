#include "io/files/archive.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <filesystem>
#include <random>

#include "io/files/files.hpp"
#include "io/files/folder_listing.hpp"
#include "io/process/process.hpp"
#include "schemas/base/limits.hpp"
#include "tests/support/printers.hpp"

namespace tunemq::io {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class Archives : public testing::Test {
 protected:
  std::string path(const std::string& name) const { return folder_.path() + "/" + name; }

  void write(const std::string& name, const std::string& content = "x") const {
    must(make_folders(fs::path(path(name)).parent_path()));
    must(replace_file(path(name), content));
  }

  /// Runs a script in the test's folder, and returns what it prints.
  std::string shell(const std::string& script) const {
    Pipe pipe = must(make_pipe());
    Child child = must(Child::spawn({.argv = {"sh", "-ec", script},
                                     .descriptors = {-1, pipe.write.get(), 2, -1},
                                     .folder = folder_.path()}));
    pipe.write.reset();
    std::string output = must(read_to_end(pipe.read.get()));
    EXPECT_TRUE(child.wait().succeeded()) << script;
    return output;
  }

  std::vector<std::string> shipped(const std::string& folder = "work") const {
    std::vector<std::string> files;
    for (const FolderEntry& entry : must(list_snapshot(path(folder)))) {
      if (!S_ISDIR(entry.mode)) files.push_back(entry.path);
    }
    std::ranges::sort(files);
    return files;
  }

 private:
  TemporaryFolder folder_ = must(TemporaryFolder::make());
};

TEST_F(Archives, KeepContentNamesModesLinksAndTimes) {
  const std::string odd = "a b/caf\xc3\xa9 \xff/" + std::string(200, 'n');
  write("in/" + odd, std::string(1'000'000, 'z') + "end");
  write("in/.gitignore", "*");
  write("in/empty", "");
  shell("cd in; mkdir hollow; echo : >run; chmod 755 run; touch -d @1700000000 run; mkfifo pipe");
  fs::create_symlink("/data/set", path("in/link"));

  must(pack_folder(path("in"), path("archive")));
  must(unpack_folder(path("archive"), path("new/out")));

  EXPECT_EQ(shell("rm in/pipe; diff -r --no-dereference in new/out"), "");
  EXPECT_EQ(shell("test -x new/out/run; stat -c %Y new/out/run"), "1700000000\n");
}

TEST_F(Archives, SnapshotsOfTheSameFilesAreTheSameBytes) {
  for (const char* name : {"one/a", "one/b/c", "two/b/c", "two/a"}) write(name);
  shell("touch -d @1 two/a; chmod 600 two/b/c");
  must(pack_snapshot(path("one"), path("first")));
  must(pack_snapshot(path("two/"), path("second")));
  EXPECT_EQ(must(read_file(path("first"))), must(read_file(path("second"))));
}

TEST_F(Archives, SnapshotsLeaveOutStateAndEnvironments) {
  for (const char* name : {"train.py", ".git/HEAD", ".tunemq/redis", "any/pyvenv.cfg", "any/bin/x",
                           "conda/conda-meta/history", "__pycache__/a.pyc", "env/gym.py"}) {
    write(std::string("work/") + name);
  }
  EXPECT_THAT(shipped(), ElementsAre("env/gym.py", "train.py"));
}

TEST_F(Archives, TunemqignoreHasTheLastWord) {
  for (const char* name : {"work/data/a.csv", "work/data/b.csv", "work/notes.md"}) write(name);
  write("work/data/.gitignore", "*.csv\n");
  write("work/.tunemqignore", "!data/a.csv\n*.md\n.*\n");
  EXPECT_THAT(shipped(), ElementsAre("data/a.csv"));
}

TEST_F(Archives, IgnoreFilesAreReadAsPeopleSaveThem) {
  write("work/a.log");
  write("work/kept");
  std::string utf16 = "\xff\xfe";
  for (const char letter : std::string("*.log\r\n.*")) utf16 += {letter, '\0'};
  for (const std::string& text : {std::string("\xef\xbb\xbf*.log  \r\n.*\r\n"), utf16}) {
    write("work/.gitignore", text);
    EXPECT_THAT(shipped(), ElementsAre("kept"));
  }
}

TEST_F(Archives, TheRepositorysRulesReachAFolderInsideIt) {
  for (const char* name : {"a/work/x.log", "a/work/y", "a/work/z", "a/work/kept", "out/x.log"}) {
    write(name);
  }
  write(".git/info/exclude", "z\n");
  write(".gitignore", "*.log\n/a/work/y\n/out\n");
  EXPECT_THAT(shipped("a/work"), ElementsAre("kept"));
  EXPECT_THAT(shipped("out"), ElementsAre("x.log"));
}

TEST_F(Archives, IgnoreWhatGitIgnores) {
  const std::vector<std::string> folders{"", "a/", "a/b/", "a/b/a/", "b/"};
  for (const std::string& folder : folders) {
    for (const char* name : {"c", "x.log", ".h", "#d", "!e", "f ", "B1"})
      write("work/" + folder + name);
  }
  shell("git init -q work");
  const std::vector<std::string> parts{"a",    "b",     "c",  "*",           "**",   "*.log",
                                       "?",    "[a-b]", "a",  "b",           "[!a]", "\\#d",
                                       "\\!e", "f\\ ",  "#d", "[[:upper:]]*"};
  std::mt19937 random{1};
  for (int round = 0; round < 150; ++round) {
    std::string shown;
    for (const char* folder : {"work/", "work/a/"}) {
      std::string text;
      for (auto lines = random() % 4; lines-- > 0;) {
        text += random() % 4 == 0 ? "!" : "";
        text += random() % 4 == 0 ? "/" : "";
        for (auto depth = random() % 3; depth-- > 0;) text += parts[random() % 5] + "/";
        text += parts[random() % parts.size()];
        text += random() % 4 == 0 ? "/\n" : "\n";
      }
      write(folder + std::string(".gitignore"), text);
      shown += folder + std::string(":\n") + text;
    }
    std::string ours;
    for (const std::string& file : shipped()) ours += file + "\n";
    ASSERT_EQ(ours, shell("git -C work -c core.excludesFile= ls-files -o --exclude-standard"))
        << shown;
  }
}

TEST_F(Archives, ASnapshotPastTheLimitNamesItsLargestFiles) {
  write("work/train.py");
  write("work/data/images.bin");
  fs::resize_file(path("work/data/images.bin"), 2 * limits::kSnapshotBytes);
  EXPECT_THAT(pack_snapshot(path("work"), path("archive")).failure().message,
              AllOf(HasSubstr("files:\n  2GiB  data/images.bin\n"), HasSubstr(".tunemqignore")));
  EXPECT_FALSE(exists(path("archive")));
}

TEST_F(Archives, NoEntryLeavesItsFolder) {
  write("outside/kept", "mine");
  write("in/file");
  fs::create_symlink(path("outside"), path("in/link"));
  const auto unpack_as = [&](const std::string& name) {
    shell("tar -cPf archive -C in --transform 's,^file$," + name + ",' link file");
    return unpack_folder(path("archive"), path("out"));
  };
  for (const std::string& name :
       {std::string("../outside/kept"), path("outside/kept"), std::string("link/kept")}) {
    EXPECT_THAT(unpack_as(name).failure().message, HasSubstr("would leave its folder")) << name;
  }
  must(unpack_as("link"));
  EXPECT_FALSE(fs::is_symlink(path("out/link")));
  EXPECT_EQ(shell("cat outside/*"), "mine");
}

TEST_F(Archives, ADamagedOneIsRefused) {
  shell("mkdir in; seq 300000 >in/numbers");
  must(pack_folder(path("in"), path("archive")));
  const std::string whole = must(read_file(path("archive")));
  for (const std::string& content : {whole.substr(0, whole.size() / 2), std::string("not one")}) {
    write("archive", content);
    EXPECT_THAT(unpack_folder(path("archive"), path("out")).failure().message,
                HasSubstr("cannot unpack"));
  }
}

}  // namespace
}  // namespace tunemq::io

/// `tunemq snapshot` writes the archive of a working folder, which the Python package then uploads.

#include "cli/command.hpp"
#include "io/files/archive.hpp"

namespace tunemq::cli {
namespace {

class SnapshotCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Write the archive of a folder that `submit` would send");
    arguments.option("FOLDER", "", folder_, "The working folder; ignored files are left out");
    arguments.option("FILE", "", file_, "The archive to write, a tar file compressed with zstd");
    arguments.examples({"tunemq snapshot . /tmp/code.tar.zst && tar -tf /tmp/code.tar.zst"});
  }

  Result<int> run() override {
    if (auto packed = io::pack_snapshot(folder_, file_); !packed) return packed.failure();
    return kExitSuccess;
  }

 private:
  std::string folder_;
  std::string file_;
};

const Registration<SnapshotCommand> kSnapshotCommand{"snapshot"};

}  // namespace
}  // namespace tunemq::cli

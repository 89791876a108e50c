/// What reading output, finding the host and reserving cost, each beside the least that could do.
/// Times are CPU times, so other load on the machine matters little.
#include <fcntl.h>

#include <array>
#include <cstdio>
#include <ctime>
#include <functional>
#include <sstream>

#include "agent/core/output/reader.hpp"
#include "agent/host/resource_pool.hpp"
#include "io/files/files.hpp"

namespace tunemq::agent {
namespace {

double seconds_each(int times, const std::function<void()>& work) {
  const std::clock_t start = std::clock();
  for (int turn = 0; turn < times; ++turn) work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / times;
}

void read_output(const char* title, const std::string& line) {
  constexpr int kChunks = 1000;
  std::string chunk;
  while (chunk.size() < 65'536) chunk += line;
  const OutputRules rules = *OutputRules::compile({.objectives = {{"val_loss"}}});
  OutputReader reader{rules};
  const double ours =
      seconds_each(kChunks, [&] { static_cast<void>(reader.feed(Stream::out, chunk)); });
  const double bare = seconds_each(kChunks, [&] {
    std::istringstream input{chunk};
    std::string log;
    for (std::string text; std::getline(input, text);) log.append(text).append("\n");
  });
  std::printf("%-28s %6.0f MB/s, %5.1f times as long as getline\n", title,
              static_cast<double>(chunk.size()) / ours / 1e6, ours / bare);
}

void reserve() {
  constexpr int kTimes = 20'000;
  const io::TemporaryFolder folder = *io::TemporaryFolder::make();
  const double discovery = seconds_each(20, [] { static_cast<void>(discover_host({})); });
  ResourcePool pool = *ResourcePool::open(discover_host({}), {folder.path(), true});
  const double ours =
      seconds_each(kTimes, [&] { ensure(pool.reserve({}).has_value(), "it fits"); });
  const io::Fd file{::open((folder.path() + "/claims").c_str(), O_RDWR | O_CLOEXEC)};
  const double bare = seconds_each(kTimes, [&] {
    for (const short type : std::array<short, 2>{F_WRLCK, F_UNLCK}) {
      struct flock lock{.l_type = type, .l_len = 1};
      ensure(::fcntl(file.get(), F_OFD_SETLK, &lock) == 0, "nobody else holds the file");
    }
  });
  std::printf("%-28s %6.1f us,   %5.1f times as long as one lock\n", "reserve and release",
              ours * 1e6, ours / bare);
  std::printf("%-28s %6.2f ms\n", "discover the host", discovery * 1e3);
}

}  // namespace
}  // namespace tunemq::agent

int main() {
  using tunemq::agent::read_output;
  read_output("prose", "Loading the next shard of the training data from the local cache now\n");
  read_output("other names",
              "12:00:01 INFO batch=1742 lr=0.00031 grad_norm=1.734 tokens/s: 51234\n");
  read_output("redrawn bar", "\r 42%|########            | 420/1000 [00:42<00:58, 9.98it/s]");
  read_output("a score on every line", "epoch=12 train_loss=0.1234 val_loss=0.2345 lr=0.00031\n");
  read_output("a score in JSON", R"({"step": 12, "train_loss": 0.1234, "val_loss": 0.2345})"
                                 "\n");
  read_output("a score without =", "epoch 12 train_loss 0.1234 val_loss 0.2345 lr 0.00031\n");
  tunemq::agent::reserve();
}

#include "agent/workspace/uploads.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <thread>

#include "io/clock.hpp"
#include "io/files/files.hpp"
#include "tests/support/printers.hpp"

namespace tunemq::agent {
namespace {

using testing::ElementsAre;

/// The uploads are never advanced, as when the broker is slow, so every checkpoint waits.
class WaitingCheckpoints : public testing::Test {
 protected:
  void add(int step, std::optional<double> best_step) {
    ASSERT_TRUE(io::replace_file(path(step), "archive"));
    uploads_.add_checkpoint(Step{static_cast<double>(step)}, path(step),
                            best_step ? std::optional(Step{*best_step}) : std::nullopt);
  }

  /// The steps whose files remain, once there are no more than `count`.
  std::vector<int> remaining(std::size_t count) {
    const Seconds deadline = io::monotonic_time() + Seconds{30};
    while (true) {
      std::vector<int> steps;
      for (int step = 1; step < 10; ++step) {
        if (io::exists(path(step))) steps.push_back(step);
      }
      if (steps.size() <= count || io::monotonic_time() > deadline) return steps;
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
  }

 private:
  [[nodiscard]] std::string path(int step) const {
    return fmt::format("{}/{}", folder_.path(), step);
  }

  io::TemporaryFolder folder_ = must(io::TemporaryFolder::make());
  Background background_{{}, {}};
  LogWriter logs_{background_};
  Uploads uploads_{background_, logs_, "blobs/", 1};
};

TEST_F(WaitingCheckpoints, OnlyTheLatestIsKeptWithoutABestScore) {
  for (const int step : {1, 2, 3}) add(step, std::nullopt);

  EXPECT_THAT(remaining(1), ElementsAre(3));
}

TEST_F(WaitingCheckpoints, TheOneThatScoredIsKeptUntilAnotherDoesBetter) {
  add(1, 1);
  for (const int step : {2, 3, 4}) add(step, 2);
  EXPECT_THAT(remaining(2), ElementsAre(2, 4));

  for (const int step : {5, 6, 7}) add(step, 5);
  EXPECT_THAT(remaining(2), ElementsAre(5, 7));
}

TEST_F(WaitingCheckpoints, TheLastOneBeforeABestScoreThatHasNoneIsKept) {
  add(2, 2);
  for (const int step : {4, 6, 8}) add(step, 3);

  EXPECT_THAT(remaining(2), ElementsAre(2, 8));
}

}  // namespace
}  // namespace tunemq::agent

#include <gtest/gtest.h>

#include "agent/core/errors/cause.hpp"

namespace tunemq::agent {
namespace {

TEST(Torchrun, ItsTableOfFailuresBecomesTheSignalOfTheRankThatFailedFirst) {
  constexpr std::string_view kOutput = R"(Traceback (most recent call last):
  File "/env/lib/python3.11/site-packages/torch/distributed/launcher/api.py", line 317, in launch_agent
    raise ChildFailedError(
torch.distributed.elastic.multiprocessing.errors.ChildFailedError: 
=====================================================
train.py FAILED
-----------------------------------------------------
Failures:
[1]:
  rank      : 0 (local_rank: 0)
  exitcode  : -15 (pid: 4100)  (SIGTERM)
-----------------------------------------------------
Root Cause (first observed failure):
[0]:
  rank      : 1 (local_rank: 1)
  exitcode  : -6 (pid: 4101)
  traceback : Signal 6 (SIGABRT) received by PID 4101
=====================================================
)";

  EXPECT_EQ(explain_exit({.code = 1}, kOutput, "/code").message,
            "one of its ranks was killed by SIGABRT");
}

}  // namespace
}  // namespace tunemq::agent

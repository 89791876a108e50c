#include "agent/core/errors/cause.hpp"

#include <gmock/gmock.h>

#include <csignal>
#include <fstream>
#include <random>

#include "agent/core/output/text.hpp"
#include "tests/support/printers.hpp"

namespace tunemq::agent {
namespace {

constexpr const char* kWorkdir = "/srv/project";
constexpr ExitStatus kFailed{1};

/// What a real runtime printed: Python 3.11, Rust, Java or Node.
std::string captured(const std::string& name) {
  std::ifstream file{"tests/agent/core/errors/crashes/" + name + ".txt"};
  EXPECT_TRUE(file) << name;
  return {std::istreambuf_iterator<char>{file}, {}};
}

std::string show(const TrialError& error) {
  return std::string(name_of(error.kind)) + '|' + error.type + '|' + error.message +
         (error.traceback.empty() ? "" : '\n' + error.traceback);
}

std::string explained(const std::string& output, ExitStatus status = kFailed) {
  return show(explain_exit(status, output, kWorkdir));
}

const std::string kNameError = R"(Traceback (most recent call last):
  File "/srv/project/.venv/lib/python3.11/site-packages/click/core.py", line 783, in invoke
    return callback(*args)
  File "/srv/project/./train.py", line 14, in main
    for epoch in range(epochs):
                       ^^^^^^
NameError: name 'epochs' is not defined
)";
const std::string kNameErrorShown = R"(exception|NameError|name 'epochs' is not defined
train.py:14 in main
  for epoch in range(epochs):)";

TEST(PythonError, HasTheUsersFramesOnly) { EXPECT_EQ(explained(kNameError), kNameErrorShown); }

TEST(PythonError, IsFoundAmongOtherOutput) {
  EXPECT_EQ(explained(" 10%|# | 1/9 [00:01<00:09]" + kNameError + "wandb: Run finished\n"),
            kNameErrorShown);
  EXPECT_EQ(explained(kNameError + " 10%|# | 1/9 [00:01<00:09]\n"), kNameErrorShown);
  EXPECT_EQ(explained(captured("python_recursion") + "retrying\n" + kNameError), kNameErrorShown);
}

TEST(PythonError, MayBeginInALineOfAnotherProcessesTraceback) {
  EXPECT_EQ(explained("  File \"a.py\", line 3, in main" + kNameError), kNameErrorShown);
  EXPECT_EQ(explained("  | ExceptionGroup: x\n  +-+- 1 -\n    | KeyError: " + kNameError),
            kNameErrorShown);
}

TEST(PythonError, IsThatOfTheRankAndNotOfItsLauncher) {
  std::string output;
  for (const auto line : split_lines(kNameError)) output += "[rank1]: " + std::string(line) + '\n';
  output += R"(E0131 12:00:01.5 api.py:869] failed (exitcode: 1) local_rank: 1
Traceback (most recent call last):
  File "/opt/venv/lib/python3.11/site-packages/torch/distributed/run.py", line 901, in main
    run(args)
torch.distributed.elastic.multiprocessing.errors.ChildFailedError:
)";
  EXPECT_EQ(explained(output), kNameErrorShown);
}

TEST(PythonError, NamesTheRootOfAChain) {
  EXPECT_EQ(
      explained(captured("python_chained")),
      "exception|RuntimeError|cannot read the config (caused by json.decoder.JSONDecodeError: "
      R"(Expecting property name enclosed in double quotes: line 1 column 2 (char 1))
chained.py:7 in <module>
  raise RuntimeError("cannot read the config") from error
caused by json.decoder.JSONDecodeError at
chained.py:5 in <module>
  load("{")
chained.py:3 in load
  return json.loads(text))");
}

TEST(PythonError, FollowsAnExceptionIntoAPoolsWorker) {
  EXPECT_EQ(explained(captured("python_pool")), R"(exception|ZeroDivisionError|division by zero
pool.py:4 in <module>
  multiprocessing.Pool(1).map(fold, [0])
pool.py:3 in fold
  return 1 / n)");
}

TEST(PythonError, IsTheFirstMemberOfAGroup) {
  EXPECT_EQ(explained(captured("python_group")),
            "exception|KeyError|'a'\ngroup.py:3 in fetch\n  raise KeyError(shard)");
}

TEST(PythonError, MayBeASyntaxError) {
  EXPECT_EQ(explained(captured("python_syntax")),
            "exception|SyntaxError|expected ':'\nsyntax.py:1\n  for epoch in range(3)");
}

TEST(PythonError, ShowsARecursiveCallOnce) {
  EXPECT_EQ(explained(captured("python_recursion")),
            R"(exception|RecursionError|maximum recursion depth exceeded
recursion.py:3 in <module>
  walk(0)
recursion.py:2 in walk
  return walk(n + 1))");
}

TEST(PythonError, KeepsALongMessageAndPassesOverDestructors) {
  const TrialError error = explain_exit(kFailed, captured("python_destructor"), kWorkdir);
  EXPECT_EQ(error.type, "ValueError");
  EXPECT_EQ(error.message, "bad shapes:\n  expected (3, 4)\n  got (4, 3)");
}

TEST(PythonError, IsNotOneThatTheProgramSurvived) {
  std::string output = kNameError;
  for (int epoch = 0; epoch < 60; ++epoch) output += "training\n";
  EXPECT_EQ(explained(output + "error: disk full\n"), "exit||error: disk full (exit status 1)");
  EXPECT_THAT(explained(kNameError, {.signal = SIGSEGV}), testing::StartsWith("signal|SIGSEGV"));
}

TEST(PythonError, IsTheSameOnEveryAgent) {
  const auto on = [](const std::string& workdir) {
    return show(explain_exit(kFailed,
                             "Traceback (most recent call last):\n  File \"" + workdir +
                                 "/a.py\", line 1, in f\nOSError: no '" + workdir + "/data'\n",
                             workdir));
  };
  EXPECT_EQ(on("/cache/ab"), "exception|OSError|no 'data'\na.py:1 in f");
  EXPECT_EQ(on("/var/lib/cd"), on("/cache/ab"));
}

TEST(Signal, IsNamedWithTheLineOfPythonThatMetIt) {
  EXPECT_EQ(explained(captured("python_segfault"), {.signal = SIGSEGV}),
            "signal|SIGSEGV|killed by SIGSEGV (Segmentation fault)\n"
            "segfault.py:5 in <module>\nsegfault.py:4 in step");
}

TEST(Signal, IsSeenThroughAShellsExitStatus) {
  EXPECT_EQ(explained("Segmentation fault\n", {139}), explained("", {.signal = SIGSEGV}));
}

TEST(Signal, OfAnAbortComesWithItsReason) {
  EXPECT_EQ(explained("train: a.c:3: main: Assertion `n > 0' failed.\n", {.signal = SIGABRT}),
            "signal|SIGABRT|train: a.c:3: main: Assertion `n > 0' failed. (SIGABRT)");
  EXPECT_EQ(signal_name(40), "signal 40");
}

TEST(OtherRuntimes, Cpp) {
  EXPECT_EQ(explained("terminate called after throwing an instance of 'std::out_of_range'\n"
                      "  what():  map::at\nAborted (core dumped)\n",
                      {134}),
            "exception|std::out_of_range|map::at");
  EXPECT_EQ(explained("libc++abi: terminating due to uncaught exception of type std::logic_error: "
                      "no: data\n",
                      {.signal = SIGABRT}),
            "exception|std::logic_error|no: data");
}

TEST(OtherRuntimes, Rust) {
  EXPECT_EQ(explained(captured("rust"), {101}),
            "exception|panic|index out of bounds: the len is 0 but the index is 1\nmain.rs:1:93");
  EXPECT_EQ(explained("thread 'main' panicked at 'no 'data'', src/main.rs:2:5\n", {101}),
            "exception|panic|no 'data'\nsrc/main.rs:2:5");
}

TEST(OtherRuntimes, Go) {
  EXPECT_EQ(explained("panic: runtime error: integer divide by zero\n\ngoroutine 1 [running]:\n"
                      "main.(*Model).fit(0xc000012345)\n\t/srv/project/main.go:8 +0x1d\n"
                      "main.main()\n\t/srv/project/main.go:12 +0x2b\nexit status 2\n"),
            "exception|panic|runtime error: integer divide by zero\n"
            "main.go:12 in main.main\nmain.go:8 in main.(*Model).fit");
}

TEST(OtherRuntimes, Java) {
  EXPECT_EQ(explained(captured("java")),
            "exception|java.lang.IllegalStateException|bad size (caused by "
            "java.lang.NumberFormatException: For input string: \"1e3\")\n"
            "Train.java:2 in Train.main\n"
            "caused by java.lang.NumberFormatException at\nTrain.java:1 in Train.size");
}

TEST(OtherRuntimes, Node) {
  EXPECT_EQ(explained(captured("node")),
            "exception|TypeError|Cannot read properties of undefined (reading 'length')\n"
            "train.js:2:1 in Object.<anonymous>\ntrain.js:1:35 in fit");
}

TEST(OtherRuntimes, R) {
  EXPECT_EQ(explained("Error in fit(x) : \n  object 'y' not found\nCalls: main -> fit\n"
                      "Execution halted\n"),
            "exception|Error|object 'y' not found\nfit(x)");
}

TEST(ExitStatus, OfAMissingProgramIsALaunchError) {
  EXPECT_EQ(explained("sh: 1: pyton: not found\n", {127}), "launch||sh: 1: pyton: not found");
  EXPECT_EQ(
      explained("python3: can't open file '/srv/project/t.py': [Errno 2] No such file\n", {2}),
      "launch||python3: can't open file 't.py': [Errno 2] No such file");
}

TEST(ExitStatus, ComesWithTheComplaintElseTheLastLine) {
  EXPECT_EQ(explained("usage: t.py [-h]\nt.py: error: unrecognized arguments: --lr=0.1\n", {2}),
            "exit||t.py: error: unrecognized arguments: --lr=0.1 (exit status 2)");
  EXPECT_EQ(explained("cat: x: No such file or directory\nmake: *** [all] Error 1\n", {2}),
            "exit||cat: x: No such file or directory (exit status 2)");
  EXPECT_EQ(explained("val_error=0.3\nbatch too large\n-----\n\n", {3}),
            "exit||exit status 3 after printing: batch too large");
  EXPECT_EQ(explained("", {3}), "exit||exit status 3, with no message");
}

TEST(ExitStatus, ComesWithTheCauseAndNotWithTheAdviceAfterIt) {
  // As Hydra 1.3 prints it.
  EXPECT_EQ(
      explained("mismatched input '=' expecting <EOF>\n"
                "See https://hydra.cc/docs/1.2/advanced/override_grammar/basic for details\n\n"
                "Set the environment variable HYDRA_FULL_ERROR=1 for a complete stack trace.\n"),
      "exit||exit status 1 after printing: mismatched input '=' expecting <EOF>");
  EXPECT_EQ(explained("Could not override 'x'.\nKey 'x' is not in struct\nSee the error log.\n"),
            "exit||Could not override 'x'. (exit status 1)");
  EXPECT_EQ(explained("Try 'fit --help'.\n"),
            "exit||exit status 1 after printing: Try 'fit --help'.");
}

TEST(StatedError, IsCutDownOnlyIfItIsPythons) {
  EXPECT_EQ(show(explain_stated_error({"NameError", "name 'epochs' is not defined", kNameError}, "",
                                      kWorkdir)),
            kNameErrorShown);
  EXPECT_EQ(show(explain_stated_error({"Unstable", "blew up", "solver.f90:3"}, "", kWorkdir)),
            "exception|Unstable|blew up\nsolver.f90:3");
}

TEST(LogTail, IsShortValidText) {
  EXPECT_EQ(log_tail("a\xff\xed\xa0\x80 é\xc2\x9b\n\n"), "a\uFFFD\uFFFD\uFFFD\uFFFD é");
  const std::string tail =
      log_tail("old\nkept" + std::string(19, '\n') + "A" + std::string(9999, 'x') + "Z");
  EXPECT_THAT(tail, testing::MatchesRegex("kept\n{19}Ax{149}\\.\\.\\.x{149}Z"));
}

TEST(ErrorCause, IsBoundedValidTextForAnyMixOfReports) {
  std::string all = kNameError + "panic: x\ngoroutine 1\n\tx\nError in\nExecution halted\n\xff\n";
  for (const char* name : {"python_group", "python_chained", "python_segfault", "java", "rust"}) {
    all += captured(name);
  }
  const std::vector<std::string_view> lines = split_lines(all);
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random{seed};
    std::string output;
    for (std::size_t count = 0, at = 0; count < 30; ++count) {
      at = (random() % 4 == 0 ? random() : at + 1) % lines.size();
      output.append(lines[at].substr(0, random() % 5 == 0 ? random() % 40 : 999)).append("\n");
    }
    const TrialError error = explain_exit({1, seed % 4 == 0 ? SIGABRT : 0}, output, kWorkdir);
    ASSERT_FALSE(error.message.empty()) << seed;
    ASSERT_EQ(printable(show(error), 6000), show(error)) << seed;
  }
}

}  // namespace
}  // namespace tunemq::agent

#include "io/process/process.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include <thread>

#include "io/files/files.hpp"
#include "io/files/hash.hpp"
#include "io/linux_abi.hpp"
#include "io/log.hpp"
#include "io/net/socket.hpp"
#include "io/process/signals.hpp"
#include "schemas/codec/json.hpp"
#include "tests/support/printers.hpp"

namespace tunemq::io {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::MatchesRegex;

std::string output_of(Launch launch, int descriptor = 1) {
  Pipe pipe = must(make_pipe());
  launch.descriptors.at(descriptor) = pipe.write.get();
  Child child = must(Child::spawn(launch));
  pipe.write.reset();
  std::string output = must(read_to_end(pipe.read.get()));
  EXPECT_TRUE(child.wait().succeeded());
  return output;
}

TEST(Child, GetsItsArgumentsEnvironmentAndFolder) {
  EXPECT_EQ(output_of({.argv = {"sh", "-c", R"(echo "$1 $A $HOME $PWD" >&3)", "sh", "$(id)"},
                       .environment = std::vector<std::string>{"A=1"},
                       .folder = "/usr"},
                      3),
            "$(id) 1  /usr\n");
}

TEST(Child, InheritsNoDescriptorAndNoSignalState) {
  const Fd leaky{::fcntl(STDERR_FILENO, F_DUPFD, 9)};
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  const auto before = std::signal(SIGPIPE, SIG_IGN);

  EXPECT_EQ(output_of({.argv = {"ls", "/proc/self/fd"}}), "0\n1\n2\n3\n");  // 3 is the listing.
  // The C library keeps two real-time signals for itself, in the upper bits.
  EXPECT_THAT(output_of({.argv = {"grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"}}),
              MatchesRegex("SigBlk:\t0+\nSigIgn:\t[0-9a-f]{9}0000000\n"));

  std::signal(SIGPIPE, before);
  ::pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);
}

TEST(Child, InheritsNoDescriptorOnAKernelWithoutCloseRange) {
  const Fd leaky{::fcntl(STDERR_FILENO, F_DUPFD, 9)};
  // A seccomp filter holds for one thread and its children.
  std::jthread([] {
    std::array<sock_filter, 4> steps{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_close_range, 0, 1),
                                      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
                                      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
    const sock_fprog filter{steps.size(), steps.data()};
    ASSERT_EQ(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ASSERT_EQ(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
    EXPECT_EQ(output_of({.argv = {"ls", "/proc/self/fd"}}), "0\n1\n2\n3\n");
  }).join();
}

TEST(Child, CanBeTiedToTheThreadThatStartedIt) {
  std::optional<Child> child;
  std::jthread([&] {
    child = must(Child::spawn({.argv = {"sleep", "600"}, .dies_with_parent = true}));
  }).join();
  EXPECT_EQ(child.value().wait(30s).value().describe(), "SIGKILL");
}

TEST(Child, ReportsHowItEnded) {
  EXPECT_EQ(must(Child::spawn({.argv = {"sh", "-c", "exit 3"}})).wait().describe(),
            "exit status 3");

  Child sleeper = must(Child::spawn({.argv = {"sleep", "600"}, .own_session = true}));
  EXPECT_EQ(::getsid(sleeper.pid()), sleeper.pid());
  EXPECT_FALSE(sleeper.wait(10ms));
  sleeper.signal(SIGTERM);
  std::array items{Pollable{.fd = sleeper.fd()}};
  poll(items, 30s);
  EXPECT_TRUE(items[0].readable);
  EXPECT_EQ(sleeper.wait(0s).value().describe(), "SIGTERM");
}

TEST(Child, EndsWithItsOwner) {
  const int pid = must(Child::spawn({.argv = {"sleep", "600"}})).pid();
  EXPECT_FALSE(exists("/proc/" + std::to_string(pid)));
}

TEST(Child, NamesAProgramThatCannotRun) {
  EXPECT_EQ(Child::spawn({.argv = {"no-such-program"}}).failure().message,
            "cannot run no-such-program: not on PATH");
  EXPECT_EQ(Child::spawn({.argv = {"/usr"}}).failure().message,
            "cannot run /usr: Permission denied");
  EXPECT_EQ(Child::spawn({.argv = {"true"}, .folder = "/absent"}).failure().message,
            "cannot run true in /absent: No such file or directory");
}

TEST(Signals, ArriveInOrderFromAnyThread) {
  const Signals signals = must(Signals::watch());
  EXPECT_FALSE(signals.take());
  std::jthread([] { std::raise(SIGTERM); }).join();
  std::raise(SIGINT);
  EXPECT_EQ(signals.take(), SIGTERM);
  EXPECT_EQ(signals.take(), SIGINT);
  EXPECT_FALSE(signals.take());
}

TEST(Log, KeepsUsersTextAsText) {
  testing::internal::CaptureStderr();
  configure_log(LogLevel::warning);
  log_info("dropped");
  log_warning("{} \x1b[2J\nforged");
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::AllOf(Not(HasSubstr("dropped")),
                             testing::EndsWith(" warning: {} \\x1b[2J\n    forged\n")));

  testing::internal::CaptureStderr();
  configure_log(LogLevel::info, LogFormat::json);
  log_error("a \"b\"\n");
  configure_log(LogLevel::info);
  const Map line = must(parse_json(testing::internal::GetCapturedStderr())).as<Map>();
  EXPECT_EQ(line.at("level"), Value("error"));
  EXPECT_EQ(line.at("message"), Value("a \"b\"\n"));
}

TEST(Hash, MatchesThePublishedVectorHoweverItIsFed) {
  const std::string expected = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
  const TemporaryFolder folder = must(TemporaryFolder::make());
  must(replace_file(folder.path() + "/file", "abc"));
  Sha256 pieces;
  pieces.add("a");
  EXPECT_EQ(pieces.digest(), sha256("a"));
  pieces.add("bc");

  EXPECT_EQ(sha256("abc"), expected);
  EXPECT_EQ(pieces.digest(), expected);
  EXPECT_EQ(must(sha256_of_file(folder.path() + "/file")), expected);
  EXPECT_THAT(random_id(), testing::AllOf(MatchesRegex("[0-9a-f]{16}"), testing::Ne(random_id())));
}

}  // namespace
}  // namespace tunemq::io

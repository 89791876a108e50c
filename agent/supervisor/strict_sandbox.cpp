#include "agent/supervisor/strict_sandbox.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <map>

#include "agent/supervisor/system_calls.hpp"
#include "io/files/files.hpp"

namespace tunemq::supervisor {
namespace {

// Landlock's interface, as in landlock(7). Distributions' headers lag years behind their kernels.
constexpr std::uint64_t kExecute = 1U << 0U;
constexpr std::uint64_t kWriteFile = 1U << 1U;
constexpr std::uint64_t kReadFile = 1U << 2U;
constexpr std::uint64_t kReadFolder = 1U << 3U;
constexpr std::uint64_t kFirstRights = (1U << 13U) - 1;
constexpr std::uint64_t kRefer = 1U << 13U;
constexpr std::uint64_t kTruncate = 1U << 14U;
constexpr std::uint64_t kResolveUnix = 1U << 16U;
constexpr std::uint64_t kFileRights = kExecute | kWriteFile | kReadFile | kTruncate | kResolveUnix;
constexpr std::uint64_t kScopeSocketsAndSignals = 3;
constexpr unsigned kAskVersion = 1;
constexpr int kRulePathBeneath = 1;

struct RulesetAttributes {
  std::uint64_t files = 0;
  std::uint64_t network = 0;
  std::uint64_t scopes = 0;
};

struct [[gnu::packed]] PathBeneath {
  std::uint64_t rights = 0;
  std::int32_t fd = -1;
};

#if defined(__x86_64__)
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#else
constexpr std::uint32_t kArchitecture = 0;
#endif

using Words = std::vector<std::string>;

/// The starts of the names in /dev that a trial may open. Disks are not among them.
constexpr auto kDevices =
    std::to_array<std::string_view>({"null", "zero", "full", "random", "urandom", "nvidia", "dri",
                                     "kfd", "dxg", "accel", "infiniband"});

Words usable_devices() {
  Words paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry{"/dev", error}, end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (std::ranges::any_of(kDevices, [&name](auto start) { return name.starts_with(start); })) {
      paths.push_back(entry->path());
    }
  }
  return paths;
}

class Ruleset {
 public:
  explicit Ruleset(int version) {
    handled_ = kFirstRights | (version >= 2 ? kRefer : 0) | (version >= 3 ? kTruncate : 0) |
               (version >= kLandlockWithSockets ? kResolveUnix : 0);
    const RulesetAttributes attributes{
        .files = handled_, .scopes = version >= kLandlockWithSignals ? kScopeSocketsAndSignals : 0};
    fd_.reset(
        static_cast<int>(::syscall(kSysLandlockCreateRuleset, &attributes, sizeof attributes, 0)));
  }

  /// A path that cannot be opened gets no rights, which errs on the safe side.
  void grant(const std::string& path, std::uint64_t rights) const {
    const io::Fd file{::open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)};
    struct stat status{};
    if (!file || ::fstat(file.get(), &status) != 0 || S_ISLNK(status.st_mode)) return;
    const PathBeneath rule{rights & handled_ & (S_ISDIR(status.st_mode) ? handled_ : kFileRights),
                           file.get()};
    ::syscall(kSysLandlockAddRule, fd_.get(), kRulePathBeneath, &rule, 0);
  }

  /// Landlock can only allow, so a folder that holds something hidden is granted entry by entry.
  void grant_reading(const std::string& path, const std::vector<std::string>& hidden) const {
    const auto lies_below = [&path](const std::string& other) {
      return other != path && is_within(other, path);
    };
    if (std::ranges::none_of(hidden, lies_below)) return grant(path, kReadFile | kExecute);
    std::error_code error;
    for (std::filesystem::directory_iterator entry{path, error}, end; !error && entry != end;
         entry.increment(error)) {
      const std::string child = entry->path();
      if (std::ranges::find(hidden, child) == hidden.end()) grant_reading(child, hidden);
    }
  }

  Result<> enforce() const {
    if (!fd_ || ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        ::syscall(kSysLandlockRestrictSelf, fd_.get(), 0) != 0) {
      return io::system_failure("cannot enter the strict sandbox");
    }
    return {};
  }

 private:
  std::uint64_t handled_ = 0;
  io::Fd fd_;
};

/// Refuses every socket but Unix and netlink ones, and io_uring, which could open any.
Result<> filter_sockets() {
  constexpr std::uint32_t kOtherCallingConvention = 0x4000'0000;
  const auto load = [](std::size_t offset) {
    return sock_filter{BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<std::uint32_t>(offset)};
  };
  // The last two numbers are how many instructions to skip if it holds, and if it does not.
  const auto jump = [](int test, std::uint32_t value, std::uint8_t holds, std::uint8_t fails) {
    return sock_filter{static_cast<std::uint16_t>(BPF_JMP | test | BPF_K), holds, fails, value};
  };
  std::array program{load(offsetof(seccomp_data, arch)),
                     jump(BPF_JEQ, kArchitecture, 0, 7),
                     load(offsetof(seccomp_data, nr)),
                     jump(BPF_JGE, kOtherCallingConvention, 5, 0),
                     jump(BPF_JEQ, kSysIoUringSetup, 4, 0),
                     jump(BPF_JEQ, SYS_socket, 0, 4),
                     load(offsetof(seccomp_data, args)),
                     jump(BPF_JEQ, AF_UNIX, 2, 0),
                     jump(BPF_JEQ, AF_NETLINK, 1, 0),
                     sock_filter{BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | EACCES},
                     sock_filter{BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}};
  const sock_fprog filter{program.size(), program.data()};
  if (::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
    return io::system_failure("cannot cut off the network");
  }
  return {};
}

/// With no new privileges allowed, root does not get them back at exec.
Result<> drop_capabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  if (::syscall(SYS_capset, &header, none.data()) != 0) {
    return io::system_failure("cannot drop capabilities");
  }
  return {};
}

/// A backstop for the moments between two counts of the tree. The kernel counts all tasks of the
/// user, so the limit lies well above those that the machine has now.
void limit_tasks(std::int64_t tasks) {
  const auto load = io::read_file("/proc/loadavg");
  const std::size_t slash = load ? load->find('/') : std::string::npos;
  rlimit limit{};
  if (slash == std::string::npos || ::getrlimit(RLIMIT_NPROC, &limit) != 0) return;
  const auto most =
      static_cast<rlim_t>(std::strtoll(&(*load)[slash + 1], nullptr, 10) + (8 * tasks));
  limit = {std::min(limit.rlim_cur, most), std::min(limit.rlim_max, most)};
  ::setrlimit(RLIMIT_NPROC, &limit);
}

}  // namespace

int landlock_version() {
  return static_cast<int>(
      std::max(0L, ::syscall(kSysLandlockCreateRuleset, nullptr, 0, kAskVersion)));
}

bool can_filter_sockets() {
  // A kernel that supports filters tries to read this null one, and fails with EFAULT.
  return kArchitecture != 0 && ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, nullptr) != 0 &&
         errno == EFAULT;
}

Result<> restrict_paths(const SandboxRules& sandbox) {
  const Ruleset ruleset{landlock_version()};
  ruleset.grant("/", kReadFolder);
  Words hidden = sandbox.hidden;
  hidden.emplace_back("/dev");
  ruleset.grant_reading("/", hidden);
  for (const std::string& path : sandbox.readable) ruleset.grant_reading(path, hidden);
  for (const std::string& path : sandbox.writable) ruleset.grant(path, ~std::uint64_t{0});
  for (const std::string& path : usable_devices())
    ruleset.grant(path, kReadFile | kWriteFile | kTruncate);
  // Python's locks and PyTorch's data loaders need shared memory.
  ruleset.grant(io::absolute_path("/dev/shm"), ~kResolveUnix);
  // Libraries name their threads in /proc/PID/task, and CUDA does not start if it cannot. A rule
  // needs a path that exists, so for child processes it has to cover all of /proc. Root owns the
  // kernel's settings there, and so does not get that.
  const bool for_children = sandbox.has_gpus && ::geteuid() != 0;
  ruleset.grant(for_children ? "/proc" : "/proc/" + std::to_string(::getpid()) + "/task",
                kWriteFile | kTruncate);
  return ruleset.enforce();
}

Result<> enter_sandbox(const SandboxRules& sandbox) {
  limit_tasks(sandbox.tasks);
  if (sandbox.bubblewrap) return {};
  Result<> result = restrict_paths(sandbox);
  if (result && !sandbox.network) result = filter_sockets();
  return result ? drop_capabilities() : result;
}

Words bubblewrap_words(const SandboxRules& sandbox) {
  Words words{*sandbox.bubblewrap,
              "--unshare-pid",
              "--unshare-ipc",
              "--cap-drop",
              "ALL",
              "--ro-bind",
              "/",
              "/",
              "--proc",
              "/proc",
              "--dev",
              "/dev"};
  if (!sandbox.network) words.emplace_back("--unshare-net");
  for (const std::string& path : usable_devices()) {
    words.insert(words.end(), {"--dev-bind", path, path});
  }

  // A later mount covers an earlier one, so the deeper path must come later.
  std::multimap<std::string, Words> mounts;
  Words covers;
  for (const std::string& path : sandbox.hidden) {
    std::error_code error;
    if (std::filesystem::is_directory(path, error)) {
      mounts.emplace(path, Words{"--tmpfs", path});
      covers.insert(covers.end(), {"--remount-ro", path});
    } else if (io::exists(path)) {
      mounts.emplace(path, Words{"--ro-bind", "/dev/null", path});
    }
  }
  for (const std::string& path : sandbox.readable)
    mounts.emplace(path, Words{"--ro-bind", path, path});
  for (const std::string& path : sandbox.writable)
    mounts.emplace(path, Words{"--bind", path, path});
  for (const auto& [path, mount] : mounts) words.insert(words.end(), mount.begin(), mount.end());
  words.insert(words.end(), covers.begin(), covers.end());
  words.emplace_back("--");
  return words;
}

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/');
}

}  // namespace tunemq::supervisor

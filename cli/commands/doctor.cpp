/// `tunemq doctor` checks what this machine offers to trials, and says how to mend what it lacks.

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "agent/host/cgroups.hpp"
#include "agent/host/claims.hpp"
#include "agent/host/resource_pool.hpp"
#include "agent/host/system_files.hpp"
#include "agent/launch/sandbox.hpp"
#include "broker/redis/server_program.hpp"
#include "cli/arguments/broker_arguments.hpp"
#include "cli/display/table.hpp"
#include "cli/display/terminal.hpp"
#include "io/files/files.hpp"
#include "io/files/state_folder.hpp"
#include "io/process/process.hpp"
#include "schemas/base/text.hpp"
#include "schemas/base/version.hpp"

namespace tunemq::cli {
namespace {

constexpr int kExitCannotRun = 1;
constexpr Seconds kVersionTimeout{20};
constexpr std::int64_t kOldestRedis = 6;

enum class Grade : std::uint8_t { ok, warning, fault };
constexpr auto enum_names(Grade /*tag*/) {
  return std::to_array<std::string_view>({"ok", "warning", "fault"});
}

struct Finding {
  std::string name;
  std::string found;
  Grade grade = Grade::ok;
  std::string advice;
};

/// The words that `program --version` prints.
Result<std::vector<std::string>> ask_version(const std::string& program) {
  auto pipe = io::make_pipe();
  if (!pipe) return pipe.failure();
  const int sink = pipe->write.get();
  auto child =
      io::Child::spawn({.argv = {program, "--version"}, .descriptors = {-1, sink, sink, -1}});
  if (!child) return child.failure();
  const auto status = child->wait(kVersionTimeout);
  if (!status) return invalid(program + " --version does not end");
  // A descendant may still hold the pipe, so this takes what is there and does not wait.
  std::array<char, 512> bytes{};
  ::fcntl(pipe->read.get(), F_SETFL, O_NONBLOCK);
  const ssize_t size = std::max<ssize_t>(0, ::read(pipe->read.get(), bytes.data(), bytes.size()));
  auto words = agent::split_at({bytes.data(), static_cast<std::size_t>(size)}, " \r\n");
  if (status->succeeded()) return words;
  return invalid(fmt::format("{} ends with {}: {}", program, status->describe(), join(words, " ")));
}

std::string list_devices(const std::vector<agent::Device>& devices) {
  std::vector<std::string> names;
  names.reserve(devices.size());
  for (const agent::Device& device : devices) {
    names.push_back(device.model.empty() ? device.id
                                         : fmt::format("{} ({})", device.id, device.model));
  }
  return names.empty() ? "none" : join(names, ", ");
}

Finding check_cpus(const agent::Host& host) {
  const std::string cores = counted(std::ssize(host.cores), "core");
  if (host.cpus == Amount::whole(std::ssize(host.cores))) return {"cpus", cores};
  return {"cpus", fmt::format("a quota of {} on {}", format_number(host.cpus.number()), cores)};
}

Finding check_gpus(const agent::Host& host) {
  if (host.warnings.empty()) return {"gpus", list_devices(host.gpus)};
  return {"gpus", fmt::format("{}; {}", list_devices(host.gpus), join(host.warnings, "; ")),
          Grade::warning,
          host.gpus.empty() ? "To use GPUs, repair the driver, or name them with --gpus." : ""};
}

Finding check_claims(const agent::Host& host) {
  const agent::HostFolder folder = agent::HostFolder::from_environment();
  const Result<agent::Claims> claims = agent::Claims::open(folder.path);
  if (!claims) {
    return {"claims", claims.failure().message, folder.stated ? Grade::fault : Grade::warning,
            "Set TUNEMQ_HOST_DIR to a local folder that every agent on this host can write to."};
  }
  const agent::Spans others = claims->of_others();
  Amount held;
  for (const std::int64_t core : host.cores) held += covered(agent::span_of_core(core), others);
  return {"claims",
          fmt::format("{}; agents hold {} of {}", folder.path, format_number(held.number()),
                      counted(std::ssize(host.cores), "core"))};
}

Finding check_supervisor() {
  const std::string own = io::own_program();
  const std::string path = own.substr(0, own.rfind('/') + 1) + "tunemq-supervisor";
  if (io::find_program(path)) return {"supervisor", path};
  return {"supervisor", "there is no program " + path, Grade::fault,
          "Every trial runs under it. Keep it beside tunemq, or install tunemq again."};
}

Finding check_sandbox() {
  const Result<agent::StrictSandbox> strict = agent::probe_strict_sandbox();
  if (!strict) {
    return {"sandbox", "standard only: " + strict.failure().message, Grade::warning,
            "Only experiments that ask for it are affected: " + agent::strict_sandbox_advice()};
  }
  const auto cgroups = agent::Cgroups::find();
  return {"sandbox",
          fmt::format("standard; strict by {}, {} `network: false`; {}", strict->describe(),
                      strict->isolates_network ? "with" : "without",
                      cgroups ? "cgroups in " + cgroups->path() : "no delegated cgroup")};
}

Finding check_redis(bool needed) {
  const auto problem = [&](const std::string& found) {
    return Finding{"redis-server", found, needed ? Grade::fault : Grade::warning,
                   "`tunemq run` needs Redis " + std::to_string(kOldestRedis) +
                       " or later on PATH: apt install redis-server"};
  };
  const std::vector<std::string> servers = broker::find_redis_servers();
  if (servers.empty()) return problem("not found");
  const std::string& path = servers.front();
  const auto words = ask_version(path);
  if (!words) return problem(words.failure().message);
  const auto word = std::ranges::find_if(*words, [](auto& text) { return text.starts_with("v="); });
  if (word == words->end()) return problem(path + " does not give its version");
  const std::string number = word->substr(2);
  const std::string found = number + " at " + path;
  if (parse_integer(number.substr(0, number.find('.'))) < kOldestRedis) return problem(found);
  return {"redis-server", found};
}

Finding check_python() {
  const std::optional<std::string> path = io::find_program("python3");
  const auto words = path ? ask_version(*path) : invalid("not found");
  if (words) return {"python3", fmt::format("{} at {}", join(*words, " "), *path)};
  return {"python3", words.failure().message, Grade::warning,
          "Only trials written in Python need it: apt install python3"};
}

/// Tests writing in the nearest ancestor that exists, so that the check creates no state folder.
Finding check_folder(const std::string& folder, bool needed) {
  const std::string path = io::absolute_path(folder);
  std::string nearest = path;
  while (nearest.size() > 1 && !io::exists(nearest)) {
    nearest.resize(std::max<std::size_t>(1, nearest.rfind('/')));
  }
  const auto probe = io::TemporaryFolder::make(nearest);
  const Result<> written =
      probe ? io::replace_file(probe->path() + "/probe", "probe") : probe.failure();
  if (written) return {"dir", path + " is writable"};
  return {"dir", written.failure().message, needed ? Grade::fault : Grade::warning,
          "Give --dir a folder that you can write to, on a disk with room."};
}

/// The warnings name their own causes and remedies.
std::vector<Finding> check_stores(const Health& health) {
  if (health.warnings.empty()) return {{"stores", "the broker reports no trouble"}};
  std::vector<Finding> findings;
  findings.reserve(health.warnings.size());
  for (const std::string& warning : health.warnings) {
    findings.push_back({"stores", warning, health.full ? Grade::fault : Grade::warning});
  }
  return findings;
}

std::vector<Finding> check_broker(const BrokerArguments& arguments) {
  try {
    const request::Hello::Reply hello = arguments.connect().client.hello();
    Finding broker{"broker",
                   fmt::format("{} answers, with tunemq {}", *arguments.broker, hello.version)};
    if (!hello.key_name.empty()) {
      broker.found +=
          fmt::format("; your key is {}, with the role {}", hello.key_name, name_of(hello.role));
    }
    if (hello.version != version()) {
      broker.grade = Grade::warning;
      broker.advice = fmt::format("This is tunemq {}; install one release everywhere.", version());
    }
    std::vector<Finding> findings = check_stores(hello.health);
    findings.insert(findings.begin(), std::move(broker));
    return findings;
  } catch (const Error& error) {
    return {{"broker", error.what(), Grade::fault,
             error.code() == FailureCode::denied
                 ? "Give --key or TUNEMQ_KEY a key that the broker accepts."
                 : "Check the address, and that `tunemq broker` listens there."}};
  }
}

/// Asks the broker of a state folder that holds experiments.
std::vector<Finding> check_stored_state(const std::string& folder) {
  if (!io::StateFolder::has_state(folder)) return {};
  try {
    return check_stores(BrokerArguments{.folder = folder}.connect().client.hello().health);
  } catch (const Error& error) {
    return {{"stores", error.what(), Grade::fault}};
  }
}

Value findings_as_json(const std::vector<Finding>& checks, const agent::Host& host, bool can_run) {
  List entries;
  for (const Finding& check : checks) {
    entries.emplace_back(Map{{"name", check.name},
                             {"status", name_of(check.grade)},
                             {"found", check.found},
                             {"advice", check.advice.empty() ? Value{} : check.advice}});
  }
  const Placement ids = host.ids();
  return Map{{"ok", can_run},
             {"version", version()},
             {"cpus", host.cpus.number()},
             {"cores", List(host.cores.begin(), host.cores.end())},
             {"memory", host.memory},
             {"gpus", List(ids.gpus.begin(), ids.gpus.end())},
             {"xpus", List(ids.xpus.begin(), ids.xpus.end())},
             {"checks", std::move(entries)}};
}

std::vector<std::string> as_lines(const std::vector<Finding>& checks) {
  std::vector<Row> rows;
  for (const Finding& check : checks) {
    rows.push_back({std::string(name_of(check.grade)), check.name, check.found});
    if (!check.advice.empty()) rows.push_back({"", "", check.advice});
  }
  return align(rows);
}

class DoctorCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary(
        "Show what this machine has and can enforce, and what keeps tunemq from running");
    arguments.option("--dir", "DIR", folder_, "The state folder, which must be writable");
    arguments.option("--broker", "ADDR", broker_.broker,
                     "A broker to try (default: $TUNEMQ_BROKER)");
    arguments.option("--key", "FILE", broker_.key_file, "Its key file (default: $TUNEMQ_KEY)");
    arguments.flag("--json", json_, "Print JSON");
    arguments.examples({"tunemq doctor", "tunemq doctor --broker tcp://broker:7700 --json"});
  }

  Result<int> run() override {
    if (!broker_.broker) broker_.broker = io::environment_variable("TUNEMQ_BROKER");
    const bool local = !broker_.broker;
    const agent::Host host = agent::discover_host({});
    std::vector<Finding> checks{
        check_cpus(host),   {"memory", format_size(host.memory)},
        check_gpus(host),   {"xpus", list_devices(host.xpus)},
        check_claims(host), check_supervisor(),
        check_sandbox(),    check_redis(local),
        check_python(),     check_folder(folder_, local || folder_ != kDefaultFolder)};
    std::ranges::move(local ? check_stored_state(folder_) : check_broker(broker_),
                      std::back_inserter(checks));

    const bool can_run = std::ranges::count(checks, Grade::fault, &Finding::grade) == 0;
    if (json_) {
      print_json(findings_as_json(checks, host, can_run));
    } else {
      print(as_lines(checks));
    }
    return can_run ? kExitSuccess : kExitCannotRun;
  }

 private:
  BrokerArguments broker_;
  std::string folder_ = kDefaultFolder;
  bool json_ = false;
};

const Registration<DoctorCommand> kDoctorCommand{"doctor"};

}  // namespace
}  // namespace tunemq::cli

#include "cli/arguments/host_arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "agent/host/system_files.hpp"
#include "schemas/base/quantities.hpp"

namespace tunemq::cli {
namespace {

/// Limited because each CPU takes an entry in every status message.
constexpr std::int64_t kMaxCpus = 8192;
constexpr double kMaxOfAResource = 1e12;

Result<std::vector<std::string>> read_ids(const std::string& flag, const std::string& text) {
  std::vector<std::string> ids = agent::split_at(text, ", ");
  if (text == "none") ids.clear();
  for (const std::string& id : ids) {
    if (std::ranges::count(ids, id) > 1) {
      return invalid(fmt::format(
          "{} lists '{}' twice; to share a device, let trials ask for a fraction of it", flag, id));
    }
  }
  return ids;
}

Result<> read_resource(const std::string& text, std::map<std::string, Amount>& custom) {
  const std::size_t equals = text.find('=');
  double amount = -1;
  if (equals != std::string::npos && equals > 0) {
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data() + equals + 1, end, amount).ptr != end) amount = -1;
  }
  const bool in_range = amount >= 0 && amount <= kMaxOfAResource;
  if (!in_range) {
    return invalid(
        fmt::format("--resource needs a name and an amount, such as licenses=2, got '{}'", text));
  }
  if (!custom.emplace(text.substr(0, equals), Amount::of(amount)).second) {
    return invalid(fmt::format("--resource gives '{}' twice", text.substr(0, equals)));
  }
  return {};
}

}  // namespace

void HostArguments::describe(Arguments& arguments) {
  arguments.option(
      "--cpus", "N", cpus_,
      "CPUs to offer in place of those detected; above the core count, cores are shared");
  arguments.option("--gpus", "ID,ID", gpus_,
                   "The ids (not the number) of the GPUs to offer, or none");
  arguments.option("--xpus", "ID,ID", xpus_, "The ids of the Intel GPUs to offer, or none");
  arguments.option("--memory", "SIZE", memory_, "Memory to offer, such as 16GiB");
  arguments.option("--resource", "NAME=N", custom_,
                   "An amount of something that trials ask for in resources.custom; repeatable");
}

Result<agent::HostOptions> HostArguments::options() const {
  agent::HostOptions options{.cpus = cpus_};
  if (cpus_ && (*cpus_ < 1 || *cpus_ > kMaxCpus)) {
    return invalid(fmt::format("--cpus must be from 1 to {}, got {}", kMaxCpus, *cpus_));
  }
  if (gpus_) {
    auto ids = read_ids("--gpus", *gpus_);
    if (!ids) return ids.failure();
    options.gpus = *std::move(ids);
  }
  if (xpus_) {
    auto ids = read_ids("--xpus", *xpus_);
    if (!ids) return ids.failure();
    options.xpus = *std::move(ids);
  }
  if (memory_) {
    const Result<std::int64_t> bytes = parse_size(*memory_);
    if (!bytes) return invalid("--memory: " + bytes.failure().message);
    options.memory = *bytes;
  }
  for (const std::string& resource : custom_) {
    if (const Result<> read = read_resource(resource, options.custom); !read) return read.failure();
  }
  return options;
}

std::vector<std::string> HostArguments::flags() const {
  std::vector<std::string> flags;
  const auto add_ids = [&](const std::string& flag, const std::optional<std::string>& ids) {
    if (ids) flags.push_back(flag + (ids->empty() ? "none" : *ids));
  };
  if (cpus_) flags.push_back(fmt::format("--cpus={}", *cpus_));
  add_ids("--gpus=", gpus_);
  add_ids("--xpus=", xpus_);
  if (memory_) flags.push_back("--memory=" + *memory_);
  for (const std::string& resource : custom_) flags.push_back("--resource=" + resource);
  return flags;
}

}  // namespace tunemq::cli

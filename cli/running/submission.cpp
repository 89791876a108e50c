#include "cli/running/submission.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/display/progress.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::cli {
namespace {

auto find_named(const std::vector<Submission>& submissions, const std::string& name) {
  return std::ranges::find(submissions, name, [](const auto& one) { return one.spec.name; });
}

/// The first of `submissions` that `waiter` waits for, or their end.
auto find_input(const std::vector<Submission>& submissions, const Submission& waiter) {
  return std::ranges::find_if(submissions, [&](const Submission& other) {
    return std::ranges::count(waiter.spec.after, other.spec.name) > 0;
  });
}

/// `a waits for b, which waits for a`. Each of `stuck` waits for another of them.
std::string describe_cycle(const std::vector<Submission>& stuck) {
  std::vector<std::string> path;
  auto next = stuck.begin();
  for (; std::ranges::count(path, next->spec.name) == 0; next = find_input(stuck, *next)) {
    path.push_back(next->spec.name);
  }
  path.erase(path.begin(), std::ranges::find(path, next->spec.name) + 1);
  path.push_back(next->spec.name);
  return fmt::format("{} waits for {}", next->spec.name, join(path, ", which waits for "));
}

std::vector<Submission> inputs_first(std::vector<Submission> left) {
  std::vector<Submission> ordered;
  while (!left.empty()) {
    const auto ready = std::ranges::find_if(
        left, [&](const Submission& one) { return find_input(left, one) == left.end(); });
    if (ready == left.end()) throw InvalidError("after: there is a cycle: " + describe_cycle(left));
    ordered.push_back(std::move(*ready));
    left.erase(ready);
  }
  return ordered;
}

/// Refuses the flags that describe one experiment, and so cannot hold for several.
void check_flags_for_several(const SpecArguments& flags, const std::vector<std::string>& files) {
  if (const auto colons = warn_of_colons(files)) throw InvalidError(*colons);
  if (flags.command.empty() && !flags.name && !flags.points_file &&
      flags.items == ItemArguments{}) {
    return;
  }
  throw InvalidError(fmt::format(
      "{} are taken for several specs, but --name, --points, the flags for items and a command "
      "after -- describe one",
      join(files, ", ")));
}

void check_inputs_exist(const Client& client, const std::vector<Submission>& submissions) {
  for (const Submission& submission : submissions) {
    for (const std::string& name : submission.spec.after) {
      if (find_named(submissions, name) != submissions.end()) continue;
      try {
        std::ignore = client.experiment(name);
      } catch (const NotFoundError& error) {
        throw NotFoundError(fmt::format("{} is to run after '{}', which is not among the specs: {}",
                                        submission.spec.name, name, error.what()));
      }
    }
  }
}

}  // namespace

void SubmissionArguments::describe(Arguments& arguments) {
  spec.describe(arguments);
  arguments.option("MORE", "FILE", more_files,
                   "More specs; one with `after` waits for those it names");
  arguments.flag("--fresh", fresh, "Keep the old experiment under a numbered name; start anew");
  arguments.flag("--amend", amend, "Go on although the space, the command or the search changed");
  arguments.flag("--retry-failed", retry_failed, "Run the trials that failed again");
  arguments.flag("-q,--quiet", quiet, "Show no progress, only errors and the result");
}

std::vector<Submission> SubmissionArguments::load() const {
  if (fresh && amend) throw InvalidError("--fresh starts anew and --amend goes on; give one");
  std::vector<SpecArguments> all_flags{spec};
  for (const std::string& file : more_files) all_flags.emplace_back(spec).file = file;
  if (spec.file && !more_files.empty()) {
    std::vector<std::string> files = more_files;
    files.insert(files.begin(), *spec.file);
    check_flags_for_several(spec, files);
  }

  std::vector<Submission> submissions;
  for (const SpecArguments& flags : all_flags) {
    LoadedSpec loaded = value_or_throw(flags.load());
    auto items = value_or_throw(loaded.read_items());
    say(loaded.warnings);
    if (find_named(submissions, loaded.spec.name) != submissions.end()) {
      throw InvalidError(fmt::format("{}: an earlier spec is named '{}' too; give one a `name`",
                                     flags.file.value_or(""), loaded.spec.name));
    }
    submissions.push_back({std::move(loaded.spec), std::move(items)});
  }
  return inputs_first(std::move(submissions));
}

std::vector<Experiment> SubmissionArguments::submit(
    const Client& client, const std::vector<Submission>& submissions) const {
  check_inputs_exist(client, submissions);
  SubmitOptions options{.fresh = fresh, .amend = amend};
  if (retry_failed) options.failed = request::Rerun::resume;
  std::vector<Experiment> experiments;
  for (const Submission& submission : submissions) {
    options.prepared_items = submission.items;
    experiments.push_back(client.submit(submission.spec, options));
    announce_start(experiments.back(), submission.spec, quiet);
  }
  return experiments;
}

}  // namespace tunemq::cli

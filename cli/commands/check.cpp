/// `tunemq check` validates a spec, and prints it with its defaults, its plan and sample commands.

#include <fmt/format.h>

#include <algorithm>

#include "cli/arguments/spec_arguments.hpp"
#include "cli/command.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "cli/proposals.hpp"
#include "io/files/files.hpp"
#include "schemas/base/enums.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/spec/command_line.hpp"
#include "schemas/spec/spec_codec.hpp"
#include "schemas/spec/spec_text.hpp"
#include "search/stopping/policy.hpp"

namespace tunemq::cli {
namespace {

constexpr std::int64_t kMaxSlots = 100'000;

struct Sample {
  Params params;
  Lines command;
};

std::vector<Sample> draw_samples(const Spec& spec, const search::SearchPlan& plan,
                                 std::int64_t count, const PreparedItems* items) {
  std::vector<Sample> samples;
  for (const ProposedTrial& proposal : first_proposals(spec, plan, count, items)) {
    const TrialContext context{.trial = proposal.trial,
                               .seed = proposal.seed,
                               .trial_dir = "TRIAL_DIR",
                               .params_file = "PARAMS_FILE",
                               .workdir = spec.workdir,
                               .budget = proposal.budget,
                               .config = "CONFIG",
                               .spelled = proposal.spelled};
    samples.push_back({proposal.params, expand_command(spec, proposal.params, context)});
  }
  return samples;
}

/// Warnings about a spec that is valid, but probably not what the user meant.
Lines doubts_about(const Spec& spec) {
  Lines doubts;
  if (!spec.runs_on_agents()) {
    doubts.emplace_back("there is no command or script, so only a client library can run this");
  }
  if (spec.ship && !io::exists(spec.workdir)) {
    doubts.push_back(fmt::format("workdir: {} does not exist", spec.workdir));
  }
  if (spec.command.empty()) return doubts;

  const auto has_brace = [](const std::string& word) {
    return word.find('{') != std::string::npos;
  };
  const bool has_values = !spec.params.empty() || spec.has_items();
  if (has_values && std::ranges::none_of(spec.command, has_brace)) {
    doubts.emplace_back(
        "the command has no {args}, so it must read $TUNEMQ_PARAMS or $PARAM_<name>");
  }
  return doubts;
}

/// Whether the spec leaves the space to its trials, which ask for their parameters as they run.
bool leaves_space_out(const Spec& spec) {
  return !spec.is_batch() && !spec.has_items() && spec.search.method != SearchMethod::external &&
         std::ranges::all_of(spec.params, [](const Parameter& parameter) {
           return std::holds_alternative<Constant>(parameter.domain);
         });
}

/// A plan counts only the declared parameters. This adds what items and asking make of it.
search::SearchPlan with_whole_space(search::SearchPlan plan, const Spec& spec,
                                    const PreparedItems* items) {
  if (items != nullptr) {
    plan.space_size = items->count * plan.space_size.value_or(1);
    plan.sets = std::min(*plan.space_size, spec.trials.count.value_or(*plan.space_size));
  } else if (leaves_space_out(spec)) {
    plan.space_size.reset();
    plan.sets = search::trial_budget(spec, plan.method);
  }
  return plan;
}

Lines describe_plan(const Spec& spec, const search::SearchPlan& plan) {
  std::string space;
  if (plan.space_size) {
    space = ", in a space of " + counted(*plan.space_size, "parameter set");
  } else if (leaves_space_out(spec)) {
    space = ", over the parameters that trials ask for; if they ask for none, one set runs";
  }
  const std::string repeats =
      spec.repeats > 1 ? fmt::format(" parameter sets, {} runs of each", spec.repeats) : "";
  return {
      fmt::format("Search: {}{}", name_of(plan.method), space),
      fmt::format("Trials: {}{}, {}", plan.sets ? std::to_string(*plan.sets) : "unlimited", repeats,
                  plan.concurrency ? fmt::format("at most {} at once", *plan.concurrency)
                                   : "as many at once as fit")};
}

Value as_list(const Lines& lines) { return List(lines.begin(), lines.end()); }

struct Findings {
  Spec spec;
  search::SearchPlan plan;
  Lines stopping;
  std::vector<Sample> samples;
  Lines warnings;
};

Value as_json(const Findings& found) {
  List samples;
  for (const auto& [params, command] : found.samples) {
    samples.emplace_back(Map{{"params", params}, {"command", as_list(command)}});
  }
  return Map{{"spec", write_spec(found.spec)},
             {"plan", Map{{"search", name_of(found.plan.method)},
                          {"space_size", value_or_null(found.plan.space_size)},
                          {"trials", value_or_null(found.plan.sets)},
                          {"concurrency", value_or_null(found.plan.concurrency)},
                          {"early_stopping", as_list(found.stopping)}}},
             {"samples", std::move(samples)},
             {"warnings", as_list(found.warnings)}};
}

/// Everything but the spec is printed as comments, so that the output is itself a valid spec.
void print_as_yaml(const Findings& found) {
  print(write_spec_text(found.spec));
  Lines lines = describe_plan(found.spec, found.plan);
  if (!found.stopping.empty()) lines.emplace_back("Early stopping:");
  for (const std::string& line : found.stopping) lines.push_back("  " + line);
  if (!found.samples.empty()) {
    lines.emplace_back(found.spec.command.empty() ? "Sample parameters:" : "Sample commands:");
  }
  for (const auto& [params, command] : found.samples) {
    lines.push_back("  " + (command.empty() ? to_json(params) : quote_words(command)));
  }
  for (const std::string& line : lines) print("# " + printable_line(line));
}

class CheckCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Validate a spec, and print it resolved, with its plan and sample commands");
    spec_.describe(arguments);
    arguments.option("--samples", "N", samples_, "How many sample commands to print (3)");
    arguments.option("--slots", "N", slots_, "Plan hyperband for this many trials at once (1)");
    arguments.flag("--json", json_, "Print one JSON object");
    arguments.flag("--schema", schema_, "Print the JSON Schema of specs, for an editor");
    arguments.examples(
        {"tunemq check digits.yaml",
         "tunemq check -p 'lr=loguniform(1e-5,0.1)' --minimize loss -- ./train {args}",
         "tunemq check sweep.yaml > tuned.yaml    # converts a W&B sweep"});
  }

  Result<int> run() override {
    if (schema_) {
      print_json(spec_schema(), 2);
      return kExitSuccess;
    }
    const std::int64_t count = samples_.value_or(3);
    if (count < 0 || count > kMaxProposals) {
      return invalid(fmt::format("--samples takes a number from 0 to {}", kMaxProposals));
    }
    const std::int64_t slots = slots_.value_or(1);
    if (slots < 1 || slots > kMaxSlots)
      return invalid(fmt::format("--slots takes a number from 1 to {}", kMaxSlots));
    LoadedSpec loaded = value_or_throw(spec_.load());
    const auto items = value_or_throw(loaded.read_items());
    Findings found{.spec = loaded.spec, .warnings = loaded.warnings};
    for (std::string& doubt : doubts_about(found.spec)) found.warnings.push_back(std::move(doubt));
    for (const std::string& warning : found.warnings) say("warning: " + warning);

    const auto plan = search::plan_search(found.spec);
    if (!plan) return invalid((spec_.file ? *spec_.file + ": " : "") + plan.failure().message);
    found.plan = with_whole_space(*plan, found.spec, items.get());
    found.stopping = search::describe_stopping(found.spec, slots);
    found.samples = draw_samples(found.spec, *plan, count, items.get());
    json_ ? print_json(as_json(found), 2) : print_as_yaml(found);
    return kExitSuccess;
  }

 private:
  SpecArguments spec_;
  std::optional<std::int64_t> samples_;
  std::optional<std::int64_t> slots_;
  bool json_ = false;
  bool schema_ = false;
};

const Registration<CheckCommand> kCheckCommand{"check"};

}  // namespace
}  // namespace tunemq::cli

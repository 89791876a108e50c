/// A validated spec, which describes one experiment. The initialisers here are the defaults of its
/// keys, which docs/spec.md explains; grammar/keys.cpp reads and writes the keys.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "../base/resources.hpp"
#include "../base/result.hpp"
#include "../base/units.hpp"
#include "../base/value.hpp"
#include "space.hpp"

namespace tunemq {

/// Parameter sets to try when `trials` is not given and the search is no grid.
inline constexpr std::int64_t kDefaultTrials = 100;
/// Extra attempts that a trial gets after losing its agent.
inline constexpr std::int64_t kLostAgentRetries = 3;
/// With no `stop.failures`, a search stops if this many trials at its start all fail the same way.
inline constexpr std::int64_t kAlikeFailuresToStop = 10;

struct Objective {
  std::string metric;
  bool maximize = false;

  /// The score with its sign set so that lower is better.
  [[nodiscard]] double loss(double score) const { return maximize ? -score : score; }
  bool operator==(const Objective&) const = default;
};

enum class SearchMethod : std::uint8_t {
  automatic,
  random,
  grid,
  sobol,
  lhs,
  tpe,
  gp,
  cmaes,
  nsga2,
  external,
};
constexpr auto enum_names(SearchMethod /*tag*/) {
  return std::to_array<std::string_view>(
      {"auto", "random", "grid", "sobol", "lhs", "tpe", "gp", "cmaes", "nsga2", "external"});
}

struct Search {
  SearchMethod method = SearchMethod::automatic;
  std::optional<std::int64_t> startup;     ///< auto, tpe, gp: trials before the model is used.
  std::optional<std::int64_t> population;  ///< cmaes, nsga2: the size of a generation.
};

struct TrialLimit {
  std::optional<std::int64_t> count;  ///< Absent: the whole grid, else kDefaultTrials.
  bool unlimited = false;
};

struct Bound {
  std::optional<double> min;
  std::optional<double> max;
};

enum class ScoreRule : std::uint8_t { last, best };
constexpr auto enum_names(ScoreRule /*tag*/) {
  return std::to_array<std::string_view>({"last", "best"});
}

enum class StoppingMethod : std::uint8_t { asha, median, hyperband, pbt, automatic };
constexpr auto enum_names(StoppingMethod /*tag*/) {
  return std::to_array<std::string_view>({"asha", "median", "hyperband", "pbt", "auto"});
}

enum class RungMode : std::uint8_t { asynchronous, synchronous };
constexpr auto enum_names(RungMode /*tag*/) {
  return std::to_array<std::string_view>({"asynchronous", "synchronous"});
}

enum class BracketOrder : std::uint8_t { parallel, sequential };
constexpr auto enum_names(BracketOrder /*tag*/) {
  return std::to_array<std::string_view>({"parallel", "sequential"});
}

struct EarlyStopping {
  StoppingMethod method = StoppingMethod::asha;
  /// The first rung; for pbt, the steps between two comparisons. Absent is `auto`.
  std::optional<Step> min_step = Step{1};
  std::optional<Step> max_step;             ///< Absent is `auto`: learnt from the first trials.
  double reduction = 3;                     ///< One trial in this many goes on (pbt: is replaced).
  RungMode rungs = RungMode::asynchronous;  ///< hyperband only.
  BracketOrder brackets = BracketOrder::parallel;  ///< hyperband only.
  std::optional<double> budget;  ///< hyperband only: how long it may run, in full trainings.
  std::int64_t population = 8;   ///< pbt only: how many trials train side by side.
  std::vector<Step> steps;       ///< asha only: the rungs, rising, in place of those from min_step.
  std::vector<std::string> mutate;  ///< pbt only: the parameters that it may change; empty is all.
};

struct StopRules {
  std::optional<Seconds> time;
  std::optional<double> target;
  std::optional<std::int64_t> plateau;
  std::optional<std::int64_t> failures;
};

/// A number (bytes, for memory), or the name of the parameter that gives it.
struct Quantity {
  double number = 0;
  std::string parameter;
};

struct Resources {
  Quantity cpus{1};
  Quantity gpus;
  Quantity xpus;
  Quantity memory;
  std::map<std::string, std::string> labels;
  std::map<std::string, Quantity> custom;
  bool fallback_to_cpu = false;
};

/// An absent duration is `off`.
struct Watchdog {
  std::optional<Seconds> idle = Seconds{600};
  std::optional<Seconds> silence;
  std::optional<Seconds> timeout;
  Seconds grace{10};
};

enum class SandboxLevel : std::uint8_t { standard, strict };
constexpr auto enum_names(SandboxLevel /*tag*/) {
  return std::to_array<std::string_view>({"standard", "strict"});
}

struct Sandbox {
  SandboxLevel level = SandboxLevel::standard;
  bool network = true;
};

struct CheckpointRetention {
  std::int64_t keep_last = 1;
  std::optional<std::int64_t> keep_best;  ///< Absent: all.
};

enum class ProcessMode : std::uint8_t { fork, fresh, reuse };
constexpr auto enum_names(ProcessMode /*tag*/) {
  return std::to_array<std::string_view>({"fork", "fresh", "reuse"});
}

/// A pickled Python function, run in place of a command. The Python package writes this.
struct PythonFunction {
  std::string name;         ///< Its qualified name, which identifies it on restore.
  std::string python;       ///< The version that can unpickle it, such as "3.11".
  std::string interpreter;  ///< The client's own, used where an agent has that path.
};

enum class ValueStyle : std::uint8_t { json, python };
constexpr auto enum_names(ValueStyle /*tag*/) {
  return std::to_array<std::string_view>({"json", "python"});
}

/// How placeholders write parameters into a command.
struct ArgumentFormat {
  ValueStyle style = ValueStyle::json;  ///< `true` and `null`, or `True` and `None`.
  std::vector<std::string> nested;      ///< Groups whose parameters are passed as one map.
};

enum class Framework : std::uint8_t { lightning, keras, transformers, wandb, tensorboard };
constexpr auto enum_names(Framework /*tag*/) {
  return std::to_array<std::string_view>(
      {"lightning", "keras", "transformers", "wandb", "tensorboard"});
}

/// The frameworks inside a Python trial whose metrics are taken at their source.
struct Capture {
  std::vector<Framework> frameworks{Framework::lightning, Framework::keras,
                                    Framework::transformers};
  /// The user did not choose the frameworks. Captured metrics then give way to a `pattern`, to the
  /// trial's own reports and to lines that print a `step`, and an agent that cannot capture may
  /// still run the trial.
  bool automatic = true;

  bool operator==(const Capture&) const = default;
};

/// A file of which each trial gets a copy that holds its parameters.
struct ConfigFile {
  std::string path;          ///< Relative to `workdir`.
  bool is_template = false;  ///< Any text with placeholders, as opposed to YAML or JSON.
};

/// How the user wrote one parameter's numbers, where that is not their usual form: `007`, `3.10`.
/// Commands and `PARAM_*` variables get this text, while JSON and records hold the number.
struct Spellings {
  std::vector<std::string> values;  ///< One for each such number, in rising order.
  /// One for each set in `initial`, if those write the same number in several ways; else empty.
  std::vector<std::string> rows;
};

/// A name that takes each line of a file in turn, or each path that matches a pattern.
struct ItemSource {
  std::string name;
  std::string source;  ///< The file or the pattern. `-` is stdin, or items that a program passes.
};

struct Spec {
  std::string name;

  /// At most one of these three is set. With none, the client evaluates: ask and tell.
  std::vector<std::string> command;  ///< Words, with their placeholders still in them.
  std::optional<std::string> script;
  std::optional<PythonFunction> function;
  ArgumentFormat arguments;

  std::vector<Objective> objectives;  ///< Empty for a batch of jobs.
  Space params;
  Search search;
  TrialLimit trials;
  std::optional<std::int64_t> seed;  ///< The broker draws and records one if it is absent.
  std::vector<Params> initial;
  std::optional<std::string> warm_start;  ///< An experiment whose results the searcher learns from.
  std::int64_t repeats = 1;
  std::map<std::string, Bound> constraints;
  ScoreRule score = ScoreRule::last;
  std::vector<std::string> metrics;
  std::optional<std::string> pattern;
  std::optional<EarlyStopping> early_stopping;
  StopRules stop;
  bool fail_fast = false;
  std::int64_t retries = 0;
  std::optional<std::int64_t> concurrency;
  std::int64_t priority = 0;
  Resources resources;
  Quantity workers{1};
  Watchdog watchdog;
  Sandbox sandbox;
  std::optional<std::string> setup;
  std::map<std::string, std::string> env;
  std::string workdir;  ///< Absolute once a spec has been loaded from a file.
  bool isolate_cwd = false;
  bool ship = true;
  CheckpointRetention checkpoints;
  std::optional<std::string> trial_name;
  ProcessMode process = ProcessMode::fork;
  std::vector<std::string> preload;
  Capture capture;
  std::optional<ConfigFile> config;
  std::optional<std::string> metrics_file;  ///< A glob, relative to where the trial starts.
  bool keep_dir = false;
  std::map<std::string, Spellings> spellings;  ///< By the name of the parameter.
  /// What to spend little of: `seconds`, a reported metric, or `none`. The plan has the default.
  std::optional<std::string> cost;
  std::int64_t confirm = 0;  ///< Runs of the leaders once the search has ended, beyond `trials`.
  std::vector<ItemSource> each;
  std::vector<ItemSource> glob;
  std::vector<std::string> columns;  ///< Of a `--points` file whose rows are sent as items.
  bool keep_stdout = false;          ///< Also stores each trial's stdout alone, for `run --print`.
  std::vector<std::string> after;    ///< The experiments that must complete first.
  bool preempt = false;              ///< It may take the room of trials with a lower priority.

  [[nodiscard]] bool is_batch() const { return objectives.empty(); }
  [[nodiscard]] bool runs_on_agents() const { return !command.empty() || script || function; }
  [[nodiscard]] bool has_items() const {
    return !each.empty() || !glob.empty() || !columns.empty();
  }
};

}  // namespace tunemq

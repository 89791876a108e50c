/// Every key of a spec stands here once. Defaults are the initialisers in spec.hpp.
#include "schemas/spec/grammar/keys.hpp"

#include <limits>

#include "schemas/spec/grammar/params.hpp"

namespace tunemq::grammar {
namespace {

constexpr std::int64_t kLargestPopulation = 100'000;
constexpr std::int64_t kMostRepeats = 100'000;

constexpr Scope<Spec> kWithObjective{[](const Spec& spec) { return !spec.is_batch(); },
                                     "needs an objective; add `minimize` or `maximize`"};
constexpr Scope<Spec> kWithProgram{[](const Spec& spec) { return spec.runs_on_agents(); },
                                   "has no effect without a `command` or a `script`"};
constexpr Scope<Spec> kWithCommand{[](const Spec& spec) { return !spec.command.empty(); },
                                   "has no effect without a `command`"};
constexpr Scope<Spec> kWithFunction{
    [](const Spec& spec) { return spec.function.has_value(); },
    "applies only to a Python function; for a Python script, see `preload`"};
constexpr Scope<EarlyStopping> kWithHyperband{
    [](const EarlyStopping& stopping) { return stopping.method == StoppingMethod::hyperband; },
    "applies only to the method hyperband"};

Rule<Spec> objectives(bool maximize) {
  const auto names = several(name());
  return {[names, maximize](const Field& field, Spec& spec) {
            std::vector<std::string> metrics;
            auto done = names.read(field, metrics);
            for (const std::string& metric : metrics) spec.objectives.push_back({metric, maximize});
            return done;
          },
          [maximize](const Spec& spec) {
            List metrics;
            for (const Objective& objective : spec.objectives) {
              if (objective.maximize == maximize) metrics.emplace_back(objective.metric);
            }
            if (metrics.empty()) return Value();
            return metrics.size() == 1 ? metrics.front() : Value(metrics);
          },
          names.schema};
}

Rule<TrialLimit> trial_limit() {
  const auto count = maybe(integer(1), "unlimited");
  return {[count](const Field& field, TrialLimit& limit) {
            limit.unlimited = field.is_keyword("unlimited");
            return count.read(field, limit.count);
          },
          [count](const TrialLimit& limit) {
            return limit.count || limit.unlimited ? count.write(limit.count) : Value();
          },
          count.schema};
}

/// Taken as it is here, and checked once the space is known.
Rule<Params> parameter_set() {
  return {[](const Field& field, Params& params) -> Result<> {
            const auto* map = field.value().get_if<Map>();
            if (map == nullptr) return field.expected("a map of parameters and their values");
            params = *map;
            return {};
          },
          [](const Params& params) { return Value(params); }, of_type("object")};
}

Rule<bool> fallback() {
  return {[](const Field& field, bool& enabled) -> Result<> {
            const auto known = field.keyword({"cpu"});
            enabled = true;
            return known ? Result<>() : known.failure();
          },
          [](const bool& enabled) { return enabled ? Value("cpu") : Value(); },
          {{"enum", List{"cpu"}}}};
}

Rule<PythonFunction> function() {
  using S = PythonFunction;
  return section<S>({
      {"name", at(&S::name, text()), "Its qualified name."},
      {"python", at(&S::python, text()), "The version of Python that pickled it."},
      {"interpreter", at(&S::interpreter, text()), "The path of that Python."},
  });
}

Rule<ArgumentFormat> argument_format() {
  using S = ArgumentFormat;
  return section<S>(
      {
          {"style", at(&S::style, keyword<ValueStyle>()), "Write values as JSON or as Python."},
          {"nested", at(&S::nested, several(name())), "Groups that are passed as one map each."},
      },
      Shorthand::first_key);
}

Rule<Search> search() {
  using enum SearchMethod;
  constexpr Scope<Search> kModels{[](const Search& it) {
                                    return it.method == automatic || it.method == tpe ||
                                           it.method == gp;
                                  },
                                  "applies only to the methods auto, tpe and gp"};
  constexpr Scope<Search> kEvolution{
      [](const Search& it) { return it.method == cmaes || it.method == nsga2; },
      "applies only to the methods cmaes and nsga2"};
  return section<Search>(
      {
          {"method", at(&Search::method, keyword<SearchMethod>()), "The searcher."},
          {"startup", at(&Search::startup, maybe(integer(0))), "Trials before the model is used.",
           kModels},
          {"population", at(&Search::population, maybe(integer(2, kLargestPopulation))),
           "The size of a generation.", kEvolution},
      },
      Shorthand::first_key);
}

Rule<Bound> bound() {
  return section<Bound>({
      {"min", at(&Bound::min, maybe(number())), "The least value that is acceptable."},
      {"max", at(&Bound::max, maybe(number())), "The greatest value that is acceptable."},
  });
}

Rule<EarlyStopping> early_stopping() {
  using S = EarlyStopping;
  constexpr Scope<S> kWithShares{
      [](const S& it) { return it.method != StoppingMethod::median; },
      "does not apply to the method median, which keeps the better half"};
  constexpr Scope<S> kWithPbt{[](const S& it) { return it.method == StoppingMethod::pbt; },
                              "applies only to the method pbt"};
  return section<S>(
      {
          {"method", at(&S::method, keyword<StoppingMethod>()), "The policy."},
          {"min_step", at(&S::min_step, maybe(step(), "auto")),
           "The first step at which trials are compared; for pbt, the steps between comparisons."},
          {"max_step", at(&S::max_step, maybe(step(), "auto")),
           "The last step of a full training."},
          {"reduction", at(&S::reduction, number_above(1)),
           "One trial in this many goes on at each rung; for pbt, is replaced.", kWithShares},
          {"rungs", at(&S::rungs, keyword<RungMode>()),
           "Whether a rung waits for all of its trials.", kWithHyperband},
          {"brackets", at(&S::brackets, keyword<BracketOrder>()),
           "Whether brackets run side by side or in turn.", kWithHyperband},
          {"budget", at(&S::budget, maybe(number_above(0))),
           "The steps of all trials together, in full trainings.", kWithHyperband},
          {"population", at(&S::population, integer(2, kLargestPopulation)),
           "How many trials train side by side.", kWithPbt},
      },
      Shorthand::first_key);
}

Rule<StopRules> stop_rules() {
  using S = StopRules;
  Rule<std::optional<Seconds>> time = maybe(positive_duration(), "off");
  time.write = maybe(positive_duration()).write;
  return section<S>({
      {"time", at(&S::time, time), "After this much time."},
      {"target", at(&S::target, maybe(number())), "Once a score is this good."},
      {"plateau", at(&S::plateau, maybe(integer(1))), "After this many trials with no gain."},
      {"failures", at(&S::failures, maybe(integer(1))), "Once this many trials have failed."},
  });
}

Rule<Resources> resources() {
  using S = Resources;
  return section<S>({
      {"cpus", at(&S::cpus, quantity(Measure::cpus)), "Cores, or a share of one."},
      {"gpus", at(&S::gpus, quantity(Measure::devices)), "NVIDIA or AMD devices, or a share."},
      {"xpus", at(&S::xpus, quantity(Measure::devices)), "Intel devices, or a share of one."},
      {"memory", at(&S::memory, quantity(Measure::bytes)), "Reserved and enforced; 0 is neither."},
      {"labels", at(&S::labels, named(text())), "Labels that the agent must have."},
      {"custom", at(&S::custom, named(quantity(Measure::devices))),
       "Amounts of other resources that agents offer."},
      {"fallback", at(&S::fallback_to_cpu, fallback()), "Run without devices if there are none."},
  });
}

Rule<Watchdog> watchdog() {
  using S = Watchdog;
  const auto limit = maybe(positive_duration(), "off");
  return section<S>({
      {"idle", at(&S::idle, limit), "Time with no report, no output and next to no CPU or I/O."},
      {"silence", at(&S::silence, limit), "Time with no report, however busy."},
      {"timeout", at(&S::timeout, limit), "Wall time of one attempt."},
      {"grace", at(&S::grace, duration()), "Time between SIGTERM and SIGKILL."},
  });
}

Rule<Sandbox> sandbox() {
  return section<Sandbox>(
      {
          {"level", at(&Sandbox::level, keyword<SandboxLevel>()), "How far a trial is confined."},
          {"network", at(&Sandbox::network, boolean()), "Whether a strict trial has a network."},
      },
      Shorthand::first_key);
}

Rule<CheckpointRetention> checkpoints() {
  using S = CheckpointRetention;
  return section<S>({
      {"keep_last", at(&S::keep_last, integer(1)), "Checkpoints kept for each trial."},
      {"keep_best", at(&S::keep_best, maybe(integer(0), "all")),
       "Trials whose checkpoints are kept."},
  });
}

Rule<Capture> capture() {
  const auto frameworks = several(keyword<Framework>());
  const auto read = [frameworks](const Field& field, Capture& target) -> Result<> {
    target = {};
    if (field.is_keyword("auto_wandb")) target.frameworks.push_back(Framework::wandb);
    if (field.is_keyword("auto") || field.is_keyword("auto_wandb")) return {};
    target = {.frameworks = {}, .automatic = false};
    return field.is_keyword("none") ? Result<>() : frameworks.read(field, target.frameworks);
  };
  const auto write = [frameworks](const Capture& source) -> Value {
    if (source.automatic) return source == Capture{} ? "auto" : "auto_wandb";
    return source.frameworks.empty() ? "none" : frameworks.write(source.frameworks);
  };
  return {read, write,
          any_of({frameworks.schema, Map{{"enum", List{"auto", "auto_wandb", "none"}}}})};
}

Rule<ConfigFile> config_file() {
  const auto path = at(&ConfigFile::path, text());
  const auto long_form = section<ConfigFile>({{"template", path, "Any text with placeholders."}});
  return {[=](const Field& field, ConfigFile& target) -> Result<> {
            target.is_template = field.value().get_if<Map>() != nullptr;
            auto done = (target.is_template ? long_form : path).read(field, target);
            return done && target.path.empty() ? field.expected("the name of a file") : done;
          },
          [=](const ConfigFile& source) {
            return (source.is_template ? long_form : path).write(source);
          },
          any_of({of_type("string"), long_form.schema})};
}

Rule<Spec> whole_spec() {
  using S = Spec;
  using Int64 = std::numeric_limits<std::int64_t>;
  return section<S>({
      {"name", at(&S::name, name()), "The experiment's name; by default the file's stem."},
      {"command", at(&S::command, command()), "The program and its arguments. No shell runs."},
      {"script", at(&S::script, maybe(text())), "In place of a command: text for /bin/sh -e."},
      {"function", at(&S::function, maybe(function())), "Written by the Python package."},
      {"arguments", at(&S::arguments, argument_format()), "How placeholders write values.",
       kWithCommand},
      {"config", at(&S::config, maybe(config_file())),
       "A YAML or JSON file; {config} is a copy that holds the trial's parameters.", kWithProgram},
      {"minimize", objectives(false), "The metric or metrics to make small."},
      {"maximize", objectives(true), "The metric or metrics to make large."},
      {"params", at(&S::params, space()), "The parameters and the values that each may take."},
      {"search", at(&S::search, search()), "How parameter sets are chosen."},
      {"trials", at(&S::trials, trial_limit()),
       "How many parameter sets to try; by default the whole grid, else 100."},
      {"seed", at(&S::seed, maybe(integer(Int64::min(), Int64::max()))),
       "Makes a search repeatable; by default random, and recorded."},
      {"initial", at(&S::initial, several(parameter_set())),
       "Parameter sets to try first. The searcher completes partial ones."},
      {"warm_start", at(&S::warm_start, maybe(name())),
       "An experiment whose results the searcher learns from.", kWithObjective},
      {"repeats", at(&S::repeats, integer(1, kMostRepeats)),
       "Runs of each parameter set, with different seeds."},
      {"constraints", at(&S::constraints, named(bound())), "Bounds on reported metrics.",
       kWithObjective},
      {"score", at(&S::score, keyword<ScoreRule>()), "Which of a trial's reports is its score.",
       kWithObjective},
      {"metrics", at(&S::metrics, several(name())), "More names to record from plain output."},
      {"pattern", at(&S::pattern, maybe(text())),
       "A regular expression whose named groups are metrics.", kWithProgram},
      {"capture", at(&S::capture, capture()),
       "The frameworks whose metrics are taken inside a Python trial.", kWithProgram},
      {"metrics_file", at(&S::metrics_file, maybe(name())),
       "A glob of JSON, JSON Lines or CSV files in which a trial writes its metrics.",
       kWithProgram},
      {"early_stopping", at(&S::early_stopping, maybe(early_stopping())),
       "Ends or pauses unpromising trials.", kWithObjective},
      {"stop", at(&S::stop, stop_rules()), "When to end the experiment before its last trial."},
      {"fail_fast", at(&S::fail_fast, boolean()), "End the experiment at the first failed trial."},
      {"retries", at(&S::retries, integer(0)), "Extra attempts after a trial's own error."},
      {"concurrency", at(&S::concurrency, maybe(integer(1))), "The most trials at once."},
      {"priority", at(&S::priority, integer(-kLargestCount)), "Higher experiments go first."},
      {"resources", at(&S::resources, resources()), "What each worker reserves.", kWithProgram},
      {"workers", at(&S::workers, quantity(Measure::workers)),
       "Processes of one trial, started together.", kWithProgram},
      {"watchdog", at(&S::watchdog, watchdog()), "When a trial counts as hung.", kWithProgram},
      {"sandbox", at(&S::sandbox, sandbox()), "What a trial may touch.", kWithProgram},
      {"setup", at(&S::setup, maybe(text())), "A script run once per agent and snapshot.",
       kWithProgram},
      {"env", at(&S::env, named(text())), "Extra environment variables.", kWithProgram},
      {"workdir", at(&S::workdir, text()),
       "The folder that is shipped and that trials start in; by default the spec's."},
      {"isolate_cwd", at(&S::isolate_cwd, boolean()), "Start each trial in its own folder.",
       kWithProgram},
      {"keep_dir", at(&S::keep_dir, boolean()),
       "A later attempt finds the trial's folder as the last one left it.", kWithProgram},
      {"ship", at(&S::ship, boolean()), "Whether submit sends a snapshot of workdir."},
      {"checkpoints", at(&S::checkpoints, checkpoints()), "Which checkpoints are kept."},
      {"trial_name", at(&S::trial_name, maybe(text())), "A template for display names."},
      {"process", at(&S::process, keyword<ProcessMode>()),
       "How a Python function gets its process.", kWithFunction},
      {"preload", at(&S::preload, several(name())),
       "Modules that a warm process imports once for a Python script."},
  });
}

}  // namespace

const Rule<Spec>& spec_rule() {
  static const Rule<Spec> kRule = whole_spec();
  return kRule;
}

}  // namespace tunemq::grammar

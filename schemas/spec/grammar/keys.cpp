/// Defines every key of a spec. The defaults are the initialisers in spec.hpp.
#include "schemas/spec/grammar/keys.hpp"

#include <limits>

#include "schemas/spec/grammar/item_keys.hpp"
#include "schemas/spec/grammar/params.hpp"
#include "schemas/spec/grammar/scalars.hpp"
#include "schemas/spec/spellings.hpp"

namespace tunemq::grammar {
namespace {

constexpr std::int64_t kLargestPopulation = 100'000;
constexpr std::int64_t kMaxRepeats = 100'000;

constexpr AppliesWhen<Spec> kWithObjective{[](const Spec& spec) { return !spec.is_batch(); },
                                           "needs an objective; add `minimize` or `maximize`"};
constexpr AppliesWhen<Spec> kWithProgram{[](const Spec& spec) { return spec.runs_on_agents(); },
                                         "has no effect without a `command` or a `script`"};
constexpr AppliesWhen<Spec> kWithCommand{[](const Spec& spec) { return !spec.command.empty(); },
                                         "has no effect without a `command`"};
constexpr AppliesWhen<Spec> kWithFunction{
    [](const Spec& spec) { return spec.function.has_value(); },
    "applies only to a Python function; for a Python script, see `preload`"};
constexpr AppliesWhen<EarlyStopping> kWithHyperband{
    [](const EarlyStopping& stopping) { return stopping.method == StoppingMethod::hyperband; },
    "applies only to the method hyperband"};

Rule<Spec> objectives(bool maximize) {
  const auto names = one_or_list(name());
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
  const auto count = optional_rule(integer(1), "unlimited");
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
      {"name", member_rule(&S::name, text()), "Its qualified name."},
      {"python", member_rule(&S::python, text()), "The version of Python that pickled it."},
      {"interpreter", member_rule(&S::interpreter, text()), "The path of that Python."},
  });
}

Rule<ArgumentFormat> argument_format() {
  using S = ArgumentFormat;
  return section<S>(
      {
          {"style", member_rule(&S::style, keyword<ValueStyle>()),
           "Write values as JSON or as Python."},
          {"nested", member_rule(&S::nested, one_or_list(name())),
           "Groups that are passed as one map each."},
      },
      Shorthand::first_key);
}

Rule<Search> search() {
  using enum SearchMethod;
  constexpr AppliesWhen<Search> kModels{[](const Search& it) {
                                          return it.method == automatic || it.method == tpe ||
                                                 it.method == gp;
                                        },
                                        "applies only to the methods auto, tpe and gp"};
  constexpr AppliesWhen<Search> kEvolution{
      [](const Search& it) { return it.method == cmaes || it.method == nsga2; },
      "applies only to the methods cmaes and nsga2"};
  return section<Search>(
      {
          {"method", member_rule(&Search::method, keyword<SearchMethod>()), "The searcher."},
          {"startup", member_rule(&Search::startup, optional_rule(integer(0))),
           "Trials before the model is used.", kModels},
          {"population",
           member_rule(&Search::population, optional_rule(integer(2, kLargestPopulation))),
           "The size of a generation.", kEvolution},
      },
      Shorthand::first_key);
}

Rule<Bound> bound() {
  return section<Bound>({
      {"min", member_rule(&Bound::min, optional_rule(number())),
       "The least value that is acceptable."},
      {"max", member_rule(&Bound::max, optional_rule(number())),
       "The greatest value that is acceptable."},
  });
}

Rule<EarlyStopping> early_stopping() {
  using S = EarlyStopping;
  constexpr AppliesWhen<S> kWithShares{
      [](const S& it) {
        return it.method != StoppingMethod::median && it.method != StoppingMethod::automatic;
      },
      "does not apply to the method median, which keeps the better half, or to auto"};
  constexpr AppliesWhen<S> kWithAsha{[](const S& it) { return it.method == StoppingMethod::asha; },
                                     "applies only to the method asha"};
  constexpr AppliesWhen<S> kWithoutSteps{[](const S& it) { return it.steps.empty(); },
                                         "has no effect with `steps`"};
  constexpr AppliesWhen<S> kWithPbt{[](const S& it) { return it.method == StoppingMethod::pbt; },
                                    "applies only to the method pbt"};
  auto rule = section<S>(
      {
          {"method", member_rule(&S::method, keyword<StoppingMethod>()), "The policy."},
          {"min_step", member_rule(&S::min_step, optional_rule(step(), "auto")),
           "The first step at which trials are compared; for pbt, the steps between comparisons.",
           kWithoutSteps},
          {"steps", member_rule(&S::steps, one_or_list(step())),
           "All the steps at which trials are compared.", kWithAsha},
          {"max_step", member_rule(&S::max_step, optional_rule(step(), "auto")),
           "The last step of a full training."},
          {"reduction", member_rule(&S::reduction, number_above(1)),
           "One trial in this many goes on at each rung; for pbt, is replaced.", kWithShares},
          {"rungs", member_rule(&S::rungs, keyword<RungMode>()),
           "Whether a rung waits for all of its trials.", kWithHyperband},
          {"brackets", member_rule(&S::brackets, keyword<BracketOrder>()),
           "Whether brackets run side by side or in turn.", kWithHyperband},
          {"budget", member_rule(&S::budget, optional_rule(number_above(0))),
           "The steps of all trials together, in full trainings.", kWithHyperband},
          {"population", member_rule(&S::population, integer(2, kLargestPopulation)),
           "How many trials train side by side.", kWithPbt},
          {"mutate", member_rule(&S::mutate, one_or_list(name())),
           "The parameters that may change in mid-training; by default all.", kWithPbt},
      },
      Shorthand::first_key);
  // The method auto finds the first step by itself, unless it is given one.
  rule.read = [read = rule.read](const Field& field, S& target) {
    constexpr Step kNotGiven{-1};
    target.min_step = kNotGiven;
    auto done = read(field, target);
    if (target.min_step != kNotGiven) return done;
    target.min_step = target.method == StoppingMethod::automatic ? std::nullopt : S{}.min_step;
    return done;
  };
  return rule;
}

Rule<StopRules> stop_rules() {
  using S = StopRules;
  Rule<std::optional<Seconds>> time = optional_rule(positive_duration(), "off");
  time.write = optional_rule(positive_duration()).write;
  return section<S>({
      {"time", member_rule(&S::time, time), "After this much time."},
      {"target", member_rule(&S::target, optional_rule(number())), "Once a score is this good."},
      {"plateau", member_rule(&S::plateau, optional_rule(integer(1))),
       "After this many trials with no gain."},
      {"failures", member_rule(&S::failures, optional_rule(integer(1))),
       "Once this many trials have failed."},
  });
}

Rule<Resources> resources() {
  using S = Resources;
  return section<S>({
      {"cpus", member_rule(&S::cpus, quantity(Measure::cpus)), "Cores, or a share of one."},
      {"gpus", member_rule(&S::gpus, quantity(Measure::devices)),
       "NVIDIA or AMD devices, or a share."},
      {"xpus", member_rule(&S::xpus, quantity(Measure::devices)),
       "Intel devices, or a share of one."},
      {"memory", member_rule(&S::memory, quantity(Measure::bytes)),
       "Reserved and enforced; 0 is neither."},
      {"labels", member_rule(&S::labels, map_by_name(text())), "Labels that the agent must have."},
      {"custom", member_rule(&S::custom, map_by_name(quantity(Measure::devices))),
       "Amounts of other resources that agents offer."},
      {"fallback", member_rule(&S::fallback_to_cpu, fallback()),
       "Run without devices if there are none."},
  });
}

Rule<Watchdog> watchdog() {
  using S = Watchdog;
  const auto limit = optional_rule(positive_duration(), "off");
  return section<S>({
      {"idle", member_rule(&S::idle, limit),
       "Time with no report, no output and next to no CPU or I/O."},
      {"silence", member_rule(&S::silence, limit), "Time with no report, however busy."},
      {"timeout", member_rule(&S::timeout, limit), "Wall time of one attempt."},
      {"grace", member_rule(&S::grace, duration()), "Time between SIGTERM and SIGKILL."},
  });
}

Rule<Sandbox> sandbox() {
  return section<Sandbox>(
      {
          {"level", member_rule(&Sandbox::level, keyword<SandboxLevel>()),
           "How far a trial is confined."},
          {"network", member_rule(&Sandbox::network, boolean()),
           "Whether a strict trial has a network."},
      },
      Shorthand::first_key);
}

Rule<CheckpointRetention> checkpoints() {
  using S = CheckpointRetention;
  return section<S>({
      {"keep_last", member_rule(&S::keep_last, integer(1)), "Checkpoints kept for each trial."},
      {"keep_best", member_rule(&S::keep_best, optional_rule(integer(0), "all")),
       "Trials whose checkpoints are kept."},
  });
}

Rule<Capture> capture() {
  const auto frameworks = one_or_list(keyword<Framework>());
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
  const auto path = member_rule(&ConfigFile::path, text());
  const auto long_form = section<ConfigFile>({{"template", path, "Any text with placeholders."}});
  Map schema = any_of({of_type("string"), long_form.schema});
  schema.set("properties", long_form.schema.at("properties"));  // `--set` finds its keys there.
  return {[=](const Field& field, ConfigFile& target) -> Result<> {
            target.is_template = field.value().get_if<Map>() != nullptr;
            auto done = (target.is_template ? long_form : path).read(field, target);
            return done && target.path.empty() ? field.expected("the name of a file") : done;
          },
          [=](const ConfigFile& source) {
            return (source.is_template ? long_form : path).write(source);
          },
          schema};
}

Rule<Spellings> number_spellings() {
  Rule<std::string> number_text = text();
  number_text.read = [](const Field& field, std::string& target) -> Result<> {
    if (auto done = assign_result(field.text(), target); !done) return done;
    return parse_decimal(target) ? Result<>() : field.expected("a number as it is to be written");
  };
  auto rule = section<Spellings>({
      {"values", member_rule(&Spellings::values, one_or_list(number_text)),
       "Numbers as the command gets them, such as '007'."},
      {"rows", member_rule(&Spellings::rows, one_or_list(text())),
       "The same for each set in `initial`, where these differ."},
  });
  rule.read = [read = rule.read](const Field& field, Spellings& target) {
    auto done = read(field, target);
    if (done) sort_spellings(target.values);
    return done;
  };
  return rule;
}

Rule<Spec> whole_spec() {
  using S = Spec;
  using Int64 = std::numeric_limits<std::int64_t>;
  return section<S>({
      {"name", member_rule(&S::name, name()), "The experiment's name; by default the file's stem."},
      {"command", member_rule(&S::command, command()),
       "The program and its arguments. No shell runs."},
      {"script", member_rule(&S::script, optional_rule(text())),
       "In place of a command: text for /bin/sh -e."},
      {"function", member_rule(&S::function, optional_rule(function())),
       "Written by the Python package."},
      {"arguments", member_rule(&S::arguments, argument_format()), "How placeholders write values.",
       kWithCommand},
      {"config", member_rule(&S::config, optional_rule(config_file())),
       "A YAML or JSON file; {config} is a copy that holds the trial's parameters.", kWithProgram},
      {"minimize", objectives(false), "The metric or metrics to make small."},
      {"maximize", objectives(true), "The metric or metrics to make large."},
      {"params", member_rule(&S::params, space()),
       "The parameters and the values that each may take."},
      {"each", member_rule(&S::each, item_sources()),
       "By name, a file with one item on each line, or - for stdin. Each item is a job."},
      {"glob", member_rule(&S::glob, item_sources()),
       "By name, a pattern. Each path that matches is a job."},
      {"columns", member_rule(&S::columns, one_or_list(name())),
       "Written by --points: the names in a file whose rows are items."},
      {"spellings", member_rule(&S::spellings, map_by_name(number_spellings())),
       "By parameter, how numbers were written in -p and --points."},
      {"search", member_rule(&S::search, search()), "How parameter sets are chosen."},
      {"trials", member_rule(&S::trials, trial_limit()),
       "How many parameter sets to try; by default the whole grid, else 100."},
      {"seed", member_rule(&S::seed, optional_rule(integer(Int64::min(), Int64::max()))),
       "Makes a search repeatable; by default random, and recorded."},
      {"initial", member_rule(&S::initial, one_or_list(parameter_set())),
       "Parameter sets to try first. The searcher completes partial ones."},
      {"warm_start", member_rule(&S::warm_start, optional_rule(name())),
       "An experiment whose results the searcher learns from.", kWithObjective},
      {"repeats", member_rule(&S::repeats, integer(1, kMaxRepeats)),
       "Runs of each parameter set, with different seeds."},
      {"confirm", member_rule(&S::confirm, integer(0, kMaxRepeats)),
       "Runs of the leaders on fresh seeds, in all, once the search has ended.", kWithObjective},
      {"cost", member_rule(&S::cost, optional_rule(name())),
       "What to spend little of: seconds, a reported metric, or none.", kWithObjective},
      {"constraints", member_rule(&S::constraints, map_by_name(bound())),
       "Bounds on reported metrics.", kWithObjective},
      {"score", member_rule(&S::score, keyword<ScoreRule>()),
       "Which of a trial's reports is its score.", kWithObjective},
      {"metrics", member_rule(&S::metrics, one_or_list(name())),
       "More names to record from plain output."},
      {"pattern", member_rule(&S::pattern, optional_rule(text())),
       "A regular expression whose named groups are metrics.", kWithProgram},
      {"capture", member_rule(&S::capture, capture()),
       "The frameworks whose metrics are taken inside a Python trial.", kWithProgram},
      {"metrics_file", member_rule(&S::metrics_file, optional_rule(name())),
       "A glob of JSON, JSON Lines or CSV files in which a trial writes its metrics.",
       kWithProgram},
      {"early_stopping", member_rule(&S::early_stopping, optional_rule(early_stopping())),
       "Ends or pauses unpromising trials.", kWithObjective},
      {"stop", member_rule(&S::stop, stop_rules()),
       "When to end the experiment before its last trial."},
      {"fail_fast", member_rule(&S::fail_fast, boolean()),
       "End the experiment at the first failed trial."},
      {"retries", member_rule(&S::retries, integer(0)),
       "Extra attempts after a trial's own error."},
      {"concurrency", member_rule(&S::concurrency, optional_rule(integer(1))),
       "The most trials at once."},
      {"priority", member_rule(&S::priority, integer(-kLargestCount)),
       "Higher experiments go first."},
      {"preempt", member_rule(&S::preempt, boolean()),
       "Take the room of trials with a lower priority.", kWithProgram},
      {"after", member_rule(&S::after, one_or_list(name())),
       "Experiments that must complete first. $TUNEMQ_INPUTS holds their files.", kWithProgram},
      {"resources", member_rule(&S::resources, resources()), "What each worker reserves.",
       kWithProgram},
      {"workers", member_rule(&S::workers, quantity(Measure::workers)),
       "Processes of one trial, started together.", kWithProgram},
      {"watchdog", member_rule(&S::watchdog, watchdog()), "When a trial counts as hung.",
       kWithProgram},
      {"sandbox", member_rule(&S::sandbox, sandbox()), "What a trial may touch.", kWithProgram},
      {"setup", member_rule(&S::setup, optional_rule(text())),
       "A script run once per agent and snapshot.", kWithProgram},
      {"env", member_rule(&S::env, map_by_name(text())), "Extra environment variables.",
       kWithProgram},
      {"workdir", member_rule(&S::workdir, text()),
       "The folder that is shipped and that trials start in; by default the spec's."},
      {"isolate_cwd", member_rule(&S::isolate_cwd, boolean()),
       "Start each trial in its own folder.", kWithProgram},
      {"keep_dir", member_rule(&S::keep_dir, boolean()),
       "A later attempt finds the trial's folder as the last one left it.", kWithProgram},
      {"keep_stdout", member_rule(&S::keep_stdout, boolean()),
       "Also store each trial's stdout alone, as run --print needs.", kWithProgram},
      {"ship", member_rule(&S::ship, boolean()), "Whether submit sends a snapshot of workdir."},
      {"checkpoints", member_rule(&S::checkpoints, checkpoints()), "Which checkpoints are kept."},
      {"trial_name", member_rule(&S::trial_name, optional_rule(text())),
       "A template for display names."},
      {"process", member_rule(&S::process, keyword<ProcessMode>()),
       "How a Python function gets its process.", kWithFunction},
      {"preload", member_rule(&S::preload, one_or_list(name())),
       "Modules that a warm process imports once for a Python script."},
  });
}

}  // namespace

const Rule<Spec>& spec_rule() {
  static const Rule<Spec> kRule = whole_spec();
  return kRule;
}

}  // namespace tunemq::grammar

#include "schemas/spec/stored_spec.hpp"

#include <fmt/core.h>

#include "schemas/base/enums.hpp"
#include "schemas/base/quantities.hpp"
#include "schemas/spec/grammar/field.hpp"

namespace tunemq {
namespace {

/// One value of a stored spec, which may be absent. `into` leaves its target unchanged if the value
/// is absent. A value of the wrong type is recorded in `problem`, so callers need not check each
/// key.
class StoredValue {
 public:
  StoredValue(const Value* value, std::string path, std::string& problem)
      : value_(value), path_(std::move(path)), problem_(&problem) {}

  explicit operator bool() const { return value_ != nullptr; }
  [[nodiscard]] bool is(const char* word) const { return value_ != nullptr && *value_ == word; }
  template <class T>
  [[nodiscard]] const T* get_if() const {
    return value_ == nullptr ? nullptr : value_->get_if<T>();
  }

  StoredValue operator[](std::string_view key) const {
    const auto* map = get_if<Map>();
    if (map == nullptr) reject();
    return {map == nullptr ? nullptr : map->find(key), grammar::child_path(path_, key), *problem_};
  }

  /// A list's items. Any other value stands for a list of one.
  [[nodiscard]] std::vector<StoredValue> items() const {
    const auto* list = get_if<List>();
    if (list == nullptr) return std::vector(value_ == nullptr ? 0 : 1, *this);
    std::vector<StoredValue> items;
    for (const Value& item : *list) items.emplace_back(&item, path_, *problem_);
    return items;
  }

  [[nodiscard]] std::vector<std::pair<std::string, StoredValue>> entries() const {
    std::vector<std::pair<std::string, StoredValue>> entries;
    Map keys;
    into(keys);
    for (const auto& [key, value] : keys) entries.emplace_back(key, (*this)[key]);
    return entries;
  }

  template <class T>
  void into(T& target) const {
    if (value_ != nullptr) read(target);
  }

  void reject() const {
    if (value_ == nullptr || !problem_->empty()) return;
    *problem_ = fmt::format("the stored spec cannot be read: {} is {}",
                            path_.empty() ? "it" : path_, grammar::show(*value_));
  }

 private:
  template <class Found, class T>
  void take(const Found& found, T& target) const {
    if (!found) return reject();
    target = static_cast<T>(*found);
  }

  template <class T>
  void read(T& target) const {
    take(get_if<T>(), target);
  }
  template <NamedEnum E>
  void read(E& target) const {
    const auto* name = get_if<std::string>();
    take(name == nullptr ? std::nullopt : enum_named<E>(*name), target);
  }
  template <class T>
  void read(std::optional<T>& target) const {
    target.reset();
    // For a number, a step or a duration, these words stand for none.
    const bool none = is("auto") || is("off") || is("all") || is("unlimited");
    if (!none || std::same_as<T, std::string> || std::same_as<T, Value>) read(target.emplace());
  }
  template <class T>
  void read(std::vector<T>& target) const {
    target.clear();
    for (const StoredValue& item : items()) item.read(target.emplace_back());
  }
  template <class T>
  void read(std::map<std::string, T>& target) const {
    for (const auto& [key, value] : entries()) value.read(target[key]);
  }
  void read(Value& target) const { target = *value_; }
  void read(double& target) const { take(value_->number(), target); }
  void read(Step& target) const { read(target.value); }
  void read(Seconds& target) const { take(parse_duration(*value_), target); }
  void read(Quantity& target) const {
    const auto* text = get_if<std::string>();
    target = {};
    if (text == nullptr) return read(target.number);
    if (!text->starts_with('{')) return take(parse_size(*value_), target.number);
    target.parameter = text->substr(1, text->size() - 2);
  }

  const Value* value_;
  std::string path_;
  std::string* problem_;
};

/// A range is `{KIND: [first, second], step: ...}`.
template <class Range, class Number>
Range stored_range(const StoredValue& form, std::string_view kind, Number Range::* first,
                   Number Range::* second) {
  Range range;
  range.log = kind.starts_with("log");
  std::vector<Number> pair;
  form[kind].into(pair);
  if (pair.size() != 2) form[kind].reject();
  pair.resize(2);
  range.*first = pair[0];
  range.*second = pair[1];
  form["step"].into(range.step);
  return range;
}

Domain stored_domain(const StoredValue& form) {
  Choice choice;
  Constant constant;
  if (form.get_if<List>() != nullptr) {
    form.into(choice.values);
    return choice;
  }
  if (form.get_if<Map>() == nullptr) {
    form.into(constant.value);
    return constant;
  }
  for (const char* kind : {"uniform", "loguniform"}) {
    if (form[kind]) return stored_range(form, kind, &RealRange::low, &RealRange::high);
  }
  for (const char* kind : {"int", "logint"}) {
    if (form[kind]) return stored_range(form, kind, &IntRange::low, &IntRange::high);
  }
  for (const char* kind : {"normal", "lognormal"}) {
    if (form[kind]) return stored_range(form, kind, &Normal::mean, &Normal::deviation);
  }
  if (form["choice"]) {
    form["choice"].into(choice.values);
    form["weights"].into(choice.weights);
    return choice;
  }
  if (!form["value"]) form.reject();
  form["value"].into(constant.value);
  return constant;
}

Space stored_space(const StoredValue& params) {
  Space space;
  for (const auto& [name, form] : params.entries()) {
    space.push_back({name, stored_domain(form)});
    if (form.get_if<Map>() == nullptr) continue;
    form["was"].into(space.back().was);
    for (const auto& [parent, values] : form["when"].entries()) {
      space.back().when.push_back({parent});
      values.into(space.back().when.back().values);
    }
  }
  return space;
}

void read_program(const StoredValue& stored, Spec& spec) {
  stored["command"].into(spec.command);
  stored["script"].into(spec.script);
  if (const StoredValue function = stored["function"]) {
    function["name"].into(spec.function.emplace().name);
    function["python"].into(spec.function->python);
    function["interpreter"].into(spec.function->interpreter);
  }
  stored["arguments"]["style"].into(spec.arguments.style);
  stored["arguments"]["nested"].into(spec.arguments.nested);
  if (const StoredValue config = stored["config"]) {
    spec.config.emplace().is_template = config.get_if<Map>() != nullptr;
    (spec.config->is_template ? config["template"] : config).into(spec.config->path);
  }
  stored["setup"].into(spec.setup);
  stored["env"].into(spec.env);
  stored["workdir"].into(spec.workdir);
  stored["isolate_cwd"].into(spec.isolate_cwd);
  stored["keep_dir"].into(spec.keep_dir);
  stored["keep_stdout"].into(spec.keep_stdout);
  stored["ship"].into(spec.ship);
  stored["trial_name"].into(spec.trial_name);
  stored["process"].into(spec.process);
  stored["preload"].into(spec.preload);
}

Capture stored_capture(const StoredValue& stored) {
  Capture capture;
  if (stored.is("auto_wandb")) {
    capture.frameworks.push_back(Framework::wandb);
  } else if (!stored.is("auto")) {
    capture = {.frameworks = {}, .automatic = false};
    if (!stored.is("none")) stored.into(capture.frameworks);
  }
  return capture;
}

void read_scores(const StoredValue& stored, Spec& spec) {
  // The key that comes first holds the first objective.
  for (const auto& [key, metrics] : stored.entries()) {
    if (key != "minimize" && key != "maximize") continue;
    for (const StoredValue& metric : metrics.items()) {
      spec.objectives.push_back({.maximize = key == "maximize"});
      metric.into(spec.objectives.back().metric);
    }
  }
  for (const auto& [metric, bound] : stored["constraints"].entries()) {
    bound["min"].into(spec.constraints[metric].min);
    bound["max"].into(spec.constraints[metric].max);
  }
  stored["score"].into(spec.score);
  stored["metrics"].into(spec.metrics);
  stored["pattern"].into(spec.pattern);
  stored["metrics_file"].into(spec.metrics_file);
  spec.capture = stored_capture(stored["capture"]);
}

void read_batch(const StoredValue& stored, Spec& spec) {
  for (const auto& [key, sources] : {std::pair{"each", &spec.each}, {"glob", &spec.glob}}) {
    for (const auto& [name, source] : stored[key].entries()) {
      sources->push_back({name});
      source.into(sources->back().source);
    }
  }
  stored["columns"].into(spec.columns);
  stored["after"].into(spec.after);
}

void read_search(const StoredValue& stored, Spec& spec) {
  spec.params = stored_space(stored["params"]);
  for (const auto& [name, spellings] : stored["spellings"].entries()) {
    spellings["values"].into(spec.spellings[name].values);
    spellings["rows"].into(spec.spellings[name].rows);
  }
  stored["search"]["method"].into(spec.search.method);
  stored["search"]["startup"].into(spec.search.startup);
  stored["search"]["population"].into(spec.search.population);
  stored["trials"].into(spec.trials.count);
  spec.trials.unlimited = stored["trials"].is("unlimited");
  stored["seed"].into(spec.seed);
  stored["initial"].into(spec.initial);
  stored["warm_start"].into(spec.warm_start);
  stored["repeats"].into(spec.repeats);
  stored["confirm"].into(spec.confirm);
  stored["cost"].into(spec.cost);
  if (const StoredValue keys = stored["early_stopping"]) {
    EarlyStopping& stopping = spec.early_stopping.emplace();
    keys["method"].into(stopping.method);
    keys["min_step"].into(stopping.min_step);
    keys["steps"].into(stopping.steps);
    keys["max_step"].into(stopping.max_step);
    keys["reduction"].into(stopping.reduction);
    keys["rungs"].into(stopping.rungs);
    keys["brackets"].into(stopping.brackets);
    keys["budget"].into(stopping.budget);
    keys["population"].into(stopping.population);
    keys["mutate"].into(stopping.mutate);
  }
}

void read_limits(const StoredValue& stored, Spec& spec) {
  stored["stop"]["time"].into(spec.stop.time);
  stored["stop"]["target"].into(spec.stop.target);
  stored["stop"]["plateau"].into(spec.stop.plateau);
  stored["stop"]["failures"].into(spec.stop.failures);
  stored["fail_fast"].into(spec.fail_fast);
  stored["retries"].into(spec.retries);
  stored["concurrency"].into(spec.concurrency);
  stored["priority"].into(spec.priority);
  stored["preempt"].into(spec.preempt);
  const StoredValue resources = stored["resources"];
  resources["cpus"].into(spec.resources.cpus);
  resources["gpus"].into(spec.resources.gpus);
  resources["xpus"].into(spec.resources.xpus);
  resources["memory"].into(spec.resources.memory);
  resources["labels"].into(spec.resources.labels);
  resources["custom"].into(spec.resources.custom);
  spec.resources.fallback_to_cpu = resources["fallback"].is("cpu");
  stored["workers"].into(spec.workers);
  stored["watchdog"]["idle"].into(spec.watchdog.idle);
  stored["watchdog"]["silence"].into(spec.watchdog.silence);
  stored["watchdog"]["timeout"].into(spec.watchdog.timeout);
  stored["watchdog"]["grace"].into(spec.watchdog.grace);
  stored["sandbox"]["level"].into(spec.sandbox.level);
  stored["sandbox"]["network"].into(spec.sandbox.network);
  stored["checkpoints"]["keep_last"].into(spec.checkpoints.keep_last);
  stored["checkpoints"]["keep_best"].into(spec.checkpoints.keep_best);
}

}  // namespace

Result<Spec> read_stored_spec(const Value& stored) {
  std::string problem;
  const StoredValue root(&stored, "", problem);
  Spec spec;
  root["name"].into(spec.name);
  for (const auto read : {read_program, read_scores, read_batch, read_search, read_limits})
    read(root, spec);
  if (!problem.empty()) return invalid(std::move(problem));
  return spec;
}

}  // namespace tunemq

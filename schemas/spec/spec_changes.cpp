#include "schemas/spec/spec_changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "schemas/base/text.hpp"
#include "schemas/spec/grammar/field.hpp"
#include "schemas/spec/items.hpp"
#include "schemas/spec/spec_codec.hpp"
#include "schemas/spec/spellings.hpp"

namespace tunemq {
namespace {

using ChangeKind = SpecChange::Kind;

/// By a key, or by a dotted path within one. A change to any other key is free.
constexpr auto kChangeKinds = std::to_array<std::pair<std::string_view, ChangeKind>>({
    {"minimize", ChangeKind::fixed},
    {"maximize", ChangeKind::fixed},
    {"warm_start", ChangeKind::fixed},
    {"repeats", ChangeKind::fixed},
    {"constraints", ChangeKind::fixed},
    {"score", ChangeKind::fixed},
    {"seed", ChangeKind::fixed},
    {"params", ChangeKind::revision},
    {"command", ChangeKind::revision},
    {"script", ChangeKind::revision},
    {"function", ChangeKind::revision},
    {"arguments", ChangeKind::revision},
    {"config", ChangeKind::revision},
    {"pattern", ChangeKind::revision},
    {"metrics_file", ChangeKind::revision},
    {"initial", ChangeKind::amendment},
    {"search.method", ChangeKind::amendment},
    {"early_stopping", ChangeKind::amendment},
});

ChangeKind kind_of_change(std::string_view path) {
  for (const auto& [key, kind] : kChangeKinds) {
    if (path == key || path.substr(0, path.find('.')) == key) return kind;
  }
  return ChangeKind::free;
}

/// Whether `after` lists the rungs of `before`, rounded down. Release 0.1.0 did not round the bands
/// of a W&B sweep, and an experiment that it stored must still resume from the same file.
bool lists_rounded_rungs(const EarlyStopping& before, const EarlyStopping& after) {
  if (!before.steps.empty() || after.steps.empty() || !before.min_step || !before.max_step)
    return false;
  constexpr double kSlack = 1 + 1e-9;
  std::vector<Step> rounded;
  for (double rung = before.min_step->value; rung * kSlack < before.max_step->value;
       rung *= before.reduction) {
    const Step whole{std::floor(rung * kSlack)};
    if (rounded.empty() || rounded.back() != whole) rounded.push_back(whole);
  }
  return rounded == after.steps;
}

/// The keys that are compared as they are written. The others have rules of their own.
Map comparable_keys(Spec spec) {
  for (Parameter& parameter : spec.params) parameter.was.reset();
  Map keys = write_spec(spec).as<Map>();
  for (const char* key : {"name", "columns", "spellings"}) keys.erase(key);
  if (spec.function) {
    keys.set("function", spec.function->name);
    keys.set("python", fmt::format("{} at {}", spec.function->python, spec.function->interpreter));
  }
  return keys;
}

/// Whether a parameter only stands for a column of a list of jobs, in either of the list's forms.
bool is_column_of_jobs(const Spec& spec, const std::string& name) {
  if (!is_list_of_jobs(spec)) return std::ranges::count(spec.columns, name) > 0;
  return std::ranges::all_of(spec.initial, [&](const Params& job) { return job.contains(name); });
}

/// Whether a list of jobs has grown too long for `initial`, and has become items.
bool became_items(const Spec& before, const Spec& after) {
  const auto was_column = [&](const std::string& name) { return is_column_of_jobs(before, name); };
  return is_list_of_jobs(before) && after.has_items() && after.columns == item_names(after) &&
         std::ranges::all_of(after.columns, was_column);
}

class SpecComparison {
 public:
  SpecComparison(const Spec& before, const Spec& after) : before_(before), after_(after) {}

  std::vector<SpecChange> changes() && {
    compare_keys();
    compare_item_names();
    compare_earlier_values();
    compare_orders();
    compare_spellings();
    return std::move(changes_);
  }

 private:
  void add(ChangeKind kind, const std::string& key, const Value* before, const Value* after) {
    if (before == after || (before != nullptr && after != nullptr && *before == *after)) return;
    const auto side = [&key](const Value* value) -> std::string {
      if (value == nullptr) return "not set";
      return key.starts_with("env.") ? "set" : grammar::show(*value);  // It may be a token.
    };
    const std::string was = side(before);
    const std::string now = side(after);
    // Long values are cut, and can then look alike.
    const std::string text =
        was == now ? "has changed" : fmt::format("was {}, is now {}", was, now);
    changes_.push_back({kind, key, fmt::format("{}: {}", grammar::displayable(key), text)});
  }

  void add(ChangeKind kind, const std::string& key, const Value& before, const Value& after) {
    add(kind, key, &before, &after);
  }

  /// Calls `visit` with each key of either map, and with its value in each.
  static void for_each_key(const Map& before, const Map& after, const auto& visit) {
    for (const auto& [key, old] : before) visit(key, &old, after.find(key));
    for (const auto& [key, now] : after) {
      if (!before.contains(key)) visit(key, nullptr, &now);
    }
  }

  [[nodiscard]] bool has_changed(std::string_view key) const {
    return std::ranges::any_of(changes_, [key](const SpecChange& change) {
      return change.key.substr(0, change.key.find('.')) == key;
    });
  }

  void compare_keys() {
    Spec earlier = before_;
    if (earlier.early_stopping && after_.early_stopping &&
        lists_rounded_rungs(*earlier.early_stopping, *after_.early_stopping)) {
      earlier.early_stopping->steps = after_.early_stopping->steps;
    }
    if (!before_.seed || !after_.seed) earlier.seed = after_.seed;
    for_each_key(comparable_keys(std::move(earlier)), comparable_keys(after_),
                 [this](const std::string& key, const Value* old, const Value* now) {
                   compare_key(key, old, now);
                 });
  }

  void compare_key(const std::string& key, const Value* old, const Value* now) {
    // These hold the user's own names, so each name is a change of its own.
    const Map none;
    const auto entries_of = [&](const Value* value) -> const Map* {
      if (value != nullptr) return value->get_if<Map>();
      return key == "params" || key == "env" ? &none : nullptr;
    };
    if (entries_of(old) == nullptr || entries_of(now) == nullptr) {
      add(kind_of_change(key), key, old, now);
      return;
    }
    for_each_key(*entries_of(old), *entries_of(now),
                 [&](const std::string& name, const Value* old_entry, const Value* new_entry) {
                   const std::string path = grammar::child_path(key, name);
                   // More jobs change nothing for those that have run.
                   const bool is_column = key == "params" && is_column_of_jobs(before_, name) &&
                                          is_column_of_jobs(after_, name);
                   add(is_column ? ChangeKind::amendment : kind_of_change(path), path, old_entry,
                       new_entry);
                 });
  }

  void compare_item_names() {
    if (became_items(before_, after_)) return;
    const auto sorted_names = [](const Spec& spec) {
      std::vector<std::string> names = item_names(spec);
      std::ranges::sort(names);
      return List(names.begin(), names.end());
    };
    add(ChangeKind::fixed, "the names of items", sorted_names(before_), sorted_names(after_));
  }

  /// A `was` changes what old results are taken to mean, but not what a new trial runs.
  void compare_earlier_values() {
    for (const Parameter& old : before_.params) {
      const auto now = std::ranges::find(after_.params, old.name, &Parameter::name);
      if (now == after_.params.end()) continue;
      add(ChangeKind::amendment, fmt::format("params.{}.was", old.name),
          old.was ? &*old.was : nullptr, now->was ? &*now->was : nullptr);
    }
  }

  /// A grid runs its parameters in the order written, and the first objective is the score.
  void compare_orders() {
    const auto shared_names = [](const Space& space, const Space& other) {
      List names;
      for (const Parameter& parameter : space) {
        if (std::ranges::find(other, parameter.name, &Parameter::name) != other.end()) {
          names.emplace_back(parameter.name);
        }
      }
      return names;
    };
    add(ChangeKind::amendment, "the order of params", shared_names(before_.params, after_.params),
        shared_names(after_.params, before_.params));
    if (has_changed("minimize") || has_changed("maximize")) return;
    const auto metrics = [](const Spec& spec) {
      List names;
      for (const Objective& objective : spec.objectives) names.emplace_back(objective.metric);
      return names;
    };
    add(ChangeKind::fixed, "the order of objectives", metrics(before_), metrics(after_));
  }

  /// Spellings follow from `params` and `initial`, so they count only where those are unchanged.
  void compare_spellings() {
    if (has_changed("params") || has_changed("initial")) return;
    const Map labels = label_spellings(before_);
    // Release 0.1.0 stored no spellings, so an experiment that has none may gain them.
    const ChangeKind kind = labels.empty() ? ChangeKind::free : ChangeKind::revision;
    for_each_key(labels, label_spellings(after_),
                 [&](const std::string& name, const Value* old, const Value* now) {
                   add(kind, "spellings." + name, old, now);
                 });
  }

  const Spec& before_;
  const Spec& after_;
  std::vector<SpecChange> changes_;
};

}  // namespace

std::vector<SpecChange> spec_changes(const Spec& before, const Spec& after) {
  return SpecComparison(before, after).changes();
}

bool is_list_of_jobs(const Spec& spec) {
  return spec.is_batch() && spec.trials.count && *spec.trials.count <= std::ssize(spec.initial);
}

bool changes_only_jobs(const Spec& before, const Spec& after) {
  const auto is_about_jobs = [](const SpecChange& change) {
    return change.kind == ChangeKind::free ||
           (change.kind == ChangeKind::amendment &&
            (change.key == "initial" || change.key.starts_with("params.")));
  };
  return is_list_of_jobs(before) && (is_list_of_jobs(after) || became_items(before, after)) &&
         std::ranges::all_of(spec_changes(before, after), is_about_jobs);
}

}  // namespace tunemq

#include "schemas/import/points.hpp"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "schemas/base/limits.hpp"
#include "schemas/import/point_rows.hpp"
#include "schemas/spec/grammar/item_keys.hpp"
#include "schemas/spec/grammar/params.hpp"
#include "schemas/spec/grammar/scalars.hpp"
#include "schemas/spec/grammar/set_key.hpp"

namespace tunemq::formats {
namespace {

using grammar::Field;
using grammar::SpecDraft;

/// Reads only the keys of the spec that affect its points. The whole spec cannot be validated yet,
/// since the command may name parameters that only the points define.
Result<Spec> read_keys_for_points(const SpecDraft& draft) {
  const Field root(draft.root, draft.source_map);
  if (auto done = grammar::check_contents(root); !done) return done.failure();
  Spec spec;
  for (const auto& [typed, entry] : *root.entries()) {
    const std::string key = grammar::lowercase(typed);
    Result<> done;
    if (entry.value().is_null()) continue;
    if (key == "params") done = grammar::space().read(entry, spec.params);
    if (key == "command") done = grammar::command().read(entry, spec.command);
    if (key == "each") done = grammar::item_sources().read(entry, spec.each);
    if (key == "glob") done = grammar::item_sources().read(entry, spec.glob);
    if (key == "columns") {
      done = grammar::one_or_list(grammar::name()).read(entry, spec.columns);
    }
    if (key == "minimize" || key == "maximize" || key == "metrics") {
      done = grammar::one_or_list(grammar::name()).read(entry, spec.metrics);
    }
    if (!done) return done.failure();
  }
  return spec;
}

/// Makes a file's points the draft's `initial`, and defines the parameters that the spec lacks.
class PointsImporter {
 public:
  PointsImporter(const PointList& list, SpecDraft& draft) : list_(list), draft_(draft) {}

  Result<> run() && {
    auto done = list_.for_each(draft_.warnings, [this](Point point) {
      points_.push_back(std::move(point));
      return Result<>();
    });
    if (!done) return done;
    for (const std::string& name : list_.undefined_names()) define_parameter(name);
    for (const std::string& name : list_.names()) keep_spellings(name);
    return set_initial();
  }

 private:
  void warn(const std::string& location, std::string_view cause) {
    draft_.warnings.push_back(error_in_file(location, cause).message);
  }

  /// Defines a parameter that only the points have. A point that lacks it gets null, because the
  /// searcher would otherwise give it another point's value.
  void define_parameter(const std::string& name) {
    List values;
    std::set<std::string> seen;
    bool warned = false;
    for (Point& point : points_) {
      if (!point.values.contains(name)) {
        point.values.append(name, {});
        if (!std::exchange(warned, true))
          warn(point.location, name + ": has no value, so null is passed");
      }
      const Value& value = point.values.at(name);
      if (seen.insert(grammar::equality_key(value)).second) values.push_back(value);
    }
    grammar::add_parameter(draft_, name, std::move(values), points_.front().location);
  }

  /// Records how a column spelt its numbers. Each row's own text is kept only if the column spelt
  /// one number in two ways. A cell such as `0,5` is not kept, since a program could not read it.
  void keep_spellings(const std::string& name) {
    Spellings spellings;
    std::map<std::string, std::string> first_spellings;
    bool rows_differ = false;
    for (const Point& point : points_) {
      std::string& text = spellings.rows.emplace_back();
      const Value* value = point.values.find(name);
      if (value == nullptr || !value->number()) continue;
      const std::string usual = format_value(*value);
      const auto cell = point.spellings.find(name);
      const bool is_readable =
          cell != point.spellings.end() && grammar::parse_decimal(cell->second);
      text = is_readable ? cell->second : usual;
      const auto [first, is_new] = first_spellings.emplace(grammar::equality_key(*value), text);
      if (is_new && text != usual) spellings.values.push_back(text);
      rows_differ = rows_differ || first->second != text;
    }
    if (!rows_differ) spellings.rows.clear();
    grammar::add_spellings(draft_, name, spellings);
  }

  Result<> set_initial() {
    List sets;
    for (Point& point : points_) sets.emplace_back(std::move(point.values));
    if (auto done = grammar::override_key(draft_, "trials", sets.size(), list_.file_name()); !done)
      return done;
    if (auto done = grammar::override_key(draft_, "initial", std::move(sets), list_.file_name());
        !done) {
      return done;
    }
    for (std::size_t index = 0; index < points_.size(); ++index) {
      const std::string path = grammar::item_path("initial", index);
      draft_.source_map.locations[path] = points_[index].location;
      for (const auto& [name, spelling] : points_[index].spellings) {
        draft_.source_map.spellings[grammar::child_path(path, name)] = spelling;
      }
    }
    return {};
  }

  const PointList& list_;
  SpecDraft& draft_;
  Points points_;
};

/// The draft with the points as its `initial`, or nothing if a spec cannot hold that much.
Result<std::optional<SpecDraft>> with_points_as_initial(const PointList& points, SpecDraft draft) {
  const std::optional<SpecDraft> too_large;
  if (points.size() > limits::kListItems ||
      points.size() * points.undefined_names().size() > limits::kSpecValues) {
    return too_large;
  }
  if (auto done = PointsImporter(points, draft).run(); !done) return done.failure();
  // If a value is at fault and not their number, it is refused again once it is an item.
  if (!grammar::check_contents({draft.root, draft.source_map})) return too_large;
  return std::optional(std::move(draft));
}

Result<> add_points_as_items(PointList points, Spec known, SpecDraft& draft) {
  const std::string file_name = points.file_name();
  auto rows = rows_of_points(std::move(points), known.params);
  if (!rows) return rows.failure();
  for (const Parameter& parameter : known.params) {
    if (known.has_items() || std::holds_alternative<Constant>(parameter.domain)) continue;
    const std::string cause = fmt::format(
        "so many rows cannot leave {} to the searcher, so each runs with all of its values",
        parameter.name);
    draft.warnings.push_back(error_in_file(file_name, cause).message);
  }
  Map& keys = *draft.root.get_if<Map>();
  for (const auto& [typed, value] : Map(keys)) {
    const std::string key = grammar::lowercase(typed);
    if (key == "initial" || key == "trials") keys.erase(typed);
    if (key == "params") keys.set(typed, grammar::space().write(known.params));
  }
  if (Value* spellings = keys.find("spellings"); spellings && spellings->get_if<Map>()) {
    for (const std::string& name : rows->columns) spellings->get_if<Map>()->erase(name);
  }
  const List columns(rows->columns.begin(), rows->columns.end());
  draft.rows = std::make_shared<const PointRows>(*std::move(rows));
  return grammar::override_key(draft, "columns", columns, file_name);
}

void warn_of_overrides(const PointList& points, const Spec& known, SpecDraft& draft) {
  for (const std::string& name : points.undefined_names()) {
    if (known.params.empty()) break;
    const std::string cause =
        grammar::show(name) + " is not in the spec, and is added as a parameter";
    draft.warnings.push_back(error_in_file(points.file_name(), cause).message);
  }
  if (draft.root.as<Map>().contains("initial")) {
    draft.warnings.push_back(
        draft.source_map.error_at("initial", "is replaced by " + points.file_name()).message);
  }
}

}  // namespace

Result<> add_points(const InputFile& file, SpecDraft& spec) {
  auto known = read_keys_for_points(spec);
  if (!known) return known.failure();
  auto points = PointList::read(file, *known, spec.warnings);
  if (!points) return points.failure();
  warn_of_overrides(*points, *known, spec);
  if (!known->has_items()) {
    auto with_initial = with_points_as_initial(*points, spec);
    if (!with_initial) return with_initial.failure();
    if (*with_initial) {
      spec = std::move(**with_initial);
      return {};
    }
  }
  return add_points_as_items(*std::move(points), *std::move(known), spec);
}

}  // namespace tunemq::formats

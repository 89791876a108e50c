#include "schemas/import/points.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/import/point_readers.hpp"
#include "schemas/import/results_table.hpp"
#include "schemas/spec/grammar/params.hpp"
#include "schemas/spec/grammar/placeholders.hpp"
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
    if (key == "minimize" || key == "maximize" || key == "metrics") {
      done = grammar::one_or_list(grammar::name()).read(entry, spec.metrics);
    }
    if (!done) return done.failure();
  }
  return spec;
}

KnownNames known_names(const Spec& spec) {
  KnownNames known{.metrics = {spec.metrics.begin(), spec.metrics.end()}};
  for (const Parameter& parameter : spec.params) known.parameters.insert(parameter.name);
  for (const std::string& word : spec.command) {
    for (const grammar::WordPart& part : grammar::split_placeholders(word, spec.params)) {
      if (part.kind == grammar::WordPart::Kind::unknown) known.placeholders.insert(part.text);
    }
  }
  return known;
}

/// The parameter or group that a name stands for, in any letter case if there is no exact one.
std::optional<std::string> defined_name(const std::string& name, const grammar::Keywords& defined) {
  const auto is_it = [&](std::string_view other) {
    return other == name || other.starts_with(name + ".");
  };
  if (std::ranges::any_of(defined, is_it)) return name;
  const auto alike = std::ranges::find(defined, grammar::lowercase(name), grammar::lowercase);
  return alike == defined.end() ? std::nullopt : std::optional<std::string>(*alike);
}

/// Reads one file's points, fits them to the spec's parameters, and adds them to the draft.
class PointsImporter {
 public:
  PointsImporter(const InputFile& file, const Spec& known, SpecDraft& draft)
      : file_(file), known_(known), draft_(draft) {}

  Result<> run() && {
    if (auto done = read_points(); !done) return done;
    if (points_.empty()) return error_in_file(file_.name, "the file holds no parameter set");
    if (points_.size() > limits::kListItems) {
      return error_in_file(file_.name,
                           "expected from 1 to " + counted(limits::kListItems, "parameter set"));
    }
    if (auto done = match_names(); !done) return done;
    for (const std::string& name : names_) keep_spellings(name);
    return set_initial();
  }

 private:
  void warn(const std::string& location, std::string_view cause) {
    draft_.warnings.push_back(error_in_file(location, cause).message);
  }

  Result<> read_points() {
    const auto text = decode_text(file_, draft_.warnings);
    if (!text) return text.failure();
    const std::string_view start = grammar::trim(*text);
    if (start.starts_with('['))
      return grammar::assign_result(read_json_list(*text, file_.name), points_);
    if (start.starts_with('{') || grammar::lowercase(file_.name).ends_with(".jsonl")) {
      return grammar::assign_result(read_json_lines(*text, file_.name), points_);
    }
    auto table = read_table(*text, file_.name, draft_.warnings);
    if (!table) return table.failure();
    keep_parameters_of_results(*table, known_names(known_), draft_.warnings);
    // The first point alone would not show the order of the columns if it has an empty cell.
    for (const TableColumn& column : table->columns) names_.push_back(column.name);
    return grammar::assign_result(read_table_points(*table, draft_.warnings), points_);
  }

  /// Renames the points' values to the spec's parameters, and defines those that the spec lacks.
  Result<> match_names() {
    std::vector<std::string> written = std::exchange(names_, {});
    for (const Point& point : points_) {
      for (const auto& [name, value] : point.values) written.push_back(name);
    }
    const grammar::Keywords defined = grammar::parameter_names(known_.params);
    std::map<std::string, std::string> new_names;
    std::vector<std::string> undefined;
    for (const std::string& name : written) {
      if (new_names.contains(name)) continue;
      const auto match = defined_name(name, defined);
      names_.push_back(new_names[name] = match.value_or(name));
      if (!match) undefined.push_back(name);
      if (names_.size() > limits::kParameters)
        return error_in_file(file_.name, "there are too many parameters");
    }
    for (Point& point : points_) {
      Point renamed{point.location};
      for (const auto& [name, value] : point.values) renamed.values.append(new_names[name], value);
      for (const auto& [name, text] : point.spellings) renamed.spellings[new_names[name]] = text;
      point = std::move(renamed);
    }
    if (undefined.size() * points_.size() > limits::kSpecValues) {
      return error_in_file(file_.name, "there are over " + counted(limits::kSpecValues, "value"));
    }
    for (const std::string& name : undefined) {
      if (!defined.empty()) {
        warn(file_.name, grammar::show(name) + " is not in the spec, and is added as a parameter");
      }
      define_parameter(name);
    }
    return {};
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
    if (draft_.root.as<Map>().contains("initial")) {
      draft_.warnings.push_back(
          draft_.source_map.error_at("initial", "is replaced by " + file_.name).message);
    }
    List sets;
    for (Point& point : points_) sets.emplace_back(std::move(point.values));
    if (auto done = grammar::override_key(draft_, "trials", sets.size(), file_.name); !done)
      return done;
    if (auto done = grammar::override_key(draft_, "initial", std::move(sets), file_.name); !done) {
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

  const InputFile& file_;
  const Spec& known_;
  SpecDraft& draft_;
  Points points_;
  std::vector<std::string> names_;  ///< Of all the points' values, in the order first seen.
};

}  // namespace

Result<> add_points(const InputFile& file, SpecDraft& spec) {
  const auto known = read_keys_for_points(spec);
  if (!known) return known.failure();
  return PointsImporter(file, *known, spec).run();
}

}  // namespace tunemq::formats

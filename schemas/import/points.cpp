#include "schemas/import/points.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/import/csv.hpp"
#include "schemas/import/encoding.hpp"
#include "schemas/spec/grammar/keys.hpp"
#include "schemas/spec/grammar/params.hpp"
#include "schemas/spec/yaml/yaml.hpp"

namespace tunemq::formats {
namespace {

using grammar::Field;
using grammar::show;
using grammar::SpecDraft;

struct Point {
  std::string place;
  Map values;
  std::map<std::string, std::string> spellings;
};
using Points = std::vector<Point>;

bool is_spreadsheet_error(std::string_view cell) {
  const grammar::Keywords errors{"#DIV/0!", "#N/A",  "#NAME?", "#NULL!",
                                 "#NUM!",   "#REF!", "#VALUE!"};
  return std::ranges::count(errors, cell) > 0;
}

/// Without the no-break spaces that some locales put between thousands.
std::string without_spaces(std::string_view cell) {
  std::string bare;
  for (cell = grammar::trim(cell); !cell.empty();) {
    const std::string_view next =
        cell.substr(0, std::max<std::size_t>(grammar::character_size(cell), 1));
    if (next != "\u00A0" && next != "\u202F") bare += next;
    cell.remove_prefix(next.size());
  }
  return bare;
}

/// `0,5` as 0.5, if that is a number.
std::optional<Value> with_decimal_comma(std::string cell) {
  if (std::ranges::count(cell, ',') != 1) return std::nullopt;
  std::ranges::replace(cell, ',', '.');
  return grammar::parse_decimal(cell);
}

/// Whether `mark` could as well stand between thousands, as in `1,024`.
bool may_group_thousands(std::string_view cell, char mark) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  const std::size_t place = cell.find(mark);
  return place >= 1 && place <= 3 && cell.size() == place + 4 && cell.front() != '0' &&
         std::ranges::count_if(cell, grammar::is_digit) + 1 == std::ssize(cell);
}

class CellReader {
 public:
  CellReader(const Table& table, const std::string& file_name, std::vector<std::string>& warnings)
      : table_(table), file_name_(file_name), warnings_(warnings) {
    // Where commas separate cells, `"64,32"` is more likely a list of sizes than a number.
    for (const Row& row : table.rows) {
      decimal_commas_ |=
          table.separator != ',' && std::ranges::any_of(row.cells, [](const std::string& cell) {
            return with_decimal_comma(without_spaces(cell)) && !may_group_thousands(cell, ',');
          });
    }
  }

  Result<Points> read() {
    Points points;
    for (const Row& row : table_.rows) points.push_back({line_location(file_name_, row.line)});
    for (std::size_t column = 0; column < table_.header.cells.size(); ++column) {
      if (auto done = read_column(column, points); !done) return done.failure();
    }
    return points;
  }

 private:
  Result<> read_column(std::size_t column, Points& points) {
    const std::string& name = table_.header.cells[column];
    bool has_numbers = false;
    std::optional<std::string> odd;
    for (std::size_t index = 0; index < points.size(); ++index) {
      const Row& row = table_.rows[index];
      const std::string& cell = row.cells[column];
      if (cell.empty()) continue;
      const auto blame = [&](const std::string& cause) {
        return error_at_line(file_name_, row.line, name + ": " + show(cell) + cause);
      };
      if (is_spreadsheet_error(cell)) return blame(" is a spreadsheet's error, not a value");
      if (may_group_thousands(cell, decimal_commas_ ? '.' : ',')) {
        return blame(" could be thousands or a decimal; write thousands with no separator, " +
                     std::string("and decimals in one way throughout"));
      }
      Value value = read_cell(cell);
      const bool text = value.get_if<std::string>() != nullptr;
      has_numbers = has_numbers || value.number();
      if (text && with_decimal_comma(cell)) {
        if (!odd)
          warnings_.push_back(blame(" is passed as text; decimals need a point here").message);
        odd = "";
      } else if (text && !odd) {
        odd = blame(" is passed as text, though the column also has numbers").message;
      }
      if (!text && format_value(value) != cell) points[index].spellings[name] = cell;
      points[index].values.append(name, std::move(value));
    }
    if (has_numbers && !odd.value_or("").empty()) warnings_.push_back(*odd);
    return {};
  }

  [[nodiscard]] Value read_cell(const std::string& cell) const {
    if (cell.starts_with('[') || cell.starts_with('{')) {
      if (auto json = parse_json(cell)) return *std::move(json);
    }
    const std::string bare = without_spaces(cell);
    if (auto number = grammar::parse_decimal(bare)) return *std::move(number);
    const auto number = decimal_commas_ ? with_decimal_comma(bare) : std::nullopt;
    return number.value_or(grammar::parse_unquoted(cell));
  }

  const Table& table_;
  const std::string& file_name_;
  std::vector<std::string>& warnings_;
  bool decimal_commas_ = false;
};

Result<Point> point_of(const Value& value, const std::string& place) {
  const auto* map = value.get_if<Map>();
  if (map == nullptr) {
    return invalid(grammar::displayable(place) + ": expected a map of parameters, got " +
                   show(value));
  }
  // The records that `results` prints can be run again.
  const Value* params = map->contains("trial") ? map->find("params") : nullptr;
  return Point{place, params != nullptr && params->get_if<Map>() ? params->as<Map>() : *map};
}

Result<Points> read_json_lines(std::string_view text, const std::string& file_name) {
  Points points;
  for (std::size_t number = 0; !text.empty() && points.size() <= limits::kListItems; ++number) {
    const std::size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
    std::string_view line = grammar::trim(text.substr(0, end));
    text.remove_prefix(end);
    if (line.ends_with(',')) line.remove_suffix(1);
    if (line.empty() || line.starts_with('#') || line.starts_with("//")) continue;
    const auto value = parse_json(line);
    if (!value) {
      const std::string& cause = value.failure().message;
      return error_at_line(
          file_name, number,
          "expected one JSON object on each line:" + cause.substr(cause.find(':') + 1));
    }
    auto point = point_of(*value, line_location(file_name, number));
    if (!point) return point.failure();
    points.push_back(*std::move(point));
  }
  return points;
}

Result<Points> read_json_list(std::string_view text, const std::string& file_name) {
  const auto document = read_yaml(text, file_name);
  if (!document) return document.failure();
  const auto items = Field(document->root, document->source_map).items();
  if (!items) return items.failure();
  Points points;
  for (const Field& item : *items) {
    auto point = point_of(item.value(), document->source_map.location_of(item.path()));
    if (!point) return point.failure();
    points.push_back(*std::move(point));
  }
  return points;
}

/// `columns` gets a table's names, which its first row does not show if it has an empty cell.
Result<Points> read_points(std::string_view bytes, const std::string& file_name,
                           std::vector<std::string>& columns, std::vector<std::string>& warnings) {
  const auto text = decode_text(bytes, file_name, warnings);
  if (!text) return text.failure();
  const std::string_view start = grammar::trim(*text);
  if (start.starts_with('[')) return read_json_list(*text, file_name);
  if (start.starts_with('{') || grammar::lowercase(file_name).ends_with(".jsonl")) {
    return read_json_lines(*text, file_name);
  }
  const auto table = read_table(*text, file_name, warnings);
  if (!table) return table.failure();
  columns = table->header.cells;
  return CellReader(*table, file_name, warnings).read();
}

/// The parameters that a spec defines before the points are added.
Result<Space> space_of(const SpecDraft& spec) {
  const Field root(spec.root, spec.source_map);
  if (auto done = grammar::check_contents(root); !done) return done.failure();
  const auto keys = root.entries();
  Space space;
  for (const auto& [key, entry] : *keys) {
    if (grammar::lowercase(key) != "params" || entry.value().is_null()) continue;
    if (auto done = grammar::space().read(entry, space); !done) return done.failure();
  }
  return space;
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

/// Defines a parameter that only the points have. A point that lacks it gets null, because the
/// searcher would otherwise give it another point's value.
void define_column(const std::string& name, Points& points, SpecDraft& spec) {
  List values;
  std::set<std::string> seen;
  bool warned = false;
  for (Point& point : points) {
    if (!point.values.contains(name)) {
      point.values.append(name, {});
      if (!std::exchange(warned, true)) {
        spec.warnings.push_back(
            grammar::displayable(point.place + ": " + name + ": has no value, so null is passed"));
      }
    }
    const Value& value = point.values.at(name);
    if (seen.insert(grammar::equality_key(value)).second) values.push_back(value);
  }
  grammar::add_parameter(spec, name, std::move(values), points.front().place);
}

Result<> settle_names(Points& points, std::vector<std::string> names, const Space& space,
                      const std::string& file_name, SpecDraft& spec) {
  const auto refuse = [&](const std::string& cause) {
    return invalid(grammar::displayable(file_name + ": " + cause));
  };
  for (const Point& point : points) {
    for (const auto& [name, value] : point.values) names.push_back(name);
  }
  const grammar::Keywords defined = grammar::parameter_names(space);
  std::map<std::string, std::string> meanings;
  std::vector<std::string> added;
  for (const std::string& name : names) {
    if (meanings.contains(name)) continue;
    const auto meaning = defined_name(name, defined);
    meanings[name] = meaning.value_or(name);
    if (!meaning) added.push_back(name);
    if (meanings.size() > limits::kParameters) return refuse("there are too many parameters");
  }
  for (Point& point : points) {
    Map renamed;
    for (const auto& [name, value] : point.values) renamed.append(meanings[name], value);
    point.values = std::move(renamed);
  }
  if (added.size() * points.size() > limits::kSpecValues) {
    return refuse("there are over " + counted(limits::kSpecValues, "value"));
  }
  for (const std::string& name : added) {
    if (!defined.empty())
      spec.warnings.push_back(
          refuse(show(name) + " is not in the spec, and is added as a parameter").message);
    define_column(name, points, spec);
  }
  return {};
}

}  // namespace

Result<> add_points(std::string_view bytes, const std::string& file_name, SpecDraft& spec) {
  std::vector<std::string> columns;
  auto points = read_points(bytes, file_name, columns, spec.warnings);
  if (!points) return points.failure();
  if (points->empty() || points->size() > limits::kListItems) {
    return invalid(grammar::displayable(file_name) + ": expected from 1 to " +
                   counted(limits::kListItems, "parameter set"));
  }
  const auto space = space_of(spec);
  if (!space) return space.failure();
  if (auto done = settle_names(*points, columns, *space, file_name, spec); !done) return done;

  if (spec.root.as<Map>().contains("initial")) {
    spec.warnings.push_back(
        spec.source_map.error_at("initial", "is replaced by " + file_name).message);
  }
  List sets;
  for (Point& point : *points) sets.emplace_back(std::move(point.values));
  if (auto done = grammar::override_key(spec, "trials", sets.size(), file_name); !done) return done;
  if (auto done = grammar::override_key(spec, "initial", std::move(sets), file_name); !done)
    return done;
  for (std::size_t index = 0; index < points->size(); ++index) {
    const std::string path = grammar::item_path("initial", index);
    spec.source_map.locations[path] = (*points)[index].place;
    for (const auto& [name, spelling] : (*points)[index].spellings) {
      spec.source_map.spellings[grammar::child_path(path, name)] = spelling;
    }
  }
  return {};
}

}  // namespace tunemq::formats

/// Reads a metrics file that is JSON. Each of these gives two rows:
///
///     {"loss": 0.5}                                   JSON Lines
///     {"loss": 0.4}
///     [{"loss": 0.5}, {"loss": 0.4}]                  a list of rows
///     {"history": [{"loss": 0.5}, {"loss": 0.4}]}     the same, inside a map
///     {"loss": [0.5, 0.4]}                            a map of columns
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "agent/core/output/scan/python_json.hpp"
#include "agent/core/output/text.hpp"
#include "agent/metrics_files/table_builder.hpp"

namespace tunemq::agent {
namespace {

/// Values by their whole name, in which `/` joins the keys of nested maps.
using NamedValues = std::vector<std::pair<std::string, const Value*>>;

void flatten_map(const Map& map, const std::string& prefix, NamedValues& values) {
  for (const auto& [key, value] : map) {
    if (const auto* inner = value.get_if<Map>()) {
      flatten_map(*inner, fmt::format("{}{}/", prefix, key), values);
    } else {
      values.emplace_back(prefix + key, &value);
    }
  }
}

NamedValues flattened(const Map& map) {
  NamedValues values;
  flatten_map(map, "", values);
  return values;
}

/// In the list named `list_name`, a row's `loss` can also be asked for as `list_name/loss`.
std::string name_in_list(const std::string& list_name, const std::string& name,
                         const TableBuilder& table) {
  std::string whole = fmt::format("{}/{}", list_name, name);
  return table.wanted_name(whole) != nullptr ? whole : name;
}

Result<> read_json_row(const Value& row, const std::string& list_name, TableBuilder& table) {
  const auto* map = row.get_if<Map>();
  if (map == nullptr) return invalid(fmt::format("expected a map, not {}", row.kind_name()));
  for (const auto& [name, value] : flattened(*map)) {
    if (auto added = table.add_value(name_in_list(list_name, name, table), *value); !added) {
      return added;
    }
  }
  table.end_row();
  return {};
}

Result<> read_list_of_rows(const List& rows, const std::string& list_name, TableBuilder& table) {
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (const auto read = read_json_row(rows[index], list_name, table); !read) {
      return invalid(fmt::format("item {} of {}: {}", index + 1,
                                 list_name.empty() ? "the list" : list_name,
                                 read.failure().message));
    }
  }
  return {};
}

/// Refuses a name that two lists hold, such as the `loss` of `train` and of `validation`.
Result<> check_lists_differ(const NamedValues& lists, const TableBuilder& table) {
  std::map<std::string, std::string> list_of_metric;
  for (const auto& [list_name, list] : lists) {
    for (const Value& row : list->as<List>()) {
      for (const auto& [name, value] : flattened(row.as<Map>())) {
        const std::string* metric = table.wanted_name(name_in_list(list_name, name, table));
        if (metric == nullptr) continue;
        const std::string& first = list_of_metric.emplace(*metric, list_name).first->second;
        if (first == list_name) continue;
        return invalid(fmt::format("both {0} and {1} hold {2}; name one, as in {1}/{2}", first,
                                   list_name, *metric));
      }
    }
  }
  return {};
}

Result<> read_columns(const NamedValues& columns, TableBuilder& table) {
  std::size_t rows = 0;
  for (const auto& [name, column] : columns) rows = std::max(rows, column->as<List>().size());
  for (std::size_t index = 0; index < rows; ++index) {
    bool has_step = false;
    for (const auto& [name, column] : columns) {
      const List& values = column->as<List>();
      if (index >= values.size()) continue;
      has_step = has_step || TableBuilder::is_step_name(name);
      if (const auto added = table.add_value(name, values[index]); !added) {
        return invalid(fmt::format("item {}: {}", index + 1, added.failure().message));
      }
    }
    if (!has_step) static_cast<void>(table.add_value("step", index + 1));
    table.end_row();
  }
  return {};
}

/// The map's single values come last, since they sum up whatever history it holds.
Result<> read_whole_map(const Map& map, TableBuilder& table) {
  NamedValues lists_of_rows;
  NamedValues columns;
  NamedValues singles;
  const auto is_map = [](const Value& item) { return item.get_if<Map>() != nullptr; };
  for (auto& named : flattened(map)) {
    const auto* list = named.second->get_if<List>();
    (list == nullptr                      ? singles
     : std::ranges::all_of(*list, is_map) ? lists_of_rows
                                          : columns)
        .push_back(std::move(named));
  }
  if (auto differ = check_lists_differ(lists_of_rows, table); !differ) return differ;
  for (const auto& [name, list] : lists_of_rows) {
    if (auto read = read_list_of_rows(list->as<List>(), name, table); !read) return read;
  }
  if (auto read = read_columns(columns, table); !read) return read;
  for (const auto& [name, value] : singles) {
    if (auto added = table.add_value(name, *value); !added) return added;
  }
  table.end_row();
  return {};
}

Result<> read_json_lines(const std::vector<std::string_view>& lines, TableBuilder& table) {
  for (std::size_t index = 0; index < lines.size(); ++index) {
    if (lines[index].empty()) continue;
    const Result<Value> row = parse_python_json(lines[index]);
    const Result<> read = row ? read_json_row(*row, "", table) : invalid("it is not JSON");
    if (!read) return invalid(fmt::format("line {}: {}", index + 1, read.failure().message));
  }
  return {};
}

}  // namespace

Result<> read_json_metrics(std::string_view text, TableBuilder& table) {
  const Result<Value> whole = parse_python_json(text);
  if (whole) {
    const auto* rows = whole->get_if<List>();
    return rows != nullptr ? read_list_of_rows(*rows, "", table)
                           : read_whole_map(whole->as<Map>(), table);
  }
  const std::string_view start = trim_start(text);
  if (!parse_python_json(start.substr(0, start.find('\n')))) return whole.failure();
  return read_json_lines(split_lines(text), table);
}

}  // namespace tunemq::agent

#include "schemas/import/point_list.hpp"

#include <algorithm>
#include <set>

#include "schemas/base/text.hpp"
#include "schemas/import/results_table.hpp"
#include "schemas/spec/grammar/params.hpp"
#include "schemas/spec/grammar/placeholders.hpp"

namespace tunemq::formats {
namespace {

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

Failure too_many_names(const std::string& file_name) {
  return error_in_file(file_name, "there are too many parameters");
}

}  // namespace

Result<PointList> PointList::read(const InputFile& file, const Spec& spec,
                                  std::vector<std::string>& warnings) {
  auto text = decode_text(file, warnings, kPointsBytes);
  if (!text) return text.failure();
  PointList list;
  list.file_name_ = file.name;
  if (auto done = list.read_content(*std::move(text), spec, warnings); !done) return done.failure();
  const auto written = list.survey();
  if (!written) return written.failure();
  if (list.size_ == 0) return error_in_file(file.name, "the file holds no parameter set");
  if (auto done = list.match_names(*written, spec.params); !done) return done.failure();
  return list;
}

Result<> PointList::read_content(std::string text, const Spec& spec,
                                 std::vector<std::string>& warnings) {
  const std::string_view start = grammar::trim(text);
  if (start.starts_with('[')) {
    return grammar::assign_result(read_json_list(text, file_name_), content_);
  }
  if (start.starts_with('{') || grammar::lowercase(file_name_).ends_with(".jsonl")) {
    content_ = std::move(text);
    return {};
  }
  auto table = read_table(text, file_name_, warnings);
  if (table) keep_parameters_of_results(*table, known_names(spec), warnings);
  return grammar::assign_result(std::move(table), content_);
}

Result<std::vector<std::string>> PointList::survey() {
  std::vector<std::string> written;
  if (const auto* table = std::get_if<Table>(&content_)) {
    size_ = table->lines.size();
    for (const TableColumn& column : table->columns) written.push_back(column.name);
    return written;
  }
  std::set<std::string> seen;
  std::vector<std::string> no_warnings;
  const auto done = for_each_as_written(no_warnings, [&](const Point& point) -> Result<> {
    if (static_cast<std::int64_t>(++size_) > limits::kItems) {
      return error_in_file(
          point.location,
          "a list may have " + counted(limits::kItems, "parameter set") + " at most");
    }
    for (const auto& [name, value] : point.values) {
      if (seen.insert(name).second) written.push_back(name);
    }
    return written.size() > limits::kParameters ? too_many_names(file_name_) : Result<>();
  });
  if (!done) return done.failure();
  return written;
}

Result<> PointList::match_names(const std::vector<std::string>& written, const Space& space) {
  if (written.size() > limits::kParameters) return too_many_names(file_name_);
  const grammar::Keywords defined = grammar::parameter_names(space);
  for (const std::string& name : written) {
    const auto match = defined_name(name, defined);
    names_.push_back(match.value_or(name));
    if (!match) undefined_.push_back(name);
    if (names_.back() != name) new_names_[name] = names_.back();
  }
  return {};
}

Result<> PointList::for_each(std::vector<std::string>& warnings, const PointVisitor& visit) const {
  if (new_names_.empty()) return for_each_as_written(warnings, visit);
  const auto new_name = [this](const std::string& name) {
    const auto found = new_names_.find(name);
    return found == new_names_.end() ? name : found->second;
  };
  return for_each_as_written(warnings, [&](Point point) {
    Point renamed{.location = std::move(point.location), .outcome = std::move(point.outcome)};
    for (const auto& [name, value] : point.values) renamed.values.append(new_name(name), value);
    for (const auto& [name, text] : point.spellings) renamed.spellings[new_name(name)] = text;
    return visit(std::move(renamed));
  });
}

Result<> PointList::for_each_as_written(std::vector<std::string>& warnings,
                                        const PointVisitor& visit) const {
  if (const auto* table = std::get_if<Table>(&content_)) {
    return read_table_points(*table, warnings, visit);
  }
  if (const auto* text = std::get_if<std::string>(&content_)) {
    return read_json_lines(*text, file_name_, visit);
  }
  for (const Point& point : std::get<Points>(content_)) {
    if (auto done = visit(point); !done) return done;
  }
  return {};
}

}  // namespace tunemq::formats

#include "schemas/import/point_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "schemas/spec/grammar/params.hpp"
#include "schemas/spec/spellings.hpp"

namespace tunemq::formats {
namespace {

/// Makes an item of each point: first the parameters that the spec defines, and then the others.
class RowConverter {
 public:
  RowConverter(const PointList& points, const Space& defined, std::vector<std::string>& warnings)
      : undefined_(points.undefined_names()),
        checker_(defined),
        has_defined_(!defined.empty()),
        warned_(undefined_.size()),
        warnings_(warnings) {}

  Result<Item> item_of(Point point) {
    Item item;
    if (Spelled spelled = spelled_numbers(point); !spelled.empty())
      item.spelled = std::move(spelled);
    if (has_defined_) {
      Map values = point.values;
      for (const std::string& name : undefined_) values.erase(name);
      auto params = checker_.check({Value(std::move(values)), source_map_of(point)}, false);
      if (!params) return params.failure();
      item.params = *std::move(params);
    }
    item.params.reserve(item.params.size() + undefined_.size());
    for (std::size_t index = 0; index < undefined_.size(); ++index) {
      if (auto done = add_undefined(index, point, item); !done) return done.failure();
    }
    return item;
  }

 private:
  Result<> add_undefined(std::size_t index, Point& point, Item& item) {
    const std::string& name = undefined_[index];
    Value* value = point.values.find(name);
    if (value == nullptr) {
      if (!warned_[index]) {
        warnings_.push_back(
            error_in_file(point.location, name + ": has no value, so null is passed").message);
      }
      warned_[index] = true;
      item.params.append(name, {});
      return {};
    }
    if (auto done = grammar::check_contents({*value, nowhere_, name}); !done) {
      return error_in_file(point.location, done.failure().message);
    }
    item.params.append(name, std::move(*value));
    return {};
  }

  const std::vector<std::string>& undefined_;
  grammar::ParamsChecker checker_;
  bool has_defined_;
  std::vector<bool> warned_;
  std::vector<std::string>& warnings_;
  grammar::SourceMap nowhere_;
};

}  // namespace

Result<PointRows> rows_of_points(PointList points, Space& space) {
  const auto is_column = [&points](const std::string& parameter) {
    return std::ranges::any_of(points.names(), [&](const std::string& name) {
      return parameter == name || parameter.starts_with(name + ".");
    });
  };
  Space defined;
  PointRows rows{.size = points.size()};
  for (const Parameter& parameter : space) {
    for (const Condition& condition : parameter.when) {
      if (is_column(condition.parameter) == is_column(parameter.name)) continue;
      return error_in_file(points.file_name(),
                           fmt::format("{} depends on {}, so the file must have both or neither",
                                       parameter.name, condition.parameter));
    }
    if (!is_column(parameter.name)) continue;
    defined.push_back(parameter);
    rows.columns.push_back(parameter.name);
  }
  std::erase_if(space, [&](const Parameter& parameter) { return is_column(parameter.name); });
  const auto& undefined = points.undefined_names();
  rows.columns.insert(rows.columns.end(), undefined.begin(), undefined.end());
  rows.for_each = [list = std::make_shared<const PointList>(std::move(points)), defined](
                      std::vector<std::string>& warnings, const PointRows::Visitor& visit) {
    RowConverter converter(*list, defined, warnings);
    return list->for_each(warnings, [&](Point point) -> Result<> {
      auto item = converter.item_of(std::move(point));
      return item ? visit(*std::move(item)) : item.failure();
    });
  };
  return rows;
}

PointRows rows_of_initial(const Spec& spec, std::vector<std::string> columns) {
  const auto for_each = [spec, columns](std::vector<std::string>& /*warnings*/,
                                        const PointRows::Visitor& visit) -> Result<> {
    for (std::size_t row = 0; row < spec.initial.size(); ++row) {
      Item item;
      for (const std::string& name : columns) item.params.append(name, spec.initial[row].at(name));
      if (Spelled spelled = spelled_in_initial(spec, row); !spelled.empty()) item.spelled = spelled;
      if (auto done = visit(std::move(item)); !done) return done;
    }
    return {};
  };
  return {std::move(columns), spec.initial.size(), for_each};
}

}  // namespace tunemq::formats

#include "schemas/import/nni.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/import/distributions.hpp"
#include "schemas/spec/grammar/scalars.hpp"
#include "schemas/spec/grammar/set_key.hpp"
#include "schemas/spec/yaml/yaml.hpp"

namespace tunemq::formats {
namespace {

using grammar::Field;

bool has_key(const Value& value, std::string_view key) {
  const auto* map = value.get_if<Map>();
  return map != nullptr && map->contains(key);
}

bool is_nni_space(const Map& keys) {
  return std::ranges::any_of(keys, [](const Map::Entry& entry) {
    return has_key(entry.second, "_type") && has_key(entry.second, "_value");
  });
}

/// An experiment's configuration may name a file that holds its search space.
Result<> refuse_space_in_other_file(const Field& root, const std::string& file_name) {
  // The second is the key's name before NNI 2.0.
  for (const char* key : {"searchSpaceFile", "searchSpacePath"}) {
    if (!has_key(root.value(), key)) continue;
    const Field field(root.value().as<Map>().at(key), root.source_map(), key);
    const auto path = field.text();
    if (!path) return path.failure();
    const std::string folder =
        path->starts_with('/') ? "" : file_name.substr(0, file_name.rfind('/') + 1);
    return field.fail(
        fmt::format("this NNI configuration keeps its search space in another file; pass `--space "
                    "{}{}`, and a command after --",
                    folder, *path));
  }
  return {};
}

Result<Value> convert_randint(const Field& bounds) {
  std::vector<std::int64_t> ends;
  constexpr std::int64_t kLargest = std::int64_t{1} << 53U;
  const auto done = grammar::one_or_list(grammar::integer(-kLargest, kLargest)).read(bounds, ends);
  if (!done) return done.failure();
  // Early releases took the upper bound alone.
  if (ends.size() == 1) ends.insert(ends.begin(), 0);
  if (ends.size() != 2 || ends[0] >= ends[1]) {
    return bounds.expected("[lower, upper], where upper is above lower and is never drawn");
  }
  return Value(Map{{"int", List{ends[0], ends[1] - 1}}});
}

class NniSpaceConverter {
 public:
  explicit NniSpaceConverter(grammar::SpecDraft& spec) : spec_(spec) {}

  /// `when` is the condition of the branch that holds these entries, if there is one.
  Result<> convert_all(const Field& entries, const std::string& prefix, const Map& when) {
    const auto all = entries.entries();
    if (!all) return all.failure();
    for (const auto& [key, entry] : *all) {
      if (key == "_name" && !when.empty()) continue;
      const bool fixed = !when.empty() && !has_key(entry.value(), "_type");
      auto done = fixed ? add(prefix + key, Map{{"value", entry.value()}}, when, entry)
                        : convert(prefix + key, entry, when);
      if (!done) return done;
    }
    return {};
  }

 private:
  Result<> add(const std::string& name, Value parameter, const Map& when, const Field& source) {
    if (!names_.insert(name).second) return source.fail(name + " is defined twice");
    if (names_.size() > limits::kParameters) return source.fail("there are too many parameters");
    if (parameter.get_if<Map>() == nullptr) parameter = Map{{"value", parameter}};
    if (!when.empty()) parameter.get_if<Map>()->set("when", when);
    grammar::add_parameter(spec_, name, std::move(parameter),
                           source.source_map().location_of(source.path()));
    return {};
  }

  Result<> convert(const std::string& name, const Field& field, const Map& when) {
    const auto keys = field.entries({"_type", "_value"});
    if (!keys) return keys.failure();
    const Field* type = grammar::find(*keys, "_type");
    const Field* values = grammar::find(*keys, "_value");
    if (type == nullptr || values == nullptr) return field.fail("needs `_type` and `_value`");
    // The first four are in the order of Distribution::Shape, and so are the next four.
    const auto kind = type->keyword({"uniform", "loguniform", "normal", "lognormal", "quniform",
                                     "qloguniform", "qnormal", "qlognormal", "randint", "choice"});
    if (!kind) return kind.failure();
    if (type->is_keyword("choice")) return convert_choice(name, *values, when);
    auto parameter =
        type->is_keyword("randint")
            ? convert_randint(*values)
            : convert_numbers(*values, static_cast<Distribution::Shape>(*kind % 4), *kind >= 4);
    if (!parameter) return parameter.failure();
    return add(name, *std::move(parameter), when, field);
  }

  Result<Value> convert_numbers(const Field& field, Distribution::Shape shape, bool rounds) {
    std::vector<double> numbers;
    const auto done = grammar::one_or_list(grammar::number()).read(field, numbers);
    if (!done) return done.failure();
    const bool bounded = shape < Distribution::Shape::normal;
    if (numbers.size() != (rounds ? 3 : 2)) {
      return field.expected(
          fmt::format("[{}{}]", bounded ? "low, high" : "mu, sigma", rounds ? ", q" : ""));
    }
    const Distribution distribution{shape, numbers[0], numbers[1]};
    if (!rounds) return continuous_parameter(distribution, field);
    return rounded_parameter(distribution, {numbers[2], bounded}, field, spec_.warnings);
  }

  /// A map with a `_name` is a branch. Its parameters are named `choice.branch.key`, since
  /// branches may use one key for different things.
  Result<> convert_choice(const std::string& name, const Field& field, const Map& when) {
    if (field.value().get_if<List>() == nullptr) return field.expected("a list");
    const auto options = field.items();
    if (!options) return options.failure();
    List values;
    for (const Field& option : *options) {
      const auto* map = option.value().get_if<Map>();
      const bool branch = has_key(option.value(), "_name");
      if (!branch && map != nullptr && (map->contains("_type") || is_nni_space(*map))) {
        return option.fail("a choice that holds parameters needs a `_name` for each branch");
      }
      values.push_back(branch ? map->at("_name") : option.value());
    }
    if (auto done = add(name, choice_parameter(values), when, field); !done) return done;
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (!has_key((*options)[index].value(), "_name")) continue;
      if (std::ranges::count(values, values[index]) > 1) {
        return (*options)[index].fail("two branches are named " + grammar::show(values[index]));
      }
      const std::string prefix = fmt::format("{}.{}.", name, format_value(values[index]));
      auto done = convert_all((*options)[index], prefix, {{name, List{values[index]}}});
      if (!done) return done;
    }
    return {};
  }

  grammar::SpecDraft& spec_;
  std::set<std::string> names_;
};

}  // namespace

Result<> refuse_nni_file(const Field& root, const std::string& file_name) {
  if (is_nni_space(root.value().as<Map>()) || has_key(root.value(), "searchSpace")) {
    return root.fail("this is an NNI search space; pass it with --space, and a command after --");
  }
  return refuse_space_in_other_file(root, file_name);
}

Result<> add_nni_space(const InputFile& file, grammar::SpecDraft& spec) {
  const auto document = read_yaml_file(file);
  if (!document) return document.failure();
  spec.warnings.insert(spec.warnings.end(), document->warnings.begin(), document->warnings.end());
  const Field root(document->root, document->source_map);
  if (root.value().is_null()) return root.fail("the file holds no search space");
  if (auto done = grammar::check_contents(root); !done) return done;
  if (auto done = refuse_space_in_other_file(root, file.name); !done) return done;
  if (!has_key(root.value(), "searchSpace"))
    return NniSpaceConverter(spec).convert_all(root, "", {});

  spec.warnings.push_back(root.fail("of an NNI configuration, only searchSpace is read").message);
  const Field space(root.value().as<Map>().at("searchSpace"), document->source_map, "searchSpace");
  return NniSpaceConverter(spec).convert_all(space, "", {});
}

}  // namespace tunemq::formats

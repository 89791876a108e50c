#include "schemas/spec/grammar/params.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::grammar {
namespace {

/// A `when`, and the prefix of the group in which it stands.
struct WhenClause {
  Field field;
  std::string prefix;
};

struct DeclaredParameter {
  Parameter parameter;
  Field field;
  std::vector<WhenClause> whens;  ///< Those of its groups, and its own.
};

/// Reads all parameters first and their conditions second, since a condition may name a later one.
class SpaceReader {
 public:
  Result<Space> read(const Field& params) && {
    if (auto done = declare_all(params, "", {}); !done) return done.failure();
    for (const DeclaredParameter& entry : declared_) matchers_.emplace_back(entry.parameter.domain);
    for (DeclaredParameter& entry : declared_) {
      for (const WhenClause& when : entry.whens) {
        if (auto done = add_conditions(when, entry.parameter); !done) return done.failure();
      }
    }
    appended_.resize(declared_.size());
    for (std::size_t index = 0; index < declared_.size(); ++index) {
      if (auto done = append_after_parents(index); !done) return done.failure();
    }
    return std::move(space_);
  }

 private:
  Result<> declare_all(const Field& params, const std::string& prefix,
                       const std::vector<WhenClause>& whens) {
    const auto entries = params.entries();
    if (!entries) return entries.failure();
    for (const auto& [key, entry] : *entries) {
      if (const auto problem = name_problem(key)) return entry.fail(*problem);
      if (auto done = declare(prefix + key, entry, prefix, whens); !done) return done;
    }
    return {};
  }

  Result<> declare(const std::string& name, const Field& field, const std::string& prefix,
                   std::vector<WhenClause> whens) {
    if (const auto problem = parameter_name_problem(name)) return field.fail(*problem);
    std::optional<Field> was;
    if (field.value().get_if<Map>() != nullptr) {
      const auto entries = field.entries(parameter_keys());
      if (!entries) return entries.failure();
      if (const Field* given = find(*entries, "was")) was = *given;
      const Field* when = find(*entries, "when");
      if (when != nullptr && !when->value().is_null()) whens.push_back({*when, prefix});
      if (const Field* group = find(*entries, "params")) {
        if (entries->size() == (when == nullptr ? 1 : 2)) {
          return declare_all(*group, name + ".", whens);
        }
        return field.fail("a group takes only `params` and `when`");
      }
    }
    if (declared_.size() == limits::kParameters) {
      return field.fail(fmt::format("a space may have {} parameters at most", limits::kParameters));
    }
    if (!indices_.emplace(name, declared_.size()).second) {
      return field.fail(fmt::format("the parameter {} is defined twice", name));
    }
    auto domain = read_domain(field);
    if (!domain) return domain.failure();
    declared_.push_back({{name, *std::move(domain)}, field, std::move(whens)});
    return was ? read_was(*was, declared_.back().parameter) : Result<>();
  }

  /// The earlier value need not be one of the domain's, and null is a value here.
  static Result<> read_was(const Field& field, Parameter& parameter) {
    Value& was = parameter.was.emplace();
    if (field.value().is_null()) return {};
    return assign_result(DomainMatcher(parameter.domain).match_type(field), was);
  }

  Result<> add_conditions(const WhenClause& when, Parameter& child) {
    const auto entries = when.field.entries();
    if (!entries) return entries.failure();
    for (const auto& [name, entry] : *entries) {
      auto parent = indices_.find(when.prefix + name);
      if (parent == indices_.end()) parent = indices_.find(name);
      if (parent == indices_.end()) {
        Keywords known;
        for (const auto& [other, index] : indices_) known.push_back(other);
        return entry.fail("unknown parameter; " + suggest(name, known));
      }
      auto values = read_condition(entry, parent->second);
      if (!values) return values.failure();
      const auto same = std::ranges::find(child.when, parent->first, &Condition::parameter);
      if (same == child.when.end()) {
        child.when.push_back({parent->first, *std::move(values)});
        continue;
      }
      std::set<std::string> allowed;
      for (const Value& value : *values) allowed.insert(equality_key(value));
      std::erase_if(same->values,
                    [&](const Value& one) { return !allowed.contains(equality_key(one)); });
      if (same->values.empty()) return entry.fail("the group's `when` rules out these values");
    }
    return {};
  }

  Result<List> read_condition(const Field& field, std::size_t parent) {
    const Domain& domain = declared_[parent].parameter.domain;
    if (std::holds_alternative<RealRange>(domain) || std::holds_alternative<Normal>(domain)) {
      return field.fail("a condition needs a choice or an integer, since floats are rarely equal");
    }
    const auto items = field.items();
    if (!items) return items.failure();
    if (items->empty()) return field.expected("a value, or a list of them");
    List values;
    for (const Field& item : *items) {
      auto value = matchers_[parent].match(item);
      if (!value) return value.failure();
      // Each member of a group gets a copy of its conditions, so their total size is limited.
      condition_bytes_ += equality_key(*value).size() + sizeof(Value);
      if (condition_bytes_ > limits::kSpecBytes) return field.fail("the conditions are too large");
      values.push_back(*std::move(value));
    }
    return values;
  }

  /// Adds a parameter to the space after those that it depends on.
  Result<> append_after_parents(std::size_t index) {
    if (appended_[index]) return {};
    const Parameter& parameter = declared_[index].parameter;
    const auto again = std::ranges::find(dependency_chain_, parameter.name);
    if (again != dependency_chain_.end()) {
      return declared_[index].field.fail(fmt::format("the conditions form a cycle: {} -> {}",
                                                     join({again, dependency_chain_.end()}, " -> "),
                                                     *again));
    }
    dependency_chain_.push_back(parameter.name);
    for (const Condition& condition : parameter.when) {
      if (auto done = append_after_parents(indices_.at(condition.parameter)); !done) return done;
    }
    dependency_chain_.pop_back();
    appended_[index] = true;
    space_.push_back(parameter);
    return {};
  }

  std::vector<DeclaredParameter> declared_;
  std::map<std::string, std::size_t> indices_;
  std::vector<DomainMatcher> matchers_;
  std::size_t condition_bytes_ = 0;
  std::vector<bool> appended_;
  std::vector<std::string> dependency_chain_;
  Space space_;
};

Value write_condition(const Condition& condition) {
  const List& values = condition.values;
  const bool alone = values.size() == 1 && values.front().get_if<List>() == nullptr;
  return alone ? values.front() : Value(values);
}

Value write_parameter(const Parameter& parameter) {
  if (parameter.when.empty() && !parameter.was) return abbreviate_domain(parameter.domain);
  Map when;
  for (const Condition& condition : parameter.when) {
    when.append(condition.parameter, write_condition(condition));
  }
  Map form = long_form_of(parameter.domain);
  if (!when.empty()) form.set("when", std::move(when));
  if (parameter.was) form.set("was", *parameter.was);
  return form;
}

}  // namespace

Rule<Space> space() {
  return {[](const Field& field, Space& target) {
            return assign_result(SpaceReader().read(field), target);
          },
          [](const Space& parameters) {
            Map map;
            for (const Parameter& one : parameters) map.append(one.name, write_parameter(one));
            return map.empty() ? Value() : Value(std::move(map));
          },
          map_of({{"$ref", "#/$defs/parameter"}})};
}

Keywords parameter_names(const Space& space) {
  Keywords names;
  for (const Parameter& parameter : space) names.push_back(parameter.name);
  return names;
}

std::optional<std::string> parameter_name_problem(std::string_view name) {
  if (auto problem = name_problem(name)) return problem;
  if (name.find_first_of("{}=") == std::string::npos && !name.starts_with('-')) return std::nullopt;
  return "a parameter's name cannot hold braces or '=', or start with '-'";
}

ParamsChecker::ParamsChecker(const Space& space) : space_(&space) {
  for (const Parameter& parameter : space) {
    indices_.emplace(parameter.name, matchers_.size());
    matchers_.emplace_back(parameter.domain);
  }
}

Result<Params> ParamsChecker::check(const Field& set, bool partial) const {
  Values values;
  Result<> done = collect(set, "", values, nullptr);
  if (done && !partial) done = complete(set, false, values);
  if (!done) return done.failure();
  return in_order(set, values);
}

Result<Params> ParamsChecker::check_added(const Field& set) const {
  Values values;
  Params unknown;
  Result<> done = check_contents(set);
  if (done) done = collect(set, "", values, &unknown);
  if (!done) return done.failure();
  if (done = complete(set, true, values); !done) {
    if (unknown.empty()) return done.failure();
    const std::string& name = unknown.begin()->first;
    return invalid(fmt::format("{}, and {} is unknown; {}", done.failure().message, show(name),
                               suggest(name, parameter_names(*space_))));
  }
  auto params = in_order(set, values);
  if (!params) return params;
  for (const auto& [name, value] : unknown) params->append(name, value);
  return params;
}

Result<> ParamsChecker::complete(const Field& set, bool use_was, Values& values) const {
  for (std::size_t index = 0; index < space_->size(); ++index) {
    if (values.contains(index) || first_unmet_condition(index, values) != nullptr) continue;
    const Parameter& parameter = (*space_)[index];
    if (const auto* constant = std::get_if<Constant>(&parameter.domain)) {
      values.emplace(index, constant->value);
    } else if (use_was && parameter.was) {
      values.emplace(index, *parameter.was);
    } else {
      return set.fail(fmt::format("the parameter {} needs a value", parameter.name));
    }
  }
  return {};
}

Result<Params> ParamsChecker::in_order(const Field& set, const Values& values) const {
  Params params;
  for (const auto& [index, value] : values) {
    const std::string& name = (*space_)[index].name;
    if (const Condition* condition = first_unmet_condition(index, values)) {
      return set.source_map().error_at(
          child_path(set.path(), name),
          fmt::format("applies only when {} is given as {}", condition->parameter,
                      show(write_condition(*condition))));
    }
    params.append(name, value);
  }
  return params;
}

Result<> ParamsChecker::collect(const Field& set, const std::string& prefix, Values& values,
                                Params* unknown) const {
  const auto entries = set.entries();
  if (!entries) return entries.failure();
  for (const auto& [key, entry] : *entries) {
    const std::string name = prefix + key;
    if (const auto known = indices_.find(name); known != indices_.end()) {
      auto value = match(known->second, entry, unknown != nullptr);
      if (!value) return value.failure();
      if (values.emplace(known->second, *std::move(value)).second) continue;
      return entry.fail(fmt::format("the parameter {} is given twice", name));
    }
    const std::string group = name + ".";
    const auto member = indices_.lower_bound(group);
    if (member != indices_.end() && member->first.starts_with(group)) {
      if (auto done = collect(entry, group, values, unknown); !done) return done;
      continue;
    }
    if (unknown == nullptr) {
      return entry.fail("unknown parameter; " + suggest(name, parameter_names(*space_)));
    }
    if (const auto problem = parameter_name_problem(name)) return entry.fail(*problem);
    unknown->set(name, entry.value());
  }
  return {};
}

Result<Value> ParamsChecker::match(std::size_t index, const Field& field, bool outside) const {
  if (!outside) return matchers_[index].match(field);
  if ((*space_)[index].was == field.value()) return field.value();
  return matchers_[index].match_type(field);
}

const Condition* ParamsChecker::first_unmet_condition(std::size_t index,
                                                      const Values& values) const {
  for (const Condition& condition : (*space_)[index].when) {
    const std::size_t parent = indices_.at(condition.parameter);
    const auto given = values.find(parent);
    const Parameter& declared = (*space_)[parent];
    const bool certain = declared.when.empty() && std::holds_alternative<Constant>(declared.domain);
    if (certain) continue;
    if (given == values.end() ||
        std::ranges::find(condition.values, given->second) == condition.values.end()) {
      return &condition;
    }
  }
  return nullptr;
}

}  // namespace tunemq::grammar

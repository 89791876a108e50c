#include "schemas/spec/asked.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/base/utf8.hpp"
#include "schemas/codec/msgpack.hpp"
#include "schemas/import/inline_values.hpp"
#include "schemas/spec/grammar/domains.hpp"
#include "schemas/spec/grammar/params.hpp"

namespace tunemq {
namespace {

/// The one value of a range of floats whose bounds are equal. A spec may not have such a range, but
/// bounds that a trial computes from other values can meet.
std::optional<double> only_value_of(const grammar::Field::Entries& form) {
  for (const auto& [key, entry] : form) {
    const auto* bounds = entry.value().get_if<List>();
    if (bounds == nullptr || bounds->size() != 2) continue;
    const auto low = bounds->front().number();
    if (!low || low != bounds->back().number()) continue;
    if (key == "uniform" || (key == "loguniform" && *low > 0)) return low;
  }
  return std::nullopt;
}

Result<Domain> read_domain_alone(const grammar::Field& field) {
  if (auto done = grammar::check_contents(field); !done) return done.failure();
  if (field.value().get_if<Map>() == nullptr) return grammar::read_domain(field);
  const auto form = field.entries(grammar::parameter_keys());
  if (!form) return form.failure();
  for (const char* key : {"when", "was", "params"}) {
    if (const grammar::Field* given = grammar::find(*form, key)) {
      return given->fail("has a meaning only in a spec; a trial asks for just what it needs");
    }
  }
  if (const auto value = only_value_of(*form)) return Domain(Constant{*value});
  return grammar::read_domain(field);
}

/// Why a message could not carry an attribute's value, if it could not.
std::optional<std::string> attr_problem(const Value& value, std::size_t depth) {
  if (depth > limits::kSpecNesting) {
    return fmt::format("nested more than {} levels deep", limits::kSpecNesting);
  }
  if (const auto* list = value.get_if<List>()) {
    for (const Value& item : *list) {
      if (auto problem = attr_problem(item, depth + 1)) return problem;
    }
  } else if (const auto* map = value.get_if<Map>()) {
    if (map->size() > limits::kMapEntries) return limits::too_many_entries();
    for (const auto& [key, item] : *map) {
      if (!utf8::is_valid(key)) return "a key is not valid UTF-8";
      if (auto problem = attr_problem(item, depth + 1)) return problem;
    }
  } else if (const auto* text = value.get_if<std::string>()) {
    if (!utf8::is_valid(*text)) return "the text is not valid UTF-8";
  }
  return std::nullopt;
}

}  // namespace

Result<Domain> read_asked_domain(std::string_view name, const Value& domain) {
  if (const auto problem = grammar::parameter_name_problem(name)) {
    return invalid(fmt::format("{}: {}", grammar::show(name), *problem));
  }
  const grammar::SourceMap nowhere;
  const auto* text = domain.get_if<std::string>();
  const auto form = text == nullptr ? domain : formats::read_inline_parameter(*text);
  if (!form) return nowhere.error_at(name, form.failure().message);
  auto read = read_domain_alone({*form, nowhere, std::string(name)});
  if (!read) return read;
  // It is sent on in its long form and stored under `params`, where it lies deeper than here.
  const Value stored = Map{{"params", Map{{std::string(name), write_domain(*read)}}}};
  if (auto fits = grammar::check_contents({stored, nowhere, ""}); !fits) return fits.failure();
  return read;
}

Value write_domain(const Domain& domain) {
  Map form = grammar::long_form_of(domain);
  const auto* choice = std::get_if<Choice>(&domain);
  if (choice != nullptr &&
      std::ranges::adjacent_find(choice->weights, std::not_equal_to()) == choice->weights.end()) {
    form.erase("weights");
  }
  return form;
}

Failure second_domain(std::string_view name, const Value& first, const Value& second) {
  return grammar::SourceMap().error_at(
      name, fmt::format("this trial asked for it in {}, and then in {}; give the second one a "
                        "name of its own",
                        grammar::show(first), grammar::show(second)));
}

Result<> merge_attrs(Map& attrs, const Map& added) {
  Map merged = attrs;
  for (const auto& [name, value] : added) {
    auto problem = grammar::name_problem(name);
    if (!problem) problem = attr_problem(value, 1);
    if (problem) return invalid(fmt::format("the attribute {}: {}", grammar::show(name), *problem));
    merged.set(name, value);
    if (merged.size() > limits::kAttrs) {
      return invalid(fmt::format("a trial may have {} attributes at most", limits::kAttrs));
    }
  }
  if (pack(merged).size() > limits::kAttrBytes) {
    return invalid(fmt::format("a trial's attributes may have {} in all; save more as an artifact",
                               format_size(limits::kAttrBytes)));
  }
  attrs = std::move(merged);
  return {};
}

}  // namespace tunemq

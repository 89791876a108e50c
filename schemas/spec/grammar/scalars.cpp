#include "schemas/spec/grammar/scalars.hpp"

#include <fmt/format.h>

#include <cmath>

#include "schemas/base/limits.hpp"
#include "schemas/base/quantities.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/grammar/placeholders.hpp"

namespace tunemq::grammar {
namespace {

constexpr std::int64_t kMaxWorkers = 4096;
constexpr double kSmallestAmount = 1.0 / Amount::kUnitsPerWhole;
constexpr double kSmallestStep = 1e-6;
/// A smaller amount of memory is refused, since the user has probably forgotten the unit.
constexpr std::int64_t kMinMemory = 1'000'000;

template <class T>
Value write_unchanged(const T& value) {
  return value;
}

Result<double> read_memory(const Field& field) {
  const auto bytes = parse_size(field.value());
  if (!bytes) return field.fail(bytes.failure().message);
  if (*bytes > 0 && *bytes < kMinMemory) {
    return field.fail(fmt::format("no program runs in {}; give a size such as 512MiB or 2GiB",
                                  counted(*bytes, "byte")));
  }
  return static_cast<double>(*bytes);
}

}  // namespace

Rule<bool> boolean() {
  return {[](const Field& field, bool& target) { return assign_result(field.boolean(), target); },
          write_unchanged<bool>, of_type("boolean")};
}

Rule<std::int64_t> integer(std::int64_t least, std::int64_t most) {
  return {[=](const Field& field, std::int64_t& target) {
            return assign_result(field.integer(least, most), target);
          },
          write_unchanged<std::int64_t>,
          {{"type", "integer"}, {"minimum", least}, {"maximum", most}}};
}

Rule<double> number() {
  return {[](const Field& field, double& target) { return assign_result(field.number(), target); },
          integer_if_whole, of_type("number")};
}

Rule<double> number_above(double bound) {
  return {[bound](const Field& field, double& target) -> Result<> {
            if (auto done = assign_result(field.number(), target); !done) return done;
            if (target <= bound) return field.expected("a number above " + format_number(bound));
            return {};
          },
          integer_if_whole,
          {{"type", "number"}, {"exclusiveMinimum", integer_if_whole(bound)}}};
}

Rule<Step> step() {
  return {[](const Field& field, Step& target) -> Result<> {
            if (auto done = assign_result(field.number(), target); !done) return done;
            if (target.value >= kSmallestStep && target.value <= limits::kStep) return {};
            return field.expected(fmt::format("a step from {} to {}", format_number(kSmallestStep),
                                              format_number(limits::kStep)));
          },
          [](const Step& value) { return integer_if_whole(value.value); }, number_above(0).schema};
}

Rule<std::string> text() {
  return {
      [](const Field& field, std::string& target) { return assign_result(field.text(), target); },
      write_unchanged<std::string>,
      {{"type", List{"string", "number", "boolean"}}}};
}

Rule<std::string> name() {
  return {
      [](const Field& field, std::string& target) { return assign_result(field.name(), target); },
      [](const std::string& value) { return value.empty() ? Value() : Value(value); },
      {{"type", "string"}, {"minLength", 1}}};
}

Rule<std::vector<std::string>> command() {
  Rule<std::vector<std::string>> rule = one_or_list(text());
  rule.read = [read_list = rule.read](const Field& field,
                                      std::vector<std::string>& words) -> Result<> {
    if (field.value().get_if<List>() != nullptr) {
      if (auto done = read_list(field, words); !done) return done;
    } else {
      const auto line = field.text();
      if (!line) return line.failure();
      if (auto done = assign_result(split_words(*line), words); !done) {
        return field.fail(done.failure().message);
      }
    }
    if (words.empty() || words.front().empty()) return field.expected("a program to run");
    return {};
  };
  return rule;
}

Rule<Seconds> duration() {
  return {[](const Field& field, Seconds& target) -> Result<> {
            const auto done = assign_result(parse_duration(field.value()), target);
            return done ? done : field.fail(done.failure().message);
          },
          write_duration,
          {{"type", List{"string", "number"}}, {"pattern", "^[0-9.]"}, {"minimum", 0}}};
}

Rule<Seconds> positive_duration() {
  Rule<Seconds> rule = duration();
  rule.read = [read = rule.read](const Field& field, Seconds& target) -> Result<> {
    if (auto done = read(field, target); !done || target.count() > 0) return done;
    return field.expected("a duration above 0, or off");
  };
  return rule;
}

Result<double> read_amount(const Field& field, Measure measure) {
  if (measure == Measure::bytes) return read_memory(field);
  if (measure == Measure::workers) {
    const auto count = field.integer(1, kMaxWorkers);
    if (!count) return count.failure();
    return static_cast<double>(*count);
  }
  auto amount = field.number();
  if (!amount || (*amount == 0 && measure == Measure::devices)) return amount;
  if (*amount < kSmallestAmount || *amount > kLargestCount) {
    return field.expected(
        fmt::format("an amount from {} to {}", format_number(kSmallestAmount), kLargestCount));
  }
  return amount;
}

Rule<Quantity> quantity(Measure measure) {
  const auto read = [measure](const Field& field, Quantity& target) -> Result<> {
    target = {};
    const auto written = field.text();
    if (written && written->size() > 2 && written->starts_with('{') && written->ends_with('}')) {
      target.parameter = written->substr(1, written->size() - 2);
      return {};
    }
    return assign_result(read_amount(field, measure), target.number);
  };
  const auto write = [measure](const Quantity& value) -> Value {
    if (!value.parameter.empty()) return fmt::format("{{{}}}", value.parameter);
    return measure == Measure::bytes ? write_size(std::llround(value.number))
                                     : integer_if_whole(value.number);
  };
  return {read,
          write,
          {{"type", List{"string", measure == Measure::workers ? "integer" : "number"}},
           {"pattern", measure == Measure::bytes ? R"(^([0-9.]|\{.+\}$))" : R"(^\{.+\}$)"},
           {"minimum", measure == Measure::workers ? 1 : 0}}};
}

Value integer_if_whole(double number) {
  const bool whole = number == std::floor(number) && std::abs(number) < 1e15;
  return whole ? Value(static_cast<std::int64_t>(number)) : Value(number);
}

}  // namespace tunemq::grammar

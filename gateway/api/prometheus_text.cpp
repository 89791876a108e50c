#include "gateway/api/prometheus_text.hpp"

#include <fmt/format.h>

#include "schemas/base/text.hpp"
#include "schemas/base/utf8.hpp"
#include "schemas/codec/json.hpp"

namespace tunemq::gateway {
namespace {

std::string escape_label(std::string_view value) {
  std::string text;
  while (!value.empty()) {
    const utf8::Character character = utf8::take_character(value);
    if (character.code == '\\' || character.code == '"' || character.code == '\n') text += '\\';
    // One byte that is not UTF-8 would fail the whole scrape.
    const std::string_view bytes = character.valid ? character.bytes : "\uFFFD";
    text += character.code == '\n' ? "n" : bytes;
  }
  return text;
}

}  // namespace

void PrometheusText::family(std::string_view name, std::string_view type, std::string_view help) {
  name_ = "tunemq_" + std::string(name);
  text_.append(fmt::format("# HELP {} ", name_)).append(help).append("\n");
  text_.append(fmt::format("# TYPE {} ", name_)).append(type).append("\n");
}

void PrometheusText::sample(const Labels& labels, const Value& number, std::string_view suffix) {
  std::vector<std::string> pairs;
  for (const auto& [key, value] : labels) {
    pairs.push_back(fmt::format("{}=\"{}\"", key, escape_label(value)));
  }
  std::string series = name_ + std::string(suffix);
  if (!pairs.empty()) series += fmt::format("{{{}}}", join(pairs, ","));
  // Agents may share a name, and Prometheus refuses a series that comes twice.
  if (written_.insert(series).second) text_ += fmt::format("{} {}\n", series, to_json(number));
}

}  // namespace tunemq::gateway

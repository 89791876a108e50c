/// Specs from text, for tests.
#pragma once

#include <gmock/gmock.h>

#include <string>

#include "schemas/spec/spec_changes.hpp"
#include "schemas/spec/spec_codec.hpp"
#include "schemas/spec/spec_text.hpp"
#include "tests/support/printers.hpp"

namespace tunemq {

inline Spec spec_from(const std::string& text) { return must(parse_spec_text(text, "s.yaml")); }

inline Value yaml(const std::string& text) { return must(parse_value_text(text)); }

template <class T>
std::string refusal(const Result<T>& result) {
  return result ? "accepted" : result.failure().message;
}

/// One key of the resolved spec.
inline Value resolved(const Spec& spec, const std::string& key) {
  return write_spec(spec).as<Map>().at(key);
}

/// The differences between two specs that a plain resume refuses.
inline std::vector<std::string> refused_changes(const Spec& before, const Spec& after) {
  std::vector<std::string> lines;
  for (const SpecChange& change : spec_changes(before, after)) {
    if (change.kind != SpecChange::Kind::free) lines.push_back(change.text);
  }
  return lines;
}

struct Refused {
  std::string text;
  std::string message;
};

/// Each text, after `head`, gets a message that holds the given one.
inline void expect_refusals(const std::string& head, const std::vector<Refused>& cases) {
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(refusal(parse_spec_text(head + text, "s.yaml")), testing::HasSubstr(message))
        << text;
  }
}

}  // namespace tunemq

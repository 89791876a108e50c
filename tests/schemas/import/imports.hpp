/// Specs from other tools' files, and those files as people save them, for tests.
#pragma once

#include "schemas/import/points.hpp"
#include "schemas/import/spec_draft.hpp"
#include "tests/schemas/specs.hpp"

namespace tunemq {

inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

inline std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8U : unit & 0xFFU);
    bytes += static_cast<char>(big_endian ? unit & 0xFFU : unit >> 8U);
  }
  return bytes;
}

struct Imported {
  Spec spec;
  std::vector<std::string> warnings;
};

inline Result<Imported> finish(grammar::SpecDraft document) {
  auto spec = formats::validate_draft(document, "s.yaml");
  if (!spec) return spec.failure();
  return Imported{*std::move(spec), document.warnings};
}

/// The spec `command: p` and `keys`, after `add` has added a file named `f` to it.
inline Result<Imported> with_file(decltype(formats::add_points)* add, const std::string& bytes,
                                  const std::string& keys = "") {
  const std::string text = "command: p\n" + keys;
  auto draft = must(formats::read_spec_draft({text, "s.yaml"}));
  if (auto done = add({bytes, "f"}, draft); !done) return done.failure();
  return finish(std::move(draft));
}

}  // namespace tunemq

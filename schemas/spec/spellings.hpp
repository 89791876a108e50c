/// Keeps numbers as the user wrote them in `-p` and in CSV cells. An id such as `007` or a version
/// such as `3.10` is a number in the spec and in records, but must reach the command unchanged.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schemas/messages/trial_records.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq {

/// The user's text for a parameter's value in one trial, if there is one. What is stored with the
/// trial, `spelled`, comes before what the spec has.
[[nodiscard]] std::optional<std::string> find_spelling(const Spec& spec, std::string_view name,
                                                       const Value& value, TrialNumber trial,
                                                       const std::optional<Spelled>& spelled = {});

/// The user's texts for the numbers of one set in `initial`. They are stored with its trials, so
/// that they stay right when `initial` changes.
[[nodiscard]] Spelled spelled_in_initial(const Spec& spec, std::size_t row);

/// Puts spellings in the rising order that find_spelling needs, and keeps the first for each
/// number.
void sort_spellings(std::vector<std::string>& spellings);

/// Whether a number's text may be an id or a version, which the number's usual form would spoil:
/// `007`, `+4930123`, `3.10` and `12e45`, but not `0.10` or `1e-3`.
[[nodiscard]] bool may_be_label(std::string_view spelling);

/// A trial's parameters for people to read: a number that was written as a label is that text.
[[nodiscard]] Params with_labels(const Spec& spec, const Params& params, TrialNumber trial,
                                 const std::optional<Spelled>& spelled = {});

/// A sentence such as "id: 007 is the number 7 in JSON", if the spec has a label. `where` is its
/// end.
[[nodiscard]] std::optional<std::string> warn_of_labels(const Spec& spec, std::string_view where);

/// By parameter, those of a spec's spellings that may be labels.
[[nodiscard]] Map label_spellings(const Spec& spec);

}  // namespace tunemq

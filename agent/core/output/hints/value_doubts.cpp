#include "agent/core/output/hints/value_doubts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "agent/core/output/text.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

bool is_held_out(LabelKind kind) { return kind >= LabelKind::test; }

/// A pattern or a table's header has already picked its value, so no label can confuse that.
Label label_of(std::string_view line, std::size_t name_at, std::size_t value_at) {
  return name_at == value_at ? Label{} : find_label(line, name_at);
}

/// Whether a line such as `retry interval in seconds: 5` names a duration other than the run's.
bool is_another_duration(const SeenValue& seen) {
  const std::string before = lower_case(std::string_view(seen.line).substr(0, seen.name_at));
  const auto words = {"time", "elapsed", "took", "total", "duration"};
  const auto is_in_line = [&](const char* word) { return contains(before, word); };
  return before.ends_with(" in ") && std::ranges::none_of(words, is_in_line);
}

void remember_value(std::optional<LabelledValue>& slot, std::string_view line,
                    const Mention& mention, LabelKind kind) {
  if (!slot) slot.emplace();
  slot->seen.assign(line, mention);
  slot->kind = kind;
}

}  // namespace

Label LabelledValue::label() const { return label_of(seen.line, seen.name_at, seen.value_at); }

bool LabelledValue::has_same_wording(std::string_view line, const Mention& mention) const {
  return is_worded_alike(line.substr(0, mention.name_at),
                         std::string_view(seen.line).substr(0, seen.name_at));
}

void ValueDoubts::on_counted(std::string_view line, const Mention& mention) {
  if (!mention.number) return on_unreadable(line, mention);
  const double value = mention.number->value;
  replaced_by_bar_.reset();
  const LabelKind kind = follow_label(line, mention);
  unreadable_.reset();
  if (passed_over_) {
    // A held-out score outranks the training scores that go on after it. Any other is outdated.
    const bool outranks = is_held_out(passed_over_->kind) && !is_held_out(kind) &&
                          kind != LabelKind::summary &&
                          !mention.number->could_be(passed_over_->seen.value);
    if (!outranks) passed_over_.reset();
  }
  if (mention.form != MentionForm::pattern) look_for_running_mean(line, mention);
  if (!last_ || std::isnan(lowest_) || value < lowest_) lowest_ = value;
  if (!last_ || std::isnan(highest_) || value > highest_) highest_ = value;
  last_ = value;
}

void ValueDoubts::on_passed_over(std::string_view line, const Mention& mention) {
  const LabelKind kind = passed_over_ && passed_over_->has_same_wording(line, mention)
                             ? passed_over_->kind
                             : find_label(line, mention.name_at).kind;
  const bool may_be_meant = kind >= LabelKind::none || kind == LabelKind::summary;
  if (!may_be_meant || repeats_earlier_value(*mention.number)) return;
  if (passed_over_ && is_held_out(passed_over_->kind) && !is_held_out(kind)) return;
  remember_value(passed_over_, line, mention, kind);
}

void ValueDoubts::on_unreadable(std::string_view line, const Mention& mention) {
  if (!labelled_) return;
  // On a line that is worded differently, text after the name is more likely prose than a value.
  const std::string_view value = line.substr(mention.value_at);
  const bool is_meant_as_value = mention.form != MentionForm::assigned ||
                                 starts_with_placeholder(value) || is_digit(char_at(value, 0)) ||
                                 line.ends_with('=') || labelled_->has_same_wording(line, mention);
  if (is_meant_as_value) unreadable_ = quote_line(line, mention.value_at);
}

LabelKind ValueDoubts::follow_label(std::string_view line, const Mention& mention) {
  // Labels such as `Top-1` and `Top-5` differ only in their numbers.
  if (labelled_ && labelled_->kind != LabelKind::other &&
      labelled_->has_same_wording(line, mention)) {
    labelled_->seen.assign(line, mention);
    return labelled_->kind;
  }
  const Label label = label_of(line, mention.name_at, mention.value_at);
  if (label.kind == LabelKind::initial) return label.kind;
  const bool differs =
      labelled_ && (label.kind != labelled_->kind ||
                    (label.kind == LabelKind::other && label.word != labelled_->label().word));
  if (differs && repeats_earlier_value(*mention.number)) return label.kind;
  // The first pair is kept, unless a later label is more likely the one that the user means.
  const bool is_better_pair =
      !two_labels_ || label.kind > std::max(two_labels_->first.kind, two_labels_->second.kind);
  if (differs && label.kind != LabelKind::summary && is_better_pair) {
    two_labels_.emplace(*labelled_, LabelledValue{.kind = label.kind});
    two_labels_->second.seen.assign(line, mention);
  }
  if (labelled_ && mention.form == MentionForm::assigned && is_progress_bar(line) &&
      !is_progress_bar(labelled_->seen.line) && !mention.number->could_be(labelled_->seen.value)) {
    replaced_by_bar_ = labelled_;
  }
  remember_value(labelled_, line, mention, label.kind);
  return label.kind;
}

/// `50.0 (72.4)` is often a batch's value and the mean so far, but `0.91 (0.02)` is a mean and its
/// deviation. A running mean is of the value's own size, and starts out equal to it.
void ValueDoubts::look_for_running_mean(std::string_view line, const Mention& mention) {
  running_mean_.reset();
  const PrintedNumber& number = *mention.number;
  std::string_view rest = trim_start(number.rest);
  if (!consume(rest, "(")) return;
  rest = trim_start(rest);
  const std::optional<PrintedNumber> mean = read_number(rest);
  if (!mean || mean->is_whole() || mean->unit != number.unit || !mean->rest.starts_with(')'))
    return;
  if (mean->value == number.value) {
    brackets_matched_once_ = true;
    return;
  }
  const double ratio = mean->value / number.value;
  if (!brackets_matched_once_ && (ratio < 0.5 || ratio > 2)) return;
  running_mean_.emplace().assign(line, mention);
  running_mean_->value_at = offset_in(line, rest);
  running_mean_->value = mean->value;
}

bool ValueDoubts::repeats_earlier_value(const PrintedNumber& number) const {
  return last_ &&
         (number.could_be(*last_) || number.could_be(lowest_) || number.could_be(highest_));
}

std::string ValueDoubts::offer(const LabelledValue& wanted, std::string_view other_line) const {
  const std::optional<std::string> keys = offer_pattern(
      *objective_, wanted.seen, {.label = wanted.label().word, .other_line = other_line});
  if (!keys) return "Print the one to tune under a name of its own.";
  return fmt::format("To read only the one that is {}, set {}.", format_number(wanted.seen.value),
                     *keys);
}

Notice ValueDoubts::two_labels_notice() const {
  const auto& [first, second] = *two_labels_;
  const std::string lines =
      first.seen.line == second.seen.line
          ? second.seen.quoted()
          : fmt::format("{} and {}", first.seen.quoted(), second.seen.quoted());
  const std::string remedy =
      first.kind > second.kind ? offer(first, second.seen.line) : offer(second, first.seen.line);
  return {"two_labels",
          fmt::format("'{}' is printed under two labels, and whichever comes last counts: {}. {}",
                      objective_->metric, lines, remedy)};
}

void ValueDoubts::add_notices(std::vector<Notice>& notices) const {
  if (!last_) return;
  const std::string& name = objective_->metric;
  const std::string counted = format_number(*last_);
  if (unreadable_) {
    notices.push_back(
        {"unreadable_value",
         fmt::format("The last value of '{}' is not a number that can be read: {}. The earlier "
                     "value {} counts. Print a plain number there, or nan to fail the trial.",
                     name, *unreadable_, counted)});
  }
  // A `final` value differs in label from the bar too, but there the bar is the cause to name.
  if (replaced_by_bar_ && (!two_labels_ || replaced_by_bar_->kind == LabelKind::summary)) {
    notices.push_back(
        {"progress_bar_came_last",
         fmt::format("'{}' was read from the progress bar {}, which came after {}. {}", name,
                     labelled_->seen.quoted(), replaced_by_bar_->seen.quoted(),
                     offer(*replaced_by_bar_, labelled_->seen.line))});
  } else if (two_labels_) {
    notices.push_back(two_labels_notice());
  }
  if (passed_over_ && labelled_) {
    notices.push_back({"value_passed_over",
                       fmt::format("'{}' was read from {}, and not from {}, which has no = or : "
                                   "after the name. {}",
                                   name, labelled_->seen.quoted(), passed_over_->seen.quoted(),
                                   offer(*passed_over_, labelled_->seen.line))});
  }
  if (name == "seconds" && labelled_ && is_another_duration(labelled_->seen)) {
    notices.push_back(
        {"seconds_not_measured",
         fmt::format("'seconds' was read from {}, so it is not the measured run time. To tune on "
                     "that, keep the line out of the output.",
                     labelled_->seen.quoted())});
  }
  if (running_mean_) {
    const std::optional<std::string> keys = offer_pattern(*objective_, *running_mean_);
    notices.push_back(
        {"running_mean",
         fmt::format("'{}' was read as {} from {}. If that is one batch's value and the result is "
                     "in the brackets, {}.",
                     name, counted, running_mean_->quoted(),
                     keys ? "set " + *keys : "print the result by itself")});
  }
}

}  // namespace tunemq::agent

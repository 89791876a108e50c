#include "agent/core/output/hints/value_doubts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "agent/core/output/text.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

bool is_held_out(LabelKind kind) { return kind >= LabelKind::test; }

/// A pattern or a table's header has already picked the value, so no label can confuse it.
Label label_of(std::string_view line, const Mention& mention) {
  return mention.name_at == mention.value_at ? Label{} : find_label(line, mention.name_at);
}

}  // namespace

void LabelledValue::assign(std::string_view line, const Mention& mention, const Label& label) {
  seen.assign(line, mention);
  kind = label.kind;
  label_at = label.word.empty() ? 0 : offset_in(line, label.word);
  label_size = label.word.size();
}

std::string_view LabelledValue::label() const {
  return std::string_view(seen.line).substr(label_at, label_size);
}

bool LabelledValue::has_label(const Label& other) const {
  return kind == other.kind && (kind != LabelKind::other || label() == other.word);
}

void ValueDoubts::on_counted(std::string_view line, const Mention& mention) {
  if (!mention.number) return on_unreadable(line, mention);
  const Label label = label_of(line, mention);
  const double value = mention.number->value;
  unreadable_.reset();
  if (passed_over_) {
    // A held-out score outranks the training scores that go on after it. Any other is outdated.
    const bool outranks = is_held_out(passed_over_->kind) && !is_held_out(label.kind) &&
                          label.kind != LabelKind::summary &&
                          !mention.number->could_be(passed_over_->seen.value);
    if (!outranks) passed_over_.reset();
  }
  if (!two_labels_ && label.kind != LabelKind::initial) compare_labels(line, mention, label);
  if (mention.form != MentionForm::pattern) look_for_running_mean(line, mention);
  lowest_ = last_ ? std::fmin(lowest_, value) : value;
  highest_ = last_ ? std::fmax(highest_, value) : value;
  last_ = value;
}

void ValueDoubts::on_passed_over(std::string_view line, const Mention& mention) {
  const Label label = label_of(line, mention);
  const bool may_be_meant = label.kind >= LabelKind::none || label.kind == LabelKind::summary;
  if (!may_be_meant || repeats_earlier_value(*mention.number)) return;
  if (passed_over_ && is_held_out(passed_over_->kind) && !is_held_out(label.kind)) return;
  if (!passed_over_) passed_over_.emplace();
  passed_over_->assign(line, mention, label);
}

void ValueDoubts::on_unreadable(std::string_view line, const Mention& mention) {
  if (!labelled_) return;
  // On a line that is worded differently, text after the name is more likely prose than a value.
  const std::string_view value = line.substr(mention.value_at);
  const std::string_view earlier = labelled_->seen.line;
  const bool is_meant_as_value =
      mention.form != MentionForm::assigned || starts_with_placeholder(value) ||
      is_digit(char_at(value, 0)) || line.ends_with('=') ||
      is_worded_alike(line.substr(0, mention.name_at), earlier.substr(0, labelled_->seen.name_at));
  if (is_meant_as_value) unreadable_ = quote_line(line, mention.value_at);
}

void ValueDoubts::compare_labels(std::string_view line, const Mention& mention,
                                 const Label& label) {
  if (!labelled_) {
    labelled_.emplace();
  } else if (!labelled_->has_label(label)) {
    if (repeats_earlier_value(*mention.number)) return;
    if (label.kind != LabelKind::summary) {
      two_labels_.emplace(*labelled_, LabelledValue{});
      two_labels_->second.assign(line, mention, label);
    }
  }
  labelled_->assign(line, mention, label);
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
  const std::optional<std::string> keys =
      offer_pattern(*objective_, wanted.seen, {.label = wanted.label(), .other_line = other_line});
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
  if (two_labels_) notices.push_back(two_labels_notice());
  if (passed_over_ && labelled_) {
    notices.push_back({"value_passed_over",
                       fmt::format("'{}' was read from {}, and not from {}, which has no = or : "
                                   "after the name. {}",
                                   name, labelled_->seen.quoted(), passed_over_->seen.quoted(),
                                   offer(*passed_over_, labelled_->seen.line))});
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

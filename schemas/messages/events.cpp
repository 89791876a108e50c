#include "schemas/messages/events.hpp"

#include "schemas/codec/codec.hpp"

namespace tunemq::event {
namespace {

struct Stamp {
  std::int64_t seq = 0;
  Seconds time{};
  std::int64_t format = kJournalFormat;

  static void fields(auto& self, auto& field) {
    field("seq", self.seq);
    field("time", self.time);
    field("format", self.format);
  }
};

}  // namespace

std::optional<TrialNumber> trial_of(const Change& change) {
  return std::visit(
      [](const auto& one) -> std::optional<TrialNumber> {
        if constexpr (requires { one.trial; }) return one.trial;
        return std::nullopt;
      },
      change);
}

const Submission* submission_in(const Change& change) {
  if (const auto* created = std::get_if<ExperimentCreated>(&change)) {
    return &created->submission;
  }
  const auto* updated = std::get_if<ExperimentUpdated>(&change);
  return updated != nullptr ? &updated->submission : nullptr;
}

std::string write_entry(const Entry& entry) {
  return encode_map([&entry](codec::FieldWriter& field) {
    std::visit(
        [&]<class T>(const T& change) {
          field("seq", entry.seq);
          field.entry("type").text(T::kType);
          field("time", entry.time);
          T::fields(change, field);
        },
        entry.change);
  });
}

Result<Entry> read_entry(std::string bytes) {
  const std::int64_t size = std::ssize(bytes);
  const auto document = Document::parse(std::move(bytes));
  const auto stamp = decode<Stamp>(document);
  if (!stamp) return stamp.failure();
  if (stamp->format > kJournalFormat) {
    return invalid("its journal has format " + std::to_string(stamp->format) +
                   ", and this tunemq reads up to format " + std::to_string(kJournalFormat) +
                   "; use a newer tunemq");
  }
  Entry entry{.seq = stamp->seq, .time = stamp->time, .bytes = size};
  codec::Mismatch mismatch;
  if (!Codec<Change>::read(document->root(), entry.change, mismatch)) {
    return invalid(mismatch.message);
  }
  return entry;
}

}  // namespace tunemq::event

#include "schemas/messages/events.hpp"

#include "schemas/codec/codec.hpp"

namespace tunemq::event {
namespace {

/// Reads into `entry`, since an Entry is large, and a replay would spend much time on moving it.
Result<> read_next(ItemReader& reader, Entry& entry) {
  const std::size_t before = reader.bytes_left();
  const Result<const Node*> item = reader.next();
  if (!item) return item.failure();
  entry.bytes = static_cast<std::int64_t>(before - reader.bytes_left());

  codec::Mismatch mismatch;
  codec::FieldReader field{**item, mismatch};
  std::int64_t format = kJournalFormat;
  field("seq", entry.seq);
  field("time", entry.time);
  field("format", format);
  if (field.ok() && format > kJournalFormat) {
    return invalid("its journal has format " + std::to_string(format) +
                   ", and this tunemq reads up to format " + std::to_string(kJournalFormat) +
                   "; use a newer tunemq");
  }
  if (field.ok() && Codec<Change>::read(**item, entry.change, mismatch)) return {};
  return invalid(mismatch.message);
}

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

Result<Entry> read_entry(std::string_view bytes) {
  ItemReader reader{bytes};
  Entry entry;
  if (auto read = read_next(reader, entry); !read) return read.failure();
  if (reader.bytes_left() > 0) return invalid("bytes follow the end of the event");
  return entry;
}

Result<> read_entries(std::string_view packed, std::vector<Entry>& entries) {
  for (ItemReader reader{packed}; reader.bytes_left() > 0;) {
    // BrokerChanged has no fields, so it is the cheapest change to make and to replace.
    if (auto read = read_next(reader, entries.emplace_back(Entry{.change = BrokerChanged{}}));
        !read) {
      entries.pop_back();
      return read;
    }
  }
  return {};
}

}  // namespace tunemq::event

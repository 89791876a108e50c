#include "cli/running/job_list.hpp"

#include <fcntl.h>

#include <algorithm>
#include <memory>

#include "broker/core/experiments/experiment.hpp"
#include "broker/core/scheduling/item_source.hpp"
#include "io/files/file_range.hpp"
#include "schemas/spec/spec_changes.hpp"

namespace tunemq::cli {
namespace {

/// Gives the job with this index. The indexes come in order.
using JobSource = std::function<std::optional<Item>(std::int64_t)>;

JobSource jobs_of_items(const Spec& spec, const PreparedItems& items) {
  const auto file = std::make_shared<io::Fd>(::open(items.file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!*file) throw_failure(io::system_failure("cannot read " + items.file));
  const std::shared_ptr<broker::SetSource> source = broker::make_item_source(
      spec.params, {.count = items.count},
      [file](const std::string& /*key*/, std::int64_t offset, std::int64_t size) {
        return io::read_range(file->get(), offset, size);
      });
  return [source](std::int64_t index) { return value_or_throw(source->next(index, nullptr)); };
}

JobSource jobs_of_points(const Spec& spec) {
  const auto is_whole = [&](const Params& row) { return row.size() == spec.params.size(); };
  if (!is_list_of_jobs(spec) || !std::ranges::all_of(spec.initial, is_whole)) return {};
  return [&spec](std::int64_t index) -> std::optional<Item> {
    if (index >= std::ssize(spec.initial)) return std::nullopt;
    return broker::initial_set(spec, static_cast<std::size_t>(index));
  };
}

}  // namespace

JobList list_jobs(const Submission& submission) {
  const Spec& spec = submission.spec;
  const JobSource source =
      submission.items ? jobs_of_items(spec, *submission.items) : jobs_of_points(spec);
  if (!source) return {};
  return [source, repeats = spec.repeats, given = std::int64_t{0},
          identity = std::optional<std::string>()]() mutable {
    if (given % repeats == 0) {
      const std::optional<Item> job = source(given / repeats);
      identity = job ? std::optional(broker::identity_of(*job)) : std::nullopt;
    }
    ++given;
    return identity;
  };
}

std::string job_identity(const TrialRecord& trial) {
  return broker::identity_of({trial.params, trial.spelled});
}

}  // namespace tunemq::cli

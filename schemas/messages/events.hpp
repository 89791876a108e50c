/// The events of an experiment's journal. They record decisions and facts, so replaying them runs
/// no sampler and asks no policy. Every later release must read them, so a field may be added but
/// never changed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "../base/result.hpp"
#include "experiment_events.hpp"
#include "trial_events.hpp"

namespace tunemq::event {

using Change = std::variant<
    ExperimentCreated, ExperimentUpdated, ExperimentRenamed, ExperimentPaused, ExperimentResumed,
    ExperimentClosed, BrokerChanged, ExperimentFinished, StepsPlanned, TrialCreated, AttemptPlaced,
    TrialStarted, CheckpointStored, WorkerFinished, RecordIgnored, TrialReported, ReportMoved,
    TrialJudged, CheckpointsReleased, AttemptEnded, TrialPaused, TrialPromoted, TrialFinished,
    TrialReopened, BestChanged, ReportDeferred, StopWithdrawn, TrialMeasured, MeasurementWithdrawn,
    FolderDiscarded, RerunRequested, RerunAdvanced, ExperimentEnding, SearchEnded, SpaceGrew,
    SpaceCounted, InputsResolved, AgentSuspected, AgentSetAside, FilesPruned, TrialAsked, AttrsSet,
    TrialPrunedItself, TrialPreempted>;

/// The trial that a change is about, if any.
[[nodiscard]] std::optional<TrialNumber> trial_of(const Change& change);

/// The spec and code that a change brings, or null.
[[nodiscard]] const Submission* submission_in(const Change& change);

struct Entry {
  std::int64_t seq = 0;
  Seconds time{};  ///< Unix time.
  Change change;
  std::int64_t bytes = 0;  ///< Of its MessagePack.
};

/// One MessagePack map, with `seq`, `time`, `type` and the change's fields.
[[nodiscard]] std::string write_entry(const Entry& entry);
/// Fails, and says so, if a newer release wrote the journal in a format that this one cannot read.
Result<Entry> read_entry(std::string_view bytes);
/// Appends the entries that were packed one after another, up to the first that it cannot read.
Result<> read_entries(std::string_view packed, std::vector<Entry>& entries);

}  // namespace tunemq::event

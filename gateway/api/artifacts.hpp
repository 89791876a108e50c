/// Serves the files that a trial left. Each request unpacks them into a temporary folder.
#pragma once

#include <string>

#include "gateway/http/messages.hpp"
#include "tunemq/client.hpp"

namespace tunemq::gateway {

/// `[{"path", "size"}]`, of plain files only.
[[nodiscard]] Value list_artifacts(const Experiment& experiment, TrialNumber number,
                                   const WorkerChoice& worker);

/// One of the listed files, always as a download: a trial's HTML must not run as our page.
[[nodiscard]] Response download_artifact(const Experiment& experiment, TrialNumber number,
                                         const WorkerChoice& worker, const std::string& path);

}  // namespace tunemq::gateway

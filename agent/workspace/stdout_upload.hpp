/// Sends a worker's stdout to the broker, for `keep_stdout`. Unlike the log it is the job's result,
/// so every byte is kept as it is, and what the broker has not yet taken waits in a file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "agent/workspace/agent_folder.hpp"
#include "agent/workspace/log_writer.hpp"

namespace tunemq::agent {

class StdoutUpload {
 public:
  StdoutUpload(LogWriter& logs, AgentFolder& agent_folder, std::string key)
      : logs_(&logs), agent_folder_(&agent_folder), key_(std::move(key)) {}

  void append(std::string_view bytes);
  /// Sends whole pieces, and with `closed` also the rest.
  void advance(bool closed);

  /// Whether all that was appended is stored, or never will be.
  [[nodiscard]] bool finished() const;
  /// Why a part of it is lost.
  [[nodiscard]] const std::optional<Failure>& failure() const { return failure_; }

 private:
  Result<> spill();
  Result<std::string> take_piece();

  LogWriter* logs_;
  AgentFolder* agent_folder_;
  std::string key_;
  // In order, the bytes lie at the broker, in `writing_`, in the file, and in `newest_`.
  std::int64_t taken_ = 0;  ///< How many lie in the first two.
  LogWrite writing_;
  io::Fd file_;
  std::int64_t file_begin_ = 0;
  std::int64_t file_end_ = 0;
  std::string newest_;
  std::optional<Failure> failure_;
};

}  // namespace tunemq::agent

#include "agent/workspace/inputs.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <cerrno>
#include <filesystem>

#include "agent/workspace/trial_folders.hpp"
#include "io/clock.hpp"
#include "io/files/files.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/messages/wire.hpp"

namespace tunemq::agent {
namespace {

constexpr Seconds kInputsConnectTimeout{1};
/// The broker may first have to load a large experiment.
constexpr Seconds kInputsAnswerTimeout{30};
constexpr Seconds kInputsCancelCheckPeriod{0.05};

/// An artifact of the same name stays, since its trial wrote it to be read.
Result<> write_params_file(const std::string& path, const Params& params) {
  const io::Fd file{::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644)};
  if (file) return io::write_all(file.get(), to_json(params) + '\n');
  return errno == EEXIST ? Result<>() : io::system_failure("cannot write " + path);
}

}  // namespace

InputDownload::InputDownload(Input input, const std::string& folder,
                             std::vector<std::string> brokers, io::ClientAccess access)
    : input_(std::move(input)),
      folder_(fmt::format("{}/{}", folder, input_.name)),
      brokers_(std::move(brokers)),
      access_(std::move(access)),
      next_(input_.best.value_or(0)) {}

Result<> InputDownload::run(io::BlobClient& blobs, const std::atomic<bool>& cancelled) {
  const Result<> fetched = fetch_pages(blobs, cancelled);
  if (fetched) return {};
  if (fetched.failure().code == FailureCode::unreachable) broker_ = (broker_ + 1) % brokers_.size();
  return Failure{fetched.failure().code, fmt::format("cannot fetch the outputs of '{}': {}",
                                                     input_.name, fetched.failure().message)};
}

Result<> InputDownload::fetch_pages(io::BlobClient& blobs, const std::atomic<bool>& cancelled) {
  if (input_.name.starts_with('.') || input_.name.find('/') != std::string::npos) {
    return invalid("that is no name for a folder");
  }
  if (auto made = io::make_folders(folder_); !made) return made;
  auto connection = io::Connection::open(brokers_[broker_], access_);
  if (!connection) return connection.failure();
  while (next_) {
    const auto page = ask_for_page(*connection, cancelled);
    if (!page) return page.failure();
    if (input_.best && (page->trials.empty() || page->trials.front().trial != *input_.best)) {
      return invalid(fmt::format("its best trial, {}, is no longer completed", *input_.best));
    }
    for (const request::InputFiles& files : page->trials) {
      if (auto fetched = fetch_trial(blobs, files); !fetched) return fetched;
      next_ = files.trial + 1;
    }
    next_ = input_.best ? std::nullopt : page->next;
  }
  return {};
}

Result<request::GetInputFiles::Reply> InputDownload::ask_for_page(
    io::Connection& connection, const std::atomic<bool>& cancelled) const {
  request::GetInputFiles ask{.experiment = input_.id.text, .from = *next_};
  if (input_.best) ask.limit = 1;
  const bool sent = connection.send(encode_message(ask, 1), kInputsConnectTimeout);
  const Seconds deadline = io::monotonic_time() + kInputsAnswerTimeout;
  while (sent && !cancelled && io::monotonic_time() < deadline) {
    if (auto frame = connection.receive()) {
      auto envelope = open_envelope(*std::move(frame));
      if (!envelope) return envelope.failure();
      return decode<request::GetInputFiles::Reply>(read_reply(*std::move(envelope)));
    }
    std::array items{connection.pollable()};
    io::poll(items, kInputsCancelCheckPeriod);
  }
  return connection.refusal().value_or(
      Failure{FailureCode::unreachable, "no answer from the broker at " + brokers_[broker_]});
}

Result<> InputDownload::fetch_trial(io::BlobClient& blobs, const request::InputFiles& files) const {
  const std::string folder = input_.best ? folder_ : fmt::format("{}/{}", folder_, files.trial);
  const Result<> made =
      files.artifacts ? download_folder(blobs, *files.artifacts, folder) : io::make_folders(folder);
  return made ? write_params_file(folder + "/params.json", files.params) : made;
}

Result<> join_inputs(const std::vector<std::string>& parts, const std::string& folder) {
  using Options = std::filesystem::copy_options;
  if (auto made = io::make_folders(folder); !made) return made;
  for (const std::string& part : parts) {
    std::error_code error;
    std::filesystem::copy(part, folder,
                          Options::recursive | Options::create_hard_links | Options::copy_symlinks,
                          error);
    if (error) return Failure{FailureCode::system, "cannot link the inputs: " + error.message()};
  }
  return {};
}

}  // namespace tunemq::agent

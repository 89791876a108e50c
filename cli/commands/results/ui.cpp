/// `tunemq ui` runs the gateway, which serves the dashboard and the HTTP API.

#include <fmt/format.h>

#include <algorithm>

#include "cli/dashboard.hpp"
#include "cli/display/terminal.hpp"
#include "io/files/files.hpp"
#include "io/process/process.hpp"
#include "io/process/signals.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/grammar/words.hpp"

namespace tunemq::cli {
namespace {

constexpr std::size_t kShortestToken = 8;

/// Reads HOST:PORT, a bare port, or a URL as a browser shows it.
io::Address parse_listen(const std::string& text) {
  const std::string_view scheme = "http://";
  const auto address = io::parse_address(parse_integer(text)        ? "127.0.0.1:" + text
                                         : text.starts_with(scheme) ? text.substr(scheme.size())
                                                                    : text);
  if (address && !address->is_unix()) return *address;
  throw InvalidError(fmt::format("--listen takes HOST:PORT, such as 127.0.0.1:{}; got '{}'",
                                 gateway::kDefaultPort, text));
}

/// Checks a token, and strips the byte order mark and the line end that an editor may have added.
std::string clean_token(std::string_view text, const std::string& origin) {
  constexpr std::string_view kEncodingMark = "\xEF\xBB\xBF";
  if (text.starts_with(kEncodingMark)) text.remove_prefix(kEncodingMark.size());
  text = grammar::trim(text);
  const auto visible = [](char letter) { return letter > ' ' && letter <= '~'; };
  if (text.size() >= kShortestToken && std::ranges::all_of(text, visible)) return std::string(text);
  throw InvalidError(fmt::format(
      "{} must hold one word of at least {} ASCII characters; `openssl rand -hex 16` makes one",
      origin, kShortestToken));
}

class UiCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Serve the dashboard, a read-only JSON API and Prometheus metrics");
    arguments.option(
        "--listen", "HOST:PORT", listen_,
        fmt::format("Off loopback, readers need a token (default: 127.0.0.1:{}, or a free port)",
                    gateway::kDefaultPort));
    arguments.option("--token-file", "FILE", token_file_,
                     "Holds the token (default: $TUNEMQ_UI_TOKEN, else a random one)");
    arguments.option("--allow-host", "NAME", hosts_,
                     "Another name by which browsers reach it, such as that of a proxy");
    broker_.describe(arguments);
    arguments.examples({"tunemq ui", "tunemq ui --broker tcp://broker:7700 --listen 0.0.0.0:8080"});
  }

  Result<int> run() override {
    gateway::GatewayOptions options{.token = token(), .hosts = hosts_};
    if (listen_) options.listen = parse_listen(*listen_);
    const bool own_token = options.token.has_value();
    const io::Signals signals = value_or_throw(io::Signals::watch());
    const Dashboard dashboard{broker_, std::move(options)};
    print(dashboard.url());
    say(own_token ? "Open that with ?token=TOKEN added. Ctrl-C stops the dashboard."
                  : "Open that in a browser. Ctrl-C stops the dashboard.");
    signals.wait();
    return kExitSuccess;
  }

 private:
  [[nodiscard]] std::optional<std::string> token() const {
    if (token_file_) {
      const auto text = io::read_file(*token_file_);
      if (!text) throw InvalidError("--token-file: " + text.failure().message);
      return clean_token(*text, *token_file_);
    }
    const auto text = io::environment_variable("TUNEMQ_UI_TOKEN");
    if (!text || text->empty()) return std::nullopt;
    return clean_token(*text, "TUNEMQ_UI_TOKEN");
  }

  BrokerArguments broker_;
  std::optional<std::string> listen_;
  std::optional<std::string> token_file_;
  std::vector<std::string> hosts_;
};

const Registration<UiCommand> kUiCommand{"ui"};

}  // namespace

}  // namespace tunemq::cli

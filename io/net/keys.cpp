#include "io/net/keys.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <zmq.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "io/files/files.hpp"
#include "io/net/key_ring.hpp"
#include "io/process/process.hpp"
#include "schemas/base/enums.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/json.hpp"

namespace tunemq::io {
namespace {

constexpr std::size_t kKeyLetters = 40;
constexpr std::size_t kLongestName = 64;
constexpr unsigned kSecretMode = 0600;
constexpr unsigned kPublicMode = 0644;

using KeyText = std::array<char, kKeyLetters + 1>;

class KeyFile {
 public:
  static Result<KeyFile> read(const std::string& path) {
    auto text = read_file(path);
    if (!text) return invalid(text.failure().message + "; `tunemq keygen DIR` makes key files");
    // The content is ASCII, so this also reads a copy that was saved as UTF-16 or with a BOM.
    std::erase_if(*text, [](unsigned char byte) { return byte == 0 || byte > 0x7f; });
    // The parser's own message could quote a secret.
    const auto content = parse_json(*text);
    if (!content || content->get_if<Map>() == nullptr) {
      return invalid(path + " is not a key file; `tunemq keygen DIR` makes them");
    }
    return KeyFile{path, content->as<Map>()};
  }

  [[nodiscard]] bool has(std::string_view field) const { return fields_.contains(field); }

  [[nodiscard]] Result<std::string> key(const std::string& field) const {
    const Value* value = fields_.find(field);
    const auto* text = value != nullptr ? value->get_if<std::string>() : nullptr;
    std::array<std::uint8_t, 32> bytes{};
    if (text == nullptr || text->size() != kKeyLetters ||
        ::zmq_z85_decode(bytes.data(), text->c_str()) == nullptr) {
      return invalid(
          fmt::format("{}: {} is missing or damaged; copy the file again", path_, field));
    }
    return *text;
  }

  [[nodiscard]] Result<Role> role() const {
    const Value* value = fields_.find("role");
    if (value == nullptr) return Role::admin;
    const auto role = enum_named<Role>(format_value(*value));
    if (role) return *role;
    return invalid(path_ + ": role must be user, agent, reader or admin");
  }

  [[nodiscard]] Result<KeyPair> pair() const {
    const auto secret = key("secret_key");
    if (!secret) return secret.failure();
    const auto stated = key("public_key");
    if (!stated) return stated.failure();
    KeyText derived{};
    if (::zmq_curve_public(derived.data(), secret->c_str()) != 0 || *stated != derived.data()) {
      return invalid(path_ + ": public_key does not belong to secret_key; copy the file again");
    }
    return KeyPair{*stated, *secret};
  }

 private:
  KeyFile(std::string path, Map fields) : path_(std::move(path)), fields_(std::move(fields)) {}

  std::string path_;
  Map fields_;
};

Result<KeyPair> new_pair() {
  KeyText public_key{};
  KeyText secret_key{};
  if (::zmq_curve_keypair(public_key.data(), secret_key.data()) != 0) {
    return Failure{FailureCode::system, "this libzmq was built without CURVE"};
  }
  return KeyPair{public_key.data(), secret_key.data()};
}

Result<> write_keys(const std::string& path, const Map& fields, unsigned mode) {
  return replace_file(path, to_json(fields, 2) + "\n", Durability::synced, mode);
}

Map fields_of(const KeyPair& pair) {
  return {{"public_key", pair.public_key}, {"secret_key", pair.secret_key}};
}

Result<KeyPair> read_pair(const std::string& path) {
  const auto file = KeyFile::read(path);
  return file ? file->pair() : file.failure();
}

Result<KeyPair> create_pair(const std::string& path) {
  auto pair = new_pair();
  if (!pair) return pair;
  if (auto written = write_keys(path, fields_of(*pair), kSecretMode); !written) {
    return written.failure();
  }
  return pair;
}

bool is_client_name(const std::string& name) {
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.' ||
           letter == '@';
  };
  return !name.empty() && name.size() <= kLongestName && name != "broker" &&
         !name.starts_with('.') && std::ranges::all_of(name, allowed);
}

/// A key that exists must not seem to have got the role that was asked for.
Result<> check_role_is(Role role, const std::string& admission_file) {
  const auto admission = read_admission(admission_file);
  if (!admission) return admission.failure();
  if (admission->role == role) return {};
  return Failure{FailureCode::conflict,
                 fmt::format("this client has a key already, with the role {}; to change that, set "
                             "\"role\": \"{}\" in {}",
                             name_of(admission->role), name_of(role), admission_file)};
}

}  // namespace

Result<Admission> read_admission(const std::string& path) {
  const auto file = KeyFile::read(path);
  if (!file) return file.failure();
  const auto key = file->key("public_key");
  if (!key) return key.failure();
  const auto role = file->role();
  if (!role) return role.failure();
  return Admission{*key, *role};
}

Result<KeyFiles> generate_keys(const std::string& folder, const std::string& client,
                               std::optional<Role> role) {
  if (!is_client_name(client)) {
    return invalid(
        fmt::format("'{}' cannot name a client: use up to 64 letters, digits and - _ . @, and not "
                    "the word broker",
                    client));
  }
  if (auto made = make_folders(folder + "/clients"); !made) return made.failure();
  // Two containers that start together must end up with one set of keys.
  const Fd lock{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!lock) return system_failure("cannot open " + folder);
  ::flock(lock.get(), LOCK_EX);

  KeyFiles files{.broker = folder + "/broker.key",
                 .client = fmt::format("{}/{}.key", folder, client)};
  files.new_broker = !exists(files.broker);
  const auto broker = files.new_broker ? create_pair(files.broker) : read_pair(files.broker);
  if (!broker) return broker.failure();

  // One file without the other is a key that was handed over, or one that was revoked.
  const std::string admission = fmt::format("{}/clients/{}.pub", folder, client);
  files.new_client = !exists(files.client) && !exists(admission);
  if (role && exists(admission)) {
    if (auto same = check_role_is(*role, admission); !same) return same.failure();
  }
  if (!files.new_client) return files;

  const auto pair = new_pair();
  if (!pair) return pair.failure();
  Map fields = fields_of(*pair);
  fields.append("broker_key", broker->public_key);
  Map admitted{{"public_key", pair->public_key}};
  if (role) admitted.append("role", name_of(*role));
  auto written = write_keys(files.client, fields, kSecretMode);
  if (written) written = write_keys(admission, admitted, kPublicMode);
  if (written) return files;
  static_cast<void>(remove_tree(files.client));  // So that the next try starts afresh.
  return written.failure();
}

Result<ClientAccess> load_client_access(const std::optional<std::string>& path) {
  const auto chosen = path ? path : environment_variable("TUNEMQ_KEY");
  if (!chosen) return ClientAccess{};
  if (exists(*chosen + "/.")) {
    return invalid(*chosen + " is a folder; name a client's key file, such as client.key in it");
  }
  const auto file = KeyFile::read(*chosen);
  if (!file) return file.failure();
  if (!file->has("broker_key")) {
    return invalid(*chosen + " is not a client's key file; use one such as client.key");
  }
  const auto own = file->pair();
  if (!own) return own.failure();
  const auto broker = file->key("broker_key");
  if (!broker) return broker.failure();
  return ClientAccess{ClientAccess::Keys{*own, *broker}};
}

Result<ServerAccess> load_server_access(const std::optional<std::string>& folder, bool insecure) {
  if (!folder) return ServerAccess{.insecure = insecure};
  if (insecure) return invalid("--keys and --insecure contradict each other; give one of them");
  const auto own = read_pair(*folder + "/broker.key");
  if (!own) return own.failure();
  const std::string clients = absolute_path(*folder + "/clients");
  KeyRing ring{clients};
  if (const auto faults = ring.refresh(); !faults.empty()) return invalid(faults.front());
  if (ring.empty()) {
    return invalid(clients + " admits no client; add one with `tunemq keygen DIR --client NAME`");
  }
  return ServerAccess{.keys = ServerAccess::Keys{*own, clients}};
}

}  // namespace tunemq::io

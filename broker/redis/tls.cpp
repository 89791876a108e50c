#include "broker/redis/tls.hpp"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <cerrno>
#include <system_error>

#include "io/files/files.hpp"
#include "io/net/certificates.hpp"
#include "io/shared_library.hpp"

namespace tunemq::broker {
namespace {

/// The functions of OpenSSL that are used.
struct OpenSsl {
  decltype(&TLS_client_method) client_method = nullptr;
  decltype(&SSL_CTX_new) new_context = nullptr;
  decltype(&SSL_CTX_free) free_context = nullptr;
  decltype(&SSL_CTX_load_verify_locations) trust_file = nullptr;
  decltype(&SSL_CTX_use_certificate_chain_file) use_certificate = nullptr;
  decltype(&SSL_CTX_use_PrivateKey_file) use_key = nullptr;
  decltype(&SSL_CTX_set_default_passwd_cb) set_passphrase_source = nullptr;
  decltype(&SSL_new) new_session = nullptr;
  decltype(&SSL_free) free_session = nullptr;
  decltype(&SSL_ctrl) control = nullptr;
  decltype(&SSL_set_fd) set_socket = nullptr;
  decltype(&SSL_set_verify) set_verify = nullptr;
  decltype(&SSL_get0_param) checks = nullptr;
  decltype(&X509_VERIFY_PARAM_set1_ip_asc) expect_ip = nullptr;
  decltype(&SSL_set1_host) expect_name = nullptr;
  decltype(&SSL_connect) connect = nullptr;
  decltype(&SSL_read_ex) read = nullptr;
  decltype(&SSL_write_ex) write = nullptr;
  decltype(&SSL_get_verify_result) verify_result = nullptr;
  decltype(&X509_verify_cert_error_string) describe_verify_result = nullptr;
  decltype(&ERR_clear_error) clear_errors = nullptr;
  decltype(&ERR_peek_last_error) last_error = nullptr;
  decltype(&ERR_reason_error_string) describe_error = nullptr;
  bool loaded = false;
};

OpenSsl load_openssl() {
  io::SharedLibrary library{"libssl.so.3"};
  OpenSsl ssl;
  library.find(ssl.client_method, "TLS_client_method");
  library.find(ssl.new_context, "SSL_CTX_new");
  library.find(ssl.free_context, "SSL_CTX_free");
  library.find(ssl.trust_file, "SSL_CTX_load_verify_locations");
  library.find(ssl.use_certificate, "SSL_CTX_use_certificate_chain_file");
  library.find(ssl.use_key, "SSL_CTX_use_PrivateKey_file");
  library.find(ssl.set_passphrase_source, "SSL_CTX_set_default_passwd_cb");
  library.find(ssl.new_session, "SSL_new");
  library.find(ssl.free_session, "SSL_free");
  library.find(ssl.control, "SSL_ctrl");
  library.find(ssl.set_socket, "SSL_set_fd");
  library.find(ssl.set_verify, "SSL_set_verify");
  library.find(ssl.checks, "SSL_get0_param");
  library.find(ssl.expect_ip, "X509_VERIFY_PARAM_set1_ip_asc");
  library.find(ssl.expect_name, "SSL_set1_host");
  library.find(ssl.connect, "SSL_connect");
  library.find(ssl.read, "SSL_read_ex");
  library.find(ssl.write, "SSL_write_ex");
  library.find(ssl.verify_result, "SSL_get_verify_result");
  library.find(ssl.describe_verify_result, "X509_verify_cert_error_string");
  library.find(ssl.clear_errors, "ERR_clear_error");
  library.find(ssl.last_error, "ERR_peek_last_error");
  library.find(ssl.describe_error, "ERR_reason_error_string");
  ssl.loaded = library.is_complete();
  return ssl;
}

const OpenSsl& openssl() {
  static const OpenSsl kOpenSsl = load_openssl();
  return kOpenSsl;
}

/// Why the last call of OpenSSL in this thread failed.
std::string last_cause() {
  if (errno == EAGAIN) return "it did not answer in time";
  if (const char* reason = openssl().describe_error(openssl().last_error())) return reason;
  return errno != 0 ? std::generic_category().message(errno) : "it closed the connection";
}

/// Runs a call of OpenSSL that returns 1 for success, again if a signal interrupts it.
bool succeeds(auto call) {
  while (true) {
    openssl().clear_errors();
    errno = 0;
    if (call() == 1) return true;
    if (errno != EINTR) return false;
  }
}

/// Has OpenSSL read the file that the address names in `option`.
Result<> load_pem(std::string_view option, const std::string& path, auto load) {
  if (const auto readable = io::read_file(path); !readable) {
    return invalid(fmt::format("{}: {}", option, readable.failure().message));
  }
  if (succeeds([&] { return load(path.c_str()); })) return {};
  return invalid(fmt::format("{}: cannot use {} ({}); it must be in PEM form, with no passphrase",
                             option, path, last_cause()));
}

Result<> load_tls_files(SSL_CTX* context, const TlsFiles& files) {
  const OpenSsl& ssl = openssl();
  const std::string authorities = files.ca_file.empty() ? io::system_ca_file() : files.ca_file;
  if (authorities.empty()) {
    return invalid("this system has no CA certificates; add ?ssl_ca_certs=FILE to the address");
  }
  Result<> loaded = load_pem("ssl_ca_certs", authorities, [&](const char* path) {
    return ssl.trust_file(context, path, nullptr);
  });
  if (!loaded || files.certificate_file.empty()) return loaded;

  loaded = load_pem("ssl_certfile", files.certificate_file,
                    [&](const char* path) { return ssl.use_certificate(context, path); });
  if (!loaded) return loaded;
  // OpenSSL would otherwise ask the terminal for a passphrase, and the broker would wait there.
  ssl.set_passphrase_source(context, [](char*, int, int, void*) { return 0; });
  return load_pem("ssl_keyfile", files.key_file.empty() ? files.certificate_file : files.key_file,
                  [&](const char* path) { return ssl.use_key(context, path, SSL_FILETYPE_PEM); });
}

/// Makes the handshake fail unless the certificate is trusted and is for `host`.
bool require_certificate_for(SSL* session, const std::string& host) {
  const OpenSsl& ssl = openssl();
  ssl.set_verify(session, SSL_VERIFY_PEER, nullptr);
  if (ssl.expect_ip(ssl.checks(session), host.c_str()) == 1) return true;
  // Hosted servers choose their certificate by the name that the client sends (SNI).
  return ssl.expect_name(session, host.c_str()) == 1 &&
         ssl.control(session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                     const_cast<char*>(host.c_str())) == 1;
}

Failure explain_failed_handshake(SSL* session, const std::string& host) {
  const long result = openssl().verify_result(session);
  if (result == X509_V_OK) {
    return {FailureCode::unreachable,
            fmt::format("the TLS handshake failed: {}; if this port has no TLS, write redis://",
                        last_cause())};
  }
  if (result == X509_V_ERR_HOSTNAME_MISMATCH || result == X509_V_ERR_IP_ADDRESS_MISMATCH) {
    return invalid(fmt::format(
        "its certificate is not for {}; reach the server by a name that the certificate lists",
        host));
  }
  return invalid(fmt::format(
      "its certificate is not trusted: {}; to trust a private authority, add ?ssl_ca_certs=FILE to "
      "the address",
      openssl().describe_verify_result(result)));
}

Failure explain_failed_transfer() {
  std::string cause = last_cause();
  // In TLS 1.3 a server refuses the client only after the client's side of the handshake is done.
  if (cause.find("certificate required") != std::string::npos) {
    cause += "; add ?ssl_certfile=FILE&ssl_keyfile=FILE to the address";
  }
  return {FailureCode::unreachable, std::move(cause)};
}

}  // namespace

Result<TlsStream> TlsStream::connect(int socket, const std::string& host, const TlsFiles& files) {
  const OpenSsl& ssl = openssl();
  if (!ssl.loaded) {
    return Failure{FailureCode::system, "TLS needs OpenSSL 3; on Debian, `apt install libssl3`"};
  }
  // Each connection reads the files anew, so a renewed certificate needs no restart.
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context{ssl.new_context(ssl.client_method()),
                                                             ssl.free_context};
  if (!context) return Failure{FailureCode::system, "OpenSSL cannot start: " + last_cause()};
  if (auto loaded = load_tls_files(context.get(), files); !loaded) return loaded.failure();

  Handle session{ssl.new_session(context.get()), ssl.free_session};
  if (!session || ssl.set_socket(session.get(), socket) != 1 ||
      ssl.control(session.get(), SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, nullptr) != 1 ||
      !require_certificate_for(session.get(), host)) {
    return Failure{FailureCode::system, "OpenSSL cannot start: " + last_cause()};
  }
  if (!succeeds([&] { return ssl.connect(session.get()); })) {
    return explain_failed_handshake(session.get(), host);
  }
  return TlsStream{std::move(session)};
}

Result<> TlsStream::write(std::string_view bytes) {
  std::size_t count = 0;  // OpenSSL writes all or fails.
  if (succeeds(
          [&] { return openssl().write(handle_.get(), bytes.data(), bytes.size(), &count); })) {
    return {};
  }
  // A server that has hung up may have said why, which only a read finds.
  if (char byte = 0; errno == EPIPE || errno == ECONNRESET) {
    if (const auto last_word = read({&byte, 1}); !last_word) return last_word.failure();
  }
  return explain_failed_transfer();
}

Result<std::size_t> TlsStream::read(std::span<char> buffer) {
  std::size_t count = 0;
  if (succeeds(
          [&] { return openssl().read(handle_.get(), buffer.data(), buffer.size(), &count); })) {
    return count;
  }
  return explain_failed_transfer();
}

}  // namespace tunemq::broker

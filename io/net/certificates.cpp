#include "io/net/certificates.hpp"

#include "io/files/files.hpp"
#include "io/process/process.hpp"

namespace tunemq::io {

std::string system_ca_file() {
  if (const auto named = environment_variable("SSL_CERT_FILE")) return *named;
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt",  // Debian, Ubuntu and Arch
                           "/etc/pki/tls/certs/ca-bundle.crt",    // Red Hat and Amazon Linux
                           "/etc/ssl/ca-bundle.pem",              // SUSE
                           "/etc/ssl/cert.pem"}) {
    if (exists(path)) return path;
  }
  return "";
}

}  // namespace tunemq::io

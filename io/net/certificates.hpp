/// Finds the certificate authorities that this host trusts, for TLS to S3 and to Redis.
#pragma once

#include <string>

namespace tunemq::io {

/// The file that SSL_CERT_FILE names, or else the distribution's own. It is empty if there is
/// none. The OpenSSL that comes with a release cannot find this file by itself, since each
/// distribution keeps it in another place.
[[nodiscard]] std::string system_ca_file();

}  // namespace tunemq::io

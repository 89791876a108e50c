#include "io/net/percent_encoding.hpp"

#include <gmock/gmock.h>

namespace tunemq::io {
namespace {

TEST(PercentEncoding, EscapesAllButUnreservedCharacters) {
  EXPECT_EQ(percent_encode("aZ9-._~ /+%\xc3\xbc"), "aZ9-._~%20%2F%2B%25%C3%BC");
  EXPECT_EQ(percent_encode("a b/c", "/"), "a%20b/c");
}

TEST(PercentEncoding, GivesEveryByteBack) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  EXPECT_EQ(percent_decode(percent_encode(bytes)), bytes);
  EXPECT_EQ(percent_decode("%c3%BC+"), "\xc3\xbc+");
}

TEST(PercentEncoding, RefusesAnIncompleteEscape) {
  for (const char* text : {"%", "a%4", "%4g", "%-1", "%%41"}) {
    EXPECT_EQ(percent_decode(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace tunemq::io

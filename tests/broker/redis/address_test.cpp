#include "broker/redis/address.hpp"

#include <gmock/gmock.h>

#include "tests/support/printers.hpp"

namespace tunemq::broker {
namespace {

using testing::HasSubstr;

TEST(RedisAddress, ReadsEachFormAndNeverShowsThePassword) {
  const RedisAddress full = must(parse_redis_address("redis://me:p%40ss:@x@db.example:7000/2"));
  EXPECT_EQ(full.user, "me");
  EXPECT_EQ(full.password, "p@ss:@x");
  EXPECT_EQ(full.database, 2);
  EXPECT_EQ(full.text(), "db.example:7000");
  EXPECT_EQ(must(parse_redis_address("redis://:secret@[::1]")).text(), "::1:6379");
  EXPECT_EQ(must(parse_redis_address("unix:///run/redis.sock")).text(), "/run/redis.sock");
  EXPECT_EQ(must(parse_redis_address("redis+sentinel://a,b:1/main")).text(), "a:26379,b:1/main");
  for (const char* wrong : {"", "http://a", "redis://", "redis://:secret@a:b", "redis://a/x"}) {
    EXPECT_THAT(parse_redis_address(wrong).failure().message,
                testing::AllOf(HasSubstr("Redis address"), testing::Not(HasSubstr("secret"))));
  }
}

TEST(RedisAddress, TakesAPastedPasswordAsItIs) {
  EXPECT_EQ(must(parse_redis_address("redis://:50%?x%41%@host")).password, "50%?xA%");
}

TEST(RedisAddress, ReadsTheFilesForTls) {
  EXPECT_FALSE(must(parse_redis_address("redis://a")).tls);
  EXPECT_EQ(must(parse_redis_address("rediss://a")).tls.value().ca_file, "");
  const RedisAddress full = must(parse_redis_address(
      "rediss+sentinel://:p?w@a,b/main/3?ssl_ca_certs=/my%20ca.pem&ssl_certfile=c&ssl_keyfile=k"));
  EXPECT_EQ(full.text(), "a:26379,b:26379/main");
  EXPECT_EQ(full.password, "p?w");
  EXPECT_EQ(full.database, 3);
  EXPECT_EQ(full.tls.value().ca_file, "/my ca.pem");
  EXPECT_EQ(full.tls.value().certificate_file, "c");
  EXPECT_EQ(full.tls.value().key_file, "k");
}

TEST(RedisAddress, RefusesOptionsThatItWouldNotHonour) {
  for (const auto& [text, advice] : {std::pair{"rediss://a?ssl_cert_reqs=none", "always checked"},
                                     std::pair{"rediss://a?ssl_ca_certs=", "names no file"},
                                     std::pair{"rediss://a?ssl_keyfile=k", "needs ssl_certfile"},
                                     std::pair{"redis://a?ssl_ca_certs=c", "rediss://"}}) {
    EXPECT_THAT(parse_redis_address(text).failure().message, HasSubstr(advice));
  }
}

}  // namespace
}  // namespace tunemq::broker

/// How the S3 store takes the failures that a real server does not give on demand.
#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <sys/socket.h>

#include <array>
#include <thread>

#include "broker/blobs/blob_store.hpp"
#include "io/files/fd.hpp"
#include "tests/support/printers.hpp"

namespace tunemq::broker {
namespace {

using testing::HasSubstr;

const std::string kHangUp;

std::string reply(int status, const std::string& body = "") {
  return "HTTP/1.1 " + std::to_string(status) +
         " X\r\nConnection: close\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" +
         body;
}

std::string error(int status, const std::string& code) {
  return reply(status, "<Error><Code>" + code + "</Code><Message>a &amp; b</Message></Error>");
}

/// Gives its replies in turn, one to each connection. While it lives, it is the S3 endpoint.
class ScriptedServer {
 public:
  explicit ScriptedServer(std::vector<std::string> replies) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    ensure(::bind(socket_.get(), generic, size) == 0 && ::listen(socket_.get(), 8) == 0 &&
               ::getsockname(socket_.get(), generic, &size) == 0,
           "a loopback port is free");
    const std::string url = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
    ::setenv("AWS_ENDPOINT_URL_S3", url.c_str(), 1);
    ::setenv("AWS_ACCESS_KEY_ID", "test", 0);
    ::setenv("AWS_SECRET_ACCESS_KEY", "test-secret", 0);
    ::setenv("no_proxy", "127.0.0.1", 1);
    thread_ = std::jthread([this, replies = std::move(replies)] { serve(replies); });
  }
  ScriptedServer(const ScriptedServer&) = delete;
  ScriptedServer& operator=(const ScriptedServer&) = delete;
  ~ScriptedServer() {
    ::unsetenv("AWS_ENDPOINT_URL_S3");
    ::shutdown(socket_.get(), SHUT_RDWR);
  }

 private:
  void serve(const std::vector<std::string>& replies) const {
    for (const std::string& text : replies) {
      const io::Fd client{::accept(socket_.get(), nullptr, nullptr)};
      std::array<char, 4096> request{};
      if (::recv(client.get(), request.data(), request.size(), 0) <= 0) return;
      ::send(client.get(), text.data(), text.size(), MSG_NOSIGNAL);
    }
    ::shutdown(socket_.get(), SHUT_RDWR);
  }

  io::Fd socket_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::jthread thread_;
};

TEST(S3, TriesAgainAfterPassingFailures) {
  const ScriptedServer server{{reply(200), error(503, "SlowDown"), kHangUp, reply(206, "abc")}};
  EXPECT_EQ(must(must(open_blob_store("s3://bucket"))->read("blob", 0, 3)), "abc");
}

TEST(S3, AnErrorInsideASuccessIsNoSuccess) {
  const ScriptedServer server{{reply(200), reply(206, "<Error>content</Error>"),
                               error(200, "InternalError"), error(400, "InvalidRequest")}};
  EXPECT_THAT(must(open_blob_store("s3://bucket"))->touch("blob").failure().message,
              HasSubstr("400 InvalidRequest: a & b"));
}

TEST(S3, ReadsAListingHoweverItsXmlIsSpelt) {
  const ScriptedServer server{{reply(200), reply(200, R"(<?xml version="1.0"?>
      <ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">
        <!-- <Contents><Key>tunemq/log~9</Key></Contents> -->
        <Contents ><Key>tunemq/log&#x7E;0</Key><Size><![CDATA[7]]></Size></Contents>
        <IsTruncated>false</IsTruncated>
      </ListBucketResult>)")}};
  const auto entries = must(must(open_blob_store("s3://bucket"))->list("log~"));
  ASSERT_EQ(entries.size(), 1U);
  EXPECT_EQ(entries[0].key, "log~0");
  EXPECT_EQ(entries[0].size, 7);
}

TEST(S3, AListingThatIsCutShortIsNotAnEmptyOne) {
  const ScriptedServer server{{reply(200), reply(200, "<ListBucketResult><Contents><Key>tun")}};
  EXPECT_THAT(must(open_blob_store("s3://bucket"))->list("log~").failure().message,
              HasSubstr("not XML"));
}

TEST(S3, SaysAtTheStartWhyItCannotBeUsed) {
  const auto failure_after = [](const std::vector<std::string>& replies) {
    const ScriptedServer server{replies};
    return open_blob_store("s3://bucket/prefix").failure();
  };
  EXPECT_THAT(failure_after({error(404, "NoSuchBucket")}).message, HasSubstr("NoSuchBucket"));
  EXPECT_THAT(failure_after({error(301, "PermanentRedirect")}).message, HasSubstr("AWS_REGION"));
  EXPECT_EQ(failure_after({error(403, "AccessDenied")}).code, FailureCode::denied);
  EXPECT_EQ(failure_after({}).code, FailureCode::unreachable);
}

TEST(S3, RefusesABadLocation) {
  const ScriptedServer server{{}};
  for (const char* location : {"s3://", "s3://bucket/a b", "gs://bucket"}) {
    EXPECT_THAT(open_blob_store(location).failure().message, HasSubstr("s3://BUCKET/PREFIX"));
  }
}

}  // namespace
}  // namespace tunemq::broker

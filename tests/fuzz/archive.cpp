/// Unpacks an archive, and checks that nothing lands beside its folder. A tar header has a checksum
/// that no mutation gets right, so the input is also read as a list of entries to archive:
/// one a line, as `f name content`, `d name`, `l name target` or `h name target`.
#include "io/files/archive.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <filesystem>
#include <memory>
#include <sstream>

#include "io/files/files.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace tunemq {
namespace {

void write_listed(std::string_view listing, const std::string& path) {
  const std::unique_ptr<archive, int (*)(archive*)> output{::archive_write_new(),
                                                           ::archive_write_free};
  ::archive_write_set_format_gnutar(output.get());
  ensure(::archive_write_open_filename(output.get(), path.c_str()) == ARCHIVE_OK, "it is writable");
  std::istringstream lines{std::string(listing)};
  for (std::string line; std::getline(lines, line);) {
    char kind = 0;
    std::string name;
    std::string rest;
    if (!(std::istringstream(line) >> kind >> name >> rest) && name.empty()) continue;
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry{::archive_entry_new(),
                                                                         ::archive_entry_free};
    const unsigned type = kind == 'd' ? AE_IFDIR : kind == 'l' ? AE_IFLNK : AE_IFREG;
    ::archive_entry_set_pathname(entry.get(), name.c_str());
    ::archive_entry_set_mode(entry.get(), type | 0755U);
    if (kind == 'l') ::archive_entry_set_symlink(entry.get(), rest.c_str());
    if (kind == 'h') ::archive_entry_set_hardlink(entry.get(), rest.c_str());
    if (kind == 'f') ::archive_entry_set_size(entry.get(), std::ssize(rest));
    if (::archive_write_header(output.get(), entry.get()) >= ARCHIVE_WARN && kind == 'f') {
      ::archive_write_data(output.get(), rest.data(), rest.size());
    }
  }
}

void unpack_both_ways(std::string_view bytes) {
  const auto scratch = io::TemporaryFolder::make();
  const std::string archive = scratch->path() + "/archive";
  const std::string parent = scratch->path() + "/parent";
  const std::string neighbour = parent + "/neighbour";
  ensure(io::make_folders(parent) && io::replace_file(neighbour, "untouched") &&
             io::replace_file(archive, bytes),
         "the scratch folder is writable");

  for (const bool listed : {false, true}) {
    if (listed) write_listed(bytes, archive);
    const auto unpacked = io::unpack_folder(archive, parent + "/inside");
    ensure(unpacked || !unpacked.failure().message.empty(), "a refusal has a reason");
    for (const auto& entry : std::filesystem::directory_iterator(parent)) {
      ensure(entry.path().filename() == "inside" || entry.path() == neighbour,
             "no entry leaves its folder");
    }
    ensure(*io::read_file(neighbour) == "untouched", "no entry changes a file outside");
  }
}

}  // namespace
}  // namespace tunemq

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tunemq::unpack_both_ways(tunemq::as_text(data, size));
  return 0;
}

/// Loads a library when it is first needed. libcurl and OpenSSL are loaded this way, because
/// linking them would add to the start-up time and the memory of every tunemq process.
#pragma once

#include <dlfcn.h>

namespace tunemq::io {

/// A library that stays loaded until the process ends.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* file_name)
      : handle_(::dlopen(file_name, RTLD_NOW | RTLD_LOCAL)), complete_(handle_ != nullptr) {}

  /// Points `function` at the library's function of that name.
  template <class Function>
  void find(Function*& function, const char* name) {
    function = complete_ ? reinterpret_cast<Function*>(::dlsym(handle_, name)) : nullptr;
    complete_ = function != nullptr;
  }

  /// Whether the library was loaded, and has every function that was asked for.
  [[nodiscard]] bool is_complete() const { return complete_; }

 private:
  void* handle_;
  bool complete_;
};

}  // namespace tunemq::io

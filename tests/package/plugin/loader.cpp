// Loads the library that its argument names, and prints what that computes. It knows nothing of weft.
#include <dlfcn.h>

#include <cstdio>
#include <future>

namespace {

int fail(const char* reason) {
  std::fprintf(stderr, "%s\n", reason);
  return 1;
}

int load(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  if (library == nullptr) return fail(dlerror());  // NOLINT(concurrency-mt-unsafe)

  dlclose(library);
  library = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
  if (library == nullptr) return fail("dlclose unloaded the library, whose threads would outlive it");

  std::printf("%d\n", reinterpret_cast<int (*)()>(dlsym(library, "plugin_answer"))());
  return dlclose(library);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return fail("usage: loader <library>");
  // Loaded by the main thread, the library would stay in any case: weft gives that thread a thread-local to destroy.
  return std::async(std::launch::async, load, argv[1]).get();
}

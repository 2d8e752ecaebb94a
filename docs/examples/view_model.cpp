// Drives the view model of view_model.hpp from a main loop. checks/view_model_test.cpp has its tests.
#include "view_model.hpp"

#include <chrono>
#include <iostream>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <weft/weft.hpp>

int main() {
  using namespace std::chrono_literals;

  int attempts = 0;
  auto flaky_server = [&](const std::string& file, const std::stop_token& /*stop*/) {
    if (++attempts % 2 == 1) throw std::runtime_error("connection reset");
    return "/photos/" + file;
  };
  auto show = [](const std::string& status) { std::cout << status << '\n'; };

  weft::MainLoop loop;
  example::UploadViewModel model(flaky_server, show, 10ms);
  loop.run(model.upload("cat.jpg").join());
}

// Output:
// uploading cat.jpg
// failed: connection reset
// uploading cat.jpg
// uploaded to /photos/cat.jpg

#pragma once

#include <weft/scheduler/compiler.hpp>

namespace weft::detail {

/// Something other than a permit that a thread holds, and gives up while it is known to block.
class HeldPlace {
 public:
  /// For a call that blocks.
  class [[nodiscard]] Left {
   public:
    Left() noexcept;
    Left(const Left&) = delete;
    Left& operator=(const Left&) = delete;
    ~Left();

   private:
    HeldPlace* place_;
  };

 protected:
  ~HeldPlace() = default;

  /// Null if it has none.
  WEFT_THREAD_LOCAL static HeldPlace* of_this_thread_;

 private:
  virtual void leave() noexcept = 0;
  virtual void retake() noexcept = 0;
};

}  // namespace weft::detail

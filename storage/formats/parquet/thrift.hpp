#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string_view>

namespace tenon {

/// Reads Thrift's compact protocol. Past the end it finds zeros, which end every struct.
class Thrift {
 public:
  enum class Wire : uint8_t { stop, yes, no, byte, i16, i32, i64, real, binary, list, set, map, record };

  /// A list shorter than this has its size in the same byte as the type of its elements.
  static constexpr size_t kLongList = 15;

  struct Damaged : std::runtime_error {
    Damaged() : runtime_error("its metadata cannot be read") {}
  };

  explicit Thrift(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] size_t used() const { return at_; }
  [[nodiscard]] bool cut_short() const { return at_ > bytes_.size(); }

  /// Calls `read(id, wire)` for each field of a struct. That reads the value, or returns false to have it skipped.
  template <typename Read>
  void fields(Read read) {  // NOLINT(misc-no-recursion): `skip` bounds the depth
    int64_t id = 0;
    for (Wire wire = field(id); wire != Wire::stop; wire = field(id)) {
      if (!read(id, wire)) skip(wire);
    }
  }

  /// Reads the head of a field, and moves `id` on from that of the field before.
  [[nodiscard]] Wire field(int64_t& id) {
    const uint8_t head = byte();
    if (head != 0) id = head >> 4 != 0 ? id + (head >> 4) : number();
    return static_cast<Wire>(head & 0xf);
  }

  /// Reads the head of a list or a set, and returns its size.
  [[nodiscard]] uint64_t list(Wire& element) {
    const uint8_t head = byte();
    element = static_cast<Wire>(head & 0xf);
    return head >> 4 != kLongList ? head >> 4 : varint();
  }

  void skip(Wire wire) {  // NOLINT(misc-no-recursion)
    if (++depth_ > kMostDepth) throw Damaged();
    if (wire == Wire::byte || wire == Wire::real) {
      at_ += wire == Wire::byte ? 1 : sizeof(double);
    } else if (wire == Wire::i16 || wire == Wire::i32 || wire == Wire::i64) {
      varint();
    } else if (wire == Wire::binary) {
      const auto size = static_cast<uint32_t>(varint());
      at_ += size;
    } else if (wire == Wire::record) {
      fields([](int64_t /*id*/, Wire /*wire*/) { return false; });
    } else if (wire == Wire::list || wire == Wire::set) {
      Wire element = Wire::stop;
      for (uint64_t left = list(element); left > 0 && !cut_short(); --left) {
        skip(element == Wire::yes || element == Wire::no ? Wire::byte : element);
      }
    } else if (wire != Wire::yes && wire != Wire::no) {
      throw Damaged();  // no version of the format has a map
    }
    --depth_;
  }

  [[nodiscard]] int32_t number() {
    const auto zigzag = static_cast<uint32_t>(varint());
    return static_cast<int32_t>(zigzag >> 1 ^ (0 - (zigzag & 1)));
  }

  [[nodiscard]] size_t size() {
    const int32_t size = number();
    if (size < 0 && !cut_short()) throw Damaged();
    return static_cast<size_t>(size);
  }

  template <typename Enum>
  [[nodiscard]] Enum choice() {
    return static_cast<Enum>(std::min(size(), static_cast<size_t>(Enum::unknown)));
  }

 private:
  static constexpr int kMostDepth = 16;  // far more than the format has

  uint8_t byte() { return at_++ < bytes_.size() ? static_cast<uint8_t>(bytes_[at_ - 1]) : 0; }

  uint64_t varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < std::numeric_limits<uint64_t>::digits; shift += 7) {
      const uint8_t next = byte();
      value |= uint64_t{next & 0x7fU} << shift;
      if (next < 0x80) return value;
    }
    throw Damaged();
  }

  std::string_view bytes_;
  size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace tenon

#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace tenon {

/// Bytes, in order.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Reads into a buffer that is not empty, and returns how much: at least a byte, or 0 at the end.
  virtual size_t read(std::span<char> buffer) = 0;
};

/// A stream whose next bytes can be looked at, and put back.
class Lookahead final : public Stream {
 public:
  explicit Lookahead(std::unique_ptr<Stream> source) : source_(std::move(source)) {}

  size_t read(std::span<char> buffer) override;

  /// The next `count` bytes, or all that are left. Any other call ends the life of the view.
  [[nodiscard]] std::string_view peek(size_t count);
  /// Passes over bytes that `peek` returned.
  void skip(size_t count) { taken_ += count; }
  void put_back(std::string_view bytes);

 private:
  size_t read_source(std::span<char> buffer);

  std::unique_ptr<Stream> source_;  ///< Null once it has ended.
  std::string ahead_;
  size_t taken_ = 0;
};

}  // namespace tenon

#include <fmt/format.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <new>
#include <optional>

#include "core/base/bytes.hpp"
#include "storage/source/stream.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

constexpr size_t kInputBytes = 128 * kKiB;  // one zstd block
constexpr size_t kStateBytes = 512 * kKiB;  // either library's tables and buffers, apart from a zstd window

/// An eighth of the cap, but at least what `zstd -19` uses, and at most what the format allows.
size_t zstd_window_bytes(size_t memory_cap) {
  return std::bit_floor(std::clamp(memory_cap / 8, 8 * kMiB, 2048 * kMiB));
}

/// Feeds a decompression library, and makes sure that the input ends where a member does.
class Decompressor : public Stream {
 public:
  Decompressor(std::unique_ptr<Stream> source, std::string name) : source_(std::move(source)), name_(std::move(name)) {}
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() override = default;

  size_t read(std::span<char> buffer) final {
    while (damage_.empty()) {
      if (input_.empty()) input_ = source_.peek(kInputBytes);
      if (input_.empty() && !in_member_) return 0;
      const Step done = step(input_, buffer);
      if (input_.empty() && done.written == 0 && !done.ended_member) damage_ = "it ends early";
      if (done.damage != nullptr) damage_ = done.damage;
      const size_t read = done.damage == nullptr ? done.read : 0;  // after a fault, ISA-L's count may be wild
      input_.remove_prefix(read);
      source_.skip(read);
      in_member_ = !done.ended_member;
      if (done.written > 0) return done.written;
    }
    throw DataError(
        fmt::format("{} cannot be decompressed: {}. The file is cut off or damaged, or is not what its extension says.",
                    name_, damage_));
  }

 protected:
  struct Step {
    size_t read = 0;
    size_t written = 0;
    bool ended_member = false;
    const char* damage = nullptr;
  };
  virtual Step step(std::string_view input, std::span<char> output) = 0;

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  Lookahead source_;
  std::string name_;
  std::string_view input_;
  bool in_member_ = true;  ///< At first too: a file of no bytes is cut off.
  std::string damage_;     ///< Reported once the bytes before it have been read.
};

/// Uses ISA-L, which inflates much faster than zlib.
class Gunzip final : public Decompressor {
 public:
  Gunzip(std::unique_ptr<Stream> source, std::string name) : Decompressor(std::move(source), std::move(name)) {
    start_member();
  }

 private:
  static constexpr const char* kNoHeader = "it has no gzip header where one belongs";

  void start_member() {
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    isal_gzip_header_init(&header_.emplace());
    member_bytes_ = 0;
  }

  /// ISA-L ignores these, but each would announce a field that changes how the rest is to be read.
  [[nodiscard]] bool has_reserved_flags(std::string_view input) const {
    constexpr size_t kFlagsAt = 3;
    constexpr unsigned kReserved = 0xe0;
    return member_bytes_ <= kFlagsAt && kFlagsAt - member_bytes_ < input.size() &&
           (static_cast<uint8_t>(input[kFlagsAt - member_bytes_]) & kReserved) != 0;
  }

  Step step(std::string_view input, std::span<char> output) override {
    // Tapes and block devices fill the last block with zeros. Before more data, they are a member that was lost.
    padded_ = padded_ || (has_member_ && member_bytes_ == 0 && input.starts_with('\0'));
    if (padded_ && input.find_first_not_of('\0') == std::string_view::npos) {
      return {.read = input.size(), .ended_member = true};
    }
    if (padded_ || has_reserved_flags(input)) return {.damage = kNoHeader};

    const auto room = static_cast<uint32_t>(std::min<size_t>(output.size(), std::numeric_limits<uint32_t>::max()));
    state_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(input.data()));  // it is only read
    state_.avail_in = static_cast<uint32_t>(input.size());
    state_.next_out = reinterpret_cast<uint8_t*>(output.data());
    state_.avail_out = room;
    // Left to `isal_inflate`, a header that lies across two inputs loses its flags.
    int status = header_ ? isal_read_gzip_header(&state_, &*header_) : ISAL_DECOMP_OK;
    if (status == ISAL_DECOMP_OK) {
      header_.reset();
      status = isal_inflate(&state_);
    }
    const Step done{.read = input.size() - state_.avail_in,
                    .written = room - state_.avail_out,
                    .ended_member = status == ISAL_DECOMP_OK && state_.block_state == ISAL_BLOCK_FINISH,
                    .damage = status < 0 ? describe(status) : nullptr};
    member_bytes_ += done.read;
    has_member_ = has_member_ || done.ended_member;
    if (done.ended_member) start_member();
    return done;
  }

  [[nodiscard]] const char* describe(int fault) const {
    if (header_) return kNoHeader;
    return fault == ISAL_INCORRECT_CHECKSUM ? "it fails its checksum" : "it has an invalid block";
  }

  inflate_state state_{};
  std::optional<isal_gzip_header> header_;  ///< While it is being read.
  size_t member_bytes_ = 0;                 ///< Read of this member so far.
  bool has_member_ = false;                 ///< Whether a whole one has been read.
  bool padded_ = false;
};

class Unzstd final : public Decompressor {
 public:
  Unzstd(std::unique_ptr<Stream> source, std::string name, size_t window_bytes)
      : Decompressor(std::move(source), std::move(name)), window_bytes_(window_bytes) {
    if (!state_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(state_.get(), ZSTD_d_windowLogMax, std::countr_zero(window_bytes));
  }

 private:
  Step step(std::string_view input, std::span<char> output) override {
    ZSTD_inBuffer in{.src = input.data(), .size = input.size(), .pos = 0};
    ZSTD_outBuffer out{.dst = output.data(), .size = output.size(), .pos = 0};
    const size_t status = ZSTD_decompressStream(state_.get(), &out, &in);
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge) {
      throw SystemError(fmt::format(
          "{} was compressed with a window over {} MiB, the most that the memory cap allows. Raise --memory to eight "
          "times its window, or compress it without --long or --ultra.",
          name(), window_bytes_ / kMiB));
    }
    return {.read = in.pos,
            .written = out.pos,
            .ended_member = status == 0,
            .damage = ZSTD_isError(status) != 0 ? ZSTD_getErrorName(status) : nullptr};
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> state_{ZSTD_createDCtx(), &ZSTD_freeDCtx};
  size_t window_bytes_;
};

}  // namespace

std::unique_ptr<Stream> decompress(std::unique_ptr<Stream> source, Compression compression, const std::string& name,
                                   size_t memory_cap) {
  if (compression == Compression::none) return source;
  if (compression == Compression::gzip) return std::make_unique<Gunzip>(std::move(source), name);
  return std::make_unique<Unzstd>(std::move(source), name, zstd_window_bytes(memory_cap));
}

size_t decompression_bytes(Compression compression, size_t memory_cap) {
  if (compression == Compression::none) return 0;
  return kInputBytes + kStateBytes + (compression == Compression::zstd ? zstd_window_bytes(memory_cap) : 0);
}

}  // namespace tenon

// distscan for C++17; see docs/cpp.md. It is a header only, over the C library.
//
//     distscan::context context(MPI_COMM_WORLD);
//     std::vector<double> values = ...;  // this rank's shard
//     const double total = distscan::inclusive_scan(context, values, values).total;
//
// A range is anything contiguous that has std::data and std::size. Calls are collective, and a
// failure throws on every rank. With DISTSCAN_NO_MPI defined, it needs only libdistscan_core.
#ifndef DISTSCAN_HPP
#define DISTSCAN_HPP

#ifdef DISTSCAN_NO_MPI
#include "distscan_core.h"
#else
#include "distscan.h"
#endif

#include <atomic>
#include <complex>
#include <cstring>
#include <exception>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

namespace distscan {

class error : public std::runtime_error {
public:
  explicit error(distscan_status status)
      : std::runtime_error(distscan_last_error()), status_(status) {}
  distscan_status status() const noexcept { return status_; }

private:
  distscan_status status_;
};

// For calls of the C API.
inline void check(distscan_status status) {
  if (status != DISTSCAN_SUCCESS) throw error(status);
}

// A range over memory that no container owns, such as a GPU's.
template <class T> class span {
public:
  span(T *data, size_t size) : data_(data), size_(size) {}
  T *data() const { return data_; }
  size_t size() const { return size_; }

private:
  T *data_;
  size_t size_;
};

template <class Range>
using element_of =
    std::remove_const_t<std::remove_pointer_t<decltype(std::data(std::declval<Range &>()))>>;

// Specialise it for a 16-bit float of your own. Any other type needs an operator of your own.
template <class T, class = void> inline constexpr distscan_dtype dtype_of = DISTSCAN_DTYPE_DEFAULT;
template <> inline constexpr distscan_dtype dtype_of<bool> = DISTSCAN_BOOL;
template <> inline constexpr distscan_dtype dtype_of<float> = DISTSCAN_FLOAT32;
template <> inline constexpr distscan_dtype dtype_of<double> = DISTSCAN_FLOAT64;
template <> inline constexpr distscan_dtype dtype_of<std::complex<float>> = DISTSCAN_COMPLEX64;
template <> inline constexpr distscan_dtype dtype_of<std::complex<double>> = DISTSCAN_COMPLEX128;
template <class T>
inline constexpr distscan_dtype dtype_of<T, std::enable_if_t<std::is_integral_v<T>>> = [] {
  constexpr bool has_sign = std::is_signed_v<T>;
  switch (sizeof(T)) {
  case 1: return has_sign ? DISTSCAN_INT8 : DISTSCAN_UINT8;
  case 2: return has_sign ? DISTSCAN_INT16 : DISTSCAN_UINT16;
  case 4: return has_sign ? DISTSCAN_INT32 : DISTSCAN_UINT32;
  case 8: return has_sign ? DISTSCAN_INT64 : DISTSCAN_UINT64;
  default: return DISTSCAN_DTYPE_DEFAULT;
  }
}();

// ---- Contexts ----

class context {
public:
  // Takes over one that the C API has made.
  explicit context(distscan_context *made) : handle_(made, distscan_context_destroy) {}

#ifndef DISTSCAN_NO_MPI
  explicit context(MPI_Comm comm, distscan_config config = {})
      : context(made_by(config,
                        [&](auto... rest) { return distscan_context_create(comm, rest...); })) {}
#endif

  // One rank, on its own.
  static context local(distscan_config config = {}) {
    return context(made_by(config, distscan_context_create_local));
  }

  distscan_context *get() const noexcept { return handle_.get(); }

  distscan_info info() const {
    distscan_info found{};
    found.size = sizeof found;
    check(distscan_context_info(get(), &found));
    return found;
  }

  void set_threads(int threads) const { check(distscan_context_set_threads(get(), threads)); }

private:
  template <class Create> static distscan_context *made_by(distscan_config config, Create create) {
    distscan_context *made = nullptr;
    config.size = sizeof config;
    check(create(&config, &made));
    return made;
  }

  std::unique_ptr<distscan_context, void (*)(distscan_context *)> handle_;
};

// ---- All that a scan may have besides its arrays and operator ----

// Each setter means what the field of its name does in C. Ranges must outlive the scan.
class options {
public:
  options &reverse(bool on = true) { return description_.reverse = on ? 1 : 0, *this; }
  options &skip_nan(bool on = true) { return description_.skip_nan = on ? 1 : 0, *this; }
  options &exact(bool on = true) { return description_.exact = on ? 1 : 0, *this; }
  options &check_overflow(bool on = true) {
    return description_.check_overflow = on ? 1 : 0, *this;
  }
  options &segment_length(uint64_t length) { return description_.segment_length = length, *this; }
  options &stream(void *given) { return stream_ = given, *this; }

  // The ranges are C arrays of this shape.
  options &along(int axis, std::vector<uint64_t> shape) {
    return axis_ = axis, shape_ = std::move(shape), *this;
  }

  template <class Range> options &keys(const Range &range) {
    return set(keys_, description_.key_dtype, range);
  }
  template <class Range> options &flags(const Range &range) {
    return set(keys_, description_.flag_dtype, range);
  }
  template <class Range> options &coeffs(const Range &range) {
    return set(coeffs_, description_.coeff_dtype, range);
  }
  template <class T> options &constant_coeff(T value) {
    static_assert(dtype_of<T> != DISTSCAN_DTYPE_DEFAULT, "a coefficient is a number");
    std::memcpy(static_cast<void *>(&constant_.emplace()), &value, sizeof value);
    return description_.coeff_dtype = dtype_of<T>, *this;
  }

private:
  template <class, class, class> friend class plan;
  using operand = std::optional<span<const void>>;

  template <class Range> options &set(operand &to, distscan_dtype &dtype, const Range &range) {
    static_assert(dtype_of<element_of<const Range>> != DISTSCAN_DTYPE_DEFAULT, "it takes numbers");
    return to.emplace(std::data(range), std::size(range)),
           dtype = dtype_of<element_of<const Range>>, *this;
  }

  distscan_description description_{};
  int axis_ = 0;
  std::vector<uint64_t> shape_;
  void *stream_ = nullptr;
  operand keys_, coeffs_;
  std::optional<std::complex<double>> constant_; // room for any number
};

// As distscan_result has them.
template <class T> struct result {
  T offset, total;
  uint64_t first, count;
};

namespace detail {

// The standard function objects that the library has built in, and so runs on a GPU too.
template <class T, class Op> constexpr std::optional<distscan_op> built_in() {
  constexpr auto is = [](auto any, auto own) {
    return std::is_same_v<Op, decltype(any)> || std::is_same_v<Op, decltype(own)>;
  };
  if (dtype_of<T> == DISTSCAN_DTYPE_DEFAULT) return {};
  if (is(std::plus<>(), std::plus<T>())) return DISTSCAN_SUM;
  if (is(std::multiplies<>(), std::multiplies<T>())) return DISTSCAN_PROD;
  if (is(std::bit_and<>(), std::bit_and<T>())) return DISTSCAN_AND;
  if (is(std::bit_or<>(), std::bit_or<T>())) return DISTSCAN_OR;
  if (is(std::bit_xor<>(), std::bit_xor<T>())) return DISTSCAN_XOR;
  return {};
}

// A callable as a join. An exception cannot cross the library, so the first is kept for later.
template <class T, class Op> class join {
public:
  explicit join(Op op) : op_(std::move(op)) {}
  distscan_function function() {
    return {sizeof(distscan_function), "join", loop, sizeof(T), 0, this, std::is_integral_v<T>};
  }
  std::exception_ptr take_thrown() { return has_thrown_ = false, std::exchange(thrown_, nullptr); }

private:
  // The library aligns its own copies of values to 8 bytes only.
  static T value_at(const void *values, ptrdiff_t index) {
    T value;
    std::memcpy(static_cast<void *>(&value), static_cast<const char *>(values) + index * size,
                size);
    return value;
  }

  static void loop(const distscan_block *given) noexcept {
    const distscan_block block = *given; // stores cannot alias a copy
    join &self = *static_cast<join *>(const_cast<void *>(block.parameters));
    try {
      T running = value_at(block.running, 0);
      for (ptrdiff_t i = 0; i != static_cast<ptrdiff_t>(block.count) * block.step;
           i += block.step) {
        running = static_cast<T>(self.op_(std::as_const(running), value_at(block.in, i)));
        if (block.out != nullptr)
          std::memcpy(static_cast<char *>(block.out) + i * size, &running, size);
      }
      std::memcpy(block.running, &running, size);
    } catch (...) {
      if (!self.has_thrown_.exchange(true)) self.thrown_ = std::current_exception();
    }
  }

  static constexpr ptrdiff_t size = sizeof(T);
  const Op op_;
  std::atomic<bool> has_thrown_{false};
  std::exception_ptr thrown_;
};

} // namespace detail

// ---- Scans ----

// A scan made ready, to run on any ranges of In and Out. `op` is a distscan_op, or a callable that
// takes the earlier value and the later. Many threads may call that at once.
template <class In, class Out = In, class Op = distscan_op> class plan {
  static constexpr bool is_own = !std::is_same_v<Op, distscan_op> && !detail::built_in<Out, Op>();
  static_assert(is_own || (dtype_of<In> != DISTSCAN_DTYPE_DEFAULT &&
                           dtype_of<Out> != DISTSCAN_DTYPE_DEFAULT),
                "the built-in operators take numbers; pass an operator of your own");
  static_assert(!is_own || (std::is_same_v<In, Out> && std::is_trivially_copyable_v<Out>),
                "an operator of your own needs one trivially copyable type, in and out");
  static_assert(sizeof(Out) <= DISTSCAN_MAX_VALUE_SIZE, "a value has at most 128 bytes");

public:
  explicit plan(const context &on, distscan_form form = DISTSCAN_INCLUSIVE, Op op = {},
                const std::optional<Out> &init = {}, options more = {})
      : context_(on.get()), form_(form), more_(std::move(more)) {
    distscan_description description = more_.description_;
    description.size = sizeof description, description.form = form;
    if (init) description.init = &*init;
    if (more_.constant_) description.constant_coeff = &*more_.constant_;
    distscan_function function{};
    if constexpr (is_own) {
      check(distscan_agree(
          context_,
          on.info().backend == DISTSCAN_BACKEND_CPU
              ? nullptr
              : "a callable runs only on the CPU; create the context with DISTSCAN_BACKEND_CPU"));
      join_ = std::make_unique<detail::join<Out, Op>>(std::move(op));
      function = join_->function(), description.join = &function;
    } else {
      description.dtype = dtype_of<In>, description.out_dtype = dtype_of<Out>;
      if constexpr (std::is_same_v<Op, distscan_op>)
        description.op = op;
      else
        description.op = *detail::built_in<Out, Op>();
    }
    distscan_plan *made = nullptr;
    check(distscan_prepare(context_, &description, &made));
    handle_.reset(made);
  }

  distscan_plan *get() const noexcept { return handle_.get(); }

  // `out` may be `in`.
  template <class Input, class Output> result<Out> run(const Input &in, Output &&out) {
    static_assert(std::is_same_v<element_of<const Input>, In> &&
                      std::is_same_v<element_of<Output>, Out>,
                  "the ranges must have the plan's types");
    const uint64_t count = std::size(in);
    check(distscan_agree(context_, misfit(count, std::size(out))));
    distscan_arguments arguments{};
    arguments.size = sizeof arguments, arguments.stream = more_.stream_;
    arguments.dimensions = static_cast<int>(more_.shape_.size()), arguments.axis = more_.axis_;
    arguments.shape = more_.shape_.empty() ? &count : more_.shape_.data();
    arguments.in = std::data(in), arguments.out = std::data(out);
    if (more_.keys_) arguments.keys = more_.keys_->data();
    if (more_.coeffs_) arguments.coeffs = more_.coeffs_->data();

    distscan_result got{};
    got.size = sizeof got;
    const distscan_status status = distscan_run(get(), &arguments, &got);
    if constexpr (is_own) rethrow_unless(status);
    check(status);
    result<Out> found{{}, {}, got.first, got.count};
    std::memcpy(static_cast<void *>(&found.offset), got.offset_bytes, sizeof(Out));
    std::memcpy(static_cast<void *>(&found.total), got.total_bytes, sizeof(Out));
    return found;
  }

private:
  const char *misfit(uint64_t count, uint64_t room) const {
    const auto dimensions = static_cast<int>(more_.shape_.size());
    const int axis = more_.axis_ < 0 ? more_.axis_ + dimensions : more_.axis_;
    uint64_t lines = 1, shaped = dimensions > 0 ? 1 : count;
    for (int i = 0; i < dimensions; i++) {
      const uint64_t extent = more_.shape_[static_cast<size_t>(i)];
      shaped *= extent, lines *= i == axis ? 1 : extent;
    }
    if (shaped != count) return "the input does not have the size of the shape";
    if (form_ == DISTSCAN_OFFSETS && room != count + lines)
      return "offsets need an output with one more element than the input, for each line";
    if (form_ != DISTSCAN_OFFSETS && room != count) return "the input and output differ in size";
    if ((more_.keys_ && more_.keys_->size() != count) ||
        (more_.coeffs_ && more_.coeffs_->size() != count))
      return "keys, flags and coefficients must have the size of the input";
    return nullptr;
  }

  void rethrow_unless(distscan_status failure) {
    const std::exception_ptr thrown = join_->take_thrown();
    if (failure != DISTSCAN_SUCCESS) return;
    const distscan_status status =
        distscan_agree(context_, thrown ? "the operator threw an exception" : nullptr);
    if (thrown) std::rethrow_exception(thrown);
    check(status);
  }

  distscan_context *context_;
  distscan_form form_;
  options more_;
  std::unique_ptr<detail::join<Out, Op>> join_;
  std::unique_ptr<distscan_plan, void (*)(distscan_plan *)> handle_{nullptr, distscan_plan_destroy};
};

template <class Input, class Output, class Op = distscan_op>
auto inclusive_scan(const context &on, const Input &in, Output &&out, Op op = {},
                    const options &more = {}) {
  return plan<element_of<const Input>, element_of<Output>, Op>(on, DISTSCAN_INCLUSIVE,
                                                               std::move(op), {}, more)
      .run(in, out);
}

template <class Input, class Output, class Op = distscan_op>
auto exclusive_scan(const context &on, const Input &in, Output &&out,
                    const element_of<Output> &init, Op op = {}, const options &more = {}) {
  return plan<element_of<const Input>, element_of<Output>, Op>(on, DISTSCAN_EXCLUSIVE,
                                                               std::move(op), init, more)
      .run(in, out);
}

// An exclusive sum, and then its end: `out` has one more element.
template <class Input, class Output>
auto offsets(const context &on, const Input &counts, Output &&out, const options &more = {}) {
  return plan<element_of<const Input>, element_of<Output>>(on, DISTSCAN_OFFSETS, DISTSCAN_SUM, {},
                                                           more)
      .run(counts, out);
}

// ---- What follows a scan ----

// `out` may be `in`.
template <class Input, class Marks, class Output>
distscan_kept compact(const context &on, const Input &in, const Marks &keep, Output &&out,
                      void *stream = nullptr) {
  using element = element_of<const Input>;
  static_assert(std::is_same_v<element, element_of<Output>> &&
                    std::is_trivially_copyable_v<element>,
                "a compaction needs one trivially copyable type, in and out");
  static_assert(sizeof(element_of<const Marks>) == 1, "each mark is one byte");
  const bool fits = std::size(keep) == std::size(in) && std::size(out) >= std::size(in);
  check(distscan_agree(on.get(),
                       fits ? nullptr : "each element needs one mark, and room in the output"));
  distscan_kept kept{};
  kept.size = sizeof kept;
  check(distscan_compact(on.get(), std::data(in), std::data(keep), std::data(out), std::size(in),
                         sizeof(element), stream, &kept));
  return kept;
}

// Gives the parts + 1 bounds.
template <class Weights>
std::vector<uint64_t> partition(const context &on, const Weights &weights, size_t parts,
                                void *stream = nullptr) {
  constexpr distscan_dtype dtype = dtype_of<element_of<const Weights>>;
  static_assert(dtype != DISTSCAN_DTYPE_DEFAULT, "weights are numbers");
  std::vector<uint64_t> bounds(parts + 1);
  check(distscan_partition(on.get(), std::data(weights), dtype, std::size(weights), parts, stream,
                           bounds.data()));
  return bounds;
}

#ifndef DISTSCAN_NO_MPI
struct counted {
  uint64_t offset, total;
};

// The sum of `count` over the ranks before this one, and over all.
inline counted count_offset(MPI_Comm comm, uint64_t count) {
  counted sums{};
  check(distscan_count_offset(comm, count, &sums.offset, &sums.total));
  return sums;
}
#endif

} // namespace distscan

#endif

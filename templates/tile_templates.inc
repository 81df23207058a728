namespace $name {

// What no other overload takes is a mistake.
template <class D, class A, class B, class C, class... Rest>
MMAGEN_DEVICE void mma(D&&, const A&, const B&, const C&, const Rest&...) {
  static_assert(mmagen::same<D, d_frag&>,
                "D has the wrong role or layout: it must be a $name::d_frag");
  static_assert(mmagen::same<A, a_frag>,
                "A has the wrong role or layout: it must be a $name::a_frag");
  static_assert(mmagen::same<B, b_frag>,
                "B has the wrong role or layout: it must be a $name::b_frag");
  static_assert(mmagen::same<C, c_frag>,
                "C has the wrong role or layout: it must be a $name::c_frag");
  static_assert(!mmagen::same<A, a_frag> || !mmagen::same<B, b_frag> || !mmagen::same<C, c_frag> ||
                    !mmagen::same<D, d_frag&>,
                "after C, $name::mma takes $rest");
}

#if defined(__CUDACC__) || defined(__HIP__)
template <class Fragment, class T, class... Rest>
MMAGEN_DEVICE void load_shared(Fragment& fragment, const T* memory, Rest... rest) {
  static_assert(sizeof(T) == sizeof(typename Fragment::element), "T must have the element's size");
  load_shared(fragment, mmagen::shared_address(memory), rest...);
}

template <class Fragment, class T, class... Rest>
MMAGEN_DEVICE void store_shared(const Fragment& fragment, T* memory, Rest... rest) {
  static_assert(sizeof(T) == sizeof(typename Fragment::element), "T must have the element's size");
  store_shared(fragment, mmagen::shared_address(memory), rest...);
}
#endif

// An input of `map`. A row_frag or a col_frag is broadcast.
template <class Fragment, class Input>
MMAGEN_DEVICE mmagen::values<Fragment> values_like(const Input& input) {
  mmagen::values<Fragment> result;
  if constexpr (mmagen::same<Input, Fragment>) {
    unpack(result.at, input);
  } else {
    static_assert(mmagen::same<Input, row_frag> || mmagen::same<Input, col_frag>,
                  "an input of map has the wrong role or layout: it must be like the output");
    Fragment whole;
    broadcast(whole, input);
    unpack(result.at, whole);
  }
  return result;
}

// Each element of `out` becomes `function(that element of each input)`.
template <class Fragment, class Function, class... Inputs>
MMAGEN_DEVICE void map(Fragment& out, Function function, const Inputs&... inputs) {
  const auto result = mmagen::each_slot<false, Fragment>(function, values_like<Fragment>(inputs)...);
  pack(out, result.at);
}

// The same with `function(row, col, that element of each input)`.
template <class Fragment, class Function, class... Inputs>
MMAGEN_DEVICE void map_at(Fragment& out, Function function, const Inputs&... inputs) {
  const auto result = mmagen::each_slot<true, Fragment>(function, values_like<Fragment>(inputs)...);
  pack(out, result.at);
}

#if defined(MMAGEN_DEVICE_QUERY_1)
template <int>
struct support {
  static constexpr bool value = has_code;
};
// On the host: whether the code that this file has for the current device supports the tile.
template <int unused = 0>
static bool supported_on_device() {
  return mmagen::device_code_supports<support<unused>>();
}
#endif

}  // namespace $name

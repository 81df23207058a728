// Whether one of mmagen's declarations may stand for one of a C header's.
#include <string_view>
#include <type_traits>

/// An enum is passed as an int, and a device's address as a pointer. Where both sides point to a
/// type with a size, so that the callee may write to it, those types must agree too.
template <class Ours, class Theirs>
constexpr bool same_abi() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    if constexpr (!std::is_void_v<std::remove_pointer_t<Ours>>)
      return same_abi<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
    return true;
  } else {
    return sizeof(Ours) == sizeof(Theirs) && alignof(Ours) == alignof(Theirs) && !std::is_pointer_v<Ours> &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  }
}

template <class Ours, class Theirs>
constexpr bool agrees(Ours ours, Theirs theirs, std::string_view) {
  return sizeof ours == sizeof theirs && ours == static_cast<Ours>(theirs);
}

template <class Result, class... Parameters, class TheirResult, class... TheirParameters>
constexpr bool agrees(mmagen::CFunction<Result(Parameters...)> ours, TheirResult (*)(TheirParameters...),
                      std::string_view name) {
  return ours.name == name && same_abi<Result, TheirResult>() && (same_abi<Parameters, TheirParameters>() && ...);
}

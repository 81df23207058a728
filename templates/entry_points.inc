int $name(const $args* args, void* stream) {
  return args ? $detail::launch(args, stream) : $detail::status_null_argument;
}

size_t $workspace_bytes(const $args* args) {
  return args ? $detail::workspace_bytes(args) : 0;
}

const char* $error(int status) {
  switch (status) {
$explanations
    default: return "not a status of $name";
  }
}

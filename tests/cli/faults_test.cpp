// After any fault the old output is whole, nothing is left behind, and the message says what to do.
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "testing.hpp"
#include "toolchain/elf.hpp"

namespace mmagen::testing {
namespace {

/// As little as passes for a cubin of the spec: a header, and the name of its kernel.
std::string smallest_cubin() {
  const std::string names = std::string("mma_f16_kernel") + '\0';
  const Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3},
                          .e_machine = EM_CUDA,
                          .e_shoff = sizeof header + names.size(),
                          .e_shnum = 1};
  const Elf64_Shdr section{
      .sh_type = SHT_STRTAB, .sh_offset = sizeof header, .sh_size = names.size()};
  return elf::bytes_of(std::vector{header}) + names + elf::bytes_of(std::vector{section});
}

/// A folder with spec.json, a $CUBIN, an old out/x, an empty tmp/ and tools/.
class Site {
 public:
  Site() {
    for (const char* name : {"out", "tmp", "tools"})
      std::filesystem::create_directory(folder_.path(name));
    std::ignore = folder_.write("spec.json", source_text("specs/mma_f16.json"));
    std::ignore = folder_.write("cubin", smallest_cubin());
    std::ignore = folder_.write("out/x", "precious");
  }

  /// A ptxas that leaves a temporary file, and then does this. It may list processes in $PIDS.
  void give_ptxas(std::string_view script, std::string_view release = "13.0") const {
    const std::string path = folder_.write(
        "tools/ptxas", formatted("#!/bin/bash\n[ $1 = --version ] && exec echo release {}\n"
                                 "touch \"$TMPDIR/litter\"\n{}\n",
                                 release, script));
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  }

  /// In the script, `cubin` and `cuda` are commands that write to out/x.
  [[nodiscard]] Finished run(std::string_view script) const {
    return shell(folder_, formatted(R"(
      export TMPDIR=$PWD/tmp MMAGEN_TOOL_PATH=tools CUBIN=$PWD/cubin PIDS=$PWD/pids; : >pids
      cubin=("$0" --spec spec.json --emit cubin -o out/x)
      cuda=("$0" --spec spec.json --emit cuda -o out/x)
      {})",
                                    script));
  }

  void check_fails(std::string_view script, int status, std::string_view advice) const {
    const Finished finished = run(script);
    INFO(script << "\n" << finished.errors);
    CHECK(finished.status == status);
    CHECK(has(finished.errors, advice));
    CHECK(folder_.read("out/x") == "precious");
    check_tidy();
  }

  void check_tidy() const {
    CHECK(std::distance(std::filesystem::directory_iterator(folder_.path("out")), {}) == 1);
    CHECK(std::filesystem::is_empty(folder_.path("tmp")));
    for (const std::string& process : split(folder_.read("pids"), " \n")) CHECK(ends(process));
  }

 private:
  /// A killed process takes a moment to go, and an orphan may stay a zombie.
  static bool ends(const std::string& process) {
    for (int tries = 0; tries < 1000; ++tries) {
      std::string status;
      std::getline(std::ifstream(formatted("/proc/{}/stat", process)), status);
      if (status.empty() || has(status, ") Z ")) return true;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return false;
  }

  ScratchFolder folder_;
};

constexpr std::string_view hangs = R"(sleep 100 & echo $$ $! >"$PIDS"; wait)";

TEST_CASE("a ptxas that is missing, too old, fails, crashes or hangs loses nothing") {
  const Site site;
  site.check_fails(R"("${cubin[@]}")", 3, "install the CUDA toolkit");
  site.give_ptxas("", "10.1");
  site.check_fails(R"("${cubin[@]}")", 3, "needs ptxas from CUDA 11.0 or later");
  site.give_ptxas("echo half >output; seq 5000; echo its reason; exit 255");
  site.check_fails(R"("${cubin[@]}")", 3, "first on PATH:\n1\n2\n");
  site.check_fails(R"("${cubin[@]}")", 3, "5000\nits reason");
  site.give_ptxas(R"(sleep 100 & echo $! >"$PIDS"; ulimit -c 0; kill -SEGV $$)");
  site.check_fails(R"("${cubin[@]}")", 3, "crashed (Segmentation fault)");
  site.give_ptxas(": >output");
  site.check_fails(R"("${cubin[@]}")", 3, "wrote nothing; check that TMPDIR has room");
  site.give_ptxas(hangs);
  site.check_fails(R"(MMAGEN_TOOL_TIMEOUT=2 "${cubin[@]}")", 3,
                   "more seconds in MMAGEN_TOOL_TIMEOUT");
  site.check_fails(R"(MMAGEN_TOOL_TIMEOUT=soon "${cubin[@]}")", 2, "takes whole seconds");
}

TEST_CASE("a broken tool does not hide a working one") {
  const Site site;
  site.give_ptxas(R"(cp "$CUBIN" output)");
  const Finished finished = site.run(R"(mkdir first; cp /bin/false first/ptxas
    MMAGEN_TOOL_PATH=first:tools "${cubin[@]}"; cat out/x)");
  CHECK(finished.output == smallest_cubin());
  CHECK(has(finished.errors, "first/ptxas failed"));
}

TEST_CASE("an output that names a descriptor is appended to") {
  const Finished finished = Site().run(R"(echo kept >log
    for path in /dev/stdout /dev/stderr /dev/fd/1 /proc/self/fd/3; do
      "$0" check --spec spec.json -o $path >>log 2>>log 3>>log
    done
    head -1 log; wc -l <log)");
  CHECK(finished.output == "kept\n5\n");
}

TEST_CASE("Ctrl-C and other signals end the tools and remove their files") {
  const Site site;
  site.give_ptxas(hangs);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // Without job control, bash would have a command in the background ignore SIGINT.
    site.check_fails(formatted(R"(set -m; "${{cubin[@]}}" & set +m
      until [ -s pids ]; do sleep 0.01; done; kill -{} $!; wait $!)",
                               signal),
                     128 + signal, "interrupted; run it again");
  }
}

TEST_CASE("a signal that the caller ignores, as nohup does, stays ignored") {
  const Site site;
  site.give_ptxas(R"(kill -HUP $PPID; sleep 0.2; cp "$CUBIN" output)");
  CHECK(site.run(R"(trap '' HUP CHLD; "${cubin[@]}"; cat out/x)").output == smallest_cubin());
}

TEST_CASE("an output that cannot be written loses nothing") {
  const Site site;
  site.give_ptxas(R"(cp "$CUBIN" output)");
  // A limit of one block on a file's size stands in for a disk that fills during the write.
  site.check_fails(R"(ulimit -f 1; "${cuda[@]}")", 3, "cannot write out/x");
  site.check_fails(R"(ulimit -f 1; "${cubin[@]}")", 3, "set TMPDIR to a folder with room");
  site.check_fails(R"(TMPDIR=missing "${cubin[@]}")", 3, "set TMPDIR to a writable one");
  for (const char* command : {"--spec spec.json -o /dev/full", "--help >/dev/full"})
    site.check_fails(formatted(R"("$0" {})", command), 3, "free some space");
  site.check_fails(R"("$0" check --spec none --format json >/dev/full)", 1, "cannot be read");
  site.check_fails(R"("${cuda[@]}" --depfile /dev/full)", 3, "free some space");
  site.check_fails(R"("$0" matrix --junit no/such.xml)", 3, "make its folder first");
  site.check_fails(R"(ln -s out/new link; ulimit -f 1; "$0" --spec spec.json -o link)", 3,
                   "cannot write link");
  site.check_fails(R"("$0" matrix --junit out/x -o out/./x)", 2, "name the same file");
  site.check_fails(R"("$0" list -o out)", 3, "name a file in it");
  site.check_fails(R"(set -o pipefail; "$0" list | head -1)", 3, "-o FILE keeps all of it");
  site.check_fails(R"(chmod a-w out; trap 'chmod u+w out' EXIT
    if [ $UID = 0 ]; then cuda=(setpriv --bounding-set=-dac_override "${cuda[@]}"); fi
    "${cuda[@]}")",
                   3, "a folder that you may write to");
  site.check_fails(R"("${cuda[@]}" --target sm_70)", 1, "nearest that passes");
}

TEST_CASE("runs that write one output at once leave one of theirs, whole") {
  const Site site;
  const Finished finished = site.run(R"sh(
    targets=(sm_80 sm_86 sm_89 sm_90)
    for target in "${targets[@]}"; do "$0" --spec spec.json --target $target | cksum; done >sums
    "${cuda[@]}" --target sm_80
    for round in 1 2 3 4 5; do
      runs=()
      for target in "${targets[@]}"; do "${cuda[@]}" --target $target & runs+=($!); done
      for run in "${runs[@]}"; do grep -qx "$(cksum <out/x)" sums; wait $run; done
    done
    grep -qx "$(cksum <out/x)" sums)sh");
  INFO(finished.errors);
  CHECK(finished.status == 0);
  site.check_tidy();
}

}  // namespace
}  // namespace mmagen::testing

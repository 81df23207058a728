name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    container: debian:12
    outputs:
      matrix: ${{ steps.list.outputs.matrix }}
    steps:
      - run: apt-get update && apt-get install -y bzip2 ca-certificates curl git make python3-venv
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*'
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
      - run: scripts/package
      - id: list
        run: echo "matrix=$(build/mmagen list --format github)" >>"$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: build/packages/mmagen*

  # Compiles every instruction with the packaged program, and checks it in the simulator.
  instructions:
    name: ${{ matrix.target }} ${{ matrix.family }}
    needs: test
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.test.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/install
      - run: mmagen matrix --target ${{ matrix.target }} --family ${{ matrix.family }} --on sim --junit junit.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: junit-${{ matrix.target }}-${{ matrix.family }}
          path: junit.xml

  gemms:
    needs: test
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/install
      - run: mmagen matrix --gemms 200 --shard ${{ matrix.shard }}/4 --on sim --junit junit-drawn.xml
      - run: mmagen matrix --spec specs/gemm_portable.json --shard ${{ matrix.shard }}/4 --junit junit-spec.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: junit-gemms-${{ matrix.shard }}
          path: junit-*.xml

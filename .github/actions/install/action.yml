name: Install mmagen
description: Puts this run's tarball on PATH, with a ptxas for every NVIDIA target.

runs:
  using: composite
  steps:
    - uses: actions/download-artifact@v4
      with:
        name: packages
        path: packages
    - uses: mamba-org/setup-micromamba@v2
    - shell: bash
      run: |
        mkdir "$RUNNER_TEMP/mmagen"
        tar -xf packages/*.tar.gz -C "$RUNNER_TEMP/mmagen" --strip-components=1
        # CUDA 12.9 is the last to build sm_70.
        micromamba create -y -p "$RUNNER_TEMP/old" -c conda-forge cuda-nvcc-tools=12.9
        micromamba create -y -p "$RUNNER_TEMP/new" -c conda-forge cuda-nvcc-tools=13.2
        printf '%s\n' "$RUNNER_TEMP"/{old,new,mmagen}/bin >>"$GITHUB_PATH"

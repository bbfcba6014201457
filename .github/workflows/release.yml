# Builds, tests and publishes a release when a tag such as v0.2.0 is pushed. Each project on PyPI
# must list this workflow, with the environment "pypi", as a trusted publisher. docs/contributing.md
# says how to create the projects.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    strategy:
      matrix:
        include:
          - { name: x86_64, steps: sources x86_64, upload: "*" }
          - { name: aarch64, steps: aarch64, upload: "*" }
          # A CUDA wheel is tested beside the CPU's, which only the first job uploads.
          - { name: cuda12, steps: x86_64 cuda12, upload: "graphrt_cuda*" }
          - { name: cuda13, steps: x86_64 cuda13, upload: "graphrt_cuda*" }
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: The tag names this version
        run: grep -Fx "__version__ = \"${GITHUB_REF_NAME#v}\"" python/graphrt/__init__.py
      - uses: mamba-org/setup-micromamba@v2
      - run: ./dev release ${{ matrix.steps }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist/${{ matrix.upload }}
          if-no-files-found: error

  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - run: .ci/run

  publish:
    needs: [build, test]
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          skip-existing: true

name: Release
on:
  push:
    tags: ["v*"]
jobs:
  packages:
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      TAG: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: make dist
      - run: gh release create "$TAG" --verify-tag --generate-notes target/dist/*
        env:
          GH_TOKEN: ${{ github.token }}
  try:
    needs: packages
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./
      - run: tuff doctor

# A tag like v0.1.0 attaches binaries and wheels to a draft release, and pushes the image to `vars.IMAGE_REGISTRY`.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag is the version
        run: grep -qx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist
          manylinux: "2_28"
          rust-toolchain: stable
      - name: Try the wheel, and take the binary out of it
        run: |
          python3 -m venv tried
          tried/bin/pip install dist/*.whl
          tried/bin/toxiagent demo
          mkdir release
          cp dist/*.whl release
          tar -czf "release/toxiagent-$GITHUB_REF_NAME-$(uname -s)-$(uname -m).tar.gz" LICENSE -C tried/bin toxiagent
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: release

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          path: release
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" release/* --draft --generate-notes
      - name: Push the image
        env:
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          REGISTRY_TOKEN: ${{ secrets.IMAGE_REGISTRY_TOKEN || github.token }}
        if: vars.IMAGE_REGISTRY != ''
        run: |
          image="$REGISTRY/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$REGISTRY_TOKEN"
          docker build --tag "$image" .
          docker push "$image"

# A tag like v0.2.0 attaches binaries, wheels and npm packages to a draft release, and pushes an image for amd64 and
# arm64 to `vars.IMAGE_REGISTRY`. Nothing goes to a package registry: a maintainer publishes the draft's files.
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
        include:
          - { runner: ubuntu-24.04, platform: linux-x64, static: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, platform: linux-arm64, static: aarch64-unknown-linux-musl }
          - { runner: macos-15-intel, platform: darwin-x64 }
          - { runner: macos-15, platform: darwin-arm64 }
    runs-on: ${{ matrix.runner }}
    env:
      PLATFORM: ${{ matrix.platform }}
      STATIC: ${{ matrix.static }}
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag is the version
        run: grep -qx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --out release
          manylinux: "2_28"
          rust-toolchain: stable
      - name: Try the wheel, and take the binary out of it
        run: |
          python3 -m venv tried
          tried/bin/pip install release/*.whl
          tried/bin/toxiagent demo
          cp tried/bin/toxiagent toxiagent
      # One binary then runs on every Linux, Alpine included, so npm needs no package for each libc.
      - name: Build a static binary in its place
        if: matrix.static
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          rustup toolchain install stable --profile minimal --target "$STATIC"
          CC=musl-gcc cargo +stable build --locked --release --target "$STATIC" --target-dir "$RUNNER_TEMP/static"
          cp "$RUNNER_TEMP/static/$STATIC/release/toxiagent" toxiagent
          file toxiagent | grep -E 'statically linked|static-pie linked'
          ./toxiagent demo
      - name: Pack the binary
        run: |
          deploy/archive.sh ./toxiagent release
          npm/pack.sh release toxiagent "$PLATFORM"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: release

  draft:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          path: release
          merge-multiple: true
      - name: Pack the main npm package
        run: |
          npm ci --prefix npm
          npm/pack.sh release
      - name: Try it with the static binary
        run: |
          version=${GITHUB_REF_NAME#v}
          mkdir "$RUNNER_TEMP/tried"
          cd "$RUNNER_TEMP/tried"
          npm install "$GITHUB_WORKSPACE"/release/toxiagent-{,linux-x64-}"$version".tgz
          npx toxiagent demo
      - run: gh release create "$GITHUB_REF_NAME" release/* --draft --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}

  # Each architecture is built on a runner of its own, since compiling under emulation takes hours.
  image:
    if: vars.IMAGE_REGISTRY != ''
    needs: build
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, arch: amd64 }
          - { runner: ubuntu-24.04-arm, arch: arm64 }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      ARCH: ${{ matrix.arch }}
      REGISTRY: ${{ vars.IMAGE_REGISTRY }}
      REGISTRY_TOKEN: ${{ secrets.IMAGE_REGISTRY_TOKEN || github.token }}
    steps:
      - uses: actions/checkout@v5
      - name: Build, try and push the image
        run: |
          image="$REGISTRY/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$ARCH"
          docker build --tag "$image" .
          docker run --rm "$image" demo
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$REGISTRY_TOKEN"
          docker push "$image"

  manifest:
    needs: image
    runs-on: ubuntu-24.04
    permissions:
      packages: write
    env:
      REGISTRY: ${{ vars.IMAGE_REGISTRY }}
      REGISTRY_TOKEN: ${{ secrets.IMAGE_REGISTRY_TOKEN || github.token }}
    steps:
      - name: Give both images one tag
        run: |
          image="$REGISTRY/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$REGISTRY_TOKEN"
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"

# See "A release" in CONTRIBUTING.md.
name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    # Unless the variable IMAGE_REPOSITORY is set, all is pushed to this registry, which ends with the job.
    services:
      registry:
        image: registry:3
        ports: ['127.0.0.1:5000:5000']
    env:
      IMAGE_REPOSITORY: ${{ vars.IMAGE_REPOSITORY || '127.0.0.1:5000/kube-usher' }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 24
          package-manager-cache: false
      - uses: mamba-org/setup-micromamba@v3
      - run: node tools/release/version.ts "$GITHUB_REF_NAME"
      - run: tools/install
      - run: npm run build
      - run: tools/release/packages "$GITHUB_REF_NAME"
      - if: vars.IMAGE_REPOSITORY != ''
        run: tools/with-cluster-tools tools/release/log-in "$GITHUB_REF_NAME"
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
      - run: tools/release/images "$GITHUB_REF_NAME"
      # The chart goes last, so that it never names an image that is missing.
      - run: tools/with-cluster-tools tools/release/chart "$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v7
        with:
          name: kube-usher-${{ github.ref_name }}
          path: dist/release
          if-no-files-found: error

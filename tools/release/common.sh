# Sourced by each step of a release, whose argument is the tag. It sets `version`, and goes to the top of the repository.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

version=$(node tools/release/version.ts "${1:-}")

# Sets `repository`, and `plain_http` for a registry on this machine.
use_repository() {
  repository=${IMAGE_REPOSITORY:?set IMAGE_REPOSITORY, such as registry.example.com/kube-usher}
  plain_http=
  if [[ $repository == 127.0.0.1:* ]]; then plain_http=true; fi
}

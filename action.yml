name: Set up Tuff
description: Installs a release of Tuff, and makes it the job's Vulkan driver
inputs:
  version:
    description: The release, such as 0.2.0. By default, the version of the ref that this action is used at
  sha256:
    description: The tarball's checksum, or one for each architecture. By default, the release's own list is trusted
  releases:
    description: A mirror of the releases, with a folder for each tag
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/setup-action"'
      env:
        VERSION: ${{ inputs.version }}
        SHA256: ${{ inputs.sha256 }}
        RELEASES: ${{ inputs.releases || format('{0}/{1}/releases/download', github.server_url, github.action_repository || github.repository) }}

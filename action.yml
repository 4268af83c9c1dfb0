name: plimsoll check
description: Check Kubernetes manifests against the Pod Security Standards, and annotate the lines at fault.
branding: {icon: anchor, color: blue}

inputs:
  paths:
    description: The files and folders to check, one on each line.
    default: .
  level:
    description: A level such as `baseline` or `restricted:v1.34`. By default, each namespace's labels decide, or else `restricted`.
    default: ""
  kube-version:
    description: The cluster's version of Kubernetes, such as `v1.34`. By default, the newest is assumed.
    default: ""
  baseline:
    description: A file from `plimsoll check --write-baseline`. Only findings that it lacks fail the step.
    default: ""
  as-written:
    description: With `true`, pods are judged with no patch, even in a managed namespace.
    default: "false"
  fetch:
    description: With `true`, remote charts, dependencies and bases are fetched.
    default: "false"
  release-name:
    description: The release name for charts that nothing deploys.
    default: ""
  api-versions:
    description: Further APIs that charts may ask the cluster for, separated by commas.
    default: ""
  args:
    description: Further flags of `plimsoll check`, separated by spaces, such as `--strict`.
    default: ""
  format:
    description: A `--format` of `plimsoll check`. The default annotates the pull request.
    default: github
  output:
    description: A file that takes the report in place of the log, as `sarif` and `junit` need.
    default: ""
  version:
    description: The release to download, such as `v0.1.0`. By default it is this action's own tag. At a branch or a commit, plimsoll is built from source.
    default: ""

runs:
  using: composite
  steps:
    # Inputs pass through the environment, so that none of them is ever run as a script.
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/install"'
      env:
        INPUT_VERSION: ${{ inputs.version }}
        ACTION_REF: ${{ github.action_ref }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/check"'
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_LEVEL: ${{ inputs.level }}
        INPUT_KUBE_VERSION: ${{ inputs.kube-version }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_AS_WRITTEN: ${{ inputs.as-written }}
        INPUT_FETCH: ${{ inputs.fetch }}
        INPUT_RELEASE_NAME: ${{ inputs.release-name }}
        INPUT_API_VERSIONS: ${{ inputs.api-versions }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_FORMAT: ${{ inputs.format }}
        INPUT_OUTPUT: ${{ inputs.output }}

name: toxiagent check
description: Breaks an AI agent's model and tool traffic on purpose, and fails the job if the agent does not cope
branding:
  icon: zap-off
  color: purple

inputs:
  command:
    description: >-
      The agent's command, such as `node agent.js`. Quotes group words, and no shell runs it.
      Leave it out if `args` names a --config that has `check.command`
    default: ""
  args:
    description: More flags for `toxiagent check`, such as `--known-failures known-failures.txt`
    default: ""
  working-directory:
    description: The folder that the check runs in
    default: .
  out:
    description: The folder for the results, relative to `working-directory`
    default: toxiagent-report
  artifact-name:
    description: The name of the uploaded results, which must differ between the jobs of a run. Empty uploads nothing
    default: toxiagent-report
  version:
    description: The release to install, such as 0.2.0. By default, the version of this action
    default: ""
  releases-url:
    description: A mirror that has a folder for each release's tag. By default, the releases of this action's repository
    default: ""

outputs:
  exit-code:
    description: 0 if the check passed, 1 for a failure, 2 for a mistake in the set-up, 3 if it was inconclusive
    value: ${{ steps.check.outputs.exit-code }}
  report:
    description: The absolute path of the results folder
    value: ${{ steps.check.outputs.report }}

# Inputs reach the scripts as variables, so that no input is read as part of a script.
runs:
  using: composite
  steps:
    - name: Install toxiagent
      shell: bash
      env:
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_RELEASES_URL: ${{ inputs.releases-url }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/deploy/action/install.sh"

    - name: Check the agent
      id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_OUT: ${{ inputs.out }}
      run: bash "$GITHUB_ACTION_PATH/deploy/action/check.sh"

    - name: Upload the report
      if: ${{ !cancelled() && inputs.artifact-name != '' && steps.check.outputs.report != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.check.outputs.report }}
        include-hidden-files: true

name: driftlint
description: Check an ML inference API's contract against its model and its logged traffic
branding: {icon: check-circle, color: blue}

inputs:
  command:
    description: "`check` or `diff`."
    default: check
  args:
    description: The command's arguments, one a line, without quotes. `check` needs none.
    default: ""
  fail-on:
    description: "`error`, `warning` or `never`. The default is the configuration's, else `error`."
    default: ""
  summary:
    description: Whether to add the report to the job's summary.
    default: "true"
  sarif-file:
    description: Also write SARIF to this file, relative to the working directory.
    default: ""
  working-directory:
    description: Where to run, and to look for the configuration.
    default: .
  extras:
    description: Extras to install, such as `parquet`.
    default: ""

outputs:
  exit-code:
    description: 0 nothing to fail on, 1 findings, 2 unusable input.
    value: ${{ steps.run.outputs.exit-code }}
  sarif-file:
    description: The SARIF file's absolute path; empty if none was written.
    value: ${{ steps.run.outputs.sarif-file }}

# Inputs reach the scripts through the environment only, so that the shell never reads them as code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false

    - id: install
      name: Install driftlint
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        venv="$RUNNER_TEMP/driftlint"
        # -I keeps the checkout off the module path: it may have a pip.py of its own.
        "$PYTHON" -I -m venv "$venv"
        "$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check \
          "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"

    - id: run
      name: Run driftlint
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        COMMAND: ${{ inputs.command }}
        ARGS: ${{ inputs.args }}
        FAIL_ON: ${{ inputs.fail-on }}
        SUMMARY: ${{ inputs.summary }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        finish() {
          echo "exit-code=$1" >> "$GITHUB_OUTPUT"
          exit "$1"
        }
        refuse() {
          local message=${1//%/%25}
          message=${message//$'\r'/%0D}
          echo "::error title=driftlint::${message//$'\n'/%0A}"
          finish 2
        }

        # Each report is a run of its own, which must not send requests or change files.
        [[ $COMMAND == check || $COMMAND == diff ]] || refuse "command must be check or diff."
        [[ $SUMMARY == true || $SUMMARY == false ]] || refuse "summary must be true or false."
        [[ $SARIF_FILE != *[$'\r\n']* ]] || refuse "sarif-file must be one line."
        driftlint=("$RUNNER_TEMP/driftlint/bin/driftlint" "$COMMAND")
        while read -r argument; do
          case $argument in
            "") ;;
            --fix | --write-baseline | --diff | --format | --format=* | --output | --output=*)
              refuse "args cannot have ${argument%%=*}. Run driftlint in a step of your own for that." ;;
            *) driftlint+=("$argument") ;;
          esac
        done <<< "${ARGS//$'\r'/}"

        # Findings do not end the script; unusable input or a crash does.
        errors="$RUNNER_TEMP/driftlint-errors"
        report() {
          "${driftlint[@]}" --fail-on never "$@" 2> "$errors" || refuse "$(< "$errors")"
        }
        if [[ -n $SARIF_FILE ]]; then
          [[ $SARIF_FILE == /* ]] || SARIF_FILE="$PWD/$SARIF_FILE"
          mkdir -p "${SARIF_FILE%/*}/"
          report --format sarif --output "$SARIF_FILE"
          echo "sarif-file=$SARIF_FILE" >> "$GITHUB_OUTPUT"
        fi
        if [[ $SUMMARY == true ]]; then
          report --format markdown --output "$GITHUB_STEP_SUMMARY"
        fi

        status=0
        "${driftlint[@]}" ${FAIL_ON:+"--fail-on=$FAIL_ON"} --format github 2> "$errors" || status=$?
        [[ $status == [01] ]] || refuse "$(< "$errors")"
        cat "$errors" >&2
        finish "$status"

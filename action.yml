name: maycrawl
description: Lint a robots.txt, and prove what must stay allowed and disallowed
inputs:
  robots:
    description: The file, or any URL of its site
    default: robots.txt
  expectations:
    description: A TOML file for `maycrawl test`. With none, the file is only linted
    default: ""
  deny-warnings:
    description: Whether the linter's warnings fail the step
    default: "false"
  sarif:
    description: Where to write the findings for code scanning
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/hooks/action"'
      env:
        ROBOTS: ${{ inputs.robots }}
        EXPECTATIONS: ${{ inputs.expectations }}
        DENY_WARNINGS: ${{ inputs.deny-warnings }}
        SARIF: ${{ inputs.sarif }}

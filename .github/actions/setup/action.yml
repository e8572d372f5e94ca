name: Set up
description: Install Python and nox, and restore cached stacks
inputs:
  stacks:
    description: A name for this job's cache of stacks; empty for no cache
    default: ""
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      with:
        python-version: "3.11"
    - name: Install nox
      shell: bash
      run: python -m pip install --quiet nox
    - name: Make room for torch on a hosted runner
      if: runner.environment == 'github-hosted' && inputs.stacks != ''
      shell: bash
      run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
    - uses: actions/cache@v4
      if: inputs.stacks != ''
      with:
        path: ~/.cache/pixelfault/stacks
        key: stacks-${{ inputs.stacks }}-${{ hashFiles('src/pixelfault/stacks/definitions/*') }}

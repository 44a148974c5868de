name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run

  model-server:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install -e ".[test]"
      - name: Take the server from the pinned image
        run: |
          image=$(sed -n 's/^FROM .* //p' export/Dockerfile)
          sudo docker cp "$(docker create "$image"):/usr/bin/tensorflow_model_server" /usr/local/bin/
          tensorflow_model_server --version
      # The server cannot be told which address to listen on.
      - name: Test over REST and gRPC, with loopback as the only network
        run: >
          sudo unshare --net env "PATH=$PATH" "LD_LIBRARY_PATH=$LD_LIBRARY_PATH"
          sh -c 'ip link set lo up && python -m pytest -m server'

#!/usr/bin/env bash
# Installs the Python package in a new environment outside the checkout, and makes a private prediction there.
# Its argument is a wheel, an sdist or a URL such as git+file://$PWD. $PYTHON names another interpreter.
set -euo pipefail
script=$(cd "$(dirname "$0")" && pwd)/first_prediction.py
source=$1
[[ $source == *://* ]] || source=file://$(cd "$(dirname "$source")" && pwd)/$(basename "$source")

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
unset PYTHONPATH
export XDG_STATE_HOME=$folder/state
"${PYTHON:-python3}" -m venv environment
PATH=$folder/environment/bin:$PATH
# pip would reuse the wheel that it once built from an sdist of this name.
pip install --no-cache-dir --quiet --disable-pip-version-check "pozzolan[sklearn] @ $source"
python "$script"

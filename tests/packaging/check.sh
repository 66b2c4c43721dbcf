#!/usr/bin/env bash
# Tries the Python package as a new user would, in a folder outside the checkout.
#
#   check.sh SOURCE         installs it in a new environment, and makes a private prediction
#   check.sh --jobs SOURCE  also runs three whole jobs. The environment sees the interpreter's packages, such as PyTorch
#   check.sh --installed    runs the prediction and the jobs on the package that the interpreter has
#
# SOURCE is a wheel, an sdist or a URL such as git+file://localhost$PWD. $PYTHON names another interpreter.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
python=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)')
scripts=(first_prediction served_pipeline digits_network salary_survey)
case $#:${1-} in
    1:--installed) source= ;;
    2:--jobs) source=$2 extras=lightgbm,torch venv=(venv --system-site-packages) ;;
    1:[!-]*) source=$1 extras=sklearn venv=(venv) scripts=(first_prediction) ;;
    *) echo "usage: $0 SOURCE | --jobs SOURCE | --installed" >&2 && exit 2 ;;
esac
[[ -z $source || $source == *://* ]] || source=file://$(cd "$(dirname "$source")" && pwd)/$(basename "$source")

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
unset PYTHONPATH
export XDG_STATE_HOME=$folder/state
if [[ -n $source ]]; then
    "$python" -m "${venv[@]}" environment
    python=$folder/environment/bin/python
    packages=("pozzolan[$extras] @ $source")
    [[ $1 != --jobs ]] || packages+=(pandas)
    # pip would reuse the wheel that it once built from an sdist of this name.
    "$python" -m pip install --no-cache-dir --quiet --disable-pip-version-check "${packages[@]}"
fi
PATH=$("$python" -c 'import sysconfig; print(sysconfig.get_path("scripts"))'):$PATH
for script in "${scripts[@]}"; do
    "$python" "$here/$script.py"
done

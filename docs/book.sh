#!/usr/bin/env bash
# Builds the manual as an mdBook in target/book, and checks each link between its pages. It installs its tools with micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
tools=$target/book-tools
[[ -x $tools/bin/lychee ]] ||
    micromamba create --quiet --yes --prefix "$tools" --channel conda-forge mdbook=0.5 lychee=0.23

# The book keeps the repository's layout, so that one link works in both.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/src"
cp -r README.md SECURITY.md CHANGELOG.md LICENSE-* docs examples "$work/src"
cp docs/book.toml "$work"
{
    echo '[pozzolan](README.md)'
    echo '[Contents](docs/contents.md)'
    sed -nE 's/^## /\n# /p; s/^(- \[[^]]*\])\(([^)]*)\).*/\1(docs\/\2)/p' docs/contents.md | sed 's,docs/\.\./,,'
    printf '\n[Example data](examples/data/README.md)\n'
} >"$work/src/SUMMARY.md"
for page in docs/*.md; do
    grep -qF "($page)" "$work/src/SUMMARY.md" || { echo "error: docs/contents.md does not list $page" >&2; exit 1; }
done

"$tools/bin/mdbook" build --dest-dir "$target/book" "$work"
"$tools/bin/lychee" --offline --include-fragments --no-progress --root-dir "$target/book" "$target/book"

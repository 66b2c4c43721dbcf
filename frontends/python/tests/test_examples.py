"""The notebooks, the Dask example and the manual's pages."""

import re

import nbclient
import nbformat
import pytest


@pytest.mark.parametrize("name", ["boosted_pipeline", "torch_network"])
def test_a_notebook_runs(name, root):
    folder = root / "examples/python"
    notebook = nbformat.read(folder / f"{name}.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert any("<table" in data.get("text/html", "") for data in shown)


def test_batches_spread_over_a_local_dask_cluster(root, python):
    printed = python(root / "examples/python/dask_batches.py")
    assert printed == "569 of 569 labels are the clear model's\n"


@pytest.mark.parametrize("page", ["python.md", "porting.md"])
def test_a_page_of_the_manual_runs(page, root, model, serve):
    """The page's own assertions check the results."""
    model.save("served")
    names = {"url": serve("served")}
    blocks = re.findall(r"```python\n(.*?)```", (root / "docs" / page).read_text(), re.DOTALL)
    assert blocks
    for block in blocks:
        exec(compile(block, page, "exec"), names)

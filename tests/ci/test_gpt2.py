"""The GPT-2 lesson, in an environment that holds only gpulab and what the lesson says to install.

Its own code is held against the transformers library, with a binding limit of 128 MiB.
"""

import json
import os
from pathlib import Path

import nbformat
import numpy as np
import pytest
import torch
from installs import ROOT, UV, bare_shell, errors_in, executed, solved_lesson
from promised import LIST
from transformers import AutoTokenizer, GPT2LMHeadModel
from uv import find_uv_bin

from gpulab.paths import cache_dir

MODEL = "distilbert/distilgpt2"
COUNT = 8
PROMPTS = [
    "Hello",
    "The capital of France is the city of",
    # Tokens from both ends of the table, which are bound separately.
    "! She gazed at the Collider, “naïvely” counting 1, 2, 3.\nThe informants",
]

BASE_LIMITS = "import gpulab; gpulab.use_device(baseline=True)"
MEASURE = f"""
import json
from pathlib import Path

assert gl.device().limits["max-storage-buffer-binding-size"] == 128 << 20
assert weights["wte.weight"].nbytes > 128 << 20
results = []
for prompt in {PROMPTS!r}:
    ids, kept = tokenizer.encode(prompt).ids, new_cache()
    first = read(ids, kept)
    results.append({{"ids": ids, "logits": first.tolist()}})
    if prompt == {PROMPTS[1]!r}:
        results[-1]["greedy"] = tokenizer.decode(write(first, kept, len(ids), {COUNT}, 0))
    results[-1]["more logits"] = read(ids[:2], kept, len(ids)).tolist()
Path("results.json").write_text(json.dumps(results))
"""


def code_of(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs cells as a student who installed gpulab with uv, and then did as the lesson said."""
    home = tmp_path_factory.mktemp("student")
    shell, prefix = bare_shell(home, cache_dir()), home / "my env"
    shell(*UV, "venv", prefix)
    shell(*UV, "pip", "install", "--python", prefix, ROOT)
    path = f"{Path(find_uv_bin()).parent}{os.pathsep}{os.environ['PATH']}"

    def run_cells(sources, folder=home):
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
        return executed(shell, prefix, notebook, folder, PATH=path)

    opening = code_of(solved_lesson("14_gpt2"))[:2]
    # The cell after the error runs its last line, and the one after that needs no restart.
    follow = "import sys; get_ipython().run_cell(str(sys.last_value).splitlines()[-1])"
    notebook = run_cells([*opening, follow, opening[1]])
    (error,) = errors_in(notebook)
    assert error.startswith("MissingExtraError") and "!uv pip install" in error
    return run_cells


@pytest.fixture(scope="module")
def lesson(run, tmp_path_factory):
    """What the solved lesson computed for each prompt, and how its widget script failed."""
    folder = tmp_path_factory.mktemp("gpt2")
    script = (Path(__file__).parent / "widgets" / "14_gpt2.py").read_text("utf-8")
    notebook = run([BASE_LIMITS, *code_of(solved_lesson("14_gpt2")), MEASURE, script], folder)
    failures = errors_in(nbformat.v4.new_notebook(cells=[notebook.cells.pop()]))
    assert errors_in(notebook) == []
    results = json.loads((folder / "results.json").read_text())
    return dict(zip(PROMPTS, results, strict=True)), failures


@pytest.fixture(scope="module")
def theirs():
    return GPT2LMHeadModel.from_pretrained(MODEL).eval(), AutoTokenizer.from_pretrained(MODEL)


@pytest.mark.parametrize("prompt", PROMPTS, ids=["one token", "plain", "rare tokens"])
def test_logits_agree_with_and_without_a_cache(lesson, theirs, prompt):
    ours, (model, tokenizer) = lesson[0][prompt], theirs
    ids = tokenizer(prompt).input_ids
    assert ours["ids"] == ids
    with torch.no_grad():
        want = model(torch.tensor([ids + ids[:2]])).logits[0].numpy()
    np.testing.assert_allclose(ours["logits"], want[len(ids) - 1], rtol=0, atol=1e-3)
    np.testing.assert_allclose(ours["more logits"], want[-1], rtol=0, atol=1e-3)


def test_the_prompts_reach_rows_past_the_first_binding(lesson):
    ids = lesson[0][PROMPTS[2]]["ids"]
    assert min(ids) == 0 and max(ids) * 768 * 4 > 128 << 20


def test_greedy_text_agrees(lesson, theirs):
    model, tokenizer = theirs
    prompt = tokenizer(PROMPTS[1], return_tensors="pt")
    written = model.generate(**prompt, max_new_tokens=COUNT, do_sample=False)[0, -COUNT:]
    assert lesson[0][PROMPTS[1]]["greedy"] == tokenizer.decode(written)


def test_the_widget_shows_what_it_should(lesson):
    assert lesson[1] == []


def test_the_released_copy_runs_and_does_not_warn(run, tmp_path):
    released = nbformat.read(LIST.parent / "notebooks" / "14_gpt2.ipynb", 4)
    notebook = run(code_of(released), tmp_path)
    assert errors_in(notebook) == []
    outputs = [output for cell in notebook.cells for output in cell.outputs]
    assert "Warning" not in "".join(out.text for out in outputs if out.get("name") == "stderr")

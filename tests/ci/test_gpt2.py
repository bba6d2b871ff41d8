"""The GPT-2 lesson's own code against the transformers library, with a binding limit of 128 MiB."""

import json
from pathlib import Path

import nbformat
import numpy as np
import pytest
import torch
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from transformers import AutoTokenizer, GPT2LMHeadModel

from gpulab import course
from gpulab.paths import NOTEBOOKS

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


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    """What the solved lesson computed for each prompt, and how its widget script failed."""
    folder = tmp_path_factory.mktemp("gpt2")
    notebook = nbformat.read(NOTEBOOKS / "14_gpt2.ipynb", 4)
    solved = {e.cell: f"%%exercise {e.name}\n{e.solution}" for e in course.exercises("14_gpt2")}
    sources = [solved.get(c.source, c.source) for c in notebook.cells if c.cell_type == "code"]
    script = (Path(__file__).parent / "widgets" / "14_gpt2.py").read_text("utf-8")
    notebook.cells = list(map(nbformat.v4.new_code_cell, [BASE_LIMITS, *sources, MEASURE, script]))
    failure = None
    try:
        NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    except CellExecutionError as error:
        if not (folder / "results.json").exists():
            raise
        failure = str(error)
    results = json.loads((folder / "results.json").read_text())
    return dict(zip(PROMPTS, results, strict=True)), failure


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
    assert lesson[1] is None, lesson[1]

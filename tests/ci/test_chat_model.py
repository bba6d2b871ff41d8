"""The chat lesson, solved and within WebGPU's base limits, against the transformers library."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import nbformat
import numpy as np
import plot_contrast
import pytest
import torch
from gallery import gallery
from installs import errors_in, solved_lesson
from legibility import set_theme, worst_contrast
from nbclient import NotebookClient
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT, COUNT = "What is a rainbow?", 12
MOST_BYTES = 1.5e9

BEFORE = f"""
import gpulab, runpy
gpulab.use_device(baseline=True)
_faint = runpy.run_path({plot_contrast.__file__!r})["watch"]()
"""
# Through the box, so that the peak includes changing from one format to another.
MEASURE = f"""
import json
from pathlib import Path

assert gl.device().limits["max-storage-buffer-binding-size"] == 128 << 20
ids = conversation({PROMPT!r})
results = {{"ids": ids}}
for format, MOST in [("int8", 0), ("int4", 0), ("float32", {COUNT})]:
    results["greedy"] = box.set({PROMPT!r}, format)
    assert box.status == "Done.", box.status
    ends = range(len(ids), len(ids) - 8, -1)
    results[format] = [models[format].read(ids[:end]).tolist() for end in ends][::-1]
    Path(f"{{format}}.json").write_text(json.dumps(results.pop(format)))
results |= {{"status": Path("/proc/self/status").read_text(), "faint": list(_faint)}}
Path("results.json").write_text(json.dumps(results))
"""


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    """The notebook after it has run, what it computed, and how its widget script failed."""
    folder, notebook = tmp_path_factory.mktemp("chat"), solved_lesson("21_chat_model")
    script = (Path(__file__).parent / "widgets" / "21_chat_model.py").read_text("utf-8")
    before, widgets, measure = map(nbformat.v4.new_code_cell, (BEFORE, script, MEASURE))
    notebook.cells = [before, *notebook.cells, widgets, measure]
    where = {"metadata": {"path": folder}}
    NotebookClient(notebook, timeout=900, allow_errors=True, resources=where).execute()
    failures = errors_in(SimpleNamespace(cells=[notebook.cells.pop(-2)]))
    assert errors_in(notebook) == []
    logits = {file.stem: json.loads(file.read_text()) for file in folder.glob("*.json")}
    results = logits.pop("results")
    return SimpleNamespace(notebook=notebook, failures=failures, logits=logits, **results)


@pytest.fixture(scope="module")
def theirs():
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32).eval()
    tokenizer, said = AutoTokenizer.from_pretrained(MODEL), [{"role": "user", "content": PROMPT}]
    text = tokenizer.apply_chat_template(said, add_generation_prompt=True, tokenize=False)
    prompt = tokenizer(text, return_tensors="pt")
    with torch.no_grad():
        logits = model(**prompt).logits[0, -8:].numpy()
    ids = prompt.input_ids[0].tolist()
    written = model.generate(**prompt, max_new_tokens=COUNT, do_sample=False)[0, len(ids) :]
    greedy = tokenizer.decode(written, skip_special_tokens=True)
    return SimpleNamespace(ids=ids, logits=logits, greedy=greedy)


def test_the_conversation_is_written_as_the_models_template_has_it(lesson, theirs):
    assert lesson.ids == theirs.ids


def test_float32_logits_agree(lesson, theirs):
    print(f"\nThe largest error is {np.abs(lesson.logits['float32'] - theirs.logits).max():.2g}")
    np.testing.assert_allclose(lesson.logits["float32"], theirs.logits, rtol=0, atol=1e-3)


def test_greedy_text_agrees(lesson, theirs):
    assert lesson.greedy == theirs.greedy and len(theirs.greedy) > 20


def test_int8_moves_the_odds_a_little_and_int4_a_lot(lesson, theirs):
    want = torch.tensor(theirs.logits).log_softmax(-1)
    divergence = {}
    for format in ("int8", "int4"):
        ours = torch.tensor(lesson.logits[format]).log_softmax(-1)
        divergence[format] = (want.exp() * (want - ours)).sum(-1).mean().item()
    print(f"\nMean Kullback-Leibler divergence from float32, in nats: {divergence}")
    assert divergence["int8"] < 0.01
    assert 10 * divergence["int8"] < divergence["int4"] < 1


def test_it_fits_in_memory(lesson):
    peak = 1024 * int(re.search(r"VmHWM:\s*(\d+) kB", lesson.status)[1])
    print(f"\nIt peaks at {peak / 1e6:.0f} MB")
    assert peak < MOST_BYTES


def test_no_cell_warns_and_its_pictures_can_be_read(lesson):
    outputs = [output for cell in lesson.notebook.cells for output in cell.get("outputs", [])]
    assert "Warning" not in "".join(out.text for out in outputs if out.get("name") == "stderr")
    assert lesson.faint == []


def test_the_widgets_show_what_they_should(lesson):
    assert lesson.failures == []


def test_the_widgets_fit_a_laptop_and_can_be_read_in_both_themes(lesson, tmp_path):
    with gallery(tmp_path, {"chat": lesson.notebook}) as (page, widgets):
        assert len(widgets) == 2
        room = page.locator(".jp-WindowedPanel-outer").bounding_box()["height"]
        for theme in ("JupyterLab Light", "JupyterLab Dark"):
            set_theme(page, theme)
            for name, widget in widgets.items():
                assert widget.bounding_box()["height"] <= room, name
                assert worst_contrast(widget)[0] >= 4.5, (theme, name)

"""The manual's examples run, and say what the product says."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.reference import reference
from tests.support import FRAUD, ROOT, balance, needs_posix, read, snapshot, write

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def run(script, **env):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "GITHUB_"))}
    environment |= {"PATH": path, **env}
    return subprocess.run(["bash", "-ec", script], env=environment, capture_output=True, text=True)


@pytest.fixture(autouse=True)
def sample_data(in_scratch_folder):
    shutil.copy(FRAUD, ".")


@pytest.mark.slow
@pytest.mark.parametrize(
    "script",
    [pytest.param(script, id=page.stem) for page in PAGES for script in blocks(page, "sh")],
)
def test_examples_run(script):
    done = run(script)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_the_readme_shows_real_output():
    """`...` stands for lines left out. A model's figures may shift with scikit-learn's version."""
    (session,) = blocks(ROOT / "README.md", "console")
    for step in session.split("$ balance ")[1:]:
        command, _, shown = step.partition("\n")
        parts = (re.escape(" ".join(part.split())) for part in shown.split("...\n"))
        pattern = re.sub(r"\b0\\\.\d+", r"(0\\.\\d+)", ".*".join(parts))
        printed = " ".join(balance(command).out.split())
        assert (match := re.fullmatch(pattern, printed)), printed
        expected = [float(figure) for figure in re.findall(r"\b0\.\d+", shown)]
        assert [float(figure) for figure in match.groups()] == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if ">>> " in page.read_text("utf-8")], ids=lambda p: p.stem
)
@pytest.mark.slow
def test_python_examples_give_what_they_show(page):
    text = "\n".join(blocks(page, "pycon"))
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert outcome.attempted and not outcome.failed


@pytest.mark.slow
def test_the_makefile_recipe_runs_in_parallel_and_then_rests():
    write("Makefile", blocks(ROOT / "docs/recipes.md", "make")[0])
    if re.match(r"GNU Make (3|4\.[012]\b)", run("make --version").stdout):
        pytest.skip("the recipe needs GNU Make 4.3")
    assert run("make -j").returncode == 0 and '"train.smote.csv"' in Path("scores.json").read_text(
        "utf-8"
    )
    before = snapshot()
    assert "up to date" in run("LC_ALL=C make -j").stdout and snapshot() == before


@pytest.mark.slow
def test_the_ci_recipe_fails_on_its_gate_and_leaves_a_summary():
    script = blocks(ROOT / "docs/recipes.md", "sh")[-1]
    assert run(script, MIN_RECALL="1.01", GITHUB_STEP_SUMMARY="job.md").returncode == 4
    assert "Gate missed: recall" in Path("job.md").read_text("utf-8")


@pytest.mark.slow
def test_the_cost_recipe_gates_and_then_scores_as_it_was_tested():
    script = blocks(ROOT / "docs/recipes.md", "sh")[-2]
    assert run(script, MAX_COST="0.01").returncode == 4 and not Path("scores.csv").exists()
    assert run(script.replace("--by", "--save-predictions seen.csv --by")).returncode == 0
    found, names = read("scores.csv"), ["row", "pred", "score", "calibrated_score"]
    assert found[names].equals(read("seen.csv")[names]) and "fraud" not in read("new.csv")
    assert found.payment_id.equals(read("test.csv").payment_id)


@needs_posix
@pytest.mark.slow
def test_the_ci_recipe_fails_on_shuffled_labels():
    frame = read(FRAUD)
    write("fraud.csv", frame.assign(fraud=frame.fraud.sample(frac=1, random_state=0).to_numpy()))
    done = run(blocks(ROOT / "docs/recipes.md", "sh")[-1])
    assert done.returncode == 4 and "precision" in done.stderr and "guessing" in done.stderr


def test_the_command_reference_is_in_step_with_help():
    assert (ROOT / "docs/commands.md").read_text("utf-8") == reference(), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        headings = (
            re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
        )
        assert not anchor or anchor in [
            re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings
        ]


def test_the_sample_data_is_what_its_generator_writes():
    generator = [sys.executable, FRAUD.with_name("make_fraud.py")]
    assert subprocess.check_output(generator) == FRAUD.read_bytes()

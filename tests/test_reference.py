import inspect
import re
import runpy
from pathlib import Path

import harness

ROOT = Path(__file__).parents[1]
REFERENCE = (ROOT / "docs/reference.md").read_text("utf-8")


def test_the_reference_is_current_and_describes_every_public_name():
    assert runpy.run_path(str(ROOT / "docs/make_reference.py"))["page"]() == REFERENCE, "Run docs/make_reference.py."
    assert [name for name in harness.__all__ if not re.search(rf"### {name}\n\n(`.*`\n\n)?[^#\n-]", REFERENCE)] == []


def test_no_guide_or_example_needs_a_name_that_the_reference_lacks():
    pages = [*ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*.py"), ROOT / "README.md"]
    text = "\n".join(path.read_text("utf-8") for path in pages)
    not_names = {"json", "safetensors", "results", "scoring", "systems"}  # files, and modules given by their whole path
    assert set(re.findall(r"(?<![\w./-])harness\.(\w+)", text)) - not_names <= set(harness.__all__)
    members = set(re.findall(r"^- `(\w+)", REFERENCE, re.MULTILINE))
    assert (
        set(re.findall(r"\b(?:lab|batch|data|split|items)\.(\w+)", text)) - {"csv", "py", "md", "safetensors"} - members
        == set()
    )


def test_public_signatures_can_be_inspected_though_some_of_their_types_are_never_imported():
    public = [getattr(harness, name) for name in harness.__all__]
    methods = [each for kind in public if inspect.isclass(kind) for each in vars(kind).values()]
    signatures = {each.__name__: inspect.signature(each) for each in public + methods if inspect.isfunction(each)}
    assert signatures["load_results"].return_annotation == "DataFrame"

"""The examples in the manual run as they are printed."""

import re
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(("page", "count"), [("python.md", 3), ("operands.md", 2)])
def test_the_first_examples(shell, page, count):
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert len(blocks) >= count
    for language, text in blocks[:count]:
        if language == "sh":
            shell(re.sub(r"(?m)^pip install.*", "", text))
        else:
            Path("test_example.py").write_text(text)
            runner = "-m pytest -p no:cacheprovider" if "def test_" in text else ""
            shell(f"{sys.executable} {runner} test_example.py")

import re
from pathlib import Path

import pytest

from retrieval.demo.files import draw_demo

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_python_page_runs_as_it_stands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    draw_demo(Path("shapemover-demo"))
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.S)
    exec("\n".join(blocks), {})
    assert "\nb\n" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_benchmarks_exist(page):
    text = page.read_text("utf-8")
    links = [page.parent / link for link in re.findall(r"\]\(([^):#]+)[)#]", text)]
    scripts = [ROOT / script for script in re.findall(r"benchmarks/\w+\.py", text)]
    assert [path for path in links + scripts if not path.exists()] == []
